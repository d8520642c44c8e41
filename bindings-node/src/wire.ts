// Generated from `tenuto schema` by `make generate`. Do not edit.

/** An approver's answer. */
export interface Decision {
  kind: DecisionKind;
  /** With a refusal: what the model is told. The run then goes on. */
  feedback?: string;
}

/** `approve-for-session` also adds the request's `sessionRules`. Every other approval covers the one call. */
export type DecisionKind =
  | "approve-once"
  | "approve-for-session"
  | "approve-for-location"
  | "approve-permanently"
  | "reject"
  | "user-not-available";

export interface ConnectParams {
  /** A credential. It crosses the wire from client to runtime, and appears nowhere else. */
  token?: string;
  tenuto?: ClientHello;
}

export interface ClientHello {
  /** The version of the extensions that the client was written for. */
  version: string;
  /** The oldest version of the extensions that it can work with. */
  minVersion?: string;
  /** Recorded with every answer that this connection gives. */
  name?: string;
}

export interface Connected {
  ok: boolean;
  protocolVersion: number;
  version: string;
  tenuto: RuntimeHello;
}

export interface RuntimeHello {
  version: string;
  /** The `tenuto.*` methods that this runtime serves. */
  features: string[];
  /** This connection, as events name it. */
  client: string;
  /** The client's minor version differs from the runtime's. */
  skew: boolean;
}

export interface PingParams {
  message?: string;
}

export interface Pong {
  message: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  timestamp: string;
  protocolVersion: number;
}

export type Empty = Record<string, unknown>;

export interface RuntimeStatus {
  version: string;
  protocolVersion: number;
}

export interface AuthStatus {
  /** The runtime has a model endpoint of its own. */
  isAuthenticated: boolean;
  authType?: string;
  statusMessage: string;
}

export interface ModelList {
  models: ModelInfo[];
}

export interface ModelInfo {
  id: string;
  name: string;
  capabilities: unknown;
}

export interface ToolList {
  tools: ToolSpec[];
}

/** A tool that a client hosts. */
export interface ToolSpec {
  name: string;
  description?: string;
  /** A JSON Schema for the arguments. */
  parameters?: unknown;
  skipPermission?: boolean;
  overridesBuiltInTool?: boolean;
  /** A successful call ends the run. */
  isTerminal?: boolean;
  metadata?: ToolMetadata;
}

export interface ToolMetadata {
  /** `write` if absent. */
  "tenuto.effect"?: Effect;
  /** A call may be dispatched again, under the same `callId`, when its host is lost. */
  "tenuto.idempotent"?: boolean;
  /** The tool has no handler: anyone may give its result, at any time. */
  "tenuto.deferred"?: boolean;
  /** How long a call may take from its dispatch. */
  "tenuto.timeoutMs"?: number;
  /** A call whose arguments do not fit `parameters` is refused, before any approver or host sees it. */
  "tenuto.validate"?: boolean;
  /** The tool is one of `deferredTools`, and lasts only until the next `tenuto.threads.offerTools`. */
  "tenuto.offered"?: boolean;
}

/** What a tool does to the world. After an interrupt, the next `transient` or `write` call is refused. */
export type Effect = "read" | "transient" | "write" | "control";

/** The params of `session.create`, `session.resume` and `session.options.update`. */
export interface SessionOptions {
  /** `session.create` makes one up if it is absent. */
  sessionId?: string;
  model?: string;
  reasoningEffort?: string;
  systemMessage?: SystemMessage;
  workingDirectory?: string;
  /** Stream from the model, and send deltas. */
  streaming?: boolean;
  /** Only these tools: names, or `custom:NAME`, `builtin:NAME`, `mcp:NAME` and `seat:NAME`, where NAME may be `*`. */
  availableTools?: string[];
  /** Never these tools, in the same notation. Exclusion wins. */
  excludedTools?: string[];
  defaultAgent?: DefaultAgent;
  /** Tools that belong to the session and not to a client. They have no handler: anyone may give a result. */
  deferredTools?: ToolSpec[];
  permissions?: PermissionRoute;
  /** A permission request that is still open after this long is denied. */
  permissionTimeoutMs?: number;
  /** The run goes on after the last client has left. */
  detached?: boolean;
  /** A person's message does not wait behind open requests. Their calls become jobs, and the model answers. */
  replyWhileWaiting?: boolean;
  /** How long a command or a sub-agent may go on as a job. An hour if absent. */
  jobLifetimeMs?: number;
  /** Whether a session that streams also sends its sub-agents' deltas. True if absent. */
  includeSubAgentStreamingEvents?: boolean;
  infiniteSessions?: InfiniteSessions;
  handoff?: HandoffPolicy;
  labels?: Record<string, string>;
  name?: string;
  modelCapabilities?: ModelCapabilities;
  /** The client that says so answers `hooks.invoke`. No call runs without its word, until this is set to false. */
  hooks?: boolean;
  /** They hold beside those of `tenuto.toml`. */
  permissionRules?: PermissionRules;
  sandbox?: Sandbox;
  /** For each run. */
  budget?: Budget;
  /** They hold beside those of `tenuto.toml`. */
  prices?: Record<string, Price>;
  /**
   * For how long a turn waits out rate limits and overloads. Two minutes if absent, and an hour if it is `detached`.
   */
  retryForMs?: number;
  /** They are tried in order when a turn's model is busy or down. */
  fallbackModels?: string[];
  customAgents?: CustomAgent[];
  /** The custom agent whose role the session takes. */
  agent?: string;
  excludedBuiltinAgents?: string[];
  /** Read no instruction file, such as `AGENTS.md`, from the working directory. */
  skipCustomInstructions?: boolean;
  instructionDirectories?: string[];
  /** Load skills, agents and MCP servers from the working directory. */
  enableConfigDiscovery?: boolean;
  /** Start the working directory's MCP servers only if a person has trusted them, as `tenuto run --trust` does. */
  requireWorkspaceTrust?: boolean;
  enableSkills?: boolean;
  skillDirectories?: string[];
  disabledSkills?: string[];
  disabledMcpServers?: string[];
  /** Keep what the built-in tools change in files, so that a rewind can take it back. */
  enableFileChangeTracking?: boolean;
  /** The tools that this client hosts. */
  tools?: ToolSpec[];
  /** This client answers `permission.requested`. */
  requestPermission?: boolean;
  /** This client answers every stopped call once its handler has cleaned up. */
  cleanupWindow?: boolean;
  /** This client answers `userInput.request`, so the model gets `ask_user`. */
  requestUserInput?: boolean;
  /** This client answers `elicitation.requested`. */
  requestElicitation?: boolean;
  /** This client answers `exitPlanMode.request`, so a model that plans gets `exit_plan_mode`. */
  requestExitPlanMode?: boolean;
  provider?: ProviderConfig;
  providers?: NamedProvider[];
  /** Each is chosen by `PROVIDER/ID`, as the session's `model` or an agent's. */
  models?: NamedModel[];
  mcpServers?: Record<string, McpServerConfig>;
  /** Goes into the model request's `User-Agent`. */
  clientName?: string;
  /** On resume: keep open requests answerable and carry the run on. */
  continuePendingWork?: boolean;
  /** On resume: refuse with `not_stalled` unless the session has stalled, and otherwise carry its work on. */
  ifStalled?: boolean;
  /** Takes this seat. The session then runs detached, and gets the seats' tools. */
  seat?: Address;
}

export interface SystemMessage {
  mode?: SystemMessageMode;
  content?: string;
  sections?: Record<string, SectionEdit>;
}

export type SystemMessageMode = "append" | "replace" | "customize";

export interface SectionEdit {
  action: SectionAction;
  content?: string;
}

export type SectionAction = "replace" | "remove" | "append" | "prepend" | "preserve" | "transform";

export interface DefaultAgent {
  /** Hidden from the model, but open to direct calls. */
  excludedTools?: string[];
}

/** Who answers permission requests. */
export type PermissionRoute = "client" | "inbox";

/** Thresholds are fractions of the model's context window. */
export interface InfiniteSessions {
  /** True if absent. */
  enabled?: boolean;
  /** From here on, a summary is written while the session goes on. 0.8 if absent. */
  backgroundCompactionThreshold?: number;
  /** From here on, the next turn waits for it. 0.95 if absent. */
  bufferExhaustionThreshold?: number;
}

/** When a session hands off by itself. With no policy, it never does. */
export interface HandoffPolicy {
  /** True if absent. */
  enabled?: boolean;
  /** How full the context is at the end of a turn. 85 if absent. */
  atPercent?: number;
  /** 1 if absent. */
  afterCompactions?: number;
}

/** Takes the place of what the endpoint says of the model. */
export interface ModelCapabilities {
  supports?: ModelSupports;
  limits?: ModelLimits;
}

export interface ModelSupports {
  vision?: boolean;
}

export interface ModelLimits {
  max_prompt_tokens?: number;
  max_context_window_tokens?: number;
}

/** Each rule is `TOOL` or `TOOL(PATTERN)`. Deny beats ask, and ask beats allow. */
export interface PermissionRules {
  allow?: string[];
  ask?: string[];
  deny?: string[];
}

/** Confines the built-in tools. They may write only in the working directory. */
export interface Sandbox {
  enabled: boolean;
  /** True if absent. */
  network?: boolean;
  /** Further directories in which they may write. */
  writable?: string[];
}

/** Ends a run that has spent this much. Its sub-agents count. */
export interface Budget {
  maxTurns?: number;
  /** Input and output together. */
  maxTokens?: number;
  /** Time spent waiting for a person, or parked, does not count. */
  maxDurationMs?: number;
  /** In US dollars. The run's models must have prices. */
  maxCostUsd?: number;
  /** Turns in a row that only repeat recent calls, with the same results. 20 if absent. */
  maxRepeats?: number;
}

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  /** As `input` if absent. */
  cacheRead?: number;
  /** As `input` if absent. */
  cacheWrite?: number;
}

/** A role that a session can take, or give to a sub-agent. */
export interface CustomAgent {
  name: string;
  displayName?: string;
  description?: string;
  /** Added to the system message. */
  prompt: string;
  /** Narrows the session's tools, in the notation of `availableTools`. */
  tools?: string[];
  /** Tools that it does not get, in the same notation. */
  excludedTools?: string[];
  /** The only agents to which it may give a task. Any, if absent. */
  agents?: string[];
  /** The model may give it a task. True if absent. */
  infer?: boolean;
  /** Skills whose text it starts with. */
  skills?: string[];
  model?: string;
  reasoningEffort?: string;
  /** Servers whose tools only this agent gets. They are never stored. */
  mcpServers?: Record<string, McpServerConfig>;
}

/** A command to start, or a URL. It may hold credentials, so it is never stored. */
export interface McpServerConfig {
  /** `stdio` (also `local`), `http` or `sse`. It follows from `command` or `url` if absent. */
  type?: string;
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
  url?: string;
  headers?: Record<string, string>;
  /** The tools to offer, or `*`. All of them if absent. */
  tools?: string[];
  /** The tools to leave out. */
  disabledTools?: string[];
  /** How long a call may take, in milliseconds. */
  timeout?: number;
  /** The id of a client that is registered with the server's authorization server. */
  oauthClientId?: string;
  /** A credential. It crosses the wire from client to runtime, and appears nowhere else. */
  oauthClientSecret?: string;
  /** That client has no secret. It is passed on to an application that is asked for a token. */
  oauthPublicClient?: boolean;
  /** With `client_credentials`, that client gets tokens by itself. The default is `authorization_code`. */
  oauthGrantType?: string;
  /** In place of the scopes that the server asks for. */
  oauthScopes?: string[];
  /** The port on loopback to which a login's browser is sent. Any free one if absent. */
  oauthCallbackPort?: number;
  /** The URL of a document that describes the client, for an authorization server that takes one as its id. */
  oauthClientMetadataUrl?: string;
}

/** A session's own model endpoint. It is held in memory and never stored. */
export interface ProviderConfig {
  /** `openai` (the default), `azure`, `anthropic` or `scripted`. */
  type?: string;
  /**
   * What precedes `/chat/completions` or `/responses`. For `azure` and `anthropic`, the host. For `scripted`,
   * the path of a script file.
   */
  baseUrl?: string;
  /** A credential. It crosses the wire from client to runtime, and appears nowhere else. */
  apiKey?: string;
  /** Used in place of `apiKey` when both are given. */
  bearerToken?: string;
  /**
   * This client answers `providerToken.getToken` before each request. Its token replaces `apiKey` and `bearerToken`.
   */
  hasBearerTokenProvider?: boolean;
  headers?: Record<string, string>;
  /** For `openai` and `azure`: `completions` or `responses`. The default is `responses` on OpenAI's own host. */
  wireApi?: string;
  azure?: AzureOptions;
  /** The model for a session that names none. Beside `wireModel`, it says which well-known model that is. */
  modelId?: string;
  /** The name sent to the endpoint, where it differs from the session's. */
  wireModel?: string;
  /** The product that serves the model, such as `ollama`. */
  modelProvider?: string;
  /** A prompt estimated to be longer is not sent. */
  maxPromptTokens?: number;
  maxOutputTokens?: number;
  /** Further top-level fields for every request, such as `temperature`. */
  extraBody?: Record<string, unknown>;
  /** A PEM file of authorities to trust besides the system's. */
  caFile?: string;
  maxRetries?: number;
  timeouts?: Timeouts;
  compat?: Compat;
  /** For `scripted`: the replies. */
  script?: ScriptedReply[];
  /** For `scripted`: a file to which each request is appended as a line of JSON. */
  record?: string;
}

export interface AzureOptions {
  /** Azure's `v1` API is used if absent. */
  apiVersion?: string;
}

/** How long a model call waits for its endpoint. */
export interface Timeouts {
  /** For the next byte of a streamed reply. */
  silenceMs?: number;
  /** For the next piece of the reply, whatever keep-alives arrive. A reply that is not streamed is one piece. */
  progressMs?: number;
  /** For the body that follows an error status. */
  errorBodyMs?: number;
  /** The longest wait before a retry, whatever `Retry-After` asks. */
  retryWaitMs?: number;
}

/** Switches for the points on which endpoints disagree. The endpoint's host and the model's name set the defaults. */
export interface Compat {
  /** Send the output limit as `max_completion_tokens`, not `max_tokens`. */
  maxCompletionTokens?: boolean;
  /** Ask for usage in streamed replies, with `stream_options`. */
  streamUsage?: boolean;
  /** Send the reasoning of a turn that called tools back to the model that wrote it. */
  returnReasoning?: boolean;
  /** Send call ids as nine letters and digits. */
  shortCallIds?: boolean;
  /** Join adjacent user messages into one. */
  mergeUserMessages?: boolean;
  /** Put a short assistant message between a tool result and a user message. */
  bridgeToolResults?: boolean;
  /** Responses: ask for encrypted reasoning, and send it back. */
  encryptedReasoning?: boolean;
  /** Mark the prompt for caching, as Claude needs. */
  cacheMarkers?: boolean;
  /** Anthropic: send the reasoning effort as a budget of tokens, not as adaptive thinking. */
  thinkingBudget?: boolean;
  /** Send the schema of a structured reply in the API's own field, as well as in the prompt. */
  structuredOutput?: boolean;
  /** Send that field in a request that has tools, too. */
  schemaWithTools?: boolean;
  /** A request with more tools is not sent. */
  maxTools?: number;
}

/** One reply of the scripted provider. Replies without `when` are given in order. */
export interface ScriptedReply {
  /** Give this reply, out of order, whenever the last message or tool result contains this text. */
  when?: string;
  text?: string;
  reasoning?: string;
  toolCalls?: ScriptedCall[];
  /** Fail, after streaming any text. */
  error?: ScriptedError;
  /** Never finish, after streaming any text. */
  hang?: boolean;
  /** What the reply reports as used. Its input and output tokens are estimated if this is absent. */
  usage?: Usage;
}

export interface ScriptedCall {
  name: string;
  /** An empty object if absent. A string is passed on as the arguments' JSON text, valid or not. */
  arguments?: unknown;
  /** The `toolCallId`. One is made from the call's place in the conversation if absent. */
  id?: string;
}

export interface ScriptedError {
  message: string;
  /** The HTTP status to imitate, which decides the error's code. 500 if absent. */
  status?: number;
  /** The wait to ask for, as a `Retry-After` header would. */
  retryAfterMs?: number;
}

