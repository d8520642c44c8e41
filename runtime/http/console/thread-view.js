/** @import { LogEvent, Status, Thread } from "./wire.js" */

import { Attempt, Failure, follow, get, oneAtATime, post, threadPath } from "./api.js";
import { enable, explain, find, isEnabled, setText, warn } from "./dom.js";
import { showState, titleOf } from "./thread-list.js";
import { Transcript } from "./transcript.js";

/** @typedef {{id: string, transcript: Transcript, place: {lastId?: string}, seq: number, thread?: Thread}} Open */

/** A reader within this many pixels of the end is kept there as the transcript grows. */
const NEAR_END = 40;

/** The open thread: its heading, its transcript, Stop, and the box to send from. */
export class ThreadView {
  /** @type {Open | undefined} */
  #open;
  /** @type {AbortController | undefined} */
  #following;
  /** @type {Map<string, {text: string, attempt: Attempt, isSending: boolean}>} What is typed, for each thread. */
  #unsent = new Map();
  #box = /** @type {HTMLTextAreaElement} */ (find("#prompt"));
  #stop = find("#stop");
  #isAtEnd = true;
  #connectionLost;
  #refresh;

  /**
   * @param {(isLost: boolean) => void} connectionLost
   * @param {(error: unknown) => void} failed
   */
  constructor(connectionLost, failed) {
    this.#connectionLost = connectionLost;
    this.#refresh = oneAtATime(() => this.#load(), failed);
    this.#stop.addEventListener("click", () => this.#abort());
    find("#composer").addEventListener("submit", (event) => {
      event.preventDefault();
      void this.#send();
    });
    this.#box.addEventListener("input", () => this.#open && (this.#unsentIn(this.#open.id).text = this.#box.value));
    this.#box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      void this.#send();
    });
    this.#keepAtEnd();
  }

  /** @param {string | null} id */
  show(id) {
    if (id === this.#open?.id) return;
    find("#no-thread").hidden = id !== null;
    find("#open-thread").hidden = id === null;
    for (const part of ["title", "where", "state", "gone"]) setText(find(`#thread-${part}`), "");
    setText(find("#send-error"), "");
    enable(this.#stop, false);
    this.#box.value = id === null ? "" : this.#unsentIn(id).text;
    this.#start(id);
  }

  /** @param {boolean} isFollowing */
  setFollowing(isFollowing) {
    this.#following?.abort();
    this.#following = isFollowing ? new AbortController() : undefined;
    this.#connectionLost(false);
    if (this.#following) void this.#follow(this.#following.signal);
  }

  /** A state can change with no event, as when a tool's host leaves. @param {Thread} listed */
  compare({ id, state }) {
    if (id === this.#open?.id && state !== this.#open.thread?.state) void this.#refresh();
  }

  /** @param {string | null} id */
  #start(id) {
    this.#open = id === null ? undefined : { id, transcript: new Transcript(this.#refresh), place: {}, seq: 0 };
    this.#isAtEnd = true;
    this.setFollowing(this.#following !== undefined);
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    const open = this.#open;
    if (!open) return;
    try {
      await follow(`${threadPath(open.id)}/events`, open.place, signal, {
        opened: () => {
          this.#connectionLost(false);
          open.transcript.missedDeltas();
          void this.#refresh();
        },
        /** @param {LogEvent} event */
        heard: (event) => {
          open.transcript.apply(event);
          if (event.seq && event.seq > open.seq) void this.#refresh();
        },
        lost: () => this.#connectionLost(true),
      });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (signal.aborted) return;
      // The store was put back to a copy in which this log is shorter.
      if (error.code === "invalid_cursor") return this.#start(open.id);
      this.#connectionLost(false);
      enable(this.#stop, false);
      setText(find("#thread-state"), "");
      setText(find("#thread-gone"), "This thread has been deleted, or never existed.");
    }
  }

  async #load() {
    const open = this.#open;
    if (!open) return;
    /** @type {Thread & {status: Status} | undefined} */
    const thread = await get(threadPath(open.id)).catch((error) => {
      if (error.code !== "session_not_found") throw error;
    });
    if (!thread || open !== this.#open) return;
    Object.assign(open, { thread, seq: thread.status.seq });
    open.transcript.join(thread.status);
    setText(find("#thread-title"), titleOf(thread));
    setText(find("#thread-where"), thread.workspace ?? thread.directory ?? "");
    showState(find("#thread-state"), thread);
    enable(this.#stop, thread.state !== "idle");
  }

  /** @param {string} id */
  #unsentIn(id) {
    const unsent = this.#unsent.get(id) ?? { text: "", attempt: new Attempt(), isSending: false };
    this.#unsent.set(id, unsent);
    return unsent;
  }

  async #send() {
    if (!this.#open) return;
    const { id, thread, transcript } = this.#open;
    const unsent = this.#unsentIn(id);
    const body = { prompt: unsent.text };
    if (unsent.isSending || !body.prompt.trim()) return;
    unsent.isSending = this.#isAtEnd = true;
    setText(find("#send-error"), "");
    try {
      // A status that is read after the message has gone could count its reply as history.
      if (!thread) {
        /** @type {{status: Status}} */
        const { status } = await get(threadPath(id));
        transcript.endHistoryAt(status.seq);
      }
      await post(`${threadPath(id)}/messages`, body, unsent.attempt.keyFor(body));
      unsent.attempt.succeeded();
      // What was typed in the meantime is the start of the next message.
      if (unsent.text.startsWith(body.prompt)) unsent.text = unsent.text.slice(body.prompt.length);
      if (id === this.#open?.id) this.#box.value = unsent.text;
    } catch (error) {
      const problem = `Sending failed. ${explain(error)}`;
      if (id === this.#open?.id) setText(find("#send-error"), problem);
      else warn(problem);
    } finally {
      unsent.isSending = false;
    }
  }

  #abort() {
    if (!this.#open || !isEnabled(this.#stop)) return;
    post(`${threadPath(this.#open.id)}/abort`, {}).catch((error) => warn(`Stopping failed. ${explain(error)}`));
  }

  #keepAtEnd() {
    const scroller = find("#transcript");
    let top = 0;
    scroller.addEventListener("scroll", () => {
      const isNearEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END;
      this.#isAtEnd = isNearEnd || (this.#isAtEnd && scroller.scrollTop >= top);
      top = scroller.scrollTop;
    });
    // A reader who unfolds a call wants to see its start.
    scroller.addEventListener("click", ({ target }) => {
      const folded = /** @type {Element} */ (target).closest("details:not([open])");
      if (folded && scroller.scrollHeight > scroller.clientHeight) this.#isAtEnd = false;
    });
    const resized = new ResizeObserver(() => this.#isAtEnd && scroller.scrollTo(0, scroller.scrollHeight));
    resized.observe(scroller);
    resized.observe(find("#transcript > div"));
  }
}
