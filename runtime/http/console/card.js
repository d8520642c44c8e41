/** @import { Actor, Answered, Form, OpenRequest, Question } from "./wire.js" */

import { post, threadPath } from "./api.js";
import { changeOf } from "./change.js";
import { announce, el, enable, explain, find, isEnabled, setText, stamp, warn, when } from "./dom.js";
import { exactJson, revealed } from "./exact.js";
import { formControl, questionControl } from "./fields.js";
import { linkTo } from "./thread-list.js";

const NEEDS = {
  permission: "Needs approval",
  tool: "Needs a result",
  question: "Needs an answer",
  form: "Needs details",
};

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
  #settled;

  /** @param {OpenRequest} request @param {() => void} settled */
  constructor(request, settled) {
    this.#request = request;
    this.#settled = settled;
    for (const form of this.element.querySelectorAll(`form:not(.${request.kind})`)) form.remove();
    const controls = {
      permission: () => this.#offerDecisions(),
      tool: () => this.#offerResult(),
      question: () => this.#offerQuestion(),
      form: () => this.#offerForm(),
    };
    controls[request.kind]();
    this.#describe(NEEDS[request.kind]);
  }

  get hasUnsentText() {
    return this.#typed() !== this.#sentText;
  }

  #typed() {
    /** @type {NodeListOf<HTMLInputElement>} */
    const boxes = this.element.querySelectorAll("textarea, input:not([type=radio])");
    return [...boxes].map((box) => box.value).join("");
  }

  /** @param {() => Promise<void>} answer */
  #onSubmit(answer) {
    this.#part("form").addEventListener("submit", (event) => {
      event.preventDefault();
      void answer();
    });
  }

  #offerDecisions() {
    this.#onSubmit(() => this.#answer({ kind: "reject", feedback: this.#typed() || undefined }, "failed", "Denied"));
    /** @type {(kind: string, verdict: string) => () => Promise<void>} */
    const approval = (kind, verdict) => () => this.#answer({ kind }, "done", verdict, "");
    this.#part(".approve").addEventListener("click", approval("approve-once", "Approved"));
    const rules = this.#request.sessionRules;
    if (!rules) return this.#part(".for-session").remove();
    this.#part(".for-session pre").append(...rules.map((rule) => el("div", "", revealed(rule))));
    const forSession = approval("approve-for-session", "Approved for this session");
    this.#part(".for-session button").addEventListener("click", forSession);
  }

  #offerResult() {
    this.#onSubmit(() => this.#answer(this.#typed(), "done", "Result sent"));
  }

  #offerQuestion() {
    const { element, read } = questionControl(/** @type {Question} */ (this.#request.arguments));
    this.#part("form").prepend(element);
    this.#onSubmit(() => this.#answer({ answer: read() }, "done", "Answered"));
  }

  #offerForm() {
    const form = /** @type {Form} */ (this.#request.arguments);
    const { element, read } = formControl(form);
    const source = form.elicitationSource ? `The MCP server ${form.elicitationSource}` : "An application";
    this.#part("form").prepend(el("p", "hint", revealed(`${source} asks:`)), element);
    this.#onSubmit(() => this.#answer({ action: "accept", content: read() }, "done", "Submitted"));
    this.#part(".decline").addEventListener("click", () => this.#answer({ action: "decline" }, "failed", "Declined"));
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
    const { sessionId, requestId, kind, toolName, openedAt, deadline, earlierCall } = this.#request;
    this.#part("h3").append(revealed(toolName));
    this.#part("h3").id = `request-${requestId}`;
    this.#part("article").setAttribute("aria-labelledby", `request-${requestId}`);
    for (const button of this.element.querySelectorAll("button")) {
      button.setAttribute("aria-describedby", `request-${requestId}`);
    }
    this.#part("a").setAttribute("href", linkTo(sessionId));
    setText(this.#part(".state"), need);
    setText(this.#part(".when"), when(openedAt));
    if (kind === "permission" || kind === "tool") this.#part(".arguments").append(exactJson(this.#request.arguments));
    this.#part(".change").append(...changeOf(this.#request));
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
   * @param {string} [text] What the answer took from the boxes.
   */
  async #answer(answer, state, verdict, text = this.#typed()) {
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
    this.isSettled = true;
    for (const box of this.element.querySelectorAll("input, textarea")) box.toggleAttribute("readonly", true);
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