/** Token counts as the provider reported them. An absent count is not zero. */
export interface Usage {
  /** The whole prompt. On every API, this includes the tokens that were read from the cache or written to it. */
  inputTokens?: number;
  /** All that the model wrote. On every API, this includes its reasoning. */
  outputTokens?: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  reasoningTokens?: number;
  /** The cost in US dollars, if the provider states it. */
  costUsd?: number;
}

/** One of a session's `providers`. It is held in memory and never stored. */
export interface NamedProvider {
  /** It has no slash. */
  name: string;
  /** `openai` (the default), `azure`, `anthropic` or `scripted`. */
  type?: string;
  /**
   * What precedes `/chat/completions` or `/responses`. For `azure` and `anthropic`, the host. For `scripted`,
   * the path of a script file.
   */
  baseUrl?: string;
  /** A credential. It crosses the wire from client to runtime, and appears nowhere else. */
  apiKey?: string;
  /** Used in place of `apiKey` when both are given. */
  bearerToken?: string;
  /**
   * This client answers `providerToken.getToken` before each request. Its token replaces `apiKey` and `bearerToken`.
   */
  hasBearerTokenProvider?: boolean;
  headers?: Record<string, string>;
  /** For `openai` and `azure`: `completions` or `responses`. The default is `responses` on OpenAI's own host. */
  wireApi?: string;
  azure?: AzureOptions;
  /** The model for a session that names none. Beside `wireModel`, it says which well-known model that is. */
  modelId?: string;
  /** The name sent to the endpoint, where it differs from the session's. */
  wireModel?: string;
  /** The product that serves the model, such as `ollama`. */
  modelProvider?: string;
  /** A prompt estimated to be longer is not sent. */
  maxPromptTokens?: number;
  maxOutputTokens?: number;
  /** Further top-level fields for every request, such as `temperature`. */
  extraBody?: Record<string, unknown>;
  /** A PEM file of authorities to trust besides the system's. */
  caFile?: string;
  maxRetries?: number;
  timeouts?: Timeouts;
  compat?: Compat;
  /** For `scripted`: the replies. */
  script?: ScriptedReply[];
  /** For `scripted`: a file to which each request is appended as a line of JSON. */
  record?: string;
}

/** One of a session's `models`. A session or an agent selects it as `provider/id`. */
export interface NamedModel {
  id: string;
  /** The name of one of the session's `providers`. */
  provider: string;
  /** The name sent to the endpoint, where it differs from `id`. */
  wireModel?: string;
  /** The well-known model that this one is. It sets the defaults that follow from a name, and is not sent. */
  modelId?: string;
  /** A name to show. */
  name?: string;
  maxPromptTokens?: number;
  maxContextWindowTokens?: number;
  maxOutputTokens?: number;
  /** `supports.vision`, and the three limits under `limits`. */
  capabilities?: unknown;
}

export interface Address {
  workspace: string;
  label?: string;
}

export interface SessionOpened {
  /** Names a session. */
  sessionId: string;
  capabilities: unknown;
  /** The `seq` of the last stored event when this client attached. It gets every later one live. */
  seq: number;
}

/** The params of a method that needs only a session. */
export interface SessionRef {
  /** Names a session. */
  sessionId: string;
}

export interface Success {
  success: boolean;
  error?: string;
}

export interface ForkParams {
  /** Names a session. */
  sessionId: string;
  /** The copy ends before this event's run. Without it, it has every run that has ended. */
  toEventId?: string;
  name?: string;
}

export interface Forked {
  /** Names a session. */
  sessionId: string;
  name?: string;
}

export interface ListParams {
  filter?: ListFilter;
}

/** Tenuto records no git context, so a filter on one matches no session. */
export interface ListFilter {
  cwd?: string;
  gitRoot?: string;
  repository?: string;
  branch?: string;
}

export interface SessionList {
  sessions: SessionMetadata[];
  /** Fetches the next page. Absent on the last. */
  cursor?: string;
}

export interface SessionMetadata {
  /** Names a session. */
  sessionId: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  startTime: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  modifiedTime: string;
  isRemote: boolean;
  /** The session's name, else the start of its first prompt. */
  summary?: string;
  context?: SessionContext;
  state: SessionState;
  /** A run is open, or a message waits for one. */
  hasWork: boolean;
  openRequests: number;
  labels: Record<string, string>;
}

export interface SessionContext {
  cwd: string;
}

export type SessionState = "idle" | "running" | "waiting" | "parked";

export interface FoundSession {
  session?: SessionMetadata;
}

export interface FoundSessionId {
  /** Names a session. */
  sessionId?: string;
}

export interface SendParams {
  /** Names a session. */
  sessionId: string;
  prompt: string;
  /** Given to the model before the prompt, and left out of the transcript. */
  context?: string;
  mode?: SendMode;
  /** Shown in place of the prompt. */
  displayPrompt?: string;
  agentMode?: AgentMode;
  /** Absent or `user` for a person's message. */
  source?: string;
  /** A second send with the same key and prompt adds nothing, and returns the first one's id. */
  idempotencyKey?: string;
  responseFormat?: ResponseFormat;
  /** The commands and sub-agents that become jobs in its run end with that run, unless they are detached. */
  endsJobs?: boolean;
  /** Its run gets what the last run has left of the budget, and not a new one. */
  sharesBudget?: boolean;
  /** W3C Trace Context, which the run's spans continue. A faulty one is ignored. */
  traceparent?: string;
  tracestate?: string;
  /** Sent with this run's model requests, and never stored. */
  requestHeaders?: Record<string, string>;
  attachments?: Attachment[];
}

export type SendMode = "enqueue" | "immediate";

export type AgentMode = "interactive" | "plan" | "autopilot" | "shell";

/** Asks for a final reply that is JSON, and fits a schema. */
export interface ResponseFormat {
  /** `json_schema`. */
  type: string;
  jsonSchema: OutputSchema;
}

export interface OutputSchema {
  name?: string;
  strict?: boolean;
  schema: unknown;
}

export type Attachment =
  /** Text, an image or a PDF, which is read when the message is sent. */
  | {
      type: "file";
      path: string;
      displayName?: string;
      lineRange?: LineRange;
    }
  | {
      type: "directory";
      path: string;
      displayName?: string;
    }
  | {
      type: "selection";
      filePath: string;
      displayName?: string;
      text?: string;
      selection?: TextRange;
    }
  /** Text, an image or a PDF, in base64. */
  | {
      type: "blob";
      data: string;
      mimeType: string;
      displayName?: string;
    };

/** From 1, and with both ends. */
export interface LineRange {
  start: number;
  end: number;
}

export interface TextRange {
  start: TextPosition;
  end: TextPosition;
}

export interface TextPosition {
  line: number;
  character: number;
}

export interface Sent {
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  alreadyPresent: boolean;
  /** How many messages the transcript had when this one was accepted. */
  messageCountBefore?: number;
}

export interface SentAndEnded {
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  aborted: boolean;
  outcome: Outcome;
  /** The run's last `assistant.message`. */
  response?: SessionEvent;
  /** The `session.idle` that followed the run, if one was sent. */
  completionEventId?: string;
}

/** How a run ended. */
export type Outcome = "completed" | "failed" | "aborted" | "suspended" | "discarded";

export interface SessionStart {
  /** Names a session. */
  sessionId: string;
  version: number;
  producer: string;
  copilotVersion: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  startTime: string;
  selectedModel?: string;
  reasoningEffort?: string;
  context?: SessionContext;
  setup: Setup;
}

/** All that a session's log records of its set-up. It holds no secret. */
export interface Setup {
  settings: Settings;
  /** What the attached clients offered last. It outlasts them, so that a run can go on while none is there. */
  tools: ToolSpec[];
  /** One of those clients answered permission requests. */
  hasApprover?: boolean;
  /** One of them answered the model's questions. */
  hasRespondent?: boolean;
  /** One of them reviewed plans. */
  hasPlanReviewer?: boolean;
  /** The session uses a client's provider, whose credentials a resume must bring again. */
  ownProvider?: boolean;
  /** Where the conversation last went, or is about to go. */
  endpoint?: EndpointRef;
  /** A client has approved every call in advance. A cold resume withdraws that. */
  approveAll?: boolean;
  /** The operator's budget, as it was at the last model call. */
  ceiling?: Budget;
}

/** The options that are stored with a session. Each holds until a later resume or update gives it a new value. */
export interface Settings {
  model?: string;
  reasoningEffort?: string;
  systemMessage?: SystemMessage;
  workingDirectory?: string;
  /** Stream from the model, and send deltas. */
  streaming?: boolean;
  /** Only these tools: names, or `custom:NAME`, `builtin:NAME`, `mcp:NAME` and `seat:NAME`, where NAME may be `*`. */
  availableTools?: string[];
  /** Never these tools, in the same notation. Exclusion wins. */
  excludedTools?: string[];
  defaultAgent?: DefaultAgent;
  /** Tools that belong to the session and not to a client. They have no handler: anyone may give a result. */
  deferredTools?: ToolSpec[];
  permissions?: PermissionRoute;
  /** A permission request that is still open after this long is denied. */
  permissionTimeoutMs?: number;
  /** The run goes on after the last client has left. */
  detached?: boolean;
  /** A person's message does not wait behind open requests. Their calls become jobs, and the model answers. */
  replyWhileWaiting?: boolean;
  /** How long a command or a sub-agent may go on as a job. An hour if absent. */
  jobLifetimeMs?: number;
  /** Whether a session that streams also sends its sub-agents' deltas. True if absent. */
  includeSubAgentStreamingEvents?: boolean;
  infiniteSessions?: InfiniteSessions;
  handoff?: HandoffPolicy;
  labels?: Record<string, string>;
  name?: string;
  modelCapabilities?: ModelCapabilities;
  /** The client that says so answers `hooks.invoke`. No call runs without its word, until this is set to false. */
  hooks?: boolean;
  /** They hold beside those of `tenuto.toml`. */
  permissionRules?: PermissionRules;
  sandbox?: Sandbox;
  /** For each run. */
  budget?: Budget;
  /** They hold beside those of `tenuto.toml`. */
  prices?: Record<string, Price>;
  /**
   * For how long a turn waits out rate limits and overloads. Two minutes if absent, and an hour if it is `detached`.
   */
  retryForMs?: number;
  /** They are tried in order when a turn's model is busy or down. */
  fallbackModels?: string[];
  customAgents?: CustomAgent[];
  /** The custom agent whose role the session takes. */
  agent?: string;
  excludedBuiltinAgents?: string[];
  /** Read no instruction file, such as `AGENTS.md`, from the working directory. */
  skipCustomInstructions?: boolean;
  instructionDirectories?: string[];
  /** Load skills, agents and MCP servers from the working directory. */
  enableConfigDiscovery?: boolean;
  /** Start the working directory's MCP servers only if a person has trusted them, as `tenuto run --trust` does. */
  requireWorkspaceTrust?: boolean;
  enableSkills?: boolean;
  skillDirectories?: string[];
  disabledSkills?: string[];
  disabledMcpServers?: string[];
  /** Keep what the built-in tools change in files, so that a rewind can take it back. */
  enableFileChangeTracking?: boolean;
}

/** Says which model endpoint is meant, and holds no credential. */
export interface EndpointRef {
  /** The provider's name in `tenuto.toml` or in the session's `providers`, if it has one. */
  name?: string;
  /** The scheme, host and port of its URL. */
  origin: string;
  /** A client brought it. */
  isOwn?: boolean;
}

export interface SessionResume {
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  resumeTime: string;
  eventCount: number;
  continuePendingWork: boolean;
  sessionWasActive: boolean;
  selectedModel?: string;
  reasoningEffort?: string;
  context?: SessionContext;
  /** Present if the resume changed it. */
  setup?: Setup;
}

export interface SessionIdle {
  aborted?: boolean;
}

export interface SessionError {
  errorType: string;
  message: string;
  errorCode?: ErrorCode;
  statusCode?: number;
  /** Names a message. A user's message also names the run that it starts. */
  originatingMessageId?: string;
}

/** The stable string in `error.data.code`, in a failed call's `error.code` and in a failed run's. */
export type ErrorCode =
  | "malformed_frame"
  | "frame_too_large"
  | "too_deep"
  | "parse_error"
  | "invalid_request"
  | "method_not_found"
  | "invalid_params"
  | "unsupported"
  | "too_many_requests"
  | "response_too_large"
  | "authentication_required"
  | "authentication_failed"
  | "authentication_not_configured"
  | "forbidden"
  | "read_only"
  | "quota_exceeded"
  | "workspace_not_found"
  | "workspace_unauthorized"
  | "version_too_old"
  | "shutting_down"
  | "invalid_config"
  | "internal"
  | "connection_lost"
  | "launch_failed"
  | "foreign_host"
  | "foreign_origin"
  | "route_not_found"
  | "method_not_allowed"
  | "unsupported_media_type"
  | "body_too_large"
  | "request_timeout"
  | "session_not_found"
  | "session_exists"
  | "session_in_use"
  | "session_busy"
  | "session_parked"
  | "run_not_found"
  | "not_stalled"
  | "queue_full"
  | "idempotency_conflict"
  | "ambiguous_call"
  | "invalid_cursor"
  | "unknown_target"
  | "dispatch_failed"
  | "seat_taken"
  | "reserved_label"
  | "not_a_lead"
  | "too_many_workers"
  | "too_many_hops"
  | "too_many_jobs"
  | "too_many_timers"
  | "not_in_handoff"
  | "store_full"
  | "store_corrupt"
  | "store_too_new"
  | "store_unavailable"
  | "model_not_configured"
  | "model_unreachable"
  | "model_authentication"
  | "model_rate_limited"
  | "model_quota_exhausted"
  | "model_context_overflow"
  | "model_rejected"
  | "model_unavailable"
  | "model_timeout"
  | "model_invalid_response"
  | "cancelled"
  | "user_aborted"
  | "aborted"
  | "suspended"
  | "timeout"
  | "outcome_unknown"
  | "not_started"
  | "denied"
  | "rejected"
  | "failure"
  | "unknown_tool"
  | "invalid_arguments"
  | "hook_failed"
  | "budget_exhausted"
  | "loop_detected"
  | "crash_loop"
  | "invalid_output"
  | "unknown";

export interface SessionWarning {
  warningType: string;
  message: string;
}

export interface SessionInfo {
  infoType: string;
  message: string;
}

export interface ModelChange {
  newModel: string;
  previousModel?: string;
  reasoningEffort?: string;
  modelCapabilities?: ModelCapabilities;
}

export interface TitleChanged {
  title: string;
}

/** How full the context is. `currentTokens` is an estimate. */
export interface UsageInfo {
  tokenLimit: number;
  currentTokens: number;
  messagesLength: number;
}

export interface CompactionStart {
  trigger: CompactionTrigger;
  conversationTokens: number;
  tokenLimit: number;
  /** With a sub-agent: the `callId` of the call of `task` that started it. */
  agentId?: string;
}

export type CompactionTrigger = "threshold" | "context_limit_retry" | "manual";

export interface CompactionComplete {
  success: boolean;
  /** The summary takes the place of this many messages, from the start of the context. */
  messagesRemoved: number;
  /** An estimate. */
  tokensRemoved: number;
  summaryContent?: string;
  /** What the model is told beside the summary, of the skills that it had loaded. */
  skillsText?: string;
  compactionTokensUsed?: Usage;
  model?: string;
  error?: string;
  /** With a sub-agent: the `callId` of the call of `task` that started it. */
  agentId?: string;
  /** It happened in the session that this one is a fork of. */
  inherited?: boolean;
}

export interface Handoff {
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  handoffTime: string;
  /** `local`. */
  sourceType: string;
  /** The outgoing context's note, if it wrote one. */
  summary?: string;
  reason: HandoffReason;
  /** How full the outgoing context was. */
  contextTokens: number;
  model?: string;
  usage?: Usage;
}

export type HandoffReason = "manual" | "fill" | "compactions";

export interface ContextCleared {
  messagesCleared: number;
  /** The brief, which is all that the new context holds. */
  initialMessage: string;
}

/** A message reached the conversation. */
export interface UserMessage {
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  content: string;
  /** What the model gets, where it differs from `content`. */
  transformedContent?: string;
  delivery: Delivery;
  agentMode?: AgentMode;
  source?: string;
  idempotencyKey?: string;
  mail?: Envelope;
  /** A blob is given without its data, which is in `images` or `attachedText`. */
  attachments?: Attachment[];
  attachedText?: string;
  images?: Image[];
  responseFormat?: ResponseFormat;
  endsJobs?: boolean;
  sharesBudget?: boolean;
  /** With an idempotency key, if it was not queued first. */
  messagesBefore?: number;
  /** The sender's W3C Trace Context. */
  traceparent?: string;
  tracestate?: string;
}

