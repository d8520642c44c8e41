/** @import { LogEvent, LogPage, Status } from "./wire.js" */

import { get, threadPath } from "./api.js";
import { find } from "./dom.js";
import { patiently } from "./liveness.js";
import { follow } from "./streams.js";
import { Transcript } from "./transcript.js";

/**
 * @typedef {object} Listener
 * @property {() => void} changed The thread's status should be read again.
 * @property {() => void} began The first page has been read, so no later change can go unheard.
 * @property {(event: LogEvent) => void} heard It gets each stored event after the first page.
 * @property {(event: LogEvent) => boolean} isOwn It is asked of each event of the first page, and says whether that
 *   holds a message that was sent from here since the thread was opened.
 */

const EVENTS_AT_FIRST = 500;
const EVENTS_IN_A_PAGE = 1_000;

/**
 * The latest events of a thread, as many earlier ones as were asked for, and those that follow.
 * So a long thread opens as soon as a short one.
 */
export class ThreadLog {
  /** @type {Transcript} */
  transcript;
  /** @type {LogEvent[]} The stored ones. */
  #events = [];
  /** @type {LogEvent[]} The messages that were queued before those, and still were when the thread was opened. */
  #queuedEarlier = [];
  /** @type {string | undefined} Where the page before them ends, if there is one. */
  #earlier;
  #path;
  #id;
  #signal;
  #listener;

  /**
   * @param {string} id
   * @param {AbortSignal} signal
   * @param {Listener} listener
   */
  constructor(id, signal, listener) {
    this.#id = id;
    this.#path = `${threadPath(id)}/log`;
    this.#signal = signal;
    this.#listener = listener;
    this.transcript = new Transcript(listener.changed);
    find("#earlier").hidden = true;
  }

  /** The last stored event that has been read. */
  get seq() {
    return this.#events.at(-1)?.seq ?? 0;
  }

  /** Returns when the signal ends it. Rejects if the thread is gone, or its log is shorter than it was. */
  async follow() {
    await this.#readPage(undefined);
    if (this.#signal.aborted) return;
    for (const event of this.#events) {
      // The reply to a quick message may be in the first page already, and is no history.
      if (this.#listener.isOwn(event)) this.transcript.isNews = true;
      this.transcript.apply(event);
    }
    this.transcript.isNews = true;
    this.#listener.began();
    await follow({ sessionId: this.#id, lastEventId: this.seq }, this.#signal, {
      opened: () => {
        this.transcript.missedDeltas();
        this.#listener.changed();
      },
      /** @param {LogEvent} event */
      heard: (event) => {
        if (event.seq) {
          this.#events.push(event);
          this.#listener.heard(event);
          this.#listener.changed();
        }
        this.transcript.apply(event);
      },
    });
  }

  async showEarlier() {
    if (this.#earlier === undefined) return;
    await this.#readPage(this.#earlier);
    this.#queuedEarlier = this.#queuedEarlier.filter(({ seq = 0 }) => seq < (this.#events[0]?.seq ?? 0));
    this.#foldAgain();
  }

  /** A message may have waited in the queue since before the first event that was read. @param {Status} status */
  async findQueued({ queued, seq }) {
    if (this.#earlier === undefined || seq > this.seq || !queued.length) return;
    const missing = new Set(queued);
    for (const event of [...this.#queuedEarlier, ...this.#events]) missing.delete(queuedIn(event));
    if (!missing.size) return;
    const query = { direction: "backward", max: EVENTS_IN_A_PAGE, types: "tenuto.message_queued" };
    /** @type {LogPage} */
    const { events } = await get(this.#path, { ...query, cursor: this.#earlier });
    const found = events.filter((event) => missing.has(queuedIn(event)));
    if (!found.length) return;
    this.#queuedEarlier.unshift(...found);
    this.#foldAgain();
  }

  /** @param {string | undefined} cursor */
  async #readPage(cursor) {
    const max = cursor === undefined ? EVENTS_AT_FIRST : EVENTS_IN_A_PAGE;
    const read = () => get(this.#path, { direction: "backward", max, cursor });
    const page = /** @type {LogPage} */ (await patiently(read, this.#signal));
    if (this.#signal.aborted || cursor !== this.#earlier) return;
    this.#events.unshift(...page.events);
    this.#earlier = page.hasMore ? page.cursor : undefined;
    find("#earlier").hidden = !page.hasMore;
  }

  /** A call or a run may reach across the edge of a page, so the fold starts over. What was unfolded stays so. */
  #foldAgain() {
    if (this.#signal.aborted) return;
    const calls = () => /** @type {NodeListOf<HTMLDetailsElement>} */ (document.querySelectorAll(".call > details"));
    const idOf = (/** @type {Element} */ details) => details.parentElement?.dataset.call;
    const unfolded = new Set([...calls()].filter(({ open }) => open).map(idOf));
    this.transcript = new Transcript(this.#listener.changed);
    for (const event of [...this.#queuedEarlier, ...this.#events]) this.transcript.apply(event);
    this.transcript.isNews = true;
    for (const details of calls()) details.open = unfolded.has(idOf(details));
    this.#listener.changed();
  }
}

/** @param {LogEvent} event */
const queuedIn = (event) => (event.type === "tenuto.message_queued" ? event.data.messageId : "");
