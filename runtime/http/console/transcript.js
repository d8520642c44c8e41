/** @import { Attachment, Envelope, LogEvent, Outcome, Payloads, Status } from "./wire.js" */

import { announce, el, find, setText, stamp } from "./dom.js";
import { exactJson, revealed } from "./exact.js";
import { Reply } from "./reply.js";
import { senderOf } from "./seats.js";

/** @type {Record<Outcome, string>} */
const ENDINGS = {
  completed: "",
  failed: "The run failed.",
  aborted: "Stopped.",
  suspended: "Suspended.",
  discarded: "Discarded before it was sent to the model.",
};
const PREVIEW_CHARS = 200;
const OUTPUT_LINES = 12;
const OUTPUT_CHARS = 4_000;

/** A thread's events, folded into the page. */
export class Transcript {
  #entries = find("#entries");
  #queue = find("#queue");
  /** @type {Map<string, HTMLElement>} */
  #queued = new Map();
  /** @type {Map<string, HTMLElement>} The open calls. */
  #calls = new Map();
  /** @type {Reply | undefined} The one that is being streamed. It is always the last entry. */
  #reply;
  /** @type {Set<string>} */
  #retracted = new Set();
  #seq = 0;
  /** The last stored event that ended a model call. A status from before it has no text worth showing. */
  #replyEndedAt = 0;
  /** @type {number | undefined} Events up to here are history, which a screen reader is not told. */
  #historyEnd;
  /** @type {{seq: number, text: string}[]} What arrived before the page knew where the history ends. */
  #unannounced = [];
  #askForStatus;

  /** @param {() => void} askForStatus Leads to a call of `join`. */
  constructor(askForStatus) {
    this.#askForStatus = askForStatus;
    this.#entries.replaceChildren();
    this.#queue.replaceChildren();
  }