export type Delivery = "idle" | "steering" | "queued";

/** Where a message that is not a person's came from. */
export interface Envelope {
  /** Absent for a client that has no seat, and for a notice. */
  from?: Address;
  /** Its place in a chain of messages that each caused the next, from 1. */
  hops: number;
  /**
   * This is the runtime's notice that the message with that id was not delivered, or that its run failed or was
   * aborted.
   */
  noticeOf?: string;
  /** This is the runtime's notice that the job with that id has ended. */
  jobId?: string;
  /** A park or a crash ended that job, so the notice starts no run after a resume that gives pending work up. */
  cutOff?: boolean;
  /** This is the message of the timer with that id. */
  timerId?: number;
  /** That timer is one that a person's message removes. */
  cancelOnMessage?: boolean;
}

/** What a model needs sight for: a picture, or the pages of a PDF. */
export interface Image {
  /** `image/png`, `image/jpeg`, `image/gif` or `image/webp`. An attachment may also be `application/pdf`. */
  mimeType: string;
  /** In base64. */
  data: string;
}

export interface TurnRef {
  turnId: string;
}

export interface TurnRetry {
  turnId: string;
  reason: string;
}

export interface MessageRef {
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
}

export interface MessageDelta {
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  deltaContent: string;
  /** The UTF-8 length of the message's text before this delta. */
  offset: number;
  /** With a sub-agent: the `callId` of the call of `task` that started it. */
  agentId?: string;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  parentToolCallId?: string;
}

export interface AssistantMessage {
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  content: string;
  toolRequests?: ToolRequest[];
  reasoningText?: string;
  model?: string;
  turnId: string;
  /** Names a message. A user's message also names the run that it starts. */
  originatingMessageId: string;
  usage?: Usage;
  /** In tokens, if the endpoint or its configuration says. */
  contextWindow?: number;
  providerData?: ProviderData;
  /** A stop cut the reply off, and this is the text that had been streamed. */
  cutShort?: boolean;
  /** It was written in the session that this one is a fork of. */
  inherited?: boolean;
}

export interface ToolRequest {
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  name: string;
  /** An object, or else the text that the model gave in place of one. */
  arguments: unknown;
  /** `function`. */
  type: string;
}

/** What a provider needs to see again with its own message, such as signed reasoning. */
export interface ProviderData {
  /** Identifies the endpoint and model. The data goes back to no other. */
  origin: string;
  data: unknown;
}

export interface ReasoningDelta {
  /** The id of the message that this reasoning leads to. */
  reasoningId: string;
  deltaContent: string;
  /** With a sub-agent: the `callId` of the call of `task` that started it. */
  agentId?: string;
}

export interface ToolCallDelta {
  /** The id of the message that will ask for the call. */
  messageId: string;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  toolName: string;
  /** The next piece of the arguments' JSON text. */
  inputDelta: string;
}

export interface Reasoning {
  /** Names a message. A user's message also names the run that it starts. */
  reasoningId: string;
  content: string;
}

/** Token counts as the provider reported them. An absent count is not zero. */
export interface AssistantUsage {
  model: string;
  /** The whole prompt. On every API, this includes the tokens that were read from the cache or written to it. */
  inputTokens?: number;
  /** All that the model wrote. On every API, this includes its reasoning. */
  outputTokens?: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  reasoningTokens?: number;
  /** The cost in US dollars, if the provider states it. */
  costUsd?: number;
  /** In milliseconds. */
  duration: number;
  finishReason?: string;
}

export interface ToolStart {
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  toolName: string;
  arguments: unknown;
  /** The run that made the call. A direct call has none. */
  originatingMessageId?: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  deadline?: string;
  /** The runtime has this tool itself. */
  builtin?: boolean;
  mcpServerName?: string;
  /** With a sub-agent's call: the call of `task` that started the sub-agent. */
  parentCallId?: string;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  parentToolCallId?: string;
}

export interface ToolComplete {
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  success: boolean;
  result?: ToolOutput;
  error?: Fault;
  /** What the model is told, where it differs from `result.content` or `error.message`. */
  textForModel?: string;
  /**
   * With a stopped command that had printed something: what the model is told if a hook has to see that, and cannot.
   */
  textWithoutOutput?: string;
  toolTelemetry?: Record<string, unknown>;
  images?: Image[];
  /** The model is not called again in this run. */
  endsRun?: boolean;
}

export interface ToolOutput {
  content: string;
}

/** Why a call or a run failed. */
export interface Fault {
  code: ErrorCode;
  message: string;
}

export interface PermissionRequested {
  /** Names something that waits for an outside answer. */
  requestId: string;
  permissionRequest: PermissionRequest;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  /** Names a message. A user's message also names the run that it starts. */
  originatingMessageId?: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  deadline?: string;
}

/** What an approver is asked. */
export type PermissionRequest = {
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  toolName: string;
  toolDescription: string;
  args: unknown;
  canOfferSessionApproval?: boolean;
  /** The allow rules that `approve-for-session` would add. */
  sessionRules?: string[];
  /** The parts of a script that no allow pattern covers, if the session has such patterns. */
  notAllowed?: string[];
  /** An earlier call of this tool that may or may not have taken effect. */
  earlierCall?: EarlierCall;
} & (
  | {
      kind: "custom-tool";
    }
  | {
      kind: "read";
      intention: string;
      path: string;
    }
  | {
      kind: "write";
      intention: string;
      fileName: string;
      /** In the unified format. */
      diff: string;
      /** Stands for the file's text from its start to the end of the change. The approval lapses if that changes. */
      fingerprint?: string;
    }
  | {
      kind: "shell";
      intention: string;
      fullCommandText: string;
      commands: ShellCommand[];
      possiblePaths: string[];
      possibleUrls: PossibleUrl[];
      hasWriteFileRedirection: boolean;
      /** The real path of the directory in which the command starts. */
      cwd?: string;
      /** The command is to run on after the runtime has gone. */
      detached?: boolean;
    }
  | {
      kind: "url";
      intention: string;
      url: string;
    }
  | {
      kind: "mcp";
      serverName: string;
      toolTitle: string;
      readOnly: boolean;
    }
);

export interface ShellCommand {
  identifier: string;
  readOnly: boolean;
}

export interface PossibleUrl {
  url: string;
}

export interface EarlierCall {
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  arguments: unknown;
  /** When it ended as `outcome_unknown`. */
  endedAt: string;
}

export interface PermissionCompleted {
  /** Names something that waits for an outside answer. */
  requestId: string;
  result: Ruling;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  decidedBy?: Actor;
  /** What ended the request, if no answer did. */
  stopped?: ErrorCode;
  /** What the approver put in place of the arguments that were shown. */
  editedArguments?: unknown;
  /** The allow rules that hold in this session from here on. */
  sessionRules?: string[];
}

/** How a permission request ended. */
export interface Ruling {
  kind: RulingKind;
  feedback?: string;
  reason?: string;
}

export type RulingKind =
  | "approved"
  | "denied-interactively-by-user"
  | "denied-no-approval-rule-and-could-not-request-from-user"
  | "cancelled";

/** Who gave an answer or a stop. */
export interface Actor {
  /** Names one connection. */
  client: string;
  /** As the client stated it. The runtime does not verify it. */
  name?: string;
}

export interface ExternalToolRequested {
  /** Names something that waits for an outside answer. */
  requestId: string;
  /** Names a session. */
  sessionId: string;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  toolName: string;
  arguments: unknown;
  workingDirectory?: string;
  /** Names a message. A user's message also names the run that it starts. */
  originatingMessageId?: string;
  /** The one client that runs it. A deferred tool has none. */
  host?: string;
  /** Above 1 only for a tool that is safe to repeat, after its host was lost. */
  attempt: number;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  deadline?: string;
}

export interface ExternalToolCompleted {
  /** Names something that waits for an outside answer. */
  requestId: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  decidedBy?: Actor;
  /** What ended the request, if no answer did. The host must then stop its handler. */
  stopped?: ErrorCode;
}

export interface PartialOutput {
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  /** What has come since the last such event. */
  partialOutput: string;
}

export interface UserInputRequested {
  /** Names something that waits for an outside answer. */
  requestId: string;
  question: string;
  choices?: string[];
  /** An answer need not be one of the choices. */
  allowFreeform: boolean;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  /** Names a message. A user's message also names the run that it starts. */
  originatingMessageId?: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  deadline?: string;
}

export interface UserInputCompleted {
  /** Names something that waits for an outside answer. */
  requestId: string;
  answer?: string;
  wasFreeform?: boolean;
  decidedBy?: Actor;
  /** What ended the request, if no answer did. */
  stopped?: ErrorCode;
}

export interface ElicitationRequested {
  /** Names something that waits for an outside answer. */
  requestId: string;
  message: string;
  /** A JSON Schema for an object. */
  requestedSchema: unknown;
  /** The MCP server that asks. */
  elicitationSource?: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  /** The run that waits for the MCP server. */
  originatingMessageId?: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  deadline?: string;
}

export interface ElicitationCompleted {
  /** Names something that waits for an outside answer. */
  requestId: string;
  action: FormAction;
  content?: Record<string, unknown>;
  decidedBy?: Actor;
  /** What ended the request, if no answer did. */
  stopped?: ErrorCode;
}

export type FormAction = "accept" | "decline" | "cancel";

export interface ModeChanged {
  previousMode: SessionMode;
  newMode: SessionMode;
}

export type SessionMode = "interactive" | "plan" | "autopilot";

export interface PlanChanged {
  operation: PlanOperation;
  /** Absent once the plan is deleted. */
  content?: string;
  /** The call in which the model wrote it. Absent if a client did. */
  callId?: string;
}

export type PlanOperation = "create" | "update" | "delete";

/** What a person is asked to approve. */
export interface ExitPlanModeRequested {
  /** Names something that waits for an outside answer. */
  requestId: string;
  summary: string;
  planContent: string;
  actions: PlanAction[];
  recommendedAction: PlanAction;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  /** Names a message. A user's message also names the run that it starts. */
  originatingMessageId?: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  deadline?: string;
}

/** What follows the approval of a plan. */
export type PlanAction = "interactive" | "autopilot" | "exit_only" | "autopilot_fleet";

export interface ExitPlanModeCompleted {
  /** Names something that waits for an outside answer. */
  requestId: string;
  approved: boolean;
  /** `interactive` if absent. */
  selectedAction?: PlanAction;
  /** What the model is told. A refusal without it ends the run. */
  feedback?: string;
  decidedBy?: Actor;
  /** What ended the request, if no answer did. */
  stopped?: ErrorCode;
}

/** The model's to-do list is now this. */
export interface TodosUpdated {
  todos: Todo[];
}

export interface Todo {
  /** Its position in the list, from 1. */
  id: string;
  title: string;
  status: TodoStatus;
}

export type TodoStatus = "pending" | "in_progress" | "done" | "blocked";

/** The day is no longer the one that the model was last told. */
export interface DateNoticed {
  /** Such as `2026-01-31`. */
  date: string;
  notice: string;
}

/** A server wants a token, which the application may give. */
export interface McpOauthRequired {
  requestId: string;
  serverName: string;
  /** It has no query, which could hold a key. */
  serverUrl: string;
  reason: McpOauthReason;
  wwwAuthenticateParams?: McpOauthChallenge;
  /** The JSON text at the challenge's `resourceMetadataUrl`, if that is at the server's own origin. */
  resourceMetadata?: string;
  staticClientConfig?: McpOauthClient;
}

export type McpOauthReason = "initial" | "refresh" | "reauth" | "upscope";

export interface McpOauthChallenge {
  resourceMetadataUrl?: string;
  scope?: string;
  error?: string;
}

export interface McpOauthClient {
  clientId: string;
  publicClient?: boolean;
}

export interface McpOauthCompleted {
  requestId: string;
  outcome: McpOauthOutcome;
}

export type McpOauthOutcome = "token" | "cancelled";

export interface Capabilities {
  ui: UiCapabilities;
}

export interface UiCapabilities {
  /** Somebody can fill in a form. */
  elicitation: boolean;
}

export interface HookStart {
  hookInvocationId: string;
  hookType: HookType;
}

export type HookType =
  | "userPromptSubmitted"
  | "userPromptTransformed"
  | "sessionStart"
  | "preToolUse"
  | "preMcpToolCall"
  | "postToolUse"
  | "postToolUseFailure"
  | "subagentStart"
  | "subagentStop"
  | "agentStop"
  | "sessionEnd"
  | "errorOccurred";

export interface HookEnd {
  hookInvocationId: string;
  hookType: HookType;
  success: boolean;
  /** Present if it takes effect. */
  output?: HookOutput;
  error?: HookFailure;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId?: string;
  /** Names a message. A user's message also names the run that it starts. */
  messageId?: string;
}

/** Each hook reads the fields that are meant for it. */
export interface HookOutput {
  permissionDecision?: HookPermission;
  permissionDecisionReason?: string;
  modifiedArgs?: unknown;
  modifiedPrompt?: string;
  modifiedTransformedPrompt?: string;
  modifiedResult?: ToolAnswer;
  modifiedResponse?: string;
  /** Becomes the `_meta` of an MCP call. */
  metaToUse?: unknown;
  additionalContext?: string;
  decision?: HookDecision;
  reason?: string;
}

export type HookPermission = "allow" | "deny" | "ask";

/** What a tool gave back: text alone is a success. */
export type ToolAnswer = string | ToolResult;

export interface ToolResult {
  textResultForLlm: string;
  resultType?: ResultType;
  /** For the log. The model never sees it. */
  error?: string;
  toolTelemetry?: Record<string, unknown>;
  binaryResultsForLlm?: unknown[];
}

export type ResultType = "success" | "failure" | "denied" | "rejected" | "timeout";

export type HookDecision = "allow" | "block";

export interface HookFailure {
  message: string;
}

export interface SkillInvoked {
  name: string;
  path: string;
  content: string;
}

export interface SubagentStarted {
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  /** Of the call of `task`, which lasts as long as the sub-agent does. */
  callId: string;
  agentName: string;
  agentDisplayName: string;
  agentDescription: string;
  role: CustomAgent;
  prompt: string;
}

export interface SubagentEnded {
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  agentName: string;
  agentDisplayName: string;
  /** With `subagent.failed`. */
  error?: string;
}

export interface SnapshotRewind {
  upToEventId: string;
  eventsRemoved: number;
}

export interface Abort {
  /** `user_initiated`. */
  reason: string;
}

export interface Configured {
  setup: Setup;
}

/** A message was accepted, and waits its turn. */
export interface MessageQueued {
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  message: Message;
  mail?: Envelope;
  /** With an idempotency key: the `messageCountBefore` that a repeat is told. */
  messagesBefore?: number;
}

export interface Message {
  prompt: string;
  /** Given to the model before the prompt, and left out of the transcript. */
  context?: string;
  mode?: SendMode;
  /** Shown in place of the prompt. */
  displayPrompt?: string;
  agentMode?: AgentMode;
  /** Absent or `user` for a person's message. */
  source?: string;
  /** A second send with the same key and prompt adds nothing, and returns the first one's id. */
  idempotencyKey?: string;
  responseFormat?: ResponseFormat;
  /** The commands and sub-agents that become jobs in its run end with that run, unless they are detached. */
  endsJobs?: boolean;
  /** Its run gets what the last run has left of the budget, and not a new one. */
  sharesBudget?: boolean;
  /** W3C Trace Context, which the run's spans continue. A faulty one is ignored. */
  traceparent?: string;
  tracestate?: string;
}

export interface RunEnded {
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  outcome: Outcome;
  /** The `seq` of the run's last `assistant.message` that has text. */
  finalTextSeq?: number;
  error?: Fault;
  refusal?: Refusal;
  /** It ran in the session that this one is a fork of. */
  inherited?: boolean;
}

/** The call whose rejection ended a run. The run's outcome is `completed`, but its task is not done. */
export interface Refusal {
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  toolName: string;
}

/** A run has started that goes on from a failed one. */
export interface RunRetried {
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  /** Names a message. A user's message also names the run that it starts. */
  failedMessageId: string;
  idempotencyKey?: string;
}

