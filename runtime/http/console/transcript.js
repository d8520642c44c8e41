/** @import { Fault, LogEvent, Outcome, Payloads, Status } from "./wire.js" */

import { Call } from "./call.js";
import { announce, el, find, setText, takeOut } from "./dom.js";
import { when } from "./format.js";
import { keep, kept } from "./kept.js";
import { offerRewind, promptEntry } from "./prompt.js";
import { Reply } from "./reply.js";
import { Run } from "./run.js";

/** @type {Record<Outcome, string>} */
const ENDINGS = {
  completed: "",
  failed: "The run failed.",
  aborted: "Stopped.",
  suspended: "Suspended.",
  discarded: "Discarded before it was sent to the model.",
};

/** A stretch of a thread's events up to its latest, folded into the page. */
export class Transcript {
  /** Until this is set, events are history, which a screen reader is not told. */
  isNews = false;
  /** @type {Fault | undefined} Why the last model call failed, if it is to be made again. */
  modelFault;
  #entries = find("#entries");
  #queue = find("#queue");
  /** @type {Map<string, HTMLElement>} */
  #queued = new Map();
  /** @type {Map<string, Call>} The open calls. */
  #calls = new Map();
  /** @type {Map<string, string>} The call of each open form, since a form's end does not name it. */
  #callsByRequest = new Map();
  /** @type {Reply | undefined} The one that is being streamed. It is always the last entry. */
  #reply;
  /** @type {Reply | undefined} One that has just been taken back, which a stop may turn out to be the cause of. */
  #withdrawn;
  /** @type {Set<string>} */
  #retracted = new Set();
  /** @type {Run | undefined} It is absent too if the run began before the first event that was read. */
  #run;
  /** @type {Set<string>} The messages that joined the run under way. Each ends with it. */
  #steering = new Set();
  #seq = 0;
  /** The last stored event that ended a model call. A status from before it has no text worth showing. */
  #replyEndedAt = 0;
  #askForStatus;

  /** @param {() => void} askForStatus Leads to a call of `join`. */
  constructor(askForStatus) {
    this.#askForStatus = askForStatus;
    this.#entries.replaceChildren();
    this.#queue.replaceChildren();
  }

  /** Deltas are not replayed, and a server that was killed retracts nothing. */
  missedDeltas() {
    if (this.#reply) Object.assign(this.#reply, { isInDoubt: true, mayLackReasoning: true });
  }

  /** Takes up the reply that is under way. @param {Status} status */
  join({ seq, partial }) {
    if (seq < this.#replyEndedAt) return;
    if (partial && !this.#retracted.has(partial.messageId)) {
      this.#streamed(partial.messageId, seq).addText(0, partial.text);
    } else if (this.#reply?.isInDoubt) {
      this.#dropReply();
    }
  }

  /** @param {LogEvent} event */
  apply(event) {
    this.#seq = event.seq ?? this.#seq;
    if (event.type === "session.compaction_complete") {
      const run = event.agentId ? this.#calls.get(event.agentId)?.run : this.#run;
      run?.add({ model: event.data.model, usage: event.data.compactionTokensUsed });
    }
    // A sub-agent's words and summaries are not the thread's own.
    if (event.agentId) return;
    this.#applyToReply(event);
    this.#applyToCall(event);
    this.#applyToRun(event);
  }

  /** @param {LogEvent} event */
  #applyToReply({ type, data }) {
    switch (type) {
      case "assistant.message_start":
        this.#streamed(data.messageId).mayLackReasoning = false;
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
      case "assistant.turn_start":
        this.#withdrawn = undefined;
        return;
      case "assistant.turn_end":
        return this.#endModelCall();
    }
  }

  /** @param {LogEvent} event */
  #applyToCall(event) {
    const { type, data } = event;
    if (type === "tool.execution_start") return this.#startCall(data);
    if (type === "elicitation.requested") this.#callsByRequest.set(data.requestId, data.callId);
    const { callId, requestId } = /** @type {{callId?: string, requestId?: string}} */ (data);
    const call = this.#calls.get(callId ?? this.#callsByRequest.get(requestId ?? "") ?? "");
    if (!call) return;
    switch (type) {
      case "permission.requested":
        return call.ask(data);
      case "exit_plan_mode.requested":
        return call.setState("waiting", "Needs approval");
      case "external_tool.requested":
        return data.host ? call.setState("running", "Running") : call.setState("waiting", "Needs a result");
      case "user_input.requested":
      case "elicitation.requested":
        return call.setState("waiting", "Needs an answer");
      case "permission.completed":
      case "exit_plan_mode.completed":
      case "user_input.completed":
      case "elicitation.completed":
        return call.settle(event);
      case "subagent.started":
        return call.delegateTo(data.agentDisplayName);
      case "tenuto.subagent_replied":
        return call.run?.add(data);
      case "tenuto.job_started":
        return call.becomeJob(data);
      case "tool.execution_partial_result":
        return call.print(data.partialOutput);
      case "tool.execution_complete":
        this.#calls.delete(data.callId);
        return call.finish(data);
    }
  }

