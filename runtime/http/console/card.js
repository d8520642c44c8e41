/** @import { Answered, Form, OpenRequest, Question, Settlement, Thread } from "./wire.js" */
/** @import { Verdict } from "./verdict.js" */

import { get, hasCode, isInDoubt, post, threadPath } from "./api.js";
import { ArgumentEditor } from "./argument-editor.js";
import { argumentList, folded } from "./blocks.js";
import { announce, el, enable, explain, find, hasFocus, isEnabled, setBadge, setText, stamp } from "./dom.js";
import { revealed } from "./exact.js";
import { FormFields, questionControl } from "./fields.js";
import { when } from "./format.js";
import { mayWrite } from "./grant.js";
import { patiently } from "./liveness.js";
import { isPlan, subjectOf } from "./subject.js";
import { linkTo, placeOf, titleOf } from "./thread-list.js";
import { Typed } from "./typed.js";
import { DELETED, EXPIRED, verdictOf } from "./verdict.js";

const NEEDS = {
  permission: "Needs approval",
  tool: "Needs a result",
  question: "Needs an answer",
  form: "Needs details",
};

let cardsMade = 0;

/** One request. Nothing that others do to it changes its size. Its verdict takes the place of its buttons. */
export class Card {
  element = stamp("request");
  isSettled = false;
  /** An answer is on its way, or the page is finding out how the request stands. */
  #isBusy = false;
  /** The request left its list while the card was busy. */
  #isInQuestion = false;
  #isSteady = true;
  #wasAborted = false;
  #isThreadGone = false;
  #request;
  #typed;
  #settled;
  /** @type {ArgumentEditor | undefined} */
  #editor;
  /** @type {FormFields | undefined} */
  #fields;

  /**
   * @param {OpenRequest} request
   * @param {Thread} thread
   * @param {(isOwnAnswer: boolean) => void} settled
   */
  constructor(request, thread, settled) {
    this.#request = request;
    this.#settled = settled;
    for (const form of this.element.querySelectorAll(`form:not(.${request.kind})`)) form.remove();
    this.#typed = new Typed(this.#part("form"), request.requestId);
    const controls = {
      permission: () => this.#offerDecisions(),
      tool: () => this.#offerResult(),
      question: () => this.#offerQuestion(),
      form: () => this.#offerForm(),
    };
    controls[request.kind]();
    this.#part(".answers").append(this.#part(".verdict"));
    this.#part(".answers").before(this.#part(".problem"));
    this.#describe(thread);
    this.#typed.restore();
    this.#arm();
  }

  get hasUnsentText() {
    return this.#typed.isUnsent;
  }

  get threadId() {
    return this.#request.sessionId;
  }

  /** A deletion first aborts its thread, and the page may have heard of that alone. */
  showThreadGone() {
    this.#isThreadGone = true;
    if (!this.#wasAborted) return;
    this.#wasAborted = false;
    this.#settle(DELETED, "");
  }

  /** @param {Thread} thread */
  showThread(thread) {
    const link = this.#part(".from a");
    if (link.title !== titleOf(thread)) link.replaceChildren(revealed(titleOf(thread)));
    link.title = titleOf(thread);
  }

  /** @param {boolean} isSteady */
  setSteady(isSteady) {
    this.#isSteady = isSteady;
    this.#arm();
  }

  /**
   * Asks the server what became of the request, and shows that.
   * @param {string} [preface] What goes before the verdict.
   * @returns {Promise<boolean>} Whether it turned out to be open still.
   */
  async findOut(preface = "") {
    this.#isInQuestion = this.#isBusy;
    if (this.isSettled || this.#isBusy) return false;
    this.#setBusy(true);
    try {
      const { event } = /** @type {{event?: Settlement}} */ (await patiently(() => get(`${this.#path()}/settlement`)));
      const { deadline } = this.#request;
      this.#wasAborted = event?.data.stopped === "aborted";
      if (event) this.#settle(this.#wasAborted && this.#isThreadGone ? DELETED : verdictOf(event), preface);
      else if (deadline && Date.parse(deadline) <= Date.now()) this.#settle(EXPIRED, preface);
    } catch (error) {
      if (hasCode(error, "session_not_found")) this.#settle(DELETED, preface);
      else this.#showProblem(explain(error));
    }
    this.#setBusy(false);
    return this.#isInQuestion ? this.findOut(preface) : !this.isSettled;
  }

  /** @param {string} selector */
  #part(selector) {
    return find(selector, this.element);
  }

  #path() {
    return `${threadPath(this.#request.sessionId)}/requests/${this.#request.requestId}`;
  }