/** A model call failed, and the turn will make another. */
export interface RetryScheduled {
  /** With a sub-agent's turn: the call of `task` that started the sub-agent. */
  callId?: string;
  error: Fault;
  /** Absent if it is made at once. */
  at?: string;
  /** Absent for the agent's own model. */
  fallbackModel?: string;
  /** The number of that fallback, from 1. */
  fallbacks: number;
  /** How many rounds have failed. */
  rounds: number;
  /** The sum of the waits between them. */
  waitedMs: number;
  /** For the agent's own model and then each fallback: when it may be asked again, if it was last found busy. */
  busyUntil: (string | null)[];
  /** Why the agent's own model failed last. */
  cause?: Fault;
  /** How many tries count against a provider's `maxRetries`. The first tries of a round's models count as one. */
  tries?: number;
}

/** A model's reply was of no use, and is not stored. It is billed all the same. */
export interface ReplyDiscarded {
  model?: string;
  usage?: Usage;
}

/** A model keeps repeating the same calls with the same results, and is told so. */
export interface LoopNoticed {
  /** With a sub-agent: the call of `task` that started it. */
  callId?: string;
  notice: string;
}

/**
 * The wall clock has jumped, or the machine has slept, during a run that has a budget of time or waits for its
 * provider.
 */
export interface ClockStepped {
  /** What the clock would show at this event if it had not. */
  from: string;
}

export interface Interrupted {
  by: Actor;
}

export interface WaitStarted {
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  until: string;
  /** With `read_bash`: the job that it waits on. */
  jobId?: string;
}

export interface CleanupEnded {
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  toolName: string;
  outcome: CleanupOutcome;
  /** What the host reported. The model never sees it. */
  error?: string;
}

/** How a host's clean-up after a stopped call went. */
export type CleanupOutcome = "done" | "failed" | "timeout" | "unconfirmed";

/** The runtime is carrying out the call of a seat's tool. */
export interface BuiltinStarted {
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
}

/** A built-in tool or an MCP server has the call. It is never given the call again. */
export interface CallLaunched {
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  effect: Effect;
}

export interface SubagentReplied {
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  /** The id that its deltas had. */
  messageId?: string;
  content: string;
  toolRequests: ToolRequest[];
  reasoningText?: string;
  model?: string;
  usage?: Usage;
  /** In tokens, if the endpoint or its configuration says. */
  contextWindow?: number;
  providerData?: ProviderData;
}

export interface CallRef {
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
}

/** A call has become a job. It comes again if a job of the kind `call` turns out to be a command that goes on. */
export interface JobStarted {
  /** Names a job within its session. */
  jobId: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  kind: JobKind;
  description: string;
  /** What the model gets as the call's result, so that its turn can go on. */
  text: string;
  /** How many bytes of the command's output that text covers. */
  readTo?: number;
  detached?: boolean;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  endsAt?: string;
}

export type JobKind = "command" | "agent" | "call";

/** The model has been given a job's output up to this byte. */
export interface JobRead {
  /** Names a job within its session. */
  jobId: string;
  readTo: number;
}

/** A job's call has ended, and the same commit holds whatever the model is told of that. */
export interface JobEnded {
  /** Names a job within its session. */
  jobId: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  state: JobState;
}

export type JobState = "running" | "completed" | "failed" | "cancelled";

export interface JobRemoved {
  /** Names a job within its session. */
  jobId: string;
}

/** An agent reads this before its next turn. It wakes no session. */
export interface AgentTold {
  /** With a sub-agent: the call of `task` that started it. */
  callId?: string;
  /** The job whose end it tells of, if it does. */
  jobId?: string;
  text: string;
}

export interface Timer {
  /** Timers are numbered within their session, from 1. */
  id: number;
  prompt: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  nextRunAt: string;
  recurring: boolean;
  cron?: string;
  tz?: string;
  key?: string;
  cancelOnMessage?: boolean;
  /** The model's call that added it. It is absent if a client did. */
  callId?: string;
}

/** A timer has fallen due. The same commit queues its message, unless its last one is still in the queue. */
export interface TimerFired {
  id: number;
  /** Absent if the timer is used up. */
  nextRunAt?: string;
}

export interface TimerId {
  id: number;
}

/** The reply was empty, or did not fit the message's `responseFormat`, and the model is asked again. */
export interface OutputRefused {
  reason: string;
  /** The reply had no text and no call, in a run without a `responseFormat`. */
  isEmpty?: boolean;
}

/** Old images leave the context. The log keeps them. */
export interface ImagesDropped {
  /** Their places among the context's messages, from 0. */
  positions: number[];
  /** What the model reads in place of each. */
  text: string;
  /** The call of `task`, if the context is a sub-agent's. */
  callId?: string;
}

/** The events from `fromSeq` up to this one are no longer part of the conversation. The log keeps them. */
export interface Truncated {
  fromSeq: number;
}

/** From here on, messages are held for the next context. */
export interface HandoffStarted {
  reason: HandoffReason;
  /** The `/handoff` that asked for it. */
  messageId?: string;
}

export interface Seated {
  seat: Address;
  charter?: string;
  /** How many workers the workspace could have. */
  maxWorkers?: number;
}

export interface QueueItems {
  items: QueueItem[];
  steeringMessages: string[];
}

export interface QueueItem {
  /** Names a message. A user's message also names the run that it starts. */
  id: string;
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  /** `message`. */
  kind: string;
  displayText: string;
  agentMode: AgentMode;
}

export interface Removed {
  removed: boolean;
}

export interface SwitchModelParams {
  /** Names a session. */
  sessionId: string;
  modelId: string;
  /** The named provider that has the model. It means the same as `PROVIDER/model` for `modelId`. */
  providerId?: string;
  reasoningEffort?: string;
  modelCapabilities?: ModelCapabilities;
}

export interface ModelSwitched {
  modelId: string;
  deferred: boolean;
}

export interface CurrentModel {
  /** Absent if the endpoint chooses. */
  modelId?: string;
  reasoningEffort?: string;
}

export interface Activity {
  hasActiveWork: boolean;
  abortable: boolean;
}

export interface TruncateParams {
  /** Names a session. */
  sessionId: string;
  /** This event's run, and all that came after it, leave the conversation. */
  eventId: string;
}

export interface EventsRemoved {
  eventsRemoved: number;
}

export interface RewindPoints {
  fileChangeTrackingEnabled: boolean;
  /** If this is present, there are no `points`. */
  unavailableReason?: RewindObstacle;
  /** The oldest comes first. */
  points: RewindPoint[];
}

export type RewindObstacle = "file-change-tracking-disabled" | "session-busy";

/** A person's message, to just before which the session can go back. */
export interface RewindPoint {
  eventId: string;
  userMessage: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  timestamp: string;
  canRestoreFiles: boolean;
  /** How many files have changed since. */
  fileCount: number;
  /** Like the counts of lines, this covers only the calls from this message to the next. */
  turnChangedFiles: boolean;
  linesAdded: number;
  linesRemoved: number;
  /** Always false. */
  isAutopilotContinuation: boolean;
}

export interface PreviewRewindParams {
  /** Names a session. */
  sessionId: string;
  eventId: string;
  /** It has the meaning that it has for the rewind itself. */
  includeJobChanges?: boolean;
}

export interface RewindPreview {
  /** The files can be rewound now. A busy session still gives them as they stand. */
  available: boolean;
  reason?: RewindObstacle;
  fileCount: number;
  /** What would be put back, in the order of the paths. */
  files: FilePreview[];
  /** What has changed too, and would be left as it is. */
  skippedFiles: SkippedFile[];
  /** The calls that may have had effects which would stay. */
  irreversibleCalls: IrreversibleCall[];
}

/** What the calls since a point have done to a file. */
export interface FilePreview {
  path: string;
  changeType: FileChangeKind;
  linesAdded: number;
  linesRemoved: number;
}

export type FileChangeKind = "created" | "deleted" | "modified";

export interface SkippedFile {
  path: string;
  reason: SkipReason;
  /** It changed while only jobs were running, so the change may be theirs or a person's. */
  changedDuringJob?: boolean;
}

export type SkipReason = "user-modified" | "skipped-capture";

export interface IrreversibleCall {
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  toolName: string;
  /** The start of its command, or else of its arguments. */
  summary: string;
  reason: Irreversibility;
}

export type Irreversibility = "command" | "untracked" | "external";

export interface RewindParams {
  /** Names a session. */
  sessionId: string;
  /** This event's run, and all that came after it, are taken back. */
  eventId: string;
  mode: RewindMode;
  /** The files that changed while only jobs were running go back too. */
  includeJobChanges?: boolean;
}

export type RewindMode = "conversation" | "conversation-and-files";

export interface Rewound {
  outcome: RewindOutcome;
  eventsRemoved?: number;
  restoredFiles: string[];
  skippedFiles: SkippedFile[];
  error?: string;
}

export type RewindOutcome =
  | "success"
  | "session-busy"
  | "file-change-tracking-disabled"
  | "files-rolled-back"
  | "rollback-incomplete";

export interface SetNameParams {
  /** Names a session. */
  sessionId: string;
  name: string;
}

export interface CompactParams {
  /** Names a session. */
  sessionId: string;
  /** What the summary should dwell on. */
  customInstructions?: string;
}

export interface LogParams {
  /** Names a session. */
  sessionId: string;
  message: string;
  level?: LogLevel;
  ephemeral?: boolean;
}

export type LogLevel = "info" | "warning" | "error";

export interface Logged {
  eventId: string;
}

export interface EventList {
  events: SessionEvent[];
}

export interface ReadLogParams {
  /** Names a session. */
  sessionId: string;
  /** From an earlier read or tail, or an event's `seq` as a string. Absent for the start. */
  cursor?: string;
  max?: number;
  /** How long to wait while there is nothing new. */
  waitMs?: number;
  types?: EventTypes;
  /** True if absent. */
  includeEphemeral?: boolean;
  direction?: Direction;
}

/** A list of event types, or `*`. */
export type EventTypes = string | string[];

export type Direction = "forward" | "backward";

export interface LogPage {
  events: SessionEvent[];
  cursor: string;
  hasMore: boolean;
  cursorStatus: CursorStatus;
}

export type CursorStatus = "ok" | "expired";

export interface LogTail {
  cursor: string;
}

export interface InterestParams {
  /** Names a session. */
  sessionId: string;
  eventType: string;
}

export interface Interest {
  handle: string;
}

export interface ToolAnswerParams {
  /** Names a session. */
  sessionId: string;
  /** Names something that waits for an outside answer. */
  requestId: string;
  result?: ToolAnswer;
  /** The handler threw. The model never sees this text. */
  error?: string;
}

export interface Answered {
  success: boolean;
  /** Why it changed nothing: `unknown_request`, `already_answered`, or the word that ended the call. */
  reason?: string;
  decidedBy?: Actor;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  decidedAt?: string;
  /** The answer is stored, but the run cannot go on. */
  stall?: Stall;
}

/** What a stalled run lacks. This form is stored. */
export interface Stall {
  /** Names a session. */
  sessionId: string;
  needs: StallNeed;
  /** With `host`: the tools whose calls wait. */
  tools: string[];
  /** The message whose run has stalled, or else the first one that waits for a run. */
  messageId?: string;
  /** Somebody has held the queue on purpose, so no host takes the session up. */
  held?: boolean;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  since: string;
  /** The session's labels. */
  labels: Record<string, string>;
}

export type StallNeed = "host" | "provider" | "resume";

export interface ExecuteParams {
  /** Names a session. */
  sessionId: string;
  name: string;
  arguments?: unknown;
  /** A name by which `tenuto.cancel` can find the call. */
  toolCallId?: string;
  /** How long the whole call may take, approval included. */
  timeoutMs?: number;
}

export interface DecisionParams {
  /** Names a session. */
  sessionId: string;
  /** Names something that waits for an outside answer. */
  requestId: string;
  result: Decision;
}

export interface PendingPermissions {
  items: PendingPermission[];
}

export interface PendingPermission {
  /** Names something that waits for an outside answer. */
  requestId: string;
  /** As in `permission.requested`, except that a command has the `kind` `commands`, and `commandIdentifiers`. */
  request: unknown;
}

export interface ApproveAllParams {
  /** Names a session. */
  sessionId: string;
  enabled: boolean;
}

export interface FormParams {
  /** Names a session. */
  sessionId: string;
  message: string;
  /** A JSON Schema for an object. */
  requestedSchema: unknown;
  /** The MCP server that asks. */
  elicitationSource?: string;
}

export interface FormAnswer {
  action: FormAction;
  content?: Record<string, unknown>;
}

export interface FormAnswerParams {
  /** Names a session. */
  sessionId: string;
  /** Names something that waits for an outside answer. */
  requestId: string;
  result: FormAnswer;
}

export interface SetModeParams {
  /** Names a session. */
  sessionId: string;
  mode: SessionMode;
}

export interface ModeSet {
  /** `applied`. */
  status: string;
  /** Always false, since a mode has no model of its own. */
  modelChanged: boolean;
}

/** A plan is kept in the log, so its `path` is always null. */
export interface StoredPlan {
  exists: boolean;
  content?: string;
  path?: string;
}

export interface UpdatePlanParams {
  /** Names a session. */
  sessionId: string;
  /** In Markdown. */
  content: string;
}

export interface TodoRows {
  rows: Todo[];
  /** Always empty, since the list's order says what comes first. */
  dependencies: string[];
}

export interface PlanAnswerParams {
  /** Names a session. */
  sessionId: string;
  /** Names something that waits for an outside answer. */
  requestId: string;
  response: PlanAnswer;
}

export interface PlanAnswer {
  approved: boolean;
  /** `interactive` if absent. */
  selectedAction?: PlanAction;
  /** What the model is told. A refusal without it ends the run. */
  feedback?: string;
}

export interface FoundWorkspace {
  workspace: SessionWorkspace;
}

/** Protocol v3 spells these fields with underscores. */
export interface SessionWorkspace {
  /** Names a session. */
  id: string;
  cwd?: string;
  name?: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  created_at: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  updated_at: string;
}

export interface ListAgentsParams {
  /** Names a session. */
  sessionId: string;
  includeBuiltInAgents?: boolean;
  includePrompt?: boolean;
}

export interface AgentList {
  agents: AgentInfo[];
}

export interface AgentInfo {
  id: string;
  name: string;
  displayName: string;
  description: string;
  model?: string;
  tools?: string[];
  skills?: string[];
  /** Only if the list was asked to include it. */
  prompt?: string;
}

export interface CurrentAgent {
  /** It is `null` if no agent is selected. */
  agent?: AgentInfo;
}

/** Names one of a session's agents or skills. */
export interface NameRef {
  /** Names a session. */
  sessionId: string;
  name: string;
}

export interface SkillList {
  skills: SkillInfo[];
}

export interface SkillInfo {
  name: string;
  description: string;
  enabled: boolean;
  /** `project` if it was found in the working directory, else `custom`. */
  source: string;
  userInvocable: boolean;
  path: string;
}

export interface SkillsReloaded {
  /** Each names a file that could not be used. */
  warnings: string[];
  errors: string[];
}

export interface McpServerList {
  servers: McpServer[];
}

export interface McpServer {
  name: string;
  status: McpStatus;
  error?: string;
}

export type McpStatus = "pending" | "connected" | "failed" | "needs-auth" | "disabled" | "stopped";

export interface McpServerRef {
  /** Names a session. */
  sessionId: string;
  serverName: string;
}

export interface McpToolList {
  tools: McpToolInfo[];
}

export interface McpToolInfo {
  /** As the server calls it. */
  name: string;
  description?: string;
}

export interface McpRunning {
  running: boolean;
}

/** Asks for a page of a server's resources, of its templates for them, or of its prompts. */
export interface McpPageParams {
  /** Names a session. */
  sessionId: string;
  serverName: string;
  cursor?: string;
}

export interface McpResourceList {
  /** Each has a `uri` and a `name`, and whatever else the server says of it. */
  resources: unknown[];
  nextCursor?: string;
}

export interface McpTemplateList {
  /** Each has a `uriTemplate` and a `name`, and whatever else the server says of it. */
  resourceTemplates: unknown[];
  nextCursor?: string;
}

export interface McpResourceRef {
  /** Names a session. */
  sessionId: string;
  serverName: string;
  uri: string;
}

export interface McpResourceContents {
  /** Each has a `uri`, and a `text` or a `blob` in base64. */
  contents: unknown[];
}

export interface McpPromptList {
  /** Each has a `name`, and may have a `description` and `arguments`. */
  prompts: unknown[];
  nextCursor?: string;
}