  /** Deltas are not replayed, and a server that was killed retracts nothing. */
  missedDeltas() {
    if (this.#reply) Object.assign(this.#reply, { isInDoubt: true, hasAllReasoning: false });
  }

  /** Only the first call counts. @param {number} seq */
  endHistoryAt(seq) {
    if (this.#historyEnd !== undefined) return;
    this.#historyEnd = seq;
    for (const news of this.#unannounced.splice(0)) if (news.seq > seq) announce(news.text);
  }

  /** Takes up the reply that is under way. @param {Status} status Read after the stream was opened. */
  join({ seq, partial }) {
    this.endHistoryAt(seq);
    if (seq < this.#replyEndedAt) return;
    if (partial && !this.#retracted.has(partial.messageId)) {
      this.#streamed(partial.messageId, seq).addText(0, partial.text);
    } else if (this.#reply?.isInDoubt) {
      this.#dropReply();
    }
  }

  /** @param {LogEvent} event */
  apply({ type, data, seq }) {
    this.#seq = seq ?? this.#seq;
    switch (type) {
      case "tenuto.message_queued":
        return this.#enqueue(data);
      case "user.message":
        this.#dequeue(data.messageId);
        return this.#add(prompt(data.content, data.mail, data.attachments));
      case "assistant.message_start":
        this.#streamed(data.messageId).hasAllReasoning = true;
        return;
      case "assistant.reasoning_delta":
        return this.#streamed(data.reasoningId).addReasoning(data.deltaContent);
      case "assistant.message_delta":
        if (!this.#streamed(data.messageId).addText(data.offset, data.deltaContent)) this.#askForStatus();
        return;
      case "tenuto.message_retracted":
        this.#retracted.add(data.messageId);
        if (this.#reply?.id === data.messageId) this.#dropReply();
        return;
      case "assistant.message":
        return this.#finishReply(data);
      case "assistant.turn_end":
        return this.#endModelCall();
      case "tool.execution_start":
        return this.#startCall(data);
      case "permission.requested":
        return this.#showCall(data.callId, "waiting", "Needs approval");
      case "permission.completed":
        return this.#decideCall(data);
      case "external_tool.requested":
        return this.#showCall(data.callId, data.host ? "running" : "waiting", data.host ? "Running" : "Needs a result");
      case "user_input.requested":
      case "elicitation.requested":
        return this.#showCall(data.callId, "waiting", "Needs an answer");
      case "subagent.started":
        return this.#delegate(data);
      case "tool.execution_partial_result":
        return this.#showOutput(data);
      case "tenuto.output_refused":
        return this.#add(el("li", "note", `The model is asked again. ${data.reason}`));
      case "tenuto.truncated":
        return this.#truncate(data.fromSeq);
      case "tool.execution_complete":
        return this.#endCall(data);
      case "tenuto.run_ended":
        return this.#endRun(data);
      case "session.compaction_complete":
        if (data.success) this.#add(el("li", "note", "The model now has a summary in place of the older messages."));
        return;
      case "session.context_cleared":
        return this.#add(el("li", "note", "Handed off. From here on, the model has a brief in place of the above."));
      case "session.warning":
        return this.#add(el("li", "note", data.message));
    }
  }

  /** @param {HTMLElement} entry */
  #add(entry) {
    entry.dataset.seq = String(this.#seq);
    this.#entries.insertBefore(entry, this.#reply?.entry ?? null);
  }

  /** @param {number} fromSeq */
  #truncate(fromSeq) {
    for (const entry of this.#entries.querySelectorAll(":scope > li")) {
      if (Number(entry.getAttribute("data-seq")) >= fromSeq) entry.remove();
    }
    this.#add(el("li", "note", "The conversation was taken back to here. The log keeps what followed."));
  }

  /** @param {string} text */
  #announce(text) {
    if (!text) return;
    if (this.#historyEnd === undefined) this.#unannounced.push({ seq: this.#seq, text });
    else if (this.#seq > this.#historyEnd) announce(text);
  }

  /** @param {Payloads["tenuto.message_queued"]} queued */
  #enqueue({ messageId, message, mail }) {
    const entry = prompt(message.displayPrompt ?? message.prompt, mail);
    entry.append(el("small", "", "Queued"));
    this.#queued.set(messageId, this.#queue.appendChild(entry));
  }

  /** @param {string} id */
  #dequeue(id) {
    const entry = this.#queued.get(id);
    this.#queued.delete(id);
    entry?.remove();
    return entry;
  }

  /** @param {string} id @param {number} [after] A stored event that precedes the reply's end. */
  #streamed(id, after = this.#seq) {
    if (this.#reply?.id !== id) {
      this.#dropReply();
      this.#reply = new Reply(id, after);
      this.#entries.append(this.#reply.entry);
    }
    this.#reply.isInDoubt = false;
    return this.#reply;
  }

  #dropReply() {
    this.#reply?.entry.remove();
    this.#reply = undefined;
  }

  /** The history may still be arriving, and what ends there does not end the reply that a status gave. */
  #endModelCall() {
    this.#replyEndedAt = this.#seq;
    if (this.#reply && this.#reply.after < this.#seq) this.#dropReply();
  }

  /** @param {Payloads["assistant.message"]} message */
  #finishReply({ messageId, content, reasoningText }) {
    const reply = this.#reply?.id === messageId ? this.#reply : new Reply(messageId, this.#seq);
    if (reply === this.#reply) this.#reply = undefined;
    else this.#add(reply.entry);
    reply.entry.dataset.seq = String(this.#seq);
    reply.finish(content, reasoningText);
    this.#endModelCall();
    this.#announce(content);
  }

  /** @param {Payloads["tool.execution_start"]} call */
  #startCall({ callId, toolName, arguments: given, parentCallId }) {
    const entry = stamp("call");
    find(".tool", entry).append(revealed(toolName));
    find(".preview", entry).append(revealed(JSON.stringify(given).slice(0, PREVIEW_CHARS)));
    this.#calls.set(callId, entry);
    this.#describeCall(callId, "Arguments", exactJson(given));
    this.#showCall(callId, "running", "Running");
    const delegated = parentCallId && this.#calls.get(parentCallId)?.querySelector(".delegated ol");
    if (delegated) delegated.append(entry);
    else this.#add(entry);
  }

  /** @param {Payloads["subagent.started"]} subagent */
  #delegate({ callId, agentDisplayName }) {
    const heading = el("p", "facts", revealed(`Sub-agent: ${agentDisplayName}`));
    this.#calls.get(callId)?.append(el("div", "delegated", heading, el("ol", "")));
  }

  /** Shows its end, until the result has all of it. @param {Payloads["tool.execution_partial_result"]} more */
  #showOutput({ callId, partialOutput }) {
    const entry = this.#calls.get(callId);
    if (!entry) return;
    const output = find(".output", entry);
    output.hidden = false;
    const lines = (output.textContent + partialOutput).slice(-OUTPUT_CHARS).split("\n");
    setText(output, lines.slice(-OUTPUT_LINES).join("\n"));
  }

