/** @import { OpenRequest, ThreadDetail, UsageReport } from "./wire.js" */

import {
  Failure, get, getAtLeast, getThreads, hasCode, isUnauthorized, post, threadPath, withSecondTry,
} from "./api.js";
import { Background } from "./background.js";
import { CardList } from "./card-list.js";
import { Composer } from "./composer.js";
import { enable, explain, find, isEnabled, setText, warn } from "./dom.js";
import { numberIn, revealed } from "./exact.js";
import { timeBetween, workInWords } from "./format.js";
import { refresher } from "./liveness.js";
import { Plan } from "./plan.js";
import { Rewind } from "./rewind.js";
import { Scroller } from "./scroller.js";
import { Standing } from "./standing.js";
import { setTabThread } from "./tab-title.js";
import { offerThreadActions } from "./thread-actions.js";
import { placeOf, showState, titleOf } from "./thread-list.js";
import { ThreadLog } from "./thread-log.js";

/** @typedef {{id: string, log: ThreadLog, closing: AbortController, refresh(): unknown, thread?: ThreadDetail}} Open */

/** As these are answered, the next ones take their places. */
const CARDS_AT_ONCE = 25;

/** The open thread: its heading, its transcript, its requests, and its controls. */
export class ThreadView {
  compare = refresher(() => this.#compare());
  /** @type {Open | undefined} */
  #open;
  #stop = find("#stop");
  #scroller = new Scroller();
  #composer = new Composer(() => this.#scroller.toEnd());
  #cards = new CardList(find("#thread-requests"), { isInThread: true });
  #standing = new Standing(() => this.#open?.refresh());
  #background = new Background();
  #rewind = new Rewind(() => this.#open?.thread, (thread, message) => this.#composer.suggest(thread, message));

  constructor() {
    this.#stop.addEventListener("click", () => this.#abort());
    find("#earlier").addEventListener("click", () => this.#showEarlier());
    offerThreadActions(() => this.#open?.thread);
  }

  /** @param {string | undefined} id */
  show(id) {
    if (id !== this.#open?.id || id === undefined) this.#start(id);
  }

  /** A thread's state can change with no event of its own, as when a tool's host leaves. */
  async #compare() {
    const open = this.#open;
    if (!open?.thread) return;
    const listed = (await getThreads([open.id])).get(open.id);
    if (listed?.state !== open.thread?.state || listed?.stalled !== open.thread?.stalled) open.refresh();
  }

  /** @param {string | undefined} id */
  #start(id) {
    this.#open?.closing.abort();
    this.#open = undefined;
    find("#no-thread").hidden = id !== undefined;
    find("#open-thread").hidden = id === undefined;
    find("#open-thread").classList.remove("gone");
    for (const part of ["title", "where", "work", "state", "gone"]) setText(find(`#thread-${part}`), "");
    enable(this.#stop, false);
    setTabThread("");
    this.#cards.clear();
    this.#standing.clear();
    this.#background.clear();
    this.#rewind.leave();
    this.#composer.show(id);
    this.#scroller.toEnd();
    if (id === undefined) return;
    const closing = new AbortController();
    const refresh = refresher(() => this.#load(open), closing.signal);
    const plan = new Plan(id, closing.signal);
    const log = new ThreadLog(id, closing.signal, {
      changed: refresh,
      began: plan.refresh,
      heard: (event) => {
        this.#composer.notice(event);
        plan.notice(event);
        if (event.type === "user.message") this.#rewind.clear();
      },
      isOwn: (event) => this.#composer.notice(event),
    });
    /** @type {Open} */
    const open = { id, log, closing, refresh };
    this.#open = open;
    void refresh();
    log.follow().catch((error) => this.#lose(open, error));
  }

  /** @param {Open} open @param {unknown} error */
  #lose(open, error) {
    if (!(error instanceof Failure)) throw error;
    if (open.closing.signal.aborted || isUnauthorized(error)) return;
    // The store was put back to a copy in which this log is shorter.
    if (error.code === "invalid_cursor") return this.#start(open.id);
    open.closing.abort();
    open.thread = undefined;
    enable(this.#stop, false);
    this.#standing.clear();
    this.#background.clear();
    this.#rewind.leave();
    find("#open-thread").classList.add("gone");
    setText(find("#thread-state"), "");
    const isGone = error.code === "session_not_found";
    if (isGone) this.#cards.show([], new Map());
    else this.#cards.clear();
    setText(find("#thread-gone"), isGone ? "This thread has been deleted, or never existed." : error.message);
  }

  /** @param {Open} open */
  async #load(open) {
    const sessionId = open.id;
    const needsPerson = (/** @type {OpenRequest} */ request) => request.needsPerson;
    try {
      const [thread, usage, requests] = await Promise.all([
        /** @type {Promise<ThreadDetail>} */ (get(threadPath(sessionId))),
        /** @type {Promise<UsageReport>} */ (get("usage", { sessionId })),
        getAtLeast("requests", { sessionId }, CARDS_AT_ONCE, needsPerson),
      ]);
      if (open.closing.signal.aborted) return;
      open.thread = thread;
      if (open.log.seq) open.log.transcript.join(thread.status);
      this.#showHeading(thread, usage);
      this.#cards.show(requests.items, new Map([[thread.id, thread]]));
      this.#standing.show(thread, open.log.transcript.modelFault);
      this.#background.show(thread);
      await open.log.findQueued(thread.status);
    } catch (error) {
      if (!hasCode(error, "session_not_found")) throw error;
      this.#lose(open, error);
    }
  }

  /** @param {ThreadDetail} thread @param {UsageReport} usage */
  #showHeading(thread, usage) {
    setText(find("#thread-title"), titleOf(thread));
    setTabThread(titleOf(thread));
    const where = find("#thread-where");
    if (where.title !== placeOf(thread) || !where.textContent) where.replaceChildren(revealed(placeOf(thread)));
    where.title = placeOf(thread);
    const models = usage.groups.map(({ key }) => key);
    const time = `over ${timeBetween(thread.createdAt, thread.updatedAt)}`;
    const spent = { ...usage, costUsd: numberIn(usage.costUsd) };
    setText(find("#thread-work"), models.length ? workInWords(models, time, spent) : "");
    showState(find("#thread-state"), thread);
    enable(this.#stop, thread.state !== "idle" || thread.stalled !== undefined || thread.status.jobs.length > 0);
  }

  async #showEarlier() {
    const log = this.#open?.log;
    if (!log) return;
    await this.#scroller.keepPlace(() => log.showEarlier()).catch((error) => warn(explain(error)));
    if (find("#earlier").hidden) find("#transcript").focus();
  }

  #abort() {
    if (!this.#open || !isEnabled(this.#stop)) return;
    const path = `${threadPath(this.#open.id)}/abort`;
    withSecondTry(() => post(path, {})).catch((error) => warn(`The thread may not have stopped. ${explain(error)}`));
  }
}
