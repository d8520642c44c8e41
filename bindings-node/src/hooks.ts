import { errorOf } from "./errors.js";
import type { ToolResult, ToolResultObject } from "./tool.js";
import type * as wire from "./wire.js";

/** The second argument of a hook, and of the handlers of questions, forms and sections. */
export interface HookInvocation {
  sessionId: string;
  /** Aborts when the reply is no longer wanted, as after any stop. Its reason is a `StoppedError`. */
  signal: AbortSignal;
}

export type HookHandler<Input, Output = never> = (
  input: Input,
  invocation: HookInvocation,
) => Output | void | Promise<Output | void>;

export interface BaseHookInput {
  sessionId: string;
  timestamp: Date;
  workingDirectory: string;
}

export interface PreToolUseHookInput extends BaseHookInput {
  toolName: string;
  /** As JSON text. */
  toolArgs: string;
  callId: string;
  /** The sub-agent that made the call, if one did. */
  agentId?: string;
  /** That sub-agent's name. */
  agentType?: string;
}

export interface PreToolUseHookOutput {
  permissionDecision?: wire.HookPermission;
  /** With `deny`: what the model is told. */
  permissionDecisionReason?: string;
  /** The call runs with these. An object, or its JSON text. */
  modifiedArgs?: unknown;
  additionalContext?: string;
}

export interface PreMcpToolCallHookInput extends BaseHookInput {
  toolCallId: string;
  serverName: string;
  /** As the server calls it. */
  toolName: string;
  arguments: unknown;
}

export interface PreMcpToolCallHookOutput {
  /** Becomes the request's `_meta`. */
  metaToUse?: Record<string, unknown> | null;
}

export interface PostToolUseHookInput extends PreToolUseHookInput {
  toolResult: ToolResultObject;
}

export interface PostToolUseHookOutput {
  /** What the model gets in place of the result. */
  modifiedResult?: ToolResult;
  additionalContext?: string;
}

export interface PostToolUseFailureHookInput extends PreToolUseHookInput {
  error: string;
}

export type PostToolUseFailureHookOutput = PostToolUseHookOutput;

export interface UserPromptSubmittedHookInput extends BaseHookInput {
  prompt: string;
}

export interface UserPromptSubmittedHookOutput {
  modifiedPrompt?: string;
  additionalContext?: string;
  /** Refuses the message, whose run fails as `denied`. */
  decision?: "block";
  reason?: string;
}

export interface UserPromptTransformedHookInput extends UserPromptSubmittedHookInput {
  /** The whole text that the model would get. */
  transformedPrompt: string;
}

export interface UserPromptTransformedHookOutput {
  modifiedTransformedPrompt?: string;
}

export interface SessionStartHookInput extends BaseHookInput {
  source: "new" | "resume";
  initialPrompt: string;
}

export interface SessionStartHookOutput {
  additionalContext?: string;
}

export interface SessionEndHookInput extends BaseHookInput {
  reason: "complete" | "error" | "abort";
  error?: string;
}

export interface ErrorOccurredHookInput extends BaseHookInput {
  error: string;
  errorContext: "model_call" | "system";
  recoverable: boolean;
}

export interface AgentStopHookInput extends BaseHookInput {
  stopReason: string;
  /** This hook has already kept the run going. */
  stopHookActive: boolean;
}

export interface AgentStopHookOutput {
  /** The agent goes on, and is told the `reason`. */
  decision?: "block";
  reason?: string;
}

export interface SubagentStartHookInput extends BaseHookInput {
  agentId: string;
  agentName: string;
  agentType: string;
}

export type SubagentStartHookOutput = SessionStartHookOutput;

export interface SubagentStopHookInput extends SubagentStartHookInput {
  stopReason: string;
  response: string;
}

export interface SubagentStopHookOutput extends AgentStopHookOutput {
  /** What the parent gets in place of `response`. */
  modifiedResponse?: string;
}