export interface McpPromptParams {
  /** Names a session. */
  sessionId: string;
  serverName: string;
  promptName: string;
  arguments?: Record<string, string>;
}

export interface McpPromptMessages {
  description?: string;
  /** Each has a `role` and a `content`. */
  messages: unknown[];
}

export interface McpTokenParams {
  /** Names a session. */
  sessionId: string;
  requestId: string;
  result: McpTokenAnswer;
}

export interface McpTokenAnswer {
  kind: McpOauthOutcome;
  /** A bearer token. It is kept in memory, until the server refuses it. */
  accessToken?: string;
}

export interface TaskList {
  tasks: Task[];
}

/** A command or a sub-agent, as protocol v3 describes one. */
export interface Task {
  /** The job's id, or the `callId` while it is not yet a job. */
  id: string;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  description: string;
  status: JobState;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  startedAt: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  completedAt?: string;
  executionMode: ExecutionMode;
  canPromoteToBackground: boolean;
  type: TaskKind;
  /** With `shell`. */
  command?: string;
  attachmentMode?: AttachmentMode;
  /** With `agent`. */
  agentType?: string;
  prompt?: string;
  /** The start of what it came to, once it has completed. */
  result?: string;
  error?: string;
}

export type ExecutionMode = "sync" | "background";

export type TaskKind = "shell" | "agent";

export type AttachmentMode = "attached" | "detached";

/** Names a job, or a command or sub-agent that its turn still waits for. */
export interface TaskRef {
  /** Names a session. */
  sessionId: string;
  id: string;
}

export interface FoundProgress {
  /** It is `null` if there is no such task. */
  progress?: TaskProgress;
}

export interface TaskProgress {
  type: TaskKind;
  /** With `shell`: the end of its output, as a terminal would show it. */
  recentOutput?: string;
  /** With `agent`: its calls that are under way. */
  recentActivity?: ProgressLine[];
}

export interface ProgressLine {
  message: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  timestamp: string;
}

export interface CancelTaskParams {
  /** Names a session. */
  sessionId: string;
  id: string;
  /** If false, the model hears of the job's end only with its next message. True if absent. */
  wake?: boolean;
}

export interface CancelResult {
  cancelled: boolean;
}

export interface StartAgentParams {
  /** Names a session. */
  sessionId: string;
  agentType: string;
  prompt: string;
  /** It stands in for a `description` that is absent. */
  name?: string;
  description?: string;
  model?: string;
}

export interface AgentStarted {
  /** The job's id. */
  agentId: string;
}

export interface TellTaskParams {
  /** Names a session. */
  sessionId: string;
  id: string;
  message: string;
}

export interface TaskTold {
  sent: boolean;
  error?: string;
}

export interface FoundTask {
  task?: Task;
}

export interface Promoted {
  promoted: boolean;
}

/** It has exactly one of `at`, `afterMs` and `cron`. */
export interface AddTimerParams {
  /** Names a session. */
  sessionId: string;
  prompt: string;
  /** An instant with its offset, or milliseconds since 1970. */
  at?: string;
  afterMs?: number;
  /** Five fields from the minute to the day of the week, or six with the second first. */
  cron?: string;
  /** The IANA name of the zone in which `cron` is read. UTC if absent. */
  timezone?: string;
  /** A second timer with the same key adds nothing, and gets the first one's id. */
  key?: string;
  /** A person's next message removes the timer. */
  cancelOnMessage?: boolean;
}

export interface TimerList {
  entries: Timer[];
}

export interface TimerRef {
  /** Names a session. */
  sessionId: string;
  id: number;
}

export interface TimerStopped {
  /** Absent if there was no such timer. */
  entry?: Timer;
}

export interface CancelParams {
  /** A `toolCallId` or a `callId`. */
  toolCallId: string;
  /** Names a session. */
  sessionId?: string;
}

export interface ReleaseParams {
  /** Names a session. */
  sessionId: string;
  /** The last stored event that the caller has taken into account. */
  seq: number;
}

export interface Status {
  state: SessionState;
  waitingOn: Wait[];
  /** The messages that were accepted and have not yet reached the model, in order. */
  queued: string[];
  /** The message whose run is under way. */
  messageId?: string;
  /** An interrupt's marker is set. */
  interrupted: boolean;
  /** The reply that is being streamed. */
  partial?: PartialText;
  /** The jobs that have not ended, oldest first. */
  jobs?: Job[];
  timers?: Timer[];
  /** The last stored event that this status takes into account. */
  seq: number;
}

/** One thing that a session waits on. */
export interface Wait {
  kind: WaitKind;
  /** Names something that waits for an outside answer. */
  requestId?: string;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId?: string;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId?: string;
  toolName?: string;
  /** With `tool`: the client that got the call has gone. */
  hostLost?: boolean;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  deadline?: string;
}

export type WaitKind =
  | "permission"
  | "tool"
  | "cleanup"
  | "compaction"
  | "handoff"
  | "question"
  | "hook"
  | "subagent"
  | "model"
  | "resume"
  | "provider"
  | "host"
  | "setup";

export interface PartialText {
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  text: string;
}

export interface Job {
  /** Names a job within its session. */
  id: string;
  /** The call that goes on. It gets its `tool.execution_complete` when the job ends. */
  callId: string;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  toolName: string;
  kind: JobKind;
  /** A few words on what it does. */
  description: string;
  state: JobState;
  /** It is a command that outlives the runtime. */
  detached?: boolean;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  startedAt: string;
  /** When its lifetime is over. A call that waits for an answer has none. */
  endsAt?: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  endedAt?: string;
}

export interface Transcript {
  messages: TranscriptMessage[];
  calls: TranscriptCall[];
  usage: Usage;
  /** The last text from the model that was not empty. */
  finalAssistantText: string;
  /** The last stored event that this transcript takes into account. */
  seq: number;
}

export interface TranscriptMessage {
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  role: Role;
  text: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  timestamp: string;
  /** A user's message that has this is from another seat, a job or a timer, and not from a person. */
  mail?: Envelope;
  reasoning?: string;
  model?: string;
  usage?: Usage;
  /** The calls that an assistant's message asked for. */
  callIds: string[];
  /** How the run of a user's message ended. */
  outcome?: Outcome;
  error?: Fault;
}

export type Role = "user" | "assistant";

export interface TranscriptCall {
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  toolName: string;
  arguments: unknown;
  /** What an approver put in their place. */
  editedArguments?: unknown;
  /** Who answered its permission request. */
  decidedBy?: Actor;
  direct: boolean;
  /** With a sub-agent's call: the call of `task` that started the sub-agent. */
  parentCallId?: string;
  /** An open call has neither `result` nor `error`. */
  result?: string;
  error?: Fault;
}

export interface RunWaitParams {
  /** Names a session. */
  sessionId: string;
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  /** No limit if absent. */
  timeoutMs?: number;
  /** Wait on through stalls and requests that need a person, and never report `waiting`. */
  untilEnded?: boolean;
}

export interface RunReport {
  outcome: WaitOutcome;
  finalText?: string;
  error?: Fault;
  refusal?: Refusal;
  /** What the run waits on, if it has not ended. */
  requests: OpenRequest[];
  /** Present if the run needs no person and cannot go on. */
  stall?: Stall;
}

/** How a run ended, or why a wait returned before it did. */
export type WaitOutcome = "completed" | "failed" | "aborted" | "suspended" | "discarded" | "waiting" | "timeout";

/** A request that waits for an answer. */
export interface OpenRequest {
  /** Names a session. */
  sessionId: string;
  /** Names something that waits for an outside answer. */
  requestId: string;
  kind: RequestKind;
  /** Names a call: unique across sessions and stable across restarts, so fit to be an idempotency key. */
  callId: string;
  /** The provider's or the direct caller's name for a call. It may repeat. */
  toolCallId: string;
  toolName: string;
  arguments: unknown;
  /** The run that it holds up. A direct call has none. */
  messageId?: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  openedAt: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  deadline?: string;
  /** No host is working on it: it is a permission, a question, a form, or the result of a deferred tool. */
  needsPerson: boolean;
  earlierCall?: EarlierCall;
  /** What the call would change in a file, in the unified format. */
  diff?: string;
  /** The script that the call would run. */
  command?: string;
  /** The real path of the directory in which that script starts. */
  cwd?: string;
  /** That script is to run on after the runtime has gone. */
  detached?: boolean;
  /** The allow rules that `approve-for-session` would add. */
  sessionRules?: string[];
}

export type RequestKind = "permission" | "tool" | "question" | "form";

export interface ListRequestsParams {
  /** Names a session. */
  sessionId?: string;
  kind?: RequestKind;
  /** Text that the session's title has, in any letter case, or its whole id. */
  search?: string;
  limit?: number;
  cursor?: string;
}

/** Open requests, oldest first. */
export interface RequestPage {
  requests: OpenRequest[];
  /** Fetches the next page. Absent on the last. */
  cursor?: string;
}

export interface RequestCount {
  /** The open requests that no host is working on. */
  needPerson: number;
}

export interface RequestRef {
  /** Names a session. */
  sessionId: string;
  /** Names something that waits for an outside answer. */
  requestId: string;
}

export interface RequestSettlement {
  /** The event that settled the request: who decided and which way, or what `stopped` it. Absent until there is one. */
  event?: SessionEvent;
}

export interface AnswerParams {
  /** Names a session. */
  sessionId: string;
  /** Names something that waits for an outside answer. */
  requestId: string;
  /** A `Decision`, a `ToolAnswer`, a question's `UserAnswer` or its text, a `FormAnswer`, or a `PlanAnswer`. */
  answer: unknown;
  /** With an approval: the call runs with these arguments in place of the ones shown. */
  arguments?: unknown;
  /** The person who answers, for the record. */
  by?: string;
}

export interface ListStallsParams {
  /** A session must have every one of these. */
  labels?: Record<string, string>;
  limit?: number;
  cursor?: string;
}

/** Stalls, oldest first. */
export interface StallPage {
  stalls: Stall[];
  /** Fetches the next page. Absent on the last. */
  cursor?: string;
}

export interface RetryParams {
  /** Names a session. */
  sessionId: string;
  /** A second retry with the same key adds nothing, and returns the first one's id. */
  idempotencyKey?: string;
}

export interface UsageParams {
  /** Names a session. */
  sessionId?: string;
  /** A session must have every one of these. */
  labels?: Record<string, string>;
  /** Counts the calls that ended at this instant or later. */
  since?: string;
  /** Counts the calls that ended before this instant. */
  until?: string;
  /** `model`, which is the default, `day`, `label`, or `label:NAME` for the values of one label. */
  groupBy?: string;
  /** The most groups in a page. 1,000 if absent. */
  limit?: number;
  cursor?: string;
}

export interface UsageReport {
  modelCalls: number;
  /** It includes the tokens that were read from the cache or written to it. */
  inputTokens: number;
  /** It includes the reasoning. */
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  reasoningTokens: number;
  /** Absent if no call had a price. */
  costUsd?: number;
  /** The calls that `costUsd` leaves out, because they had no price. */
  unpricedCalls: number;
  /** In the order of their keys. */
  groups: UsageGroup[];
  /** Fetches the next groups. Absent on the last page. */
  cursor?: string;
}

export interface UsageGroup {
  /**
   * The model, the day in UTC as `2026-01-31`, a label as `NAME=VALUE`, or the value of the one label.
   * It is empty for the calls that have none.
   */
  key: string;
  modelCalls: number;
  /** It includes the tokens that were read from the cache or written to it. */
  inputTokens: number;
  /** It includes the reasoning. */
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  reasoningTokens: number;
  /** Absent if no call had a price. */
  costUsd?: number;
  /** The calls that `costUsd` leaves out, because they had no price. */
  unpricedCalls: number;
}

export interface WatchParams {
  /** Absent for the start of the feed, or `now` for its end. */
  cursor?: string;
  /** How long to wait while there is nothing new. 30 s if absent. */
  waitMs?: number;
  limit?: number;
}

export interface WatchPage {
  entries: WatchEntry[];
  cursor: string;
}

export interface WatchEntry {
  kind: WatchKind;
  /** Resumes the feed just after this entry. */
  cursor: string;
  /** Names a session. */
  sessionId: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  timestamp: string;
  /** Names something that waits for an outside answer. */
  requestId?: string;
  /** With `request_opened`. */
  request?: OpenRequest;
  /** With `request_settled`, unless the runtime settled it. */
  decidedBy?: Actor;
  /** Names a message. A user's message also names the run that it starts. */
  messageId?: string;
  /** With `run_ended`, as are `finalText` and `error`. */
  outcome?: Outcome;
  finalText?: string;
  error?: Fault;
  /** With `run_stalled`. */
  stall?: Stall;
}

export type WatchKind = "request_opened" | "request_settled" | "run_ended" | "run_stalled";

export interface PageSessionsParams {
  /** A session must have every one of these. */
  labels?: Record<string, string>;
  state?: SessionState;
  limit?: number;
  cursor?: string;
}

export interface ObserveParams {
  /** Names a session. */
  sessionId: string;
  /** The caller's name for this request, which each notification carries. */
  observerId: string;
  /** The `seq` of the last stored event that the caller has. From now on, if absent. */
  after?: number;
}

export interface CreateThreadParams {
  /** The thread's id. One is made up if it is absent. */
  id?: string;
  /** Counted after trimming. */
  title: string;
  /** Needed only if there are several. */
  workspace?: string;
  /** The first message. It is stored with the thread, or neither is. */
  prompt?: string;
  /** Given to the model with `prompt`, and left out of the transcript. */
  context?: string;
  /** The mode in which the thread starts. */
  mode?: SessionMode;
  model?: string;
  /** Added to the system message. */
  instructions?: string;
  /** Each call of one of these becomes a request for its result, which anyone may give. */
  tools?: ToolSpec[];
  labels?: Record<string, string>;
  /** A permission request that is still open after this long is denied. */
  permissionTimeoutMs?: number;
  /** For each run. */
  budget?: Budget;
  /** For how long a turn waits out rate limits and overloads. An hour if absent. */
  retryForMs?: number;
  /** They are tried in order when a turn's model is busy or down. */
  fallbackModels?: string[];
  /** Keep what its calls change in files, so that a rewind can take it back. */
  enableFileChangeTracking?: boolean;
  /** A person's message does not wait behind open requests. Their calls become jobs, and the model answers. */
  replyWhileWaiting?: boolean;
  /** How long a command or a sub-agent may go on as a job. An hour if absent. */
  jobLifetimeMs?: number;
  /** A repeat with the same key adds nothing, and returns the first thread. */
  idempotencyKey?: string;
  /** W3C Trace Context, which the first run's spans continue. A faulty one is ignored. */
  traceparent?: string;
  tracestate?: string;
}

export interface ThreadCreated {
  /** The session's id. */
  id: string;
  /** The session's name, else the start of its first prompt. */
  title: string;
  /** The workspace that has this directory, if one does. */
  workspace?: string;
  directory?: string;
  state: ThreadState;
  /** It is idle, and its last run failed. */
  failed?: boolean;
  /** What its run lacks, if that has stalled. */
  stalled?: StallNeed;
  openRequests: number;
  labels: Record<string, string>;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  createdAt: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  updatedAt: string;
  /** A prompt was accepted. */
  started: boolean;
  /** Names a message. A user's message also names the run that it starts. */
  messageId?: string;
  alreadyPresent: boolean;
}

/** What a thread is doing, whether or not it is loaded. */
export type ThreadState = "idle" | "running" | "waiting";

export interface OfferToolsParams {
  /** Names a session. */
  sessionId: string;
  /** Anyone may give their results. One that has the name of any other tool of the thread is left out. */
  tools: ToolSpec[];
}

export interface ThreadDetail {
  /** The session's id. */
  id: string;
  /** The session's name, else the start of its first prompt. */
  title: string;
  /** The workspace that has this directory, if one does. */
  workspace?: string;
  directory?: string;
  state: ThreadState;
  /** It is idle, and its last run failed. */
  failed?: boolean;
  /** What its run lacks, if that has stalled. */
  stalled?: StallNeed;
  openRequests: number;
  labels: Record<string, string>;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  createdAt: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  updatedAt: string;
  status: Status;
}

export interface RenameThreadParams {
  /** Names a session. */
  sessionId: string;
  /** Counted after trimming. */
  title: string;
}

