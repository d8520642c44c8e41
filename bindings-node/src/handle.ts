import type { Channel } from "./channel.js";
import { errorOf } from "./errors.js";
import type { PermissionDecision } from "./permission.js";
import type { ElicitationResult, UserInputResponse } from "./questions.js";
import { rpcTree } from "./rpc.js";
import { type EventStream, Subscription } from "./streams.js";
import type { ToolResult } from "./tool.js";
import * as wire from "./wire.js";

/** A decision for a permission, a result for a tool, text or `{ answer }` for a question, or an action for a form. */
export type Answer = PermissionDecision | ToolResult | UserInputResponse | ElicitationResult;

export interface CallOptions {
  /** Ends the wait for the reply. What the runtime has accepted by then goes on. */
  signal?: AbortSignal;
}

export interface CompactOptions extends CallOptions, Pick<wire.CompactParams, "customInstructions"> {}

export interface PreviewRewindOptions extends CallOptions, Pick<wire.RewindParams, "includeJobChanges"> {}

export interface RewindOptions extends PreviewRewindOptions {
  /** With false, only the conversation goes back. */
  files?: boolean;
}

export interface ForkOptions extends CallOptions, Omit<wire.ForkParams, "sessionId"> {}

export interface RetryOptions extends CallOptions, Pick<wire.RetryParams, "idempotencyKey"> {}

export interface StopJobOptions extends CallOptions, Pick<wire.CancelTaskParams, "wake"> {}

/** It has exactly one of `at`, `afterMs` and `cron`. */
export interface TimerOptions extends CallOptions, Omit<wire.AddTimerParams, "sessionId" | "prompt" | "at"> {
  at?: Date | string;
}

export interface AnswerOptions extends CallOptions {
  /** The person who answers, for the record. */
  by?: string;
}

export interface WaitOptions extends Pick<wire.RunWaitParams, "timeoutMs" | "untilEnded"> {
  /** Ends the wait, and not the run. */
  signal?: AbortSignal;
}

const ANSWER_MARKS = ["kind", "textResultForLlm", "answer", "action"];

/** What any client can do to a session, from any process, without attaching to it or loading it. */
export class SessionHandle {
  readonly sessionId: string;
  readonly #channel: Channel;
  #rpc: wire.SessionRpc | undefined;

  /** @internal */
  constructor(channel: Channel, sessionId: string) {
    this.#channel = channel;
    this.sessionId = sessionId;
  }

