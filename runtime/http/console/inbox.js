/** @import { OpenRequest, WatchEntry } from "./wire.js" */

import { getFirst, oneAtATime } from "./api.js";
import { Card } from "./card.js";
import { announce, enable, find, hasFocus, setText } from "./dom.js";

const MOST_SHOWN = 100;
const LINGER_MS = 4_000;
/** Longer than it takes to see that something has moved, and to hold back a click. */
const STEADY_MS = 1_000;

/**
 * The requests that need a person, across all threads.
 *
 * No click may land on a request that it was not meant for. So a new card goes at the end, a settled one keeps its
 * place and size while a pointer could be near, and after cards have been taken out none can be answered for a moment.
 */
export class Inbox {
  /** @type {Map<string, Card>} */
  #cards = new Map();
  #pane = find("#inbox");
  #hasMore = false;
  #isSteady = true;
  #steadying = 0;
  #lingering = 0;
  #titleOf;
  #failed;

  /**
   * @param {(threadId: string) => Promise<string>} titleOf
   * @param {(error: unknown) => void} failed
   */
  constructor(titleOf, failed) {
    this.#titleOf = titleOf;
    this.#failed = failed;
    this.refresh = oneAtATime(() => this.#load(), failed);
    find("#clear-settled").addEventListener("click", () => this.#remove((card) => card.isSettled));
    for (const type of ["pointerleave", "focusout"]) this.#pane.addEventListener(type, () => this.#tidyLater());
  }

  /** @param {WatchEntry} entry */
  settled({ requestId, decidedBy }) {
    this.#cards.get(requestId)?.settledElsewhere(decidedBy);
  }

  async #load() {
    /** @type {{items: OpenRequest[], hasMore: boolean}} */
    const { items, hasMore } = await getFirst("requests", MOST_SHOWN, (request) => request.needsPerson);
    const open = new Set(items.map((request) => request.requestId));
    for (const [id, card] of this.#cards) if (!open.has(id) && !card.isSettled) card.settledElsewhere();
    const fresh = items.filter((request) => !this.#cards.has(request.requestId));
    fresh.forEach((request) => this.#add(request));
    if (fresh.length) announce(`New in the inbox: ${fresh.length > 1 ? fresh.length : fresh[0]?.toolName}.`);
    this.#hasMore = hasMore;
    this.#count();
  }

  /** @param {OpenRequest} request */
  #add(request) {
    const card = new Card(request, () => {
      this.#count();
      this.#tidyLater();
    });
    card.setSteady(this.#isSteady);
    this.#cards.set(request.requestId, card);
    find("#requests").append(card.element);
    this.#titleOf(request.sessionId).then((title) => card.setThreadTitle(title), this.#failed);
  }

  #count() {
    const open = [...this.#cards.values()].filter((card) => !card.isSettled).length;
    const count = open ? `${open}${this.#hasMore ? "+" : ""}` : "";
    for (const badge of document.querySelectorAll(".count")) setText(badge, count);
    document.title = count ? `(${count}) Tenuto` : "Tenuto";
    find("#no-requests").hidden = this.#cards.size > 0;
    enable(find("#clear-settled"), open < this.#cards.size);
  }

  #tidyLater() {
    clearTimeout(this.#lingering);
    this.#lingering = setTimeout(() => {
      // Nothing tells where a finger is about to land.
      const mayBeAimedAt = matchMedia("(hover: hover)").matches
        ? this.#pane.matches(":hover")
        : this.#pane.checkVisibility();
      if (!mayBeAimedAt) this.#remove((card) => card.isSettled && !card.hasUnsentText && !hasFocus(card.element));
    }, LINGER_MS);
  }

  /** @param {(card: Card) => boolean} isDone */
  #remove(isDone) {
    const done = [...this.#cards].filter(([, card]) => isDone(card));
    if (!done.length) return;
    for (const [id, card] of done) {
      card.element.remove();
      this.#cards.delete(id);
    }
    this.#count();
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
