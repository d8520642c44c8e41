// What the console reads of the HTTP API. /openapi.json describes all of it.

export type Fault = { code: string; message: string };
export type Actor = { client: string; name?: string };
export type Grant = { scope: "viewer" | "collaborator" | "owner"; name?: string; readOnly: boolean };
export type Answered = { success: boolean };
export type Outcome = "completed" | "failed" | "aborted" | "suspended" | "discarded";
export type Wait = { kind: string; toolName?: string; hostLost?: boolean; deadline?: string };
export type LogPage = { events: LogEvent[]; cursor: string; hasMore: boolean };

/** Text, the start of an element, or the end of the one that was started last. */
export type Piece = string | { open: string; detail: string } | null;

export type Status = {
  seq: number;
  partial?: { messageId: string; text: string };
  waitingOn: Wait[];
  queued: string[];
  jobs: Job[];
  timers: Timer[];
};

export type Job = {
  id: string;
  kind: "command" | "agent" | "call";
  description: string;
  detached?: boolean;
  startedAt: string;
  endsAt?: string;
};

export type JobProgress = { recentOutput?: string; recentActivity?: { message: string }[] };

export type Timer = {
  id: number;
  prompt: string;
  nextRunAt: string;
  cron?: string;
  tz?: string;
  cancelOnMessage?: boolean;
};

export type SkippedFile = { path: string; reason: "user-modified" | "skipped-capture" };
export type Rewound = { outcome: string; restoredFiles: string[]; skippedFiles: SkippedFile[]; error?: string };

export type RewindPreview = {
  reason?: "file-change-tracking-disabled" | "session-busy";
  files: { path: string; changeType: "created" | "deleted" | "modified"; linesAdded: number; linesRemoved: number }[];
  skippedFiles: SkippedFile[];
  irreversibleCalls: { toolName: string; summary: string; reason: "command" | "untracked" | "external" }[];
};

export type Thread = {
  id: string;
  title: string;
  workspace?: string;
  directory?: string;
  state: "idle" | "running" | "waiting";
  failed?: boolean;
  stalled?: "host" | "provider" | "resume";
  createdAt: string;
  updatedAt: string;
};

export type ThreadDetail = Thread & { status: Status };

export type Usage = { inputTokens?: number; outputTokens?: number; costUsd?: unknown };
export type Bill = { model?: string; usage?: Usage };
export type Spent = { inputTokens: number; outputTokens: number; costUsd?: number; unpricedCalls: number };
export type UsageReport = Omit<Spent, "costUsd"> & { costUsd?: unknown; groups: { key: string }[] };

export type Todo = { title: string; status: "pending" | "in_progress" | "done" | "blocked" };

export type Address = { workspace: string; label: string };
export type Envelope = { from?: Address; noticeOf?: string; jobId?: string; timerId?: number };

export type Seat = Address & {
  state: "running" | "sleeping";
  sessionId?: string;
  charter?: string;
  mailWaiting: number;
};

export type Mail = Envelope & {
  messageId: string;
  to: Address;
  text: string;
  sentAt: string;
  state: "sent" | "queued" | "delivered" | "failed";
  error?: Fault;
};

export type OpenRequest = {
  sessionId: string;
  requestId: string;
  kind: "permission" | "tool" | "question" | "form";
  toolName: string;
  arguments: unknown;
  openedAt: string;
  deadline?: string;
  needsPerson: boolean;
  earlierCall?: { arguments: unknown; endedAt: string };
  diff?: string;
  command?: string;
  cwd?: string;
  detached?: boolean;
  sessionRules?: string[];
};

export type Question = { question: string; choices?: string[]; allowFreeform: boolean };
export type Attachment = { type: string; displayName?: string; path?: string; filePath?: string };

export type Form = {
  message: string;
  requestedSchema: { properties: Record<string, unknown>; required?: unknown };
  elicitationSource?: string;
};