  /** @param {LogEvent} event */
  #applyToRun({ type, data, timestamp, id }) {
    switch (type) {
      case "tenuto.message_queued":
        return this.#enqueue(data);
      case "user.message":
        if (data.delivery === "steering") this.#steering.add(data.messageId);
        else this.#run = new Run(data.messageId, timestamp);
        this.#dequeue(data.messageId);
        return this.#addPrompt(id, data);
      case "tenuto.run_retried":
        this.#run = new Run(data.messageId, timestamp);
        return this.#note("Trying again.");
      case "assistant.message":
      case "tenuto.reply_discarded":
      case "session.handoff":
        return this.#run?.add(data);
      case "tenuto.retry_scheduled":
        return this.#noteNextTry(data);
      case "tenuto.output_refused":
        return this.#note(`The model is asked again. ${data.reason}`);
      case "tenuto.loop_noticed":
        return this.#note(`${data.callId ? "A sub-agent" : "The model"} repeats its calls, and has been told so.`);
      case "tenuto.interrupted":
        return this.#note(data.by.name ? `Interrupted by ${data.by.name}.` : "Interrupted.");
      case "tenuto.truncated":
        return this.#truncate(data.fromSeq);
      case "tenuto.run_ended":
        return this.#endRun(data, timestamp);
      case "tenuto.handoff_started":
        return this.#deliverCommand(data.messageId);
      case "session.compaction_complete":
        if (data.success) this.#note("The model now has a summary in place of the older messages.");
        return;
      case "session.context_cleared":
        return this.#note("Handed off. From here on, the model has a brief in place of the above.");
      case "session.mode_changed":
        return this.#note(`The mode is now ${data.newMode}.`);
      case "session.warning":
        return this.#note(data.message);
    }
  }

  /** @param {HTMLElement} entry */
  #add(entry) {
    entry.dataset.seq = String(this.#seq);
    this.#entries.insertBefore(entry, this.#reply?.entry ?? null);
  }

  /** @param {string} text */
  #note(text) {
    this.#add(el("li", "note", text));
  }

  /** @param {string} eventId @param {Payloads["user.message"]} message */
  #addPrompt(eventId, { content, mail, attachments, delivery }) {
    const entry = promptEntry(content, mail, attachments);
    if (!mail && delivery !== "steering") offerRewind(entry, eventId);
    this.#add(entry);
  }

  /** One note tells of a turn's latest try. @param {Payloads["tenuto.retry_scheduled"]} next */
  #noteNextTry({ error, at, fallbackModel, callId }) {
    if (callId) return;
    this.modelFault = error;
    this.#dropReply();
    this.#withdrawn = undefined;
    this.#entries.querySelector(":scope > .next-try:last-child")?.remove();
    const how = [fallbackModel && `with ${fallbackModel}`, at && `at ${when(at, "second")}`].filter(Boolean);
    this.#add(el("li", "note next-try", `${error.message} Next try: ${how.join(", ") || "at once"}.`));
  }

  /** @param {number} fromSeq */
  #truncate(fromSeq) {
    for (const entry of this.#entries.querySelectorAll(":scope > li")) {
      if (Number(entry.getAttribute("data-seq")) >= fromSeq) takeOut(entry);
    }
    this.#note("The conversation was taken back to here. The log keeps what followed.");
  }

  /** @param {string} text */
  #announce(text) {
    if (text && this.isNews) announce(text);
  }

  /** @param {Payloads["tenuto.message_queued"]} queued */
  #enqueue({ messageId, message, mail }) {
    const entry = promptEntry(message.displayPrompt ?? message.prompt, mail);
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

  /** A command such as `/handoff` is carried out without ever reaching the model. @param {string} [messageId] */
  #deliverCommand(messageId = "") {
    const entry = this.#dequeue(messageId);
    if (!entry) return;
    find("small", entry).remove();
    this.#add(entry);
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
    this.#withdrawn = this.#reply ?? this.#withdrawn;
    this.#reply = undefined;
  }

  /** The history may still be arriving, and what ends there does not end the reply that a status gave. */
  #endModelCall() {
    this.#replyEndedAt = this.#seq;
    if (this.#reply && this.#reply.after < this.#seq) this.#dropReply();
  }

  /** @param {Payloads["assistant.message"]} message */
  #finishReply({ messageId, content, reasoningText, cutShort }) {
    const reply = this.#reply?.id === messageId ? this.#reply : new Reply(messageId, this.#seq);
    if (reply === this.#reply) this.#reply = undefined;
    else this.#add(reply.entry);
    reply.entry.dataset.seq = String(this.#seq);
    reply.finish(content, cutShort ? keptReasoning(messageId, reply) : reasoningText);
    if (cutShort) reply.markCutShort();
    this.#endModelCall();
    this.#withdrawn = undefined;
    this.modelFault = undefined;
    this.#announce(content);
  }

  /** Puts back the reasoning that a stop cut off before the reply had any text. @param {string} runId */
  #restoreReasoning(runId) {
    const reasoning = keptReasoning(runId, this.#withdrawn);
    if (!reasoning) return;
    const reply = this.#withdrawn ?? new Reply(runId, this.#seq);
    reply.finish("", reasoning);
    reply.markCutShort();
    this.#add(reply.entry);
  }

  /** @param {Payloads["tool.execution_start"]} start */
  #startCall(start) {
    const parent = this.#calls.get(start.parentCallId ?? "");
    const isOfRun = start.parentCallId === undefined && start.originatingMessageId !== undefined;
    const call = new Call(start, isOfRun ? this.#run : parent?.run);
    this.#calls.set(start.callId, call);
    if (parent?.delegated) parent.delegated.append(call.entry);
    else this.#add(call.entry);
  }

  /** @param {Payloads["tenuto.run_ended"]} end @param {string} timestamp */
  #endRun({ messageId, outcome, error }, timestamp) {
    if (this.#steering.delete(messageId)) return;
    const words = [ENDINGS[outcome], error?.message].filter(Boolean).join(" ");
    if (outcome === "completed") this.#deliverCommand(messageId);
    const neverSent = this.#dequeue(messageId);
    if (neverSent) {
      setText(find("small", neverSent), words);
      return this.#add(neverSent);
    }
    if (outcome === "discarded") return;
    this.#endModelCall();
    if (outcome === "aborted" || outcome === "suspended") this.#restoreReasoning(messageId);
    this.#withdrawn = undefined;
    this.modelFault = undefined;
    if (words) this.#add(el("li", `note ${outcome}`, words));
    this.#announce(words);
    if (this.#run?.messageId !== messageId) return;
    this.#run.end(timestamp);
    this.#add(this.#run.entry);
    this.#run = undefined;
  }
}

/**
 * The log has no reasoning of a reply that a stop cut off, so the tab that saw it keeps it.
 * @param {string} id Under which it is kept.
 * @param {Reply} [seen]
 * @returns {string | undefined}
 */
function keptReasoning(id, seen) {
  if (seen?.reasoning) keep(`reasoning/${id}`, seen.reasoning);
  return seen?.reasoning || kept(`reasoning/${id}`);
}
