// What the console reads of the HTTP API. /openapi.json describes all of it.

export type Fault = { code: string; message: string };
export type Actor = { name?: string };
export type Grant = { scope: "viewer" | "collaborator" | "owner"; name?: string; readOnly: boolean };
export type Answered = { success: boolean; reason?: string; decidedBy?: Actor };
export type Status = { seq: number; partial?: { messageId: string; text: string } };
export type WatchEntry = { kind: string; requestId: string; decidedBy?: Actor };
export type Outcome = "completed" | "failed" | "aborted" | "suspended" | "discarded";

export type Thread = {
  id: string;
  title: string;
  workspace?: string;
  directory?: string;
  state: "idle" | "running" | "waiting";
  updatedAt: string;
};

export type Address = { workspace: string; label: string };
export type Envelope = { from?: Address; noticeOf?: string };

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
  items?: unknown;
  enum?: unknown;
  enumNames?: unknown[];
  oneOf?: { const?: unknown; title?: unknown }[];
  anyOf?: { const?: unknown; title?: unknown }[];
};

export type Payloads = {
  "user.message": { messageId: string; content: string; mail?: Envelope; attachments?: Attachment[] };
  "tenuto.message_queued": { messageId: string; message: { prompt: string; displayPrompt?: string }; mail?: Envelope };
  "assistant.message_start": { messageId: string };
  "assistant.message_delta": { messageId: string; deltaContent: string; offset: number };
  "assistant.reasoning_delta": { reasoningId: string; deltaContent: string };
  "assistant.message": { messageId: string; content: string; reasoningText?: string };
  "assistant.turn_end": object;
  "tenuto.message_retracted": { messageId: string };
  "tool.execution_start": { callId: string; toolName: string; arguments: unknown; parentCallId?: string };
  "tool.execution_partial_result": { callId: string; partialOutput: string };
  "user_input.requested": { callId: string };
  "elicitation.requested": { callId: string };
  "subagent.started": { callId: string; agentDisplayName: string };
  "tenuto.output_refused": { reason: string };
  "tenuto.truncated": { fromSeq: number };
  "permission.requested": { callId: string };
  "permission.completed": { callId: string; result: { kind: string }; decidedBy?: Actor; editedArguments?: unknown };
  "external_tool.requested": { callId: string; host?: string };
  "tool.execution_complete": { callId: string; result?: { content: string }; error?: Fault };
  "tenuto.run_ended": { messageId: string; outcome: Outcome; error?: Fault };
  "session.compaction_complete": { success: boolean };
  "session.context_cleared": object;
  "session.warning": { message: string };
};

export type LogEvent = { [Type in keyof Payloads]: { type: Type; seq?: number; data: Payloads[Type] } }[keyof Payloads];

declare global {
  interface JSON {
    parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
    rawJSON(text: string): object;
    isRawJSON(value: unknown): boolean;
  }
}