export type Field = {
  type?: unknown;
  title?: unknown;
  description?: unknown;
  default?: unknown;
  format?: unknown;
  minimum?: unknown;
  maximum?: unknown;
  minLength?: unknown;
  maxLength?: unknown;
  minItems?: unknown;
  maxItems?: unknown;
  items?: unknown;
  const?: unknown;
  enum?: unknown;
  enumNames?: unknown[];
  oneOf?: Field[];
  anyOf?: Field[];
};

type Ended = { requestId: string; decidedBy?: Actor; stopped?: string };

export type Settlements = {
  "permission.completed": Ended & { result: { kind: string }; editedArguments?: unknown; sessionRules?: string[] };
  "exit_plan_mode.completed": Ended & { approved: boolean };
  "external_tool.completed": Ended;
  "user_input.completed": Ended & { answer?: string };
  "elicitation.completed": Ended & { action: "accept" | "decline" | "cancel" };
};

export type Payloads = Settlements & {
  "user.message": {
    messageId: string;
    content: string;
    delivery: "idle" | "queued" | "steering";
    idempotencyKey?: string;
    mail?: Envelope;
    attachments?: Attachment[];
  };
  "tenuto.message_queued": {
    messageId: string;
    message: { prompt: string; displayPrompt?: string; idempotencyKey?: string };
    mail?: Envelope;
  };
  "assistant.turn_start": object;
  "assistant.message_start": { messageId: string };
  "assistant.message_delta": { messageId: string; deltaContent: string; offset: number };
  "assistant.reasoning_delta": { reasoningId: string; deltaContent: string };
  "assistant.message": Bill & { messageId: string; content: string; reasoningText?: string; cutShort?: boolean };
  "assistant.turn_end": object;
  "tenuto.message_retracted": { messageId: string };
  "tenuto.reply_discarded": Bill;
  "tenuto.subagent_replied": Bill & { callId: string };
  "tenuto.retry_scheduled": { error: Fault; at?: string; fallbackModel?: string; callId?: string };
  "tenuto.run_retried": { messageId: string };
  "tool.execution_start": {
    callId: string;
    toolName: string;
    arguments: unknown;
    builtin?: boolean;
    mcpServerName?: string;
    parentCallId?: string;
    originatingMessageId?: string;
  };
  "tool.execution_partial_result": { callId: string; partialOutput: string };
  "tool.execution_complete": { callId: string; result?: { content: string }; error?: Fault };
  "permission.requested": { callId: string; permissionRequest: { diff?: string } };
  "exit_plan_mode.requested": { callId: string };
  "external_tool.requested": { callId: string; host?: string };
  "user_input.requested": { callId: string };
  "elicitation.requested": { callId: string; requestId: string };
  "subagent.started": { callId: string; agentDisplayName: string };
  "tenuto.job_started": { callId: string; kind: Job["kind"]; detached?: boolean };
  "tenuto.output_refused": { reason: string };
  "tenuto.loop_noticed": { callId?: string };
  "tenuto.interrupted": { by: Actor };
  "tenuto.truncated": { fromSeq: number };
  "tenuto.run_ended": { messageId: string; outcome: Outcome; error?: Fault };
  "tenuto.handoff_started": { messageId?: string };
  "session.handoff": Bill;
  "session.compaction_complete": { success: boolean; model?: string; compactionTokensUsed?: Usage };
  "session.context_cleared": object;
  "session.mode_changed": { newMode: string };
  "session.warning": { message: string };
};

type EventHead = { id: string; timestamp: string; seq?: number; agentId?: string };
type EventOf<Table> = { [Type in keyof Table]: EventHead & { type: Type; data: Table[Type] } }[keyof Table];

export type LogEvent = EventOf<Payloads>;
export type Settlement = EventOf<Settlements>;

declare global {
  interface JSON {
    parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
    rawJSON(text: string): object;
    isRawJSON(value: unknown): boolean;
  }
}
