// What a request is about, the most telling part first.

/** @import { Form, OpenRequest } from "./wire.js" */

import { argumentList, commandBlock, diffBlock, folded } from "./blocks.js";
import { bounded, el } from "./dom.js";
import { revealed } from "./exact.js";
import { Markdown } from "./markdown.js";

/** These are all that a diff stands for. */
const IN_A_DIFF = ["path", "old_str", "new_str", "file_text"];

/** @param {OpenRequest} request */
export function isPlan({ kind, toolName, arguments: given }) {
  // An application's tool of this name must not have its other arguments left out.
  return kind === "permission" && toolName === "exit_plan_mode" && Object.keys(Object(given)).join() === "summary,plan";
}

/** @param {OpenRequest} request @returns {{title: string, content: Node[]}} */
export function subjectOf(request) {
  const { kind, toolName, diff, command } = request;
  const given = Object(request.arguments);
  if (kind === "question") return { title: "Question", content: [] };
  if (kind === "form") {
    const { elicitationSource } = /** @type {Form} */ (given);
    const source = elicitationSource ? `The MCP server ${elicitationSource}` : "An application";
    return { title: "Form", content: [el("p", "hint", revealed(`${source} asks:`))] };
  }
  if (isPlan(request)) {
    const plan = bounded(el("div", "plan"));
    new Markdown(plan).show(String(given.plan));
    return { title: "Plan", content: [el("p", "", String(given.summary)), plan] };
  }
  if (diff !== undefined) {
    const file = /^\+\+\+ (.*)$/m.exec(diff)?.[1] ?? "";
    // A diff that was cut for its size does not stand for the arguments.
    const shown = /^\\ The diff is cut/m.test(diff) ? [] : IN_A_DIFF;
    const content = [el("p", "file", revealed(file)), folded(diff, diffBlock), ...others(given, shown)];
    return { title: toolName, content };
  }
  if (command !== undefined) {
    return { title: toolName, content: [folded(command, commandBlock), ...others(given, ["command"])] };
  }
  return { title: toolName, content: [argumentList(request.arguments, folded)] };
}

/** @param {object} given @param {string[]} shown */
function others(given, shown) {
  const rest = Object.entries(given).filter(([name]) => !shown.includes(name));
  return rest.length ? [argumentList(Object.fromEntries(rest), folded)] : [];
}