export interface Thread {
  /** The session's id. */
  id: string;
  /** The session's name, else the start of its first prompt. */
  title: string;
  /** The workspace that has this directory, if one does. */
  workspace?: string;
  directory?: string;
  state: ThreadState;
  /** It is idle, and its last run failed. */
  failed?: boolean;
  /** What its run lacks, if that has stalled. */
  stalled?: StallNeed;
  openRequests: number;
  labels: Record<string, string>;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  createdAt: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  updatedAt: string;
}

export interface ListThreadsParams {
  /** Text that the title has, in any letter case, or a whole id. */
  search?: string;
  state?: ThreadFilter;
  /** Only these threads. One that does not exist is left out. */
  ids?: string[];
  /** `created` if absent. */
  order?: ThreadOrder;
  limit?: number;
  cursor?: string;
}

/** A `state`, or the idle threads that have `failed`, or the waiting ones that have `stalled`. */
export type ThreadFilter = "idle" | "running" | "waiting" | "failed" | "stalled";

export type ThreadOrder = "created" | "activity";

/** Sessions, the latest first. */
export interface ThreadPage {
  threads: Thread[];
  /** Fetches the next page. Absent on the last. */
  cursor?: string;
}

export interface WorkspaceList {
  workspaces: Workspace[];
}

/** A named working directory. */
export interface Workspace {
  name: string;
  directory: string;
}

/** What the caller may do. */
export interface Grant {
  scope: Scope;
  /** Whose sessions it sees. The operator's tenant is `default`. */
  tenant: string;
  /** The token's name in `tenuto.toml`. */
  name?: string;
  /** The runtime refuses every write, whatever the scope. */
  readOnly: boolean;
}

/** What a token may do. Each scope includes the one before it. */
export type Scope = "viewer" | "collaborator" | "owner";

export interface ListSeatsParams {
  workspace?: string;
}

/** The leads, in the order of `tenuto.toml`, and then the workers, oldest first. */
export interface SeatList {
  seats: Seat[];
}

export interface Seat {
  workspace: string;
  label?: string;
  org: string;
  state: SeatState;
  /** A lead has none until it is first woken. */
  sessionId?: string;
  charter?: string;
  /** A lead's last activity, or when a worker was spawned. */
  stamp?: string;
  mailWaiting: number;
}

export type SeatState = "running" | "sleeping";

export interface Identity {
  /** Absent for a session that never had one. One that has left it has no `stamp`. */
  seat?: Seat;
}

export interface SendMailParams {
  workspace: string;
  label?: string;
  message: string;
  /** Sends from this session's seat, which gets replies and any notice. */
  sessionId?: string;
  idempotencyKey?: string;
  /** Waits until the seat's session has taken the message, and fails as `dispatch_failed` if it does not. */
  confirm?: boolean;
}

/** The message is stored. It may not have been read. */
export interface MailSent {
  /** Also the id of the run that it starts. */
  messageId: string;
  to: Address;
  alreadyPresent: boolean;
}

export interface ListMailParams {
  /** Only the mail to this workspace, and with `label`, to that seat. */
  workspace?: string;
  label?: string;
  limit?: number;
  cursor?: string;
}

/** The newest first. */
export interface MailPage {
  mail: Mail[];
  /** Fetches the next page. Absent on the last. */
  cursor?: string;
}

/** Where a message that is not a person's came from. */
export interface Mail {
  /** Names a message. A user's message also names the run that it starts. */
  messageId: string;
  to: Address;
  /** Absent for a client that has no seat, and for a notice. */
  from?: Address;
  /** Its place in a chain of messages that each caused the next, from 1. */
  hops: number;
  /**
   * This is the runtime's notice that the message with that id was not delivered, or that its run failed or was
   * aborted.
   */
  noticeOf?: string;
  /** This is the runtime's notice that the job with that id has ended. */
  jobId?: string;
  /** A park or a crash ended that job, so the notice starts no run after a resume that gives pending work up. */
  cutOff?: boolean;
  /** This is the message of the timer with that id. */
  timerId?: number;
  /** That timer is one that a person's message removes. */
  cancelOnMessage?: boolean;
  text: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  sentAt: string;
  state: MailState;
  error?: Fault;
}

export type MailState = "sent" | "delivered" | "failed" | "queued";

export interface SpawnParams {
  workspace: string;
  label?: string;
  /** What the worker is for. It goes into its system message. */
  charter: string;
  /** Its first message. Without one, it idles. */
  kick?: string;
}

export interface CharterParams {
  workspace: string;
  label?: string;
  charter: string;
}

export interface HookParams {
  /** Names a session. */
  sessionId: string;
  hookType: HookType;
  input: unknown;
}

export interface HookReply {
  output?: HookOutput;
}

/** What the runtime asks a client for before a request to a provider with `hasBearerTokenProvider`. */
export interface ProviderTokenParams {
  /** Names a session. */
  sessionId: string;
  /** The name of one of the session's `providers`, or `default` for its `provider`. */
  providerName: string;
}

export interface ProviderToken {
  /** It has no `Bearer ` before it. */
  token: string;
}

export interface QuestionParams {
  /** Names a session. */
  sessionId: string;
  question: string;
  choices?: string[];
  /** An answer need not be one of the choices. */
  allowFreeform: boolean;
}

export interface UserAnswer {
  answer: string;
  wasFreeform?: boolean;
}

/** What a person is asked to approve. */
export interface PlanReviewParams {
  /** Names a session. */
  sessionId: string;
  summary: string;
  planContent: string;
  actions: PlanAction[];
  recommendedAction: PlanAction;
}

export interface TransformParams {
  /** Names a session. */
  sessionId: string;
  sections: Record<string, SectionText>;
}

export interface SectionText {
  content: string;
}

export interface Transformed {
  sections: Record<string, SectionText>;
}

/** The params of the notification `session.lifecycle`. */
export interface Lifecycle {
  type: LifecycleKind;
  /** Names a session. */
  sessionId: string;
  metadata?: LifecycleMetadata;
}

export type LifecycleKind = "session.created" | "session.updated" | "session.deleted";

export interface LifecycleMetadata {
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  startTime: string;
  /** An instant, to the millisecond, written as RFC 3339 in UTC. */
  modifiedTime: string;
}

/** The params of the notification `tenuto.observed`. */
export interface ObservedEvent {
  observerId: string;
  event: SessionEvent;
}

interface EventBase {
  id: string;
  timestamp: string;
  /** The stored event before this one. */
  parentId: string | null;
  /** The position in the log. An ephemeral event has none. */
  seq?: number;
  ephemeral?: boolean;
  /** A delta or a compaction that has this is a sub-agent's. */
  agentId?: string;
}

export interface StartEvent extends EventBase {
  type: "session.start";
  data: SessionStart;
}

export interface ResumeEvent extends EventBase {
  type: "session.resume";
  data: SessionResume;
}

export interface IdleEvent extends EventBase {
  type: "session.idle";
  data: SessionIdle;
}

export interface ErrorEvent extends EventBase {
  type: "session.error";
  data: SessionError;
}

export interface WarningEvent extends EventBase {
  type: "session.warning";
  data: SessionWarning;
}

export interface InfoEvent extends EventBase {
  type: "session.info";
  data: SessionInfo;
}

export interface ModelChangeEvent extends EventBase {
  type: "session.model_change";
  data: ModelChange;
}

export interface TitleChangedEvent extends EventBase {
  type: "session.title_changed";
  data: TitleChanged;
}

export interface UsageInfoEvent extends EventBase {
  type: "session.usage_info";
  data: UsageInfo;
}

export interface CompactionStartEvent extends EventBase {
  type: "session.compaction_start";
  data: CompactionStart;
}

export interface CompactionCompleteEvent extends EventBase {
  type: "session.compaction_complete";
  data: CompactionComplete;
}

export interface HandoffEvent extends EventBase {
  type: "session.handoff";
  data: Handoff;
}

export interface ContextClearedEvent extends EventBase {
  type: "session.context_cleared";
  data: ContextCleared;
}

export interface PendingMessagesModifiedEvent extends EventBase {
  type: "pending_messages.modified";
  data: Empty;
}

export interface UserMessageEvent extends EventBase {
  type: "user.message";
  data: UserMessage;
}

export interface AssistantTurnStartEvent extends EventBase {
  type: "assistant.turn_start";
  data: TurnRef;
}

export interface AssistantTurnRetryEvent extends EventBase {
  type: "assistant.turn_retry";
  data: TurnRetry;
}

export interface AssistantTurnEndEvent extends EventBase {
  type: "assistant.turn_end";
  data: TurnRef;
}

export interface AssistantMessageStartEvent extends EventBase {
  type: "assistant.message_start";
  data: MessageRef;
}

export interface AssistantMessageDeltaEvent extends EventBase {
  type: "assistant.message_delta";
  data: MessageDelta;
}

export interface AssistantMessageEvent extends EventBase {
  type: "assistant.message";
  data: AssistantMessage;
}

export interface AssistantReasoningDeltaEvent extends EventBase {
  type: "assistant.reasoning_delta";
  data: ReasoningDelta;
}

export interface AssistantToolCallDeltaEvent extends EventBase {
  type: "assistant.tool_call_delta";
  data: ToolCallDelta;
}

export interface AssistantReasoningEvent extends EventBase {
  type: "assistant.reasoning";
  data: Reasoning;
}

export interface AssistantUsageEvent extends EventBase {
  type: "assistant.usage";
  data: AssistantUsage;
}

export interface AssistantIdleEvent extends EventBase {
  type: "assistant.idle";
  data: Empty;
}

export interface ToolExecutionStartEvent extends EventBase {
  type: "tool.execution_start";
  data: ToolStart;
}

export interface ToolExecutionCompleteEvent extends EventBase {
  type: "tool.execution_complete";
  data: ToolComplete;
}

export interface PermissionRequestedEvent extends EventBase {
  type: "permission.requested";
  data: PermissionRequested;
}

export interface PermissionCompletedEvent extends EventBase {
  type: "permission.completed";
  data: PermissionCompleted;
}

export interface ExternalToolRequestedEvent extends EventBase {
  type: "external_tool.requested";
  data: ExternalToolRequested;
}

export interface ExternalToolCompletedEvent extends EventBase {
  type: "external_tool.completed";
  data: ExternalToolCompleted;
}

export interface ToolExecutionPartialResultEvent extends EventBase {
  type: "tool.execution_partial_result";
  data: PartialOutput;
}

export interface UserInputRequestedEvent extends EventBase {
  type: "user_input.requested";
  data: UserInputRequested;
}

export interface UserInputCompletedEvent extends EventBase {
  type: "user_input.completed";
  data: UserInputCompleted;
}

export interface ElicitationRequestedEvent extends EventBase {
  type: "elicitation.requested";
  data: ElicitationRequested;
}

export interface ElicitationCompletedEvent extends EventBase {
  type: "elicitation.completed";
  data: ElicitationCompleted;
}

export interface ModeChangedEvent extends EventBase {
  type: "session.mode_changed";
  data: ModeChanged;
}

export interface PlanChangedEvent extends EventBase {
  type: "session.plan_changed";
  data: PlanChanged;
}

export interface ExitPlanModeRequestedEvent extends EventBase {
  type: "exit_plan_mode.requested";
  data: ExitPlanModeRequested;
}

export interface ExitPlanModeCompletedEvent extends EventBase {
  type: "exit_plan_mode.completed";
  data: ExitPlanModeCompleted;
}

export interface TodosChangedEvent extends EventBase {
  type: "session.todos_changed";
  data: Empty;
}

export interface TodosUpdatedEvent extends EventBase {
  type: "tenuto.todos_updated";
  data: TodosUpdated;
}

export interface DateNoticedEvent extends EventBase {
  type: "tenuto.date_noticed";
  data: DateNoticed;
}

export interface McpOauthRequiredEvent extends EventBase {
  type: "mcp.oauth_required";
  data: McpOauthRequired;
}

export interface McpOauthCompletedEvent extends EventBase {
  type: "mcp.oauth_completed";
  data: McpOauthCompleted;
}

export interface CapabilitiesChangedEvent extends EventBase {
  type: "capabilities.changed";
  data: Capabilities;
}

export interface HookStartEvent extends EventBase {
  type: "hook.start";
  data: HookStart;
}

export interface HookEndEvent extends EventBase {
  type: "hook.end";
  data: HookEnd;
}

export interface SkillInvokedEvent extends EventBase {
  type: "skill.invoked";
  data: SkillInvoked;
}

export interface SubagentStartedEvent extends EventBase {
  type: "subagent.started";
  data: SubagentStarted;
}

export interface SubagentCompletedEvent extends EventBase {
  type: "subagent.completed";
  data: SubagentEnded;
}

export interface SubagentFailedEvent extends EventBase {
  type: "subagent.failed";
  data: SubagentEnded;
}

export interface SnapshotRewindEvent extends EventBase {
  type: "session.snapshot_rewind";
  data: SnapshotRewind;
}

export interface AbortEvent extends EventBase {
  type: "abort";
  data: Abort;
}

export interface ConfiguredEvent extends EventBase {
  type: "tenuto.configured";
  data: Configured;
}

export interface MessageQueuedEvent extends EventBase {
  type: "tenuto.message_queued";
  data: MessageQueued;
}

export interface QueueHeldEvent extends EventBase {
  type: "tenuto.queue_held";
  data: Empty;
}

export interface MessageRetractedEvent extends EventBase {
  type: "tenuto.message_retracted";
  data: MessageRef;
}

export interface RunEndedEvent extends EventBase {
  type: "tenuto.run_ended";
  data: RunEnded;
}

export interface RunRetriedEvent extends EventBase {
  type: "tenuto.run_retried";
  data: RunRetried;
}

export interface RetryScheduledEvent extends EventBase {
  type: "tenuto.retry_scheduled";
  data: RetryScheduled;
}

export interface ReplyDiscardedEvent extends EventBase {
  type: "tenuto.reply_discarded";
  data: ReplyDiscarded;
}

export interface LoopNoticedEvent extends EventBase {
  type: "tenuto.loop_noticed";
  data: LoopNoticed;
}

export interface ClockSteppedEvent extends EventBase {
  type: "tenuto.clock_stepped";
  data: ClockStepped;
}

export interface InterruptedEvent extends EventBase {
  type: "tenuto.interrupted";
  data: Interrupted;
}

export interface MarkerConsumedEvent extends EventBase {
  type: "tenuto.marker_consumed";
  data: Empty;
}

export interface WaitStartedEvent extends EventBase {
  type: "tenuto.wait_started";
  data: WaitStarted;
}

export interface CleanupEndedEvent extends EventBase {
  type: "tenuto.cleanup_ended";
  data: CleanupEnded;
}

export interface BuiltinStartedEvent extends EventBase {
  type: "tenuto.builtin_started";
  data: BuiltinStarted;
}

export interface CallLaunchedEvent extends EventBase {
  type: "tenuto.call_launched";
  data: CallLaunched;
}

export interface SubagentRepliedEvent extends EventBase {
  type: "tenuto.subagent_replied";
  data: SubagentReplied;
}

export interface SubagentTurnEndedEvent extends EventBase {
  type: "tenuto.subagent_turn_ended";
  data: CallRef;
}

export interface JobStartedEvent extends EventBase {
  type: "tenuto.job_started";
  data: JobStarted;
}

export interface JobReadEvent extends EventBase {
  type: "tenuto.job_read";
  data: JobRead;
}

export interface JobEndedEvent extends EventBase {
  type: "tenuto.job_ended";
  data: JobEnded;
}

export interface JobRemovedEvent extends EventBase {
  type: "tenuto.job_removed";
  data: JobRemoved;
}

export interface AgentToldEvent extends EventBase {
  type: "tenuto.agent_told";
  data: AgentTold;
}

export interface TimerAddedEvent extends EventBase {
  type: "tenuto.timer_added";
  data: Timer;
}

export interface TimerFiredEvent extends EventBase {
  type: "tenuto.timer_fired";
  data: TimerFired;
}

export interface TimerRemovedEvent extends EventBase {
  type: "tenuto.timer_removed";
  data: TimerId;
}

export interface OutputRefusedEvent extends EventBase {
  type: "tenuto.output_refused";
  data: OutputRefused;
}

export interface ImagesDroppedEvent extends EventBase {
  type: "tenuto.images_dropped";
  data: ImagesDropped;
}

export interface TruncatedEvent extends EventBase {
  type: "tenuto.truncated";
  data: Truncated;
}

export interface HandoffStartedEvent extends EventBase {
  type: "tenuto.handoff_started";
  data: HandoffStarted;
}

