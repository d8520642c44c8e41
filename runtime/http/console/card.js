/** @import { Actor, Answered, OpenRequest } from "./wire.js" */

import { post, threadPath } from "./api.js";
import { announce, enable, explain, find, isEnabled, setText, stamp, warn, when } from "./dom.js";
import { exactJson, revealed } from "./exact.js";
import { linkTo } from "./thread-list.js";

/** One request in the inbox. Nothing that happens to it changes its size, or takes a control out of it. */
export class Card {
  element = stamp("request");
  isSettled = false;
  /** The server has said how an answer from this card fared, which is more than the feed can tell. */
  #hasVerdict = false;
  #isAnswering = false;
  #isSteady = true;
  #sentText = "";
  #request;
  #box;
  #settled;

  /** @param {OpenRequest} request @param {() => void} settled */
  constructor(request, settled) {
    this.#request = request;
    this.#settled = settled;
    const isPermission = request.kind === "permission";
    this.#part(isPermission ? "form.result" : "form.permission").remove();
    this.#box = /** @type {HTMLInputElement | HTMLTextAreaElement} */ (this.#part("[name=text]"));
    this.#describe(isPermission ? "Needs approval" : "Needs a result");
    this.#part("form").addEventListener("submit", (event) => {
      event.preventDefault();
      const text = this.#box.value;
      if (isPermission) void this.#answer({ kind: "reject", feedback: text || undefined }, "failed", "Denied", text);
      else void this.#answer(text, "done", "Result sent", text);
    });
    const approve = () => this.#answer({ kind: "approve-once" }, "done", "Approved");
    if (isPermission) this.#part(".approve").addEventListener("click", approve);
  }

  get hasUnsentText() {
    return this.#box.value !== this.#sentText;
  }

  /** @param {string} title */
  setThreadTitle(title) {
    this.#part("a").replaceChildren(revealed(title));
  }

  /** @param {boolean} isSteady */
  setSteady(isSteady) {
    this.#isSteady = isSteady;
    this.#arm();
  }

  /** @param {Actor} [by] */
  settledElsewhere(by) {
    if (!this.#hasVerdict) this.#settle("idle", by ? `Already settled by ${nameOf(by)}` : "No longer open");
  }

  /** @param {string} selector */
  #part(selector) {
    return find(selector, this.element);
  }

  /** @param {string} need */
  #describe(need) {
    const { sessionId, requestId, toolName, openedAt, deadline, earlierCall } = this.#request;
    this.#part("h3").append(revealed(toolName));
    this.#part("h3").id = `request-${requestId}`;
    this.#part("article").setAttribute("aria-labelledby", `request-${requestId}`);
    for (const button of this.element.querySelectorAll("button")) {
      button.setAttribute("aria-describedby", `request-${requestId}`);
    }
    this.#part("a").setAttribute("href", linkTo(sessionId));
    setText(this.#part(".state"), need);
    setText(this.#part(".when"), when(openedAt));
    this.#part(".arguments").append(exactJson(this.#request.arguments));
    this.#part(".deadline").hidden = !deadline;
    if (deadline) setText(this.#part(".deadline time"), when(deadline, "second"));
    this.#part(".earlier").hidden = !earlierCall;
    if (earlierCall) {
      setText(this.#part(".earlier time"), when(earlierCall.endedAt));
      this.#part(".earlier").append(exactJson(earlierCall.arguments));
    }
  }

  /**
   * @param {object | string} answer
   * @param {string} state
   * @param {string} verdict What to show if the answer wins.
   * @param {string} [text] What the answer took from the box.
   */
  async #answer(answer, state, verdict, text = "") {
    if (!isEnabled(this.#part("button"))) return;
    const { sessionId, requestId, toolName } = this.#request;
    this.#isAnswering = true;
    this.#arm();
    warn("");
    try {
      /** @type {Answered} */
      const answered = await post(`${threadPath(sessionId)}/requests/${requestId}`, { answer, by: "console" });
      this.#hasVerdict = true;
      if (answered.success) this.#sentText = text;
      const words = answered.success ? verdict : whyTooLate(answered);
      this.#settle(answered.success ? state : "failed", words);
      announce(`${toolName}: ${words}.`);
    } catch (error) {
      warn(`Answering ${toolName} failed. ${explain(error)}`);
    } finally {
      this.#isAnswering = false;
      this.#arm();
    }
  }

  /** @param {string} state @param {string} words */
  #settle(state, words) {
    this.isSettled = this.#box.readOnly = true;
    this.element.classList.add("settled");
    Object.assign(this.#part(".state"), { textContent: words, title: words }).dataset.state = state;
    this.#arm();
    this.#settled();
  }

  #arm() {
    const mayAnswer = this.#isSteady && !this.isSettled && !this.#isAnswering;
    for (const button of this.element.querySelectorAll("button")) enable(button, mayAnswer);
  }
}

/** @param {Actor} [actor] */
const nameOf = (actor) => actor?.name ?? "another client";

/** @param {Answered} answered */
function whyTooLate({ reason, decidedBy }) {
  if (reason === "already_answered") return `Already answered by ${nameOf(decidedBy)}`;
  return `Too late: ${reason?.replaceAll("_", " ")}`;
}
