/** @import { Payloads, Settlement } from "./wire.js" */
/** @import { Run } from "./run.js" */

import { argumentList, commandBlock, countChanges, diffBlock, diffOfNew } from "./blocks.js";
import { bounded, el, find, setBadge, setText, stamp } from "./dom.js";
import { revealed } from "./exact.js";
import { inWords } from "./format.js";
import { compare } from "./render.js";
import { verdictOf } from "./verdict.js";

const LINE_CHARS = 200;
const OUTPUT_LINES = 10;
const OUTPUT_CHARS = 4_000;
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]/g;

/** For each built-in tool: its verb, the same once it has succeeded, and the argument that follows the verb. */
const VERBS = new Map([
  ["view", ["Read", "Read", "path"]],
  ["create", ["Create", "Created", "path"]],
  ["edit", ["Edit", "Edited", "path"]],
  ["grep", ["Search for", "Searched for", "pattern"]],
  ["glob", ["List", "Listed", "pattern"]],
  ["web_fetch", ["Fetch", "Fetched", "url"]],
  ["task", ["Delegate:", "Delegated:", "description"]],
  ["ask_user", ["Ask:", "Asked:", "question"]],
  ["elicitation", ["Form:", "Form:", "message"]],
  ["exit_plan_mode", ["Propose a plan:", "Proposed a plan:", "summary"]],
  ["read_bash", ["Read", "Read", "id"]],
  ["stop_bash", ["Stop", "Stopped", "id"]],
  ["list_bash", ["List the jobs", "Listed the jobs", ""]],
  ["update_todos", ["Update the to-do list", "Updated the to-do list", ""]],
]);

/** @type {Record<string, string | undefined>} */
const ENDINGS = {
  failure: "Failed",
  rejected: "Denied",
  aborted: "Stopped",
  cancelled: "Stopped",
  user_aborted: "Interrupted",
};

/** A tool call: one line, which unfolds to what it did. What is under the fold is made only when it is unfolded. */
export class Call {
  entry = stamp("call");
  #details = /** @type {HTMLDetailsElement} */ (find("details", this.entry));
  #name;
  /** An application's tool may have the name of a built-in one. */
  #builtin;
  #arguments;
  /** @type {unknown} What the model gave, if an approver put other arguments in their place. */
  #asked;
  /** @type {string | undefined} */
  #diff;
  #verdict = "";
  #hasExpired = false;
  /** @type {Payloads["tool.execution_complete"] | undefined} */
  #end;
  #printed = "";

  /**
   * @param {Payloads["tool.execution_start"]} start
   * @param {Run} [run] The one that made it, which a job outlasts.
   */
  constructor({ callId, toolName, arguments: given, builtin, mcpServerName }, run) {
    this.run = run;
    this.entry.dataset.call = callId;
    this.#name = toolName;
    this.#builtin = builtin && !mcpServerName ? toolName : "";
    this.#arguments = given;
    this.#details.addEventListener("toggle", () => this.#drawBody());
    this.setState("running", "Running");
    this.#drawLine();
  }

  /** @param {string} state @param {string} words */
  setState(state, words) {
    setBadge(find(".state", this.entry), state, words);
  }

  /** @param {Payloads["permission.requested"]} request */
  ask({ permissionRequest }) {
    this.#diff = permissionRequest.diff;
    this.setState("waiting", "Needs approval");
    this.#draw();
  }