/** A hook that throws fails closed: what it guards does not happen, or does not reach the model. */
export interface SessionHooks {
  onUserPromptSubmitted?: HookHandler<UserPromptSubmittedHookInput, UserPromptSubmittedHookOutput>;
  onUserPromptTransformed?: HookHandler<UserPromptTransformedHookInput, UserPromptTransformedHookOutput>;
  /** At the first message after the session was created or loaded. */
  onSessionStart?: HookHandler<SessionStartHookInput, SessionStartHookOutput>;
  onPreToolUse?: HookHandler<PreToolUseHookInput, PreToolUseHookOutput>;
  onPreMcpToolCall?: HookHandler<PreMcpToolCallHookInput, PreMcpToolCallHookOutput>;
  onPostToolUse?: HookHandler<PostToolUseHookInput, PostToolUseHookOutput>;
  onPostToolUseFailure?: HookHandler<PostToolUseFailureHookInput, PostToolUseFailureHookOutput>;
  onSubagentStart?: HookHandler<SubagentStartHookInput, SubagentStartHookOutput>;
  onSubagentStop?: HookHandler<SubagentStopHookInput, SubagentStopHookOutput>;
  onAgentStop?: HookHandler<AgentStopHookInput, AgentStopHookOutput>;
  /** At the end of each run. Nothing waits for it, and what it returns is ignored. */
  onSessionEnd?: HookHandler<SessionEndHookInput, unknown>;
  /** When a run fails. Nothing waits for it, and what it returns is ignored. */
  onErrorOccurred?: HookHandler<ErrorOccurredHookInput, unknown>;
}

const HANDLERS: Record<wire.HookType, keyof SessionHooks> = {
  userPromptSubmitted: "onUserPromptSubmitted",
  userPromptTransformed: "onUserPromptTransformed",
  sessionStart: "onSessionStart",
  preToolUse: "onPreToolUse",
  preMcpToolCall: "onPreMcpToolCall",
  postToolUse: "onPostToolUse",
  postToolUseFailure: "onPostToolUseFailure",
  subagentStart: "onSubagentStart",
  subagentStop: "onSubagentStop",
  agentStop: "onAgentStop",
  sessionEnd: "onSessionEnd",
  errorOccurred: "onErrorOccurred",
};

/** @internal Whether there is a hook to serve. One that could never be called is refused, as it would guard nothing. */
export function checkHooks(hooks: SessionHooks): boolean {
  const names: string[] = Object.values(HANDLERS);
  if (typeof hooks !== "object" || Array.isArray(hooks)) {
    throw errorOf("invalid_params", "`hooks` is not an object of functions. Give one, such as { onPreToolUse }.");
  }
  const given = namesIn(hooks).filter((name) => hooks[name as keyof SessionHooks]);
  // An instance of a class may have fields and helpers of its own.
  const isInstance = ![Object.prototype, null].includes(Object.getPrototypeOf(hooks) as object | null);
  const unknown = given.find((name) => !names.includes(name) && (!isInstance || /^on[A-Z]/.test(name)));
  if (unknown) throw errorOf("invalid_params", `There is no hook \`${unknown}\`. Use one of ${names.join(", ")}.`);
  const known = given.filter((name): name is keyof SessionHooks => names.includes(name));
  const broken = known.find((name) => typeof hooks[name] !== "function");
  if (broken) throw errorOf("invalid_params", `\`hooks.${broken}\` is not a function. Give one, or leave it out.`);
  return known.length > 0;
}

/** @internal */
export async function runHook(
  hooks: SessionHooks,
  { sessionId, hookType, input }: wire.HookParams,
  signal: AbortSignal,
): Promise<{ output: unknown }> {
  const handler = hooks[HANDLERS[hookType]] as HookHandler<unknown, unknown> | undefined;
  if (!handler) return { output: undefined };
  const { cwd, timestamp, stop_hook_active: stopHookActive, ...rest } = input as Record<string, unknown>;
  const renamed = { workingDirectory: cwd, ...(stopHookActive !== undefined && { stopHookActive }) };
  const given = { ...rest, ...renamed, timestamp: new Date(timestamp as number) };
  const output = await handler.call(hooks, given, { sessionId, signal });
  if (hookType === "sessionEnd" || hookType === "errorOccurred") return { output: undefined };
  if (output !== undefined && (typeof output !== "object" || Array.isArray(output))) {
    throw new TypeError("What it returned is no hook output. Return an object, or nothing.");
  }
  return { output };
}

/** An instance of a class keeps its methods on its prototypes. */
function namesIn(object: object | null): string[] {
  if (object === null || object === Object.prototype) return [];
  return [...Object.getOwnPropertyNames(object), ...namesIn(Object.getPrototypeOf(object) as object | null)];
}