  /** @param {Payloads["permission.completed"]} ruling */
  #decideCall({ callId, result, decidedBy, editedArguments }) {
    const isApproved = result.kind === "approved";
    if (decidedBy?.name) this.#describeCall(callId, isApproved ? "Approved by" : "Refused by", decidedBy.name);
    if (editedArguments) this.#describeCall(callId, "Edited to", exactJson(editedArguments));
    if (isApproved) this.#showCall(callId, "running", "Approved");
  }

  /** @param {Payloads["tool.execution_complete"]} end */
  #endCall({ callId, result, error }) {
    this.#describeCall(callId, error ? "Error" : "Result", el("pre", "", error?.message ?? result?.content ?? ""));
    this.#showCall(callId, error ? "failed" : "done", error ? inWords(error.code) : "Done");
    this.#calls.get(callId)?.querySelector(":scope > .output")?.remove();
    this.#calls.delete(callId);
  }

  /** @param {string} id @param {string} state @param {string} words */
  #showCall(id, state, words) {
    const entry = this.#calls.get(id);
    if (!entry) return;
    find(".state", entry).dataset.state = state;
    setText(find(".state", entry), words);
  }

  /** @param {string} id @param {string} term @param {Node | string} detail */
  #describeCall(id, term, detail) {
    const entry = this.#calls.get(id);
    if (entry) find("dl", entry).append(el("dt", "", term), el("dd", "", detail));
  }

  /** @param {Payloads["tenuto.run_ended"]} end */
  #endRun({ messageId, outcome, error }) {
    const neverSent = this.#dequeue(messageId);
    if (neverSent) {
      setText(find("small", neverSent), ENDINGS.discarded);
      return this.#add(neverSent);
    }
    this.#endModelCall();
    if (outcome === "completed") return;
    const words = [ENDINGS[outcome], error?.message].filter(Boolean).join(" ");
    this.#add(el("li", `note ${outcome}`, words));
    this.#announce(words);
  }
}

/**
 * @param {string} text
 * @param {Envelope} [mail] Mail must not pass for a person's word.
 * @param {Attachment[]} [attachments]
 */
function prompt(text, mail, attachments = []) {
  const entry = stamp("prompt-entry");
  setText(find(".text", entry), text);
  for (const { displayName, path, filePath, type } of attachments) {
    entry.append(el("span", "attachment", revealed(`Attached: ${displayName || path || filePath || type}`)));
  }
  if (mail) {
    entry.classList.add("mail");
    find(".unseen", entry).replaceWith(el("span", "facts", `Mail from ${senderOf(mail)}`));
  }
  return entry;
}

/** @param {string} code Such as `outcome_unknown`. */
function inWords(code) {
  return code.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
}
