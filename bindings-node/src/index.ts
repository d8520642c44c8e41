/// <reference lib="esnext.disposable" preserve="true" />

export { type StopOptions, TenutoClient, type WatchOptions } from "./client.js";
export { RuntimeConnection } from "./connection.js";
export type {
  ChildProcessRuntimeConnection,
  StdioRuntimeConnection,
  TcpRuntimeConnection,
  TenutoClientOptions,
  UriRuntimeConnection,
} from "./connection.js";
export {
  AccessError,
  AuthenticationError,
  ConnectionLostError,
  DispatchFailedError,
  IdempotencyConflictError,
  InvalidRequestError,
  LaunchError,
  ModelError,
  SeatError,
  SeatTakenError,
  SessionBusyError,
  SessionError,
  SessionExistsError,
  SessionInUseError,
  SessionNotFoundError,
  SessionParkedError,
  StoppedError,
  StoreError,
  TenutoError,
  TimedOutError,
  UnknownTargetError,
  UnsupportedError,
} from "./errors.js";
export { SessionHandle } from "./handle.js";
export type { Answer, AnswerOptions, CallOptions, CompactOptions, WaitOptions } from "./handle.js";
export type {
  SessionLifecycleEvent,
  SessionLifecycleEventType,
  SessionLifecycleHandler,
  SessionListFilter,
  SessionMetadata,
} from "./listing.js";
export { copyRuntime, runtimePath } from "./native.js";
export { approveAll, PermissionHandler } from "./permission.js";
export type { PermissionDecision, PermissionInvocation, PermissionRequestResult } from "./permission.js";
export type {
  ListMailOptions,
  ListSeatsOptions,
  Seat,
  Seats,
  SendMailOptions,
  SpawnOptions,
  UpdateSeatOptions,
} from "./seats.js";
export { TenutoSession } from "./session.js";
export type {
  ExecuteOptions,
  MessageOptions,
  RunOptions,
  SessionEventPayload,
  SessionEventType,
  StreamOptions,
  TypedSessionEventHandler,
} from "./session.js";
export type { ResumeSessionConfig, SessionConfig, SessionEventHandler } from "./session-config.js";
export type { EventStream, Following, RunResult, RunStream } from "./streams.js";
export { Thread } from "./thread.js";
export type { ListThreadsOptions, ThreadConfig, Threads } from "./thread.js";
export { defineTool } from "./tool.js";
export type {
  JsonSchema,
  StandardSchema,
  Tool,
  ToolHandler,
  ToolInvocation,
  ToolResult,
  ToolResultObject,
} from "./tool.js";
export { ToolSet } from "./tool-set.js";
export type * from "./events.js";
export type {
  Address,
  ErrorCode,
  Mail,
  ModelInfo,
  OpenRequest,
  PermissionRequest,
  ProviderConfig,
  RunReport,
  Status,
  SystemMessage as SystemMessageConfig,
  Transcript,
  WatchEntry,
} from "./wire.js";
export type * as protocol from "./wire.js";
