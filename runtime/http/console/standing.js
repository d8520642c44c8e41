/** @import { Fault, ThreadDetail, Wait } from "./wire.js" */

import { post, threadPath, withSecondTry } from "./api.js";
import { explain, find, hasFocus, setText, warn } from "./dom.js";
import { when } from "./format.js";

/** @type {Record<string, string | undefined>} What each kind of wait is for, where its transcript does not show it. */
const WAITS = {
  model: "the model",
  resume: "a runtime to carry it on",
  provider: "a client to bring its own provider",
  permission: "approval",
  question: "an answer",
  cleanup: "a stopped tool to clean up",
  compaction: "a summary of the older messages",
  handoff: "the handoff",
  hook: "a client's hook",
  subagent: "a sub-agent",
};

/** Where the open thread stands: what it waits for, or that it has failed or stalled, and what can be done about it. */
export class Standing {
  /** @type {ThreadDetail | undefined} */
  #thread;
  #retry = find("#retry");
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    this.#retry.addEventListener("click", () => this.#tryAgain());
  }

  clear() {
    this.#thread = undefined;
    this.#say("", "");
    this.#retry.hidden = true;
  }

  /** @param {ThreadDetail} thread @param {Fault} [modelFault] */
  show(thread, modelFault) {
    this.#thread = thread;
    if (!thread.failed && hasFocus(this.#retry)) find("#prompt").focus();
    this.#retry.hidden = !thread.failed;
    if (thread.failed) return this.#say("failed", "The last run failed.");
    if (thread.stalled) return this.#say("failed", stallInWords(thread));
    const waits = new Set(thread.status.waitingOn.map((wait) => waitInWords(wait, modelFault)));
    this.#say("", waits.size ? `Waiting for ${new Intl.ListFormat("en").format([...waits].slice(0, 3))}.` : "");
  }

  /** @param {string} state @param {string} words */
  #say(state, words) {
    find("#waiting").dataset.state = state;
    setText(find("#waiting p"), words);
  }

  async #tryAgain() {
    if (!this.#thread) return;
    const path = `${threadPath(this.#thread.id)}/retry`;
    // The key names the failure, so that a second click starts no second run.
    const key = `retry-${this.#thread.status.seq}`;
    await withSecondTry(() => post(path, {}, key)).catch((error) => warn(`Retrying failed. ${explain(error)}`));
    this.#changed();
  }
}

/** @param {Wait} wait @param {Fault} [modelFault] */
function waitInWords({ kind, toolName, deadline, hostLost }, modelFault) {
  if (kind === "model" && deadline) {
    const cause = modelFault?.code === "model_rate_limited" ? "a rate limit to pass" : "the provider to recover";
    return `${cause}, until ${when(deadline, "second")}`;
  }
  if (kind === "setup") return toolName ? `the MCP server ${toolName} to start` : "the workspace's files";
  if (kind === "host" || hostLost) return `a client that offers ${toolName}`;
  return WAITS[kind] ?? toolName ?? kind;
}

/** @param {ThreadDetail} thread */
function stallInWords({ stalled, status }) {
  if (stalled === "provider") return "Stalled. It goes on when a client resumes it with its own provider.";
  if (stalled === "resume") return "Stalled. It goes on when a client resumes it.";
  const tools = status.waitingOn.filter(({ kind }) => kind === "host" || kind === "tool").map((it) => it.toolName);
  return `Stalled. It goes on when a client resumes it with ${[...new Set(tools)].join(", ") || "its tools"}.`;
}