export interface HandoffCancelledEvent extends EventBase {
  type: "tenuto.handoff_cancelled";
  data: Empty;
}

export interface SeatedEvent extends EventBase {
  type: "tenuto.seated";
  data: Seated;
}

export interface UnseatedEvent extends EventBase {
  type: "tenuto.unseated";
  data: Empty;
}

export interface LoadedEvent extends EventBase {
  type: "tenuto.loaded";
  data: Empty;
}

export interface ParkedEvent extends EventBase {
  type: "tenuto.parked";
  data: Empty;
}

/** One entry of a session's log, or one passing notice. */
export type SessionEvent =
  | StartEvent
  | ResumeEvent
  | IdleEvent
  | ErrorEvent
  | WarningEvent
  | InfoEvent
  | ModelChangeEvent
  | TitleChangedEvent
  | UsageInfoEvent
  | CompactionStartEvent
  | CompactionCompleteEvent
  | HandoffEvent
  | ContextClearedEvent
  | PendingMessagesModifiedEvent
  | UserMessageEvent
  | AssistantTurnStartEvent
  | AssistantTurnRetryEvent
  | AssistantTurnEndEvent
  | AssistantMessageStartEvent
  | AssistantMessageDeltaEvent
  | AssistantMessageEvent
  | AssistantReasoningDeltaEvent
  | AssistantToolCallDeltaEvent
  | AssistantReasoningEvent
  | AssistantUsageEvent
  | AssistantIdleEvent
  | ToolExecutionStartEvent
  | ToolExecutionCompleteEvent
  | PermissionRequestedEvent
  | PermissionCompletedEvent
  | ExternalToolRequestedEvent
  | ExternalToolCompletedEvent
  | ToolExecutionPartialResultEvent
  | UserInputRequestedEvent
  | UserInputCompletedEvent
  | ElicitationRequestedEvent
  | ElicitationCompletedEvent
  | ModeChangedEvent
  | PlanChangedEvent
  | ExitPlanModeRequestedEvent
  | ExitPlanModeCompletedEvent
  | TodosChangedEvent
  | TodosUpdatedEvent
  | DateNoticedEvent
  | McpOauthRequiredEvent
  | McpOauthCompletedEvent
  | CapabilitiesChangedEvent
  | HookStartEvent
  | HookEndEvent
  | SkillInvokedEvent
  | SubagentStartedEvent
  | SubagentCompletedEvent
  | SubagentFailedEvent
  | SnapshotRewindEvent
  | AbortEvent
  | ConfiguredEvent
  | MessageQueuedEvent
  | QueueHeldEvent
  | MessageRetractedEvent
  | RunEndedEvent
  | RunRetriedEvent
  | RetryScheduledEvent
  | ReplyDiscardedEvent
  | LoopNoticedEvent
  | ClockSteppedEvent
  | InterruptedEvent
  | MarkerConsumedEvent
  | WaitStartedEvent
  | CleanupEndedEvent
  | BuiltinStartedEvent
  | CallLaunchedEvent
  | SubagentRepliedEvent
  | SubagentTurnEndedEvent
  | JobStartedEvent
  | JobReadEvent
  | JobEndedEvent
  | JobRemovedEvent
  | AgentToldEvent
  | TimerAddedEvent
  | TimerFiredEvent
  | TimerRemovedEvent
  | OutputRefusedEvent
  | ImagesDroppedEvent
  | TruncatedEvent
  | HandoffStartedEvent
  | HandoffCancelledEvent
  | SeatedEvent
  | UnseatedEvent
  | LoadedEvent
  | ParkedEvent;

export interface Methods {
  ping: { params: PingParams; result: Pong };
  "status.get": { params: Empty; result: RuntimeStatus };
  "auth.getStatus": { params: Empty; result: AuthStatus };
  "models.list": { params: Empty; result: ModelList };
  "tools.list": { params: Empty; result: ToolList };
  "runtime.shutdown": { params: Empty; result: null };
  "sessions.fork": { params: ForkParams; result: Forked };
  "session.delete": { params: SessionRef; result: Success };
  "session.list": { params: ListParams; result: SessionList };
  "session.getMetadata": { params: SessionRef; result: FoundSession };
  "session.getLastId": { params: Empty; result: FoundSessionId };
  "session.getForeground": { params: Empty; result: FoundSessionId };
  "session.setForeground": { params: SessionRef; result: Success };
  "session.send": { params: SendParams; result: Sent };
  "session.sendAndWait": { params: SendParams; result: SentAndEnded };
  "session.abort": { params: SessionRef; result: Success };
  "session.suspend": { params: SessionRef; result: null };
  "session.queue.pendingItems": { params: SessionRef; result: QueueItems };
  "session.queue.removeMostRecent": { params: SessionRef; result: Removed };
  "session.queue.clear": { params: SessionRef; result: null };
  "session.options.update": { params: SessionOptions; result: Success };
  "session.model.switchTo": { params: SwitchModelParams; result: ModelSwitched };
  "session.model.getCurrent": { params: SessionRef; result: CurrentModel };
  "session.metadata.activity": { params: SessionRef; result: Activity };
  "session.history.truncate": { params: TruncateParams; result: EventsRemoved };
  "session.history.listRewindPoints": { params: SessionRef; result: RewindPoints };
  "session.history.previewRewind": { params: PreviewRewindParams; result: RewindPreview };
  "session.history.rewind": { params: RewindParams; result: Rewound };
  "tenuto.rewind.undo": { params: SessionRef; result: Rewound };
  "session.name.set": { params: SetNameParams; result: null };
  "session.history.compact": { params: CompactParams; result: CompactionComplete };
  "tenuto.handoff": { params: SessionRef; result: Success };
  "session.log": { params: LogParams; result: Logged };
  "session.getMessages": { params: SessionRef; result: EventList };
  "session.eventLog.read": { params: ReadLogParams; result: LogPage };
  "session.eventLog.tail": { params: SessionRef; result: LogTail };
  "session.eventLog.registerInterest": { params: InterestParams; result: Interest };
  "session.eventLog.releaseInterest": { params: Interest; result: Success };
  "session.tools.handlePendingToolCall": { params: ToolAnswerParams; result: Answered };
  "session.tools.execute": { params: ExecuteParams; result: ToolResult };
  "session.permissions.handlePendingPermissionRequest": { params: DecisionParams; result: Answered };
  "session.permissions.pendingRequests": { params: SessionRef; result: PendingPermissions };
  "session.permissions.setApproveAll": { params: ApproveAllParams; result: Success };
  "session.ui.elicitation": { params: FormParams; result: FormAnswer };
  "session.ui.handlePendingElicitation": { params: FormAnswerParams; result: Answered };
  "session.mode.get": { params: SessionRef; result: SessionMode };
  "session.mode.set": { params: SetModeParams; result: ModeSet };
  "session.plan.read": { params: SessionRef; result: StoredPlan };
  "session.plan.update": { params: UpdatePlanParams; result: null };
  "session.plan.delete": { params: SessionRef; result: null };
  "session.plan.readSqlTodos": { params: SessionRef; result: TodoRows };
  "session.plan.readSqlTodosWithDependencies": { params: SessionRef; result: TodoRows };
  "session.ui.handlePendingExitPlanMode": { params: PlanAnswerParams; result: Answered };
  "session.workspaces.getWorkspace": { params: SessionRef; result: FoundWorkspace };
  "session.agent.list": { params: ListAgentsParams; result: AgentList };
  "session.agent.reload": { params: SessionRef; result: AgentList };
  "session.agent.getCurrent": { params: SessionRef; result: CurrentAgent };
  "session.agent.select": { params: NameRef; result: CurrentAgent };
  "session.agent.deselect": { params: SessionRef; result: null };
  "session.skills.list": { params: SessionRef; result: SkillList };
  "session.skills.reload": { params: SessionRef; result: SkillsReloaded };
  "session.skills.enable": { params: NameRef; result: null };
  "session.skills.disable": { params: NameRef; result: null };
  "session.mcp.list": { params: SessionRef; result: McpServerList };
  "session.mcp.listTools": { params: McpServerRef; result: McpToolList };
  "session.mcp.isServerRunning": { params: McpServerRef; result: McpRunning };
  "session.mcp.stopServer": { params: McpServerRef; result: null };
  "session.mcp.resources.list": { params: McpPageParams; result: McpResourceList };
  "session.mcp.resources.listTemplates": { params: McpPageParams; result: McpTemplateList };
  "session.mcp.resources.read": { params: McpResourceRef; result: McpResourceContents };
  "session.mcp.prompts.list": { params: McpPageParams; result: McpPromptList };
  "session.mcp.prompts.get": { params: McpPromptParams; result: McpPromptMessages };
  "session.mcp.oauth.handlePendingRequest": { params: McpTokenParams; result: Success };
  "session.tasks.list": { params: SessionRef; result: TaskList };
  "session.tasks.refresh": { params: SessionRef; result: Empty };
  "session.tasks.getProgress": { params: TaskRef; result: FoundProgress };
  "session.tasks.waitForPending": { params: SessionRef; result: Empty };
  "session.tasks.cancel": { params: CancelTaskParams; result: CancelResult };
  "session.tasks.remove": { params: TaskRef; result: Removed };
  "session.tasks.startAgent": { params: StartAgentParams; result: AgentStarted };
  "session.tasks.sendMessage": { params: TellTaskParams; result: TaskTold };
  "session.tasks.getCurrentPromotable": { params: SessionRef; result: FoundTask };
  "session.tasks.promoteToBackground": { params: TaskRef; result: Promoted };
  "session.tasks.promoteCurrentToBackground": { params: SessionRef; result: FoundTask };
  "tenuto.schedule.add": { params: AddTimerParams; result: TimerId };
  "session.schedule.list": { params: SessionRef; result: TimerList };
  "session.schedule.stop": { params: TimerRef; result: TimerStopped };
  "tenuto.cancel": { params: CancelParams; result: CancelResult };
  "tenuto.interrupt": { params: SessionRef; result: Success };
  "tenuto.park": { params: SessionRef; result: Success };
  "tenuto.status": { params: SessionRef; result: Status };
  "tenuto.transcript": { params: SessionRef; result: Transcript };
  "tenuto.run.wait": { params: RunWaitParams; result: RunReport };
  "tenuto.requests.list": { params: ListRequestsParams; result: RequestPage };
  "tenuto.requests.count": { params: Empty; result: RequestCount };
  "tenuto.requests.settlement": { params: RequestRef; result: RequestSettlement };
  "tenuto.requests.answer": { params: AnswerParams; result: Answered };
  "tenuto.stalls.list": { params: ListStallsParams; result: StallPage };
  "tenuto.retry": { params: RetryParams; result: Sent };
  "tenuto.usage": { params: UsageParams; result: UsageReport };
  "tenuto.watch": { params: WatchParams; result: WatchPage };
  "tenuto.sessions.list": { params: PageSessionsParams; result: SessionList };
  "tenuto.observe": { params: ObserveParams; result: null };
  "tenuto.threads.create": { params: CreateThreadParams; result: ThreadCreated };
  "tenuto.threads.offerTools": { params: OfferToolsParams; result: Success };
  "tenuto.threads.get": { params: SessionRef; result: ThreadDetail };
  "tenuto.threads.rename": { params: RenameThreadParams; result: Thread };
  "tenuto.threads.list": { params: ListThreadsParams; result: ThreadPage };
  "tenuto.workspaces.list": { params: Empty; result: WorkspaceList };
  "tenuto.access": { params: Empty; result: Grant };
  "tenuto.seats.list": { params: ListSeatsParams; result: SeatList };
  "tenuto.seats.whoami": { params: SessionRef; result: Identity };
  "tenuto.seats.send": { params: SendMailParams; result: MailSent };
  "tenuto.seats.mail": { params: ListMailParams; result: MailPage };
  "tenuto.seats.spawn": { params: SpawnParams; result: Seat };
  "tenuto.seats.update": { params: CharterParams; result: Success };
  "tenuto.seats.despawn": { params: Address; result: Success };
}

export interface ClientRpc {
  /** Echoes a message. */
  ping(params?: PingParams): Promise<Pong>;
  status: {
    /** Gives the runtime's version. */
    get(): Promise<RuntimeStatus>;
  };
  auth: {
    /** Says whether the runtime has a model endpoint of its own. */
    getStatus(): Promise<AuthStatus>;
  };
  models: {
    /** Lists the models of the runtime's own endpoint. */
    list(): Promise<ModelList>;
  };
  tools: {
    /** Lists the built-in tools. */
    list(): Promise<ToolList>;
  };
  runtime: {
    /** Parks every session and refuses further work. */
    shutdown(): Promise<null>;
  };
  sessions: {
    /** Stores a new session with a copy of another's options and conversation. */
    fork(params: ForkParams): Promise<Forked>;
  };
  session: {
    /** Lists every session, the last changed first. */
    list(params?: ListParams): Promise<SessionList>;
    /** Names the session that changed last. */
    getLastId(): Promise<FoundSessionId>;
    /** Names the session on screen: none, as Tenuto has no terminal interface. */
    getForeground(): Promise<FoundSessionId>;
    eventLog: {
      /** Changes nothing, since an interest ends when its client detaches. */
      releaseInterest(params: Interest): Promise<Success>;
    };
  };
  tenuto: {
    rewind: {
      /** Gives back the files that the last rewind overwrote. */
      undo(params: SessionRef): Promise<Rewound>;
    };
    /** Starts a handoff to a fresh context. `session.context_cleared` tells when it is done. */
    handoff(params: SessionRef): Promise<Success>;
    schedule: {
      /** Stores a message that is delivered at a time, or again and again. */
      add(params: AddTimerParams): Promise<TimerId>;
    };
    /** Ends one call. The run goes on. */
    cancel(params: CancelParams): Promise<CancelResult>;
    /** Ends every open call and sets the marker. The run goes on. */
    interrupt(params: SessionRef): Promise<Success>;
    /** Detaches every client and unloads the session. Its requests stay open. */
    park(params: SessionRef): Promise<Success>;
    /** Says what a session is doing and what it waits on. */
    status(params: SessionRef): Promise<Status>;
    /** Gives a session's messages, calls and usage. */
    transcript(params: SessionRef): Promise<Transcript>;
    run: {
      /** Waits until a run ends or needs a person. */
      wait(params: RunWaitParams): Promise<RunReport>;
    };
    requests: {
      /** Lists open requests in pages, whether or not their sessions are loaded. */
      list(params?: ListRequestsParams): Promise<RequestPage>;
      /** Counts the open requests that need a person. */
      count(): Promise<RequestCount>;
      /** Says how a request ended, if it has. */
      settlement(params: RequestRef): Promise<RequestSettlement>;
      /** Answers any open request, whether or not its session is loaded. */
      answer(params: AnswerParams): Promise<Answered>;
    };
    stalls: {
      /** Lists the runs that need no person and cannot go on, in pages. */
      list(params?: ListStallsParams): Promise<StallPage>;
    };
    /** Starts a run that goes on from the session's last one, which failed, with no new prompt. */
    retry(params: RetryParams): Promise<Sent>;
    /** Sums the tokens and the cost of model calls. */
    usage(params?: UsageParams): Promise<UsageReport>;
    /** Reads the feed of requests opened and settled and runs stalled and ended, and waits while it has nothing new. */
    watch(params?: WatchParams): Promise<WatchPage>;
    sessions: {
      /** Lists sessions in pages, the newest first, by label and state. */
      list(params?: PageSessionsParams): Promise<SessionList>;
    };
    /** Sends a session's events as `tenuto.observed`, without attaching, until the request is cancelled. */
    observe(params: ObserveParams): Promise<null>;
    threads: {
      /** Stores a session that runs detached, and its first message with it. */
      create(params: CreateThreadParams): Promise<ThreadCreated>;
      /** Gives a thread tools that last until the next such offer, which takes their place. */
      offerTools(params: OfferToolsParams): Promise<Success>;
      /** Describes a session as a thread, with its status. */
      get(params: SessionRef): Promise<ThreadDetail>;
      /** Gives a session a new title, whether or not it is loaded. */
      rename(params: RenameThreadParams): Promise<Thread>;
      /** Lists sessions as threads, in pages, by title and state. */
      list(params?: ListThreadsParams): Promise<ThreadPage>;
    };
    workspaces: {
      /** Lists the workspaces that can be used. */
      list(): Promise<WorkspaceList>;
    };
    /** Says what the caller may do. */
    access(): Promise<Grant>;
    seats: {
      /** Lists the seats. */
      list(params?: ListSeatsParams): Promise<SeatList>;
      /** Gives a session's seat. */
      whoami(params: SessionRef): Promise<Identity>;
      /** Stores a message for a seat, and wakes it. */
      send(params: SendMailParams): Promise<MailSent>;
      /** Lists mail in pages, whatever became of it. */
      mail(params?: ListMailParams): Promise<MailPage>;
      /** Starts a worker, with no more rights than its lead. */
      spawn(params: SpawnParams): Promise<Seat>;
      /** Gives a worker a new charter, from its next turn on. */
      update(params: CharterParams): Promise<Success>;
      /** Aborts a seat's session and frees the seat. The session is kept. */
      despawn(params: Address): Promise<Success>;
    };
  };
}

