/** @import { Thread } from "./wire.js" */

import { get, getFirst, oneAtATime, threadPath } from "./api.js";
import { arrange, enable, find, hasFocus, isEnabled, setText, stamp, when } from "./dom.js";

const PAGE = 50;
const STATES = { idle: "Idle", running: "Running", waiting: "Waiting" };

/** The newest threads, and as many older pages as were asked for. */
export class ThreadList {
  /** @type {Map<string, {thread: Thread, row: HTMLElement}>} */
  #shown = new Map();
  /** @type {string | null} */
  #selected = null;
  #count = PAGE;
  #more = find("#more-threads");

  /**
   * @param {(thread: Thread) => void} seen
   * @param {(error: unknown) => void} failed
   */
  constructor(seen, failed) {
    this.refresh = oneAtATime(async () => (await this.#load()).forEach(seen), failed);
    this.#more.addEventListener("click", () => {
      if (!isEnabled(this.#more)) return;
      this.#count += PAGE;
      void this.refresh();
    });
  }

  /** @param {string | null} id */
  select(id) {
    this.#selected = id;
    for (const { thread, row } of this.#shown.values()) find("a", row).ariaCurrent = String(thread.id === id);
  }

  /** @param {string} id */
  async titleOf(id) {
    return titleOf(this.#shown.get(id)?.thread ?? (await get(threadPath(id))));
  }

  async #load() {
    /** @type {{items: Thread[], hasMore: boolean}} */
    const { items, hasMore } = await getFirst("threads", this.#count);
    this.#shown = new Map(items.map((thread) => [thread.id, { thread, row: this.#draw(thread) }]));
    arrange(find("#thread-list"), Array.from(this.#shown.values(), ({ row }) => row));
    this.select(this.#selected);
    find("#no-threads").hidden = items.length > 0;
    enable(this.#more, hasMore);
    this.#more.hidden = !hasMore && !hasFocus(this.#more);
    return items;
  }

  /** @param {Thread} thread */
  #draw(thread) {
    const before = this.#shown.get(thread.id);
    if (before && JSON.stringify(before.thread) === JSON.stringify(thread)) return before.row;
    const row = before?.row ?? stamp("thread-row");
    find("a", row).setAttribute("href", linkTo(thread.id));
    setText(find(".title", row), titleOf(thread));
    setText(find(".where", row), thread.workspace ?? "");
    setText(find(".when", row), when(thread.updatedAt));
    showState(find(".state", row), thread);
    return row;
  }
}

/** @param {string} id */
export const linkTo = (id) => `#${new URLSearchParams({ thread: id })}`;

/** @param {Thread} thread */
export const titleOf = (thread) => thread.title || "Untitled";

/** @param {HTMLElement} badge @param {Thread} thread */
export function showState(badge, { state }) {
  badge.dataset.state = state;
  setText(badge, STATES[state]);
}
