/// <reference lib="esnext.disposable" preserve="true" />

export { type StopOptions, TenutoClient, type UsageOptions, type WatchOptions } from "./client.js";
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
  BudgetExhaustedError,
  ConnectionLostError,
  DispatchFailedError,
  HookFailedError,
  IdempotencyConflictError,
  InvalidOutputError,
  InvalidRequestError,
  LaunchError,
  ModelError,
  QuotaExceededError,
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
export type {
  Answer,
  AnswerOptions,
  CallOptions,
  CompactOptions,
  ForkOptions,
  RetryOptions,
  PreviewRewindOptions,
  RewindOptions,
  StopJobOptions,
  TimerOptions,
  WaitOptions,
} from "./handle.js";
export type * from "./hooks.js";
export type { Host, HostConfig, HostOptions, HostSendOptions, Labels } from "./host.js";
export type {
  SessionLifecycleEvent,
  SessionLifecycleEventType,
  SessionLifecycleHandler,
  SessionListFilter,
  SessionMetadata,
} from "./listing.js";
export type { MessageOptions, StructuredMessage, StructuredResult } from "./message.js";
export { copyRuntime, runtimePath } from "./native.js";
export { approveAll } from "./permission.js";
export type {
  PermissionDecision,
  PermissionHandler,
  PermissionInvocation,
  PermissionRequestResult,
} from "./permission.js";
export type {
  ElicitationContext,
  ElicitationFieldValue,
  ElicitationHandler,
  ElicitationParams,
  ElicitationResult,
  ElicitationSchema,
  ElicitationSchemaField,
  SessionUiApi,
  UiInputOptions,
  UserInputHandler,
  UserInputRequest,
  UserInputResponse,
} from "./questions.js";
export type { ExitPlanModeHandler, ExitPlanModeRequest, ExitPlanModeResult } from "./planning.js";
export type { JsonSchema, StandardSchema } from "./schema.js";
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
  RunOptions,
  SessionEventPayload,
  SessionEventType,
  SetModelOptions,
  StreamOptions,
  TypedSessionEventHandler,
} from "./session.js";
export type {
  CustomAgentConfig,
  MCPHTTPServerConfig,
  MCPServerConfig,
  MCPStdioServerConfig,
  NamedProviderConfig,
  ProviderConfig,
  ResumeSessionConfig,
  SessionConfig,
  SessionEventHandler,
} from "./session-config.js";
export type { BearerTokenProvider, ProviderTokenArgs } from "./tokens.js";
export type { EventStream, Following, RunResult, RunStream } from "./streams.js";
export type { SectionOverride, SectionTransformFn, SystemMessageConfig } from "./system-message.js";
export { Thread } from "./thread.js";
export type { ListThreadsOptions, ThreadConfig, Threads } from "./thread.js";
export { defineTool } from "./tool.js";
export type { Tool, ToolHandler, ToolInvocation, ToolResult, ToolResultObject } from "./tool.js";
export { ToolSet } from "./tool-set.js";
export type * from "./events.js";
export type {
  Address,
  Attachment,
  Budget,
  ErrorCode,
  Job,
  Mail,
  ModelInfo,
  NamedModel as ProviderModelConfig,
  OpenRequest,
  PermissionRequest,
  PermissionRules,
  RunReport,
  Sandbox,
  Stall,
  Status,
  Timer,
  Transcript,
  UsageReport,
  WatchEntry,
} from "./wire.js";
export type * as protocol from "./wire.js";