export interface SessionRpc {
  sessions: {
    /** Stores a new session with a copy of another's options and conversation. */
    fork(params?: Omit<ForkParams, "sessionId">): Promise<Forked>;
  };
  /** Erases a session from the store. */
  delete(): Promise<Success>;
  /** Describes one session. */
  getMetadata(): Promise<FoundSession>;
  /** Reports that there is no terminal interface to show a session in. */
  setForeground(): Promise<Success>;
  /** Stores a message and returns at once. Its run follows. */
  send(params: Omit<SendParams, "sessionId">): Promise<Sent>;
  /** Sends a message and returns when its run has ended. */
  sendAndWait(params: Omit<SendParams, "sessionId">): Promise<SentAndEnded>;
  /** Ends the run and discards the queue. */
  abort(): Promise<Success>;
  /** Ends the run and holds the queue. */
  suspend(): Promise<null>;
  queue: {
    /** Lists the messages that wait. */
    pendingItems(): Promise<QueueItems>;
    /** Discards the last message that waits. */
    removeMostRecent(): Promise<Removed>;
    /** Discards every message that waits. */
    clear(): Promise<null>;
  };
  options: {
    /** Changes stored options. */
    update(params?: Omit<SessionOptions, "sessionId">): Promise<Success>;
  };
  model: {
    /** Changes the model, from the next turn on. */
    switchTo(params: Omit<SwitchModelParams, "sessionId">): Promise<ModelSwitched>;
    /** Names the session's model. */
    getCurrent(): Promise<CurrentModel>;
  };
  metadata: {
    /** Says whether the session has work that an abort would end. */
    activity(): Promise<Activity>;
  };
  history: {
    /** Takes the conversation back to before an event. */
    truncate(params: Omit<TruncateParams, "sessionId">): Promise<EventsRemoved>;
    /** Lists the messages to which the session can go back. */
    listRewindPoints(): Promise<RewindPoints>;
    /** Says what a rewind would put back, and what it could not. */
    previewRewind(params: Omit<PreviewRewindParams, "sessionId">): Promise<RewindPreview>;
    /** Takes the conversation, and perhaps the files, back to before a message. */
    rewind(params: Omit<RewindParams, "sessionId">): Promise<Rewound>;
    /** Puts a summary in place of the context, and returns when that is done. */
    compact(params?: Omit<CompactParams, "sessionId">): Promise<CompactionComplete>;
  };
  tenuto: {
    rewind: {
      /** Gives back the files that the last rewind overwrote. */
      undo(): Promise<Rewound>;
    };
    /** Starts a handoff to a fresh context. `session.context_cleared` tells when it is done. */
    handoff(): Promise<Success>;
    schedule: {
      /** Stores a message that is delivered at a time, or again and again. */
      add(params: Omit<AddTimerParams, "sessionId">): Promise<TimerId>;
    };
    /** Ends every open call and sets the marker. The run goes on. */
    interrupt(): Promise<Success>;
    /** Detaches every client and unloads the session. Its requests stay open. */
    park(): Promise<Success>;
    /** Says what a session is doing and what it waits on. */
    status(): Promise<Status>;
    /** Gives a session's messages, calls and usage. */
    transcript(): Promise<Transcript>;
    run: {
      /** Waits until a run ends or needs a person. */
      wait(params: Omit<RunWaitParams, "sessionId">): Promise<RunReport>;
    };
    requests: {
      /** Says how a request ended, if it has. */
      settlement(params: Omit<RequestRef, "sessionId">): Promise<RequestSettlement>;
      /** Answers any open request, whether or not its session is loaded. */
      answer(params: Omit<AnswerParams, "sessionId">): Promise<Answered>;
    };
    /** Starts a run that goes on from the session's last one, which failed, with no new prompt. */
    retry(params?: Omit<RetryParams, "sessionId">): Promise<Sent>;
    /** Sends a session's events as `tenuto.observed`, without attaching, until the request is cancelled. */
    observe(params: Omit<ObserveParams, "sessionId">): Promise<null>;
    threads: {
      /** Gives a thread tools that last until the next such offer, which takes their place. */
      offerTools(params: Omit<OfferToolsParams, "sessionId">): Promise<Success>;
      /** Describes a session as a thread, with its status. */
      get(): Promise<ThreadDetail>;
      /** Gives a session a new title, whether or not it is loaded. */
      rename(params: Omit<RenameThreadParams, "sessionId">): Promise<Thread>;
    };
    seats: {
      /** Gives a session's seat. */
      whoami(): Promise<Identity>;
    };
  };
  name: {
    /** Names the session. */
    set(params: Omit<SetNameParams, "sessionId">): Promise<null>;
  };
  /** Adds a note to the log. The model does not see it. */
  log(params: Omit<LogParams, "sessionId">): Promise<Logged>;
  /** Gives every stored event. */
  getMessages(): Promise<EventList>;
  eventLog: {
    /** Reads events from a cursor, and can wait for more. */
    read(params?: Omit<ReadLogParams, "sessionId">): Promise<LogPage>;
    /** Gives a cursor at the end of the log. */
    tail(): Promise<LogTail>;
    /** Asks for a type of event. Only `mcp.oauth_required` has to be asked for. */
    registerInterest(params: Omit<InterestParams, "sessionId">): Promise<Interest>;
  };
  tools: {
    /** Gives a tool's result. */
    handlePendingToolCall(params: Omit<ToolAnswerParams, "sessionId">): Promise<Answered>;
    /** Calls a tool with no model involved. */
    execute(params: Omit<ExecuteParams, "sessionId">): Promise<ToolResult>;
  };
  permissions: {
    /** Answers a permission request. */
    handlePendingPermissionRequest(params: Omit<DecisionParams, "sessionId">): Promise<Answered>;
    /** Lists a session's open permission requests. */
    pendingRequests(): Promise<PendingPermissions>;
    /** Approves every later call in advance, or stops doing so. */
    setApproveAll(params: Omit<ApproveAllParams, "sessionId">): Promise<Success>;
  };
  ui: {
    /** Asks a person to fill in a form, and returns the answer. */
    elicitation(params: Omit<FormParams, "sessionId">): Promise<FormAnswer>;
    /** Answers a form. */
    handlePendingElicitation(params: Omit<FormAnswerParams, "sessionId">): Promise<Answered>;
    /** Approves or refuses a plan. */
    handlePendingExitPlanMode(params: Omit<PlanAnswerParams, "sessionId">): Promise<Answered>;
  };
  mode: {
    /** Gives the session's mode. */
    get(): Promise<SessionMode>;
    /** Changes the session's mode, at once. */
    set(params: Omit<SetModeParams, "sessionId">): Promise<ModeSet>;
  };
  plan: {
    /** Gives the session's plan. */
    read(): Promise<StoredPlan>;
    /** Writes the session's plan, and tells the model. */
    update(params: Omit<UpdatePlanParams, "sessionId">): Promise<null>;
    /** Deletes the session's plan. */
    delete(): Promise<null>;
    /** Gives the model's to-do list. */
    readSqlTodos(): Promise<TodoRows>;
    /** Gives the same as `session.plan.readSqlTodos`. */
    readSqlTodosWithDependencies(): Promise<TodoRows>;
  };
  workspaces: {
    /** Gives a session's name, directory and times. */
    getWorkspace(): Promise<FoundWorkspace>;
  };
  agent: {
    /** Lists the custom agents. */
    list(params?: Omit<ListAgentsParams, "sessionId">): Promise<AgentList>;
    /** Reads the workspace's files again, and lists the custom agents. */
    reload(): Promise<AgentList>;
    /** Names the custom agent whose role the session has. */
    getCurrent(): Promise<CurrentAgent>;
    /** Gives the session a custom agent's role. */
    select(params: Omit<NameRef, "sessionId">): Promise<CurrentAgent>;
    /** Takes that role away. */
    deselect(): Promise<null>;
  };
  skills: {
    /** Lists the skills. */
    list(): Promise<SkillList>;
    /** Reads the workspace's files again. */
    reload(): Promise<SkillsReloaded>;
    /** Offers a skill to the model again. */
    enable(params: Omit<NameRef, "sessionId">): Promise<null>;
    /** Stops offering a skill to the model. */
    disable(params: Omit<NameRef, "sessionId">): Promise<null>;
  };
  mcp: {
    /** Lists the MCP servers, and how each is doing. */
    list(): Promise<McpServerList>;
    /** Lists the tools of a connected MCP server. */
    listTools(params: Omit<McpServerRef, "sessionId">): Promise<McpToolList>;
    /** Says whether an MCP server is connected. */
    isServerRunning(params: Omit<McpServerRef, "sessionId">): Promise<McpRunning>;
    /** Stops an MCP server, and withdraws its tools. */
    stopServer(params: Omit<McpServerRef, "sessionId">): Promise<null>;
    resources: {
      /** Lists a page of an MCP server's resources. */
      list(params: Omit<McpPageParams, "sessionId">): Promise<McpResourceList>;
      /** Lists a page of an MCP server's templates for the URIs of resources. */
      listTemplates(params: Omit<McpPageParams, "sessionId">): Promise<McpTemplateList>;
      /** Reads a resource of an MCP server. */
      read(params: Omit<McpResourceRef, "sessionId">): Promise<McpResourceContents>;
    };
    prompts: {
      /** Lists a page of an MCP server's prompts. */
      list(params: Omit<McpPageParams, "sessionId">): Promise<McpPromptList>;
      /** Gives the messages of an MCP server's prompt. */
      get(params: Omit<McpPromptParams, "sessionId">): Promise<McpPromptMessages>;
    };
    oauth: {
      /** Answers `mcp.oauth_required` with a token, or cancels it. */
      handlePendingRequest(params: Omit<McpTokenParams, "sessionId">): Promise<Success>;
    };
  };
  tasks: {
    /** Lists the commands and sub-agents that are at work, and the latest jobs that have ended. */
    list(): Promise<TaskList>;
    /** Changes nothing, since the list is never stale. */
    refresh(): Promise<Empty>;
    /** Gives a command's latest output, or a sub-agent's open calls. */
    getProgress(params: Omit<TaskRef, "sessionId">): Promise<FoundProgress>;
    /** Returns when every job has ended, and so have the runs that their notices started. */
    waitForPending(): Promise<Empty>;
    /** Ends a job. */
    cancel(params: Omit<CancelTaskParams, "sessionId">): Promise<CancelResult>;
    /** Forgets a job that has ended, and its output. */
    remove(params: Omit<TaskRef, "sessionId">): Promise<Removed>;
    /** Starts a sub-agent as a job. */
    startAgent(params: Omit<StartAgentParams, "sessionId">): Promise<AgentStarted>;
    /** Gives a sub-agent a message before its next turn. */
    sendMessage(params: Omit<TellTaskParams, "sessionId">): Promise<TaskTold>;
    /** Describes the first command or sub-agent that a turn waits for. */
    getCurrentPromotable(): Promise<FoundTask>;
    /** Makes a job of a command or a sub-agent that a turn waits for. */
    promoteToBackground(params: Omit<TaskRef, "sessionId">): Promise<Promoted>;
    /** Does that to the first such one. */
    promoteCurrentToBackground(): Promise<FoundTask>;
  };
  schedule: {
    /** Lists the timers. */
    list(): Promise<TimerList>;
    /** Removes a timer. */
    stop(params: Omit<TimerRef, "sessionId">): Promise<TimerStopped>;
  };
}

export const CLIENT_METHODS = [
  "ping",
  "status.get",
  "auth.getStatus",
  "models.list",
  "tools.list",
  "runtime.shutdown",
  "sessions.fork",
  "session.list",
  "session.getLastId",
  "session.getForeground",
  "tenuto.rewind.undo",
  "tenuto.handoff",
  "session.eventLog.releaseInterest",
  "tenuto.schedule.add",
  "tenuto.cancel",
  "tenuto.interrupt",
  "tenuto.park",
  "tenuto.status",
  "tenuto.transcript",
  "tenuto.run.wait",
  "tenuto.requests.list",
  "tenuto.requests.count",
  "tenuto.requests.settlement",
  "tenuto.requests.answer",
  "tenuto.stalls.list",
  "tenuto.retry",
  "tenuto.usage",
  "tenuto.watch",
  "tenuto.sessions.list",
  "tenuto.observe",
  "tenuto.threads.create",
  "tenuto.threads.offerTools",
  "tenuto.threads.get",
  "tenuto.threads.rename",
  "tenuto.threads.list",
  "tenuto.workspaces.list",
  "tenuto.access",
  "tenuto.seats.list",
  "tenuto.seats.whoami",
  "tenuto.seats.send",
  "tenuto.seats.mail",
  "tenuto.seats.spawn",
  "tenuto.seats.update",
  "tenuto.seats.despawn",
] as const;

export const SESSION_METHODS = [
  "sessions.fork",
  "session.delete",
  "session.getMetadata",
  "session.setForeground",
  "session.send",
  "session.sendAndWait",
  "session.abort",
  "session.suspend",
  "session.queue.pendingItems",
  "session.queue.removeMostRecent",
  "session.queue.clear",
  "session.options.update",
  "session.model.switchTo",
  "session.model.getCurrent",
  "session.metadata.activity",
  "session.history.truncate",
  "session.history.listRewindPoints",
  "session.history.previewRewind",
  "session.history.rewind",
  "tenuto.rewind.undo",
  "session.name.set",
  "session.history.compact",
  "tenuto.handoff",
  "session.log",
  "session.getMessages",
  "session.eventLog.read",
  "session.eventLog.tail",
  "session.eventLog.registerInterest",
  "session.tools.handlePendingToolCall",
  "session.tools.execute",
  "session.permissions.handlePendingPermissionRequest",
  "session.permissions.pendingRequests",
  "session.permissions.setApproveAll",
  "session.ui.elicitation",
  "session.ui.handlePendingElicitation",
  "session.mode.get",
  "session.mode.set",
  "session.plan.read",
  "session.plan.update",
  "session.plan.delete",
  "session.plan.readSqlTodos",
  "session.plan.readSqlTodosWithDependencies",
  "session.ui.handlePendingExitPlanMode",
  "session.workspaces.getWorkspace",
  "session.agent.list",
  "session.agent.reload",
  "session.agent.getCurrent",
  "session.agent.select",
  "session.agent.deselect",
  "session.skills.list",
  "session.skills.reload",
  "session.skills.enable",
  "session.skills.disable",
  "session.mcp.list",
  "session.mcp.listTools",
  "session.mcp.isServerRunning",
  "session.mcp.stopServer",
  "session.mcp.resources.list",
  "session.mcp.resources.listTemplates",
  "session.mcp.resources.read",
  "session.mcp.prompts.list",
  "session.mcp.prompts.get",
  "session.mcp.oauth.handlePendingRequest",
  "session.tasks.list",
  "session.tasks.refresh",
  "session.tasks.getProgress",
  "session.tasks.waitForPending",
  "session.tasks.cancel",
  "session.tasks.remove",
  "session.tasks.startAgent",
  "session.tasks.sendMessage",
  "session.tasks.getCurrentPromotable",
  "session.tasks.promoteToBackground",
  "session.tasks.promoteCurrentToBackground",
  "tenuto.schedule.add",
  "session.schedule.list",
  "session.schedule.stop",
  "tenuto.interrupt",
  "tenuto.park",
  "tenuto.status",
  "tenuto.transcript",
  "tenuto.run.wait",
  "tenuto.requests.settlement",
  "tenuto.requests.answer",
  "tenuto.retry",
  "tenuto.observe",
  "tenuto.threads.offerTools",
  "tenuto.threads.get",
  "tenuto.threads.rename",
  "tenuto.seats.whoami",
] as const;
