/** @import { LogEvent, LogPage } from "./wire.js" */

import { get, hasCode, isInDoubt, newKey, post, threadPath } from "./api.js";
import { explain, find, setText, warn } from "./dom.js";
import { keep, kept } from "./kept.js";
import { patiently } from "./liveness.js";

/**
 * What is typed for one thread.
 * @typedef {object} Draft
 * @property {string} text
 * @property {{key: string, prompt: string}} [tried] A message that was sent, and is not known to be stored.
 */

const MESSAGES_LOOKED_AT = 200;

/** The box to send from. Text leaves it only once the server is known to have stored it. */
export class Composer {
  #box = /** @type {HTMLTextAreaElement} */ (find("#prompt"));
  /** @type {string | undefined} */
  #thread;
  /** @type {Map<string, Draft>} */
  #drafts = new Map();
  /** @type {Set<string>} The keys of the messages that are on their way, or are being looked for. */
  #pending = new Set();
  /** @type {Set<string>} The keys that were sent since the thread was opened. */
  #sentHere = new Set();
  #sending;

  /** @param {() => void} sending */
  constructor(sending) {
    this.#sending = sending;
    find("#composer").addEventListener("submit", (event) => {
      event.preventDefault();
      void this.#send();
    });
    this.#box.addEventListener("input", () => {
      if (this.#thread !== undefined) this.#change(this.#thread, { text: this.#box.value });
    });
    this.#box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      void this.#send();
    });
  }

  /** @param {string | undefined} thread */
  show(thread) {
    this.#thread = thread;
    this.#sentHere.clear();
    setText(find("#send-error"), "");
    if (thread === undefined) return;
    const { text, tried } = this.#draft(thread);
    this.#box.value = text;
    if (tried && !this.#pending.has(tried.key)) void this.#findOut(thread, tried.key);
  }

  /** Puts a text into the box, unless something is typed there. @param {string} thread @param {string} text */
  suggest(thread, text) {
    if (!this.#draft(thread).text) this.#change(thread, { text });
    this.#box.focus();
  }

  /**
   * The thread's own events may tell of a message before the reply to it does, or when that is lost.
   * @param {LogEvent} event Of the open thread.
   * @returns {boolean} Whether it holds a message that was sent since the thread was opened.
   */
  notice(event) {
    const key = keyIn(event);
    if (key === undefined || this.#thread === undefined) return false;
    this.#stored(this.#thread, key);
    return this.#sentHere.has(key);
  }

  /** @param {string} thread @returns {Draft} */
  #draft(thread) {
    return this.#drafts.get(thread) ?? kept(`draft/${thread}`) ?? { text: "" };
  }

  /** @param {string} thread @param {Partial<Draft>} changes */
  #change(thread, changes) {
    const draft = { ...this.#draft(thread), ...changes };
    this.#drafts.set(thread, draft);
    keep(`draft/${thread}`, draft.text || draft.tried ? draft : undefined);
    if (thread === this.#thread && this.#box.value !== draft.text) this.#box.value = draft.text;
  }

  async #send() {
    const thread = this.#thread;
    if (thread === undefined) return;
    const { text: prompt, tried } = this.#draft(thread);
    if (!prompt.trim() || (tried && this.#pending.has(tried.key))) return;
    // An earlier try of the same words may yet arrive.
    const key = tried?.prompt === prompt ? tried.key : newKey();
    this.#change(thread, { tried: { key, prompt } });
    this.#pending.add(key);
    this.#sentHere.add(key);
    this.#say(thread, "");
    this.#sending();
    try {
      await post(`${threadPath(thread)}/messages`, { prompt }, key);
      this.#stored(thread, key);
    } catch (error) {
      if (isInDoubt(error)) return await this.#findOut(thread, key);
      if (this.#isAwaited(thread, key)) this.#change(thread, { tried: undefined });
      this.#say(thread, `It was not sent. ${explain(error)}`);
    } finally {
      this.#pending.delete(key);
    }
  }

  /** @param {string} thread @param {string} key */
  async #findOut(thread, key) {
    if (!this.#isAwaited(thread, key)) return;
    this.#pending.add(key);
    this.#say(thread, "No reply came. Finding out whether the message was sent…");
    const query = { direction: "backward", max: MESSAGES_LOOKED_AT, types: ["user.message", "tenuto.message_queued"] };
    try {
      const { events } = /** @type {LogPage} */ (await patiently(() => get(`${threadPath(thread)}/log`, query)));
      if (events.some((event) => keyIn(event) === key)) this.#stored(thread, key);
      if (this.#isAwaited(thread, key)) this.#say(thread, "The message has not reached the server. Send it again.");
    } catch (error) {
      this.#say(thread, hasCode(error, "session_not_found") ? "" : `It may not have been sent. ${explain(error)}`);
    } finally {
      this.#pending.delete(key);
    }
  }

  /** @param {string} thread @param {string} key */
  #isAwaited(thread, key) {
    return this.#draft(thread).tried?.key === key;
  }

  /** @param {string} thread @param {string} key */
  #stored(thread, key) {
    const { text, tried } = this.#draft(thread);
    if (tried?.key !== key) return;
    // What was typed in the meantime is the start of the next message.
    const rest = text.startsWith(tried.prompt) ? text.slice(tried.prompt.length) : text;
    this.#change(thread, { text: rest, tried: undefined });
    this.#say(thread, "");
  }

  /** @param {string} thread @param {string} problem */
  #say(thread, problem) {
    if (thread === this.#thread) setText(find("#send-error"), problem);
    else if (problem) warn(`In another thread: ${problem}`);
  }
}

/** @param {LogEvent} event */
function keyIn({ type, data }) {
  if (type === "user.message") return data.idempotencyKey;
  return type === "tenuto.message_queued" ? data.message.idempotencyKey : undefined;
}
