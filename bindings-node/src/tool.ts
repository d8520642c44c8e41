import { stringify } from "./json.js";
import { isStandard, type Issue, type JsonSchema, jsonSchemaOf, linesOf, type StandardSchema } from "./schema.js";
import type * as wire from "./wire.js";

/** One call of a tool. */
export interface ToolInvocation {
  sessionId: string;
  requestId: string;
  /** The same on every attempt and across restarts, so fit to be an idempotency key. */
  callId: string;
  /** The provider's or the direct caller's name for the call. It may repeat. */
  toolCallId: string;
  toolName: string;
  /** As the caller gave them, before the schema has parsed them. */
  arguments: unknown;
  workingDirectory: string | null;
  /** Above 1 only for a read or an idempotent tool, after its host was lost. */
  attempt: number;
  /** Aborts at every kind of stop. Its reason is a `StoppedError` whose `code` says which. */
  signal: AbortSignal;
}

export type ToolResultObject = wire.ToolResult;
export type ToolResult = string | ToolResultObject;

/** Text and a `ToolResultObject` are results as they are. Any other value is given to the model as JSON. */
export type ToolHandler<Args = unknown> = (args: Args, invocation: ToolInvocation) => unknown;

export interface Tool<Args = unknown> {
  name: string;
  description?: string;
  /** Arguments that do not fit never reach the handler. A Standard Schema also parses them, and gives their type. */
  parameters?: StandardSchema<Args> | JsonSchema;
  /** What the model is shown, for a Standard Schema that cannot give its own JSON Schema. */
  jsonSchema?: JsonSchema;
  /** Without one the tool is deferred: its result is given later, from any process, through `answer`. */
  handler?(this: void, args: Args, invocation: ToolInvocation): unknown;
  /** What the tool does to the world: `write` if absent. */
  effect?: wire.Effect;
  /** A call may run again, under the same `callId`, if its host is lost. */
  idempotent?: boolean;
  /** How long a call may take from its dispatch. */
  timeoutMs?: number;
  skipPermission?: boolean;
  overridesBuiltInTool?: boolean;
  /** A successful call ends the run. */
  isTerminal?: boolean;
  metadata?: Record<string, unknown>;
}

/** Makes a tool, and infers the type of its handler's arguments from its schema. */
export function defineTool<Args = unknown>(name: string, config: Omit<Tool<Args>, "name">): Tool<Args> {
  return { ...config, name };
}

/** @internal */
export function specOf(tool: Tool): wire.ToolSpec {
  const { name, description, skipPermission, overridesBuiltInTool, isTerminal } = tool;
  const declared = {
    "tenuto.effect": tool.effect,
    "tenuto.idempotent": tool.idempotent,
    "tenuto.timeoutMs": tool.timeoutMs,
    "tenuto.deferred": tool.handler ? undefined : true,
  };
  const given = Object.entries(declared).filter(([, value]) => value !== undefined);
  // A Standard Schema may accept more than its JSON Schema shows, so it alone judges.
  const isJudgedHere = tool.handler !== undefined && isStandard(tool.parameters);
  const parameters = tool.jsonSchema ?? jsonSchemaOf(tool.parameters, `'${name}'`, "Give the tool a `jsonSchema`.");
  const check = parameters && !isJudgedHere ? { "tenuto.validate": true } : {};
  const metadata = { ...check, ...tool.metadata, ...Object.fromEntries(given) };
  return { name, description, parameters, skipPermission, overridesBuiltInTool, isTerminal, metadata };
}

/** @internal */
export async function runTool(tool: Tool | undefined, invocation: ToolInvocation): Promise<ToolResult> {
  if (!tool?.handler) throw new Error(`This client no longer offers '${invocation.toolName}'.`);
  let args = invocation.arguments;
  if (isStandard(tool.parameters)) {
    const validated = await tool.parameters["~standard"].validate(args);
    if (validated.issues) return refusal(tool, validated.issues);
    args = validated.value;
    invocation.signal.throwIfAborted();
  }
  return resultOf(await tool.handler(args, invocation));
}

function resultOf(value: unknown): ToolResult {
  if (typeof value === "string") return value;
  if (value === undefined || value === null) return "";
  const { textResultForLlm } = value as Partial<ToolResultObject>;
  if (typeof textResultForLlm === "string") return { ...value, textResultForLlm };
  return stringify(value);
}

function refusal({ name }: Tool, issues: readonly Issue[]): ToolResultObject {
  const lines = linesOf(issues);
  const text = [`Invalid arguments for '${name}', so it did not run. Correct them and call it again.`, ...lines];
  return { resultType: "failure", textResultForLlm: text.join("\n"), error: text.join("\n") };
}