  /** @param {Settlement} event */
  settle(event) {
    const isDecision = event.type === "permission.completed" || event.type === "exit_plan_mode.completed";
    if (isDecision || !this.#verdict) this.#verdict = verdictOf(event).words;
    this.#hasExpired = isDecision && event.data.stopped === "timeout";
    if (event.type === "permission.completed" && event.data.editedArguments) {
      this.#asked = this.#arguments;
      this.#arguments = event.data.editedArguments;
      this.#diff = undefined;
    }
    this.setState("running", "Running");
    this.#draw();
  }

  /** @param {string} name */
  delegateTo(name) {
    this.entry.append(el("div", "delegated", el("p", "facts", revealed(`Sub-agent: ${name}`)), el("ol", "")));
  }

  /** Gives the list of its sub-agent's calls, if it has started one. */
  get delegated() {
    return this.entry.querySelector(".delegated ol");
  }

  /** @param {Payloads["tenuto.job_started"]} job */
  becomeJob({ kind, detached }) {
    // A call that waits for an answer still does so.
    if (kind !== "call") this.setState("running", detached ? "Detached" : "Running as a job");
  }

  /** Shows the end of the output, until the result has all of it. @param {string} more */
  print(more) {
    this.#printed = (this.#printed + more).slice(-OUTPUT_CHARS);
    const lines = this.#printed.replace(TERMINAL_CODES, "").trimEnd().split(/\r?\n/).slice(-OUTPUT_LINES);
    const output = find(".output", this.entry);
    output.hidden = false;
    setText(output, lines.map((line) => line.slice(line.lastIndexOf("\r") + 1)).join("\n"));
  }

  /** @param {Payloads["tool.execution_complete"]} end */
  finish(end) {
    this.#end = end;
    find(".output", this.entry).hidden = true;
    // The runtime puts this line after whatever the command printed.
    const hasExited = this.#builtin === "bash" && (!end.error || end.error.code === "failure");
    const exitCode = hasExited && /\[exit code (-?\d+)\]$/.exec(this.#text().slice(-40))?.[1];
    if (exitCode && exitCode !== "0") this.setState("failed", `Failed: exit ${exitCode}`);
    else if (this.#hasExpired) this.setState("failed", "Expired");
    else if (end.error) this.setState("failed", ENDINGS[end.error.code] ?? inWords(end.error.code));
    else this.setState("done", "Done");
    this.#draw();
    if (!end.error && this.#diff === undefined) void this.#workOutDiff();
  }

  #text() {
    return this.#end?.error?.message ?? this.#end?.result?.content ?? "";
  }

  /** @param {string} name */
  #argument(name) {
    const value = Object(this.#arguments)[name];
    return typeof value === "string" ? value : undefined;
  }

  /** The log has a diff only for a change that somebody was asked about. */
  async #workOutDiff() {
    const before = this.#argument("old_str");
    const after = this.#argument("new_str");
    const text = this.#argument("file_text");
    if (this.#builtin === "create" && text !== undefined) {
      this.#diff = diffOfNew(text);
    } else if (this.#builtin === "edit" && before !== undefined && after !== undefined) {
      // The lines are counted within the passage, so their numbers would not be the file's.
      const place = Object(this.#arguments).replace_all ? "@@ wherever it occurs @@" : "@@";
      this.#diff = (await compare(before, after))?.replace(/^@@ .* @@$/gm, place);
    }
    if (this.#diff !== undefined) this.#draw();
  }

  #draw() {
    this.#drawLine();
    this.#drawBody();
  }

  #drawLine() {
    const [what, preview] = this.#inWords();
    find(".what", this.entry).replaceChildren(revealed(shortened(what)));
    find(".preview", this.entry).replaceChildren(revealed(shortened(preview), "word"));
    const changes = find(".changes", this.entry);
    if (this.#diff === undefined || this.#end?.error) return changes.replaceChildren();
    const { added, removed } = countChanges(this.#diff);
    const each = this.#diff.startsWith("@@ wherever") ? " each time" : "";
    changes.replaceChildren(el("span", "added", `+${added}`), " ", el("span", "removed", `−${removed}`), each);
  }

  /** @returns {[string, string]} What the call does, and beside it what those words leave out. */
  #inWords() {
    const command = this.#argument("command");
    if (this.#builtin === "bash" && command !== undefined) return [this.#argument("description") || "Run", command];
    const verbs = VERBS.get(this.#builtin);
    if (verbs) {
      const [present, past, object = ""] = verbs;
      return [`${this.#end?.result ? past : present} ${this.#argument(object) ?? ""}`, ""];
    }
    const plain = (/** @type {unknown} */ value) => (typeof value === "string" ? value : JSON.stringify(value));
    const given = typeof this.#arguments === "string" ? [] : Object.entries(Object(this.#arguments));
    return [this.#name, given.map(([name, value]) => `${name}: ${plain(value)}`).join(", ")];
  }

  #drawBody() {
    if (!this.#details.open) return;
    /** @type {(Node | string)[]} */
    const parts = [];
    /** @param {string} heading @param {HTMLElement} content */
    const add = (heading, content) => parts.push(el("p", "label", heading), content);
    const command = this.#builtin === "bash" ? this.#argument("command") : undefined;
    if (this.#diff !== undefined) {
      add(this.#end?.result ? "Change" : "Proposed change", bounded(diffBlock(this.#diff)));
    } else if (command !== undefined) {
      const directory = this.#argument("cwd");
      add(directory ? `Command, in ${directory}` : "Command", bounded(commandBlock(command)));
    } else {
      add("Arguments", argumentList(this.#arguments));
    }
    if (this.#asked !== undefined) add("Before the approver's edits", argumentList(this.#asked));
    if (this.#verdict) parts.push(el("p", "label", this.#verdict));
    if (this.#end?.error) add("Error", bounded(el("pre", "", this.#text())));
    else if (this.#end && this.#diff === undefined) add("Output", bounded(el("pre", "", this.#text())));
    find(".body", this.entry).replaceChildren(...parts);
  }
}

/** @param {string} text */
function shortened(text) {
  const start = text.slice(0, LINE_CHARS).toWellFormed().trim();
  return start.replace(/\s*\r?\n\s*/g, " ⏎ ").replaceAll("\t", " ") + (text.length > LINE_CHARS ? "…" : "");
}