  /** @param {Thread} thread */
  #describe(thread) {
    const { sessionId, kind, openedAt, deadline, earlierCall, cwd, detached } = this.#request;
    const { title, content } = subjectOf(this.#request);
    const heading = this.#part("h3");
    heading.append(revealed(title));
    heading.id = `request-${++cardsMade}`;
    this.#part("article").setAttribute("aria-labelledby", heading.id);
    for (const button of this.element.querySelectorAll("button")) button.setAttribute("aria-describedby", heading.id);
    this.#part(".from a").setAttribute("href", linkTo(sessionId));
    this.#part(".place").append(revealed(placeOf(thread, cwd)));
    setBadge(this.#part(".state"), "waiting", NEEDS[kind]);
    setText(this.#part(".when"), when(openedAt));
    this.#part(".subject").append(...content);
    this.#part(".detached").hidden = !detached;
    this.#part(".deadline").hidden = !deadline;
    if (deadline) setText(this.#part(".deadline time"), when(deadline, "second"));
    this.#part(".earlier").hidden = !earlierCall;
    if (earlierCall) {
      setText(this.#part(".earlier time"), when(earlierCall.endedAt));
      this.#part(".earlier").append(argumentList(earlierCall.arguments, folded));
    }
  }

  /** @param {() => unknown} answer */
  #onSubmit(answer) {
    this.#part("form").addEventListener("submit", (event) => {
      event.preventDefault();
      answer();
    });
  }

  #offerDecisions() {
    const feedback = /** @type {HTMLInputElement} */ (this.#part("[name=feedback]"));
    const denial = () => ({ answer: { kind: "reject", feedback: feedback.value || undefined } });
    this.#onSubmit(() => this.#answer(denial(), { state: "failed", words: "Denied" }));
    this.#part(".approve").addEventListener("click", () => this.#approve("approve-once", "Approved"));
    this.#offerEditing();
    const rules = this.#request.sessionRules;
    if (!rules) return this.element.querySelectorAll(".for-session").forEach((part) => part.remove());
    this.#part(".for-session pre").append(...rules.map((rule) => el("div", "", revealed(rule))));
    const forSession = () => this.#approve("approve-for-session", "Approved for this session");
    this.#part("button.for-session").addEventListener("click", forSession);
  }

  #offerEditing() {
    const details = /** @type {HTMLDetailsElement} */ (this.#part(".edit"));
    if (isPlan(this.#request)) {
      setText(this.#part(".approve"), "Approve the plan");
      return details.remove();
    }
    const makeEditor = () => {
      this.#editor ??= new ArgumentEditor(details, this.#request.arguments);
      this.#arm();
    };
    details.addEventListener("toggle", makeEditor);
    details.addEventListener("input", () => this.#arm());
    details.open = this.#typed.hasKept(ArgumentEditor.PREFIX);
    if (details.open) makeEditor();
  }

  /** @param {string} kind @param {string} words */
  #approve(kind, words) {
    const editor = this.#editor;
    if (!editor?.isChanged) return this.#answer({ answer: { kind } }, { state: "done", words });
    // The rules were made for the arguments that were shown.
    if (kind !== "approve-once") return;
    const edited = editor.read();
    if (!edited) return;
    return this.#answer({ answer: { kind }, arguments: edited }, { state: "done", words: "Approved with edits" });
  }

  #offerResult() {
    const result = /** @type {HTMLTextAreaElement} */ (this.#part("textarea"));
    this.#onSubmit(() => this.#answer({ answer: result.value }, { state: "done", words: "Result sent" }));
  }

  #offerQuestion() {
    const { element, read } = questionControl(/** @type {Question} */ (this.#request.arguments));
    this.#part("form").prepend(element);
    this.#onSubmit(() => this.#answer({ answer: { answer: read() } }, { state: "done", words: "Answered" }));
  }

  #offerForm() {
    const fields = new FormFields(/** @type {Form} */ (this.#request.arguments));
    this.#fields = fields;
    this.#part("form").prepend(fields.element);
    this.#onSubmit(() => {
      const content = this.#mayAnswer() && fields.read();
      if (content) void this.#answer({ answer: { action: "accept", content } }, { state: "done", words: "Submitted" });
    });
    const decline = () => this.#answer({ answer: { action: "decline" } }, { state: "failed", words: "Declined" });
    this.#part(".decline").addEventListener("click", decline);
  }

  /**
   * @param {{answer: unknown, arguments?: object}} body
   * @param {Verdict} verdict What to show if the answer wins.
   */
  async #answer(body, verdict) {
    if (!this.#mayAnswer()) return;
    this.#setBusy(true);
    this.#showProblem("");
    try {
      const { success } = /** @type {Answered} */ (await post(this.#path(), { ...body, by: "console" }));
      this.#setBusy(false);
      if (success) this.#settle(verdict, "", true);
      else await this.findOut("Your answer came too late. ");
    } catch (error) {
      this.#setBusy(false);
      if (isInDoubt(error)) return this.#recover();
      if (!this.#fields?.showRefusal(error)) this.#showProblem(explain(error));
      if (this.#isInQuestion || hasCode(error, "session_not_found")) await this.findOut();
    }
  }

  /** An answer is never sent again unasked, since the server may be away for a long time. */
  async #recover() {
    this.#showProblem("No reply came. Finding out whether your answer arrived…");
    if (await this.findOut()) this.#showProblem("Your answer has not reached the server. Give it again.");
  }

  /** @param {string} text */
  #showProblem(text) {
    setText(this.#part(".problem"), text);
  }

  /** @param {Verdict} verdict @param {string} preface */
  #settle({ state, words }, preface, isOwnAnswer = false) {
    const hadFocus = hasFocus(this.element);
    this.isSettled = true;
    this.#typed.forget(isOwnAnswer);
    this.#showProblem("");
    this.element.classList.add("settled");
    setBadge(this.#part(".state"), state, words);
    const verdict = this.#part(".verdict");
    Object.assign(verdict, { hidden: false, title: preface + words }).dataset.state = state;
    verdict.replaceChildren(el("span", "", preface + words));
    // A person who is typing keeps their place, and can still copy what they wrote.
    const isTyping = document.activeElement?.matches("textarea, input[type=text]");
    if (hadFocus && !isTyping) verdict.focus({ preventScroll: true });
    else if (hadFocus || preface || isOwnAnswer) announce(`${this.#part("h3").textContent}: ${preface}${words}.`);
    this.#arm();
    this.#settled(isOwnAnswer);
  }

  /** @param {boolean} isBusy */
  #setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.#arm();
  }

  #mayAnswer() {
    return isEnabled(this.#part(".answers button"));
  }

  #arm() {
    const isOpen = mayWrite() && !this.isSettled;
    const isEdited = this.#editor?.isChanged ?? false;
    for (const button of this.element.querySelectorAll(/** @type {"button"} */ (".answers button"))) {
      enable(button, isOpen && this.#isSteady && !this.#isBusy && !(isEdited && button.matches(".for-session")));
    }
    if (this.#editor) setText(this.#part(".approve"), isEdited ? "Approve as edited" : "Approve");
    this.element.classList.toggle("edited", isEdited);
    this.#typed.setLocked(!isOpen);
  }
}
