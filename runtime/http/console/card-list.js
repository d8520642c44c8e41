/** @import { OpenRequest, Thread } from "./wire.js" */

import { Card } from "./card.js";
import { find, hasFocus, takeOut } from "./dom.js";
import { grants } from "./grant.js";

const LINGER_MS = 4_000;
/** Longer than it takes to see that something has moved, and to hold back a click. */
const STEADY_MS = 1_000;

/**
 * Requests as cards.
 *
 * No click may land on a request that it was not meant for. So a new card goes at the end, a settled one keeps its
 * place and size while a pointer could be near or an open card has the focus, and after cards have moved none can
 * be answered for a moment.
 */
export class CardList {
  /** @type {Map<string, Card>} */
  #cards = new Map();
  /** @type {Set<string>} A list that was read just before an answer still has its request. */
  #gone = new Set();
  #list;
  /** Where a pointer counts as near. */
  #area;
  #isInThread;
  #changed;
  #isSteady = true;
  #steadying = 0;
  #lingering = 0;

  /**
   * @param {HTMLElement} list
   * @param {{isInThread?: boolean, changed?: () => void}} options A thread's list grows upwards from the end of its
   *   transcript, so a new card moves the others.
   */
  constructor(list, { isInThread = false, changed = () => {} }) {
    this.#list = list;
    this.#area = isInThread ? list : find("#inbox");
    this.#isInThread = isInThread;
    this.#changed = changed;
    for (const type of ["pointerleave", "focusout"]) this.#area.addEventListener(type, () => this.#tidyLater());
    grants.addEventListener("change", () => this.#setSteady(this.#isSteady));
  }

  get size() {
    return this.#cards.size;
  }

  get hasSettled() {
    return [...this.#cards.values()].some((card) => card.isSettled);
  }

  get threadIds() {
    return [...this.#cards.values()].map((card) => card.threadId);
  }

  /**
   * @param {OpenRequest[]} requests All that belong here now.
   * @param {Map<string, Thread>} threads Those of the requests and of the cards, unless they have been deleted.
   */
  show(requests, threads) {
    const open = new Set(requests.map(({ requestId }) => requestId));
    for (const [id, card] of this.#cards) {
      if (!threads.has(card.threadId)) card.showThreadGone();
      if (!open.has(id)) void card.findOut().then((isOpen) => isOpen && this.#remove((it) => it === card));
    }
    for (const request of requests) {
      const thread = threads.get(request.sessionId);
      if (!thread || this.#gone.has(request.requestId)) continue;
      const card = this.#cards.get(request.requestId) ?? this.#add(request, thread);
      card.showThread(thread);
    }
    this.#changed();
  }

  clear({ mayBeAimedAt = false } = {}) {
    for (const card of this.#cards.values()) takeOut(card.element);
    this.#cards.clear();
    this.#gone.clear();
    if (mayBeAimedAt) this.#holdBackClicks();
  }

  clearSettled() {
    this.#remove((card) => card.isSettled);
  }

  /** @param {OpenRequest} request @param {Thread} thread */
  #add(request, thread) {
    const card = new Card(request, thread, (isOwnAnswer) => {
      // The call's own line in the transcript goes on from here.
      if (this.#isInThread && isOwnAnswer) {
        if (hasFocus(card.element)) find("#transcript").focus();
        this.#remove((it) => it === card);
      }
      this.#changed();
      this.#tidyLater();
    });
    this.#cards.set(request.requestId, card);
    this.#list.append(card.element);
    if (this.#isInThread) this.#holdBackClicks();
    else card.setSteady(this.#isSteady);
    return card;
  }

  #tidyLater() {
    clearTimeout(this.#lingering);
    this.#lingering = setTimeout(() => {
      // Nothing tells where a finger is about to land, but a thread's cards cannot stay for as long as it is open.
      const isTouched = !matchMedia("(hover: hover)").matches;
      const mayBeAimedAt = isTouched ? !this.#isInThread && this.#area.checkVisibility() : this.#area.matches(":hover");
      const isInUse = [...this.#cards.values()].some((card) => !card.isSettled && hasFocus(card.element));
      if (mayBeAimedAt || isInUse) return;
      this.#remove((card) => card.isSettled && !card.hasUnsentText && !hasFocus(card.element));
    }, LINGER_MS);
  }

  /** @param {(card: Card) => boolean} isDone */
  #remove(isDone) {
    const done = [...this.#cards].filter(([, card]) => isDone(card));
    if (!done.length) return;
    for (const [id, card] of done) {
      takeOut(card.element);
      this.#cards.delete(id);
      if (card.isSettled) this.#gone.add(id);
    }
    this.#changed();
    this.#holdBackClicks();
  }

  #holdBackClicks() {
    this.#setSteady(false);
    clearTimeout(this.#steadying);
    this.#steadying = setTimeout(() => this.#setSteady(true), STEADY_MS);
  }

  /** @param {boolean} isSteady */
  #setSteady(isSteady) {
    this.#isSteady = isSteady;
    for (const card of this.#cards.values()) card.setSteady(isSteady);
  }
}