  /** Every method of the protocol that takes a session, with this one's id filled in. */
  get rpc(): wire.SessionRpc {
    return (this.#rpc ??= rpcTree(wire.SESSION_METHODS, () => this.#channel, this.sessionId) as wire.SessionRpc);
  }

  status({ signal }: CallOptions = {}): Promise<wire.Status> {
    return this.#channel.call("tenuto.status", { sessionId: this.sessionId }, signal);
  }

  transcript({ signal }: CallOptions = {}): Promise<wire.Transcript> {
    return this.#channel.call("tenuto.transcript", { sessionId: this.sessionId }, signal);
  }

  /** Every stored event. */
  getEvents(): Promise<wire.SessionEvent[]> {
    return this.#channel.allPages("session.eventLog.read", { sessionId: this.sessionId, includeEphemeral: false });
  }

  /** Every event from now on, preceded by the stored ones whose `seq` is above `after`, if that is given. */
  events({ after }: { after?: number } = {}): EventStream {
    return new Subscription(this.#channel, { op: "observe", sessionId: this.sessionId, after });
  }

  /** The open requests, oldest first. */
  listRequests(): Promise<wire.OpenRequest[]> {
    return this.#channel.allPages("tenuto.requests.list", { sessionId: this.sessionId });
  }

  /** The first answer wins: a later one has `success: false`, and is told why and who decided. */
  async answer(requestId: string, answer: Answer, { by, signal }: AnswerOptions = {}): Promise<wire.Answered> {
    const fields = Object(answer) as Record<string, unknown>;
    if (typeof answer !== "string" && ANSWER_MARKS.every((name) => fields[name] === undefined)) {
      const cure = 'Give text, a tool result, a decision with a "kind", or for a form an "action".';
      throw errorOf("invalid_params", `That is no answer. ${cure}`);
    }
    const { kind, feedback, arguments: edited } = fields;
    const given = kind === undefined ? { answer } : { answer: { kind, feedback }, arguments: edited };
    return this.#channel.call("tenuto.requests.answer", { sessionId: this.sessionId, requestId, by, ...given }, signal);
  }

  /** Waits until the run ends or, unless `untilEnded`, needs a person or stalls. A timeout is an outcome. */
  waitForRun(messageId: string, { signal, ...options }: WaitOptions = {}): Promise<wire.RunReport> {
    return this.#channel.call("tenuto.run.wait", { ...options, sessionId: this.sessionId, messageId }, signal);
  }

  /** Starts a run that goes on from the last one, which failed, with no new prompt. Gives that run's id. */
  async retry({ signal, ...options }: RetryOptions = {}): Promise<string> {
    return (await this.#channel.call("tenuto.retry", { ...options, sessionId: this.sessionId }, signal)).messageId;
  }

  /** Ends one call, named by its `callId` or `toolCallId`, and says whether it was open. The run goes on. */
  async cancel(callId: string): Promise<boolean> {
    return (await this.#channel.call("tenuto.cancel", { sessionId: this.sessionId, toolCallId: callId })).cancelled;
  }

  /** Ends every open call, and has the next one that would change something refused. The run goes on. */
  async interrupt(): Promise<void> {
    await this.rpc.tenuto.interrupt();
  }

  /** Ends the run and discards the queue. */
  async abort({ signal }: CallOptions = {}): Promise<void> {
    await this.#channel.call("session.abort", { sessionId: this.sessionId }, signal);
  }

  /** Ends the run and holds the queue. */
  async suspend(): Promise<void> {
    await this.rpc.suspend();
  }

  /** Detaches every client and unloads the session. Its requests stay open, and a resume carries the run on. */
  async park(): Promise<void> {
    await this.rpc.tenuto.park();
  }

  /** Copies the runs that have ended, or those before an event's run, to a new session. Gives its id. */
  async fork({ signal, ...options }: ForkOptions = {}): Promise<string> {
    return (await this.#channel.call("sessions.fork", { ...options, sessionId: this.sessionId }, signal)).sessionId;
  }

  /** Takes this event's run, and all that came after it, out of the conversation. Gives how many events that was. */
  async truncate(eventId: string, { signal }: CallOptions = {}): Promise<number> {
    const params = { sessionId: this.sessionId, eventId };
    return (await this.#channel.call("session.history.truncate", params, signal)).eventsRemoved;
  }

  /** Puts a summary in place of the older messages. If it fails, `success` is false and the context is unchanged. */
  compact({ signal, ...options }: CompactOptions = {}): Promise<wire.CompactionComplete> {
    return this.#channel.call("session.history.compact", { ...options, sessionId: this.sessionId }, signal);
  }

  /** The messages to which the session can go back, oldest first. */
  rewindPoints({ signal }: CallOptions = {}): Promise<wire.RewindPoints> {
    return this.#channel.call("session.history.listRewindPoints", { sessionId: this.sessionId }, signal);
  }

  /** Says which files a rewind would put back, which it would leave, and which calls it cannot undo. */
  previewRewind(eventId: string, { signal, ...options }: PreviewRewindOptions = {}): Promise<wire.RewindPreview> {
    const params = { ...options, sessionId: this.sessionId, eventId };
    return this.#channel.call("session.history.previewRewind", params, signal);
  }

  /** Goes back to before a message. Files need `enableFileChangeTracking`. It throws if it cannot go back. */
  async rewind(eventId: string, { files = true, signal, ...options }: RewindOptions = {}): Promise<wire.Rewound> {
    const mode: wire.RewindMode = files ? "conversation-and-files" : "conversation";
    const params = { ...options, sessionId: this.sessionId, eventId, mode };
    return succeeded(await this.#channel.call("session.history.rewind", params, signal));
  }

  /** Gives back the files that the last rewind overwrote. The conversation stays as it is. */
  async undoRewind({ signal }: CallOptions = {}): Promise<wire.Rewound> {
    return succeeded(await this.#channel.call("tenuto.rewind.undo", { sessionId: this.sessionId }, signal));
  }

  getMode({ signal }: CallOptions = {}): Promise<wire.SessionMode> {
    return this.#channel.call("session.mode.get", { sessionId: this.sessionId }, signal);
  }

  /** In the mode `plan`, the agent can change nothing until its plan is approved. */
  async setMode(mode: wire.SessionMode, { signal }: CallOptions = {}): Promise<void> {
    await this.#channel.call("session.mode.set", { sessionId: this.sessionId, mode }, signal);
  }

  /** The model's to-do list. */
  async todos({ signal }: CallOptions = {}): Promise<wire.Todo[]> {
    return (await this.#channel.call("session.plan.readSqlTodos", { sessionId: this.sessionId }, signal)).rows;
  }

  /** The jobs that have not ended, oldest first. */
  async jobs(options?: CallOptions): Promise<wire.Job[]> {
    return (await this.status(options)).jobs ?? [];
  }

  /** The end of what a job's command has printed, or `undefined` if there is no such command. */
  async jobOutput(id: string, { signal }: CallOptions = {}): Promise<string | undefined> {
    const found = await this.#channel.call("session.tasks.getProgress", { sessionId: this.sessionId, id }, signal);
    return found.progress?.recentOutput;
  }

  /** Ends a job, and says whether it was under way. With `wake: false`, the model is told with its next message. */
  async stopJob(id: string, { signal, ...options }: StopJobOptions = {}): Promise<boolean> {
    const params = { ...options, sessionId: this.sessionId, id };
    return (await this.#channel.call("session.tasks.cancel", params, signal)).cancelled;
  }

  /** Resolves when every job has ended, and so have the runs that their notices started. */
  async waitForJobs({ signal }: CallOptions = {}): Promise<void> {
    await this.#channel.call("session.tasks.waitForPending", { sessionId: this.sessionId }, signal);
  }

  /** Has `prompt` delivered at a time, or again and again. Gives the timer's id. */
  async addTimer(prompt: string, { signal, at, ...options }: TimerOptions): Promise<number> {
    const params = { ...options, sessionId: this.sessionId, prompt, at: at instanceof Date ? at.toISOString() : at };
    return (await this.#channel.call("tenuto.schedule.add", params, signal)).id;
  }

  /** The timers that wait. */
  async timers({ signal }: CallOptions = {}): Promise<wire.Timer[]> {
    return (await this.#channel.call("session.schedule.list", { sessionId: this.sessionId }, signal)).entries;
  }

  /** Removes a timer, and says whether there was one. */
  async stopTimer(id: number, { signal }: CallOptions = {}): Promise<boolean> {
    const stopped = await this.#channel.call("session.schedule.stop", { sessionId: this.sessionId, id }, signal);
    return stopped.entry !== undefined;
  }

  /** Resolves once a handoff has begun. A message that is sent from then on runs in the fresh context. */
  async handoff({ signal }: CallOptions = {}): Promise<void> {
    await this.#channel.call("tenuto.handoff", { sessionId: this.sessionId }, signal);
  }
}

function succeeded(result: wire.Rewound): wire.Rewound {
  const { outcome, error = "" } = result;
  if (outcome === "success") return result;
  if (outcome === "session-busy") throw errorOf("session_busy", error, { outcome });
  if (outcome === "file-change-tracking-disabled") {
    throw errorOf("invalid_params", "The session does not track files. Set `enableFileChangeTracking`.", { outcome });
  }
  throw errorOf("failure", error, { outcome });
}
