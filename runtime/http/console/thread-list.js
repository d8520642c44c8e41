/** @import { Thread } from "./wire.js" */

import { getAtLeast } from "./api.js";
import { Rows, enable, find, hasFocus, isEnabled, setBadge, setText } from "./dom.js";
import { when } from "./format.js";
import { refresher } from "./liveness.js";

const PAGE = 50;
const STATES = { idle: "Idle", running: "Running", waiting: "Waiting" };

/** The threads that fit the search, the last active first, in as many pages as were asked for. */
export class ThreadList {
  refresh = refresher(() => this.#load());
  #rows = new Rows("#thread-list", "thread-row");
  /** @type {string | undefined} */
  #selected;
  #count = PAGE;
  #more = find("#more-threads");
  #search = /** @type {HTMLInputElement} */ (find("#thread-search"));
  #state = /** @type {HTMLSelectElement} */ (find("#thread-filter"));
  /** @type {WeakMap<HTMLElement, string>} What each row shows. Most rows are the same at the next reading. */
  #drawn = new WeakMap();

  constructor() {
    this.#more.addEventListener("click", () => {
      if (!isEnabled(this.#more)) return;
      this.#count += PAGE;
      void this.refresh();
    });
    find("#threads search").addEventListener("input", () => {
      this.#count = PAGE;
      void this.refresh();
    });
  }

  /** @param {string | undefined} id */
  select(id) {
    this.#selected = id;
    const current = id === undefined ? undefined : linkTo(id);
    for (const link of this.#rows.list.querySelectorAll("a")) {
      link.ariaCurrent = String(link.getAttribute("href") === current);
    }
  }

  async #load() {
    const query = { order: "activity", search: this.#search.value.trim(), state: this.#state.value };
    /** @type {{items: Thread[], cursor?: string}} */
    const { items, cursor } = await getAtLeast("threads", query, this.#count);
    this.#rows.show(items, ({ id }) => id, (row, thread) => this.#draw(row, thread));
    this.select(this.#selected);
    const isFiltered = Boolean(query.search || query.state);
    find("#no-threads").hidden = items.length > 0 || isFiltered;
    find("#no-such-threads").hidden = items.length > 0 || !isFiltered;
    enable(this.#more, cursor !== undefined);
    this.#more.hidden = cursor === undefined && !hasFocus(this.#more);
  }

  /** @param {HTMLElement} row @param {Thread} thread */
  #draw(row, thread) {
    if (this.#drawn.get(row) === JSON.stringify(thread)) return;
    this.#drawn.set(row, JSON.stringify(thread));
    find("a", row).setAttribute("href", linkTo(thread.id));
    setText(find(".title", row), titleOf(thread));
    setText(find(".where", row), thread.workspace ?? "");
    setText(find(".when", row), when(thread.updatedAt));
    showState(find(".state", row), thread);
  }
}

/** @param {string} id */
export const linkTo = (id) => `#${new URLSearchParams({ thread: id })}`;

/** @param {Thread} thread */
export const titleOf = (thread) => thread.title || "Untitled";

/** @param {Thread} thread @param {string} [directory] In place of the thread's own. */
export const placeOf = (thread, directory = thread.directory) =>
  [thread.workspace, directory].filter(Boolean).join(" · ");

/** @param {HTMLElement} badge @param {Thread} thread */
export function showState(badge, { state, failed, stalled }) {
  if (stalled) setBadge(badge, "failed", "Stalled");
  else if (failed) setBadge(badge, "failed", "Failed");
  else setBadge(badge, state, STATES[state]);
}
