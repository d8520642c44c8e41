/** @import { LogEvent, Todo } from "./wire.js" */

import { get, hasCode, threadPath } from "./api.js";
import { el, find, setBadge, setText } from "./dom.js";
import { refresher } from "./liveness.js";
import { Markdown } from "./markdown.js";

const CHANGES = ["session.mode_changed", "session.plan_changed", "tenuto.todos_updated", "tenuto.truncated"];
const MODES = {
  interactive: "",
  plan: "Plan mode: nothing is changed until a plan is approved.",
  autopilot: "Autopilot: the model asks no questions.",
};
/** Each status as a badge's colour, and its word. */
const STATUSES = /** @type {const} */ ({
  pending: ["idle", "To do"],
  in_progress: ["running", "In hand"],
  done: ["done", "Done"],
  blocked: ["failed", "Blocked"],
});

/** A thread's mode, its plan and its to-do list. They may be older than the events that have been read. */
export class Plan {
  #markdown;
  #path;
  #signal;

  /** @param {string} threadId @param {AbortSignal} signal */
  constructor(threadId, signal) {
    this.#path = threadPath(threadId);
    this.#signal = signal;
    // The last thread's plan may still be drawn late, so this one has an element of its own.
    const text = el("div", "");
    find("#plan > div").replaceWith(text);
    this.#markdown = new Markdown(text);
    this.refresh = refresher(() => this.#load(), signal);
    for (const part of ["#mode", "#plan", "#todos"]) find(part).hidden = true;
  }

  /** @param {LogEvent} event */
  notice({ type }) {
    if (CHANGES.includes(type)) void this.refresh();
  }

  async #load() {
    try {
      const [mode, plan, todos] = await Promise.all([
        /** @type {Promise<keyof typeof MODES>} */ (get(`${this.#path}/mode`)),
        /** @type {Promise<{content: string | null}>} */ (get(`${this.#path}/plan`)),
        /** @type {Promise<{rows: Todo[]}>} */ (get(`${this.#path}/todos`)),
      ]);
      if (this.#signal.aborted) return;
      setText(find("#mode"), MODES[mode]);
      find("#mode").hidden = !MODES[mode];
      this.#markdown.show(plan.content ?? "");
      find("#plan").hidden = !plan.content;
      showTodos(todos.rows);
    } catch (error) {
      if (!hasCode(error, "session_not_found")) throw error;
    }
  }
}

/** @param {Todo[]} todos */
function showTodos(todos) {
  find("#todos").hidden = todos.length === 0;
  const done = todos.filter(({ status }) => status === "done").length;
  const inHand = todos.find(({ status }) => status === "in_progress");
  const progress = `To-do list: ${done} of ${todos.length} done`;
  setText(find("#todos summary span"), inHand ? `${progress} · ${inHand.title}` : progress);
  const rows = todos.map(({ title, status }) => {
    const [colour, word] = STATUSES[status];
    const badge = el("span", "state");
    setBadge(badge, colour, word);
    return el("li", "", badge, " ", el("bdi", "", title));
  });
  find("#todos ul").replaceChildren(...rows);
}
