/** @import { OpenRequest } from "./wire.js" */

import { get, getAtLeast, getThreads } from "./api.js";
import { CardList } from "./card-list.js";
import { announce, enable, find, hasFocus, isEnabled, setText } from "./dom.js";
import { amount } from "./format.js";
import { refresher } from "./liveness.js";
import { setTabCount } from "./tab-title.js";

const PAGE = 25;

/** The requests that need a person, across all threads, the oldest first. */
export class Inbox {
  refresh = refresher(() => this.#load());
  #cards = new CardList(find("#requests"), { changed: () => this.#showControls() });
  #search = /** @type {HTMLInputElement} */ (find("#request-search"));
  #kind = /** @type {HTMLSelectElement} */ (find("#request-filter"));
  /** @type {string[]} Where each page after the first starts, up to the one that is shown. */
  #cursors = [];
  /** @type {string | undefined} */
  #next;
  /** @type {string | undefined} The query whose results are shown. */
  #shown;
  #waiting = 0;

  constructor() {
    find("#clear-settled").addEventListener("click", () => this.#cards.clearSettled());
    find("#inbox search").addEventListener("input", () => this.#turnTo([]));
    const newer = find("#newer-requests");
    newer.addEventListener("click", () => {
      if (isEnabled(newer) && this.#next) this.#turnTo([...this.#cursors, this.#next]);
    });
    const older = find("#older-requests");
    older.addEventListener("click", () => isEnabled(older) && this.#turnTo(this.#cursors.slice(0, -1)));
  }

  /** @param {string[]} cursors */
  #turnTo(cursors) {
    this.#cursors = cursors;
    this.#next = undefined;
    this.#showControls();
    void this.refresh();
  }

  #query() {
    return { search: this.#search.value.trim(), kind: this.#kind.value, cursor: this.#cursors.at(-1) };
  }

  async #load() {
    const query = this.#query();
    const [page, { needPerson }] = await Promise.all([
      getAtLeast("requests", query, PAGE, (/** @type {OpenRequest} */ request) => request.needsPerson),
      /** @type {Promise<{needPerson: number}>} */ (get("requests/count")),
    ]);
    const threads = await getThreads([...page.items.map(({ sessionId }) => sessionId), ...this.#cards.threadIds]);
    const name = JSON.stringify(query);
    if (name !== JSON.stringify(this.#query())) return;
    if (name !== this.#shown) {
      this.#cards.clear({ mayBeAimedAt: this.#shown !== undefined });
      find("#inbox .scrolls").scrollTop = 0;
    }
    if (needPerson > this.#waiting) announce(`Waiting in the inbox: ${amount(needPerson)}.`);
    this.#shown = name;
    this.#waiting = needPerson;
    this.#next = page.cursor;
    this.#cards.show(page.items, threads);
  }

  #showControls() {
    for (const badge of document.querySelectorAll(".count")) setText(badge, this.#waiting ? amount(this.#waiting) : "");
    setTabCount(this.#waiting);
    const isEmpty = this.#shown !== undefined && this.#cards.size === 0;
    find("#no-requests").hidden = !isEmpty || this.#waiting > 0;
    find("#no-such-requests").hidden = !isEmpty || this.#waiting === 0;
    enable(find("#clear-settled"), this.#cards.hasSettled);
    enable(find("#older-requests"), this.#cursors.length > 0);
    enable(find("#newer-requests"), this.#next !== undefined);
    setText(find("#request-page"), `Page ${this.#cursors.length + 1}`);
    const pages = find("#request-pages");
    pages.hidden = !this.#cursors.length && this.#next === undefined && !hasFocus(pages);
  }
}
