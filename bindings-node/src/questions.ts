import type { Channel } from "./channel.js";
import type { CallOptions } from "./handle.js";
import type { HookInvocation } from "./hooks.js";
import type * as wire from "./wire.js";

/** What the model asks with `ask_user`. */
export type UserInputRequest = Omit<wire.QuestionParams, "sessionId">;
export type UserInputResponse = wire.UserAnswer;

/** If it throws, or strays from choices that are binding, the model is told that there is no answer. */
export type UserInputHandler = (
  request: UserInputRequest,
  invocation: HookInvocation,
) => string | UserInputResponse | Promise<string | UserInputResponse>;

export type ElicitationFieldValue = string | number | boolean | string[];

export interface UiInputOptions {
  title?: string;
  description?: string;
  minLength?: number;
  maxLength?: number;
  format?: "email" | "uri" | "date" | "date-time";
  default?: string;
}

type Titled = readonly { const: string; title: string }[];

export type ElicitationSchemaField = Pick<UiInputOptions, "title" | "description"> &
  (
    | ({ type: "string"; enum?: readonly string[]; enumNames?: readonly string[]; oneOf?: Titled } & UiInputOptions)
    | { type: "number" | "integer"; minimum?: number; maximum?: number; default?: number }
    | { type: "boolean"; default?: boolean }
    | {
        type: "array";
        items: { type: "string"; enum: readonly string[] } | { anyOf: Titled };
        minItems?: number;
        maxItems?: number;
        default?: readonly string[];
      }
  );

export interface ElicitationSchema {
  type: "object";
  properties: Record<string, ElicitationSchemaField>;
  required?: readonly string[];
}

export interface ElicitationParams {
  message: string;
  requestedSchema: ElicitationSchema;
}

export interface ElicitationContext extends ElicitationParams {
  sessionId: string;
  /** The MCP server that asks, if one does. */
  elicitationSource?: string;
}

export interface ElicitationResult {
  action: wire.FormAction;
  /** With `accept`: the fields, which must fit the schema. */
  content?: Record<string, ElicitationFieldValue>;
}

/** If it throws, or gives fields that do not fit, the form is cancelled. */
export type ElicitationHandler = (
  context: ElicitationContext,
  invocation: HookInvocation,
) => ElicitationResult | Promise<ElicitationResult>;

/** Puts forms to whoever fills in the session's: a client with `onElicitationRequest`, or the inbox. */
export class SessionUiApi {
  readonly #channel: Channel;
  readonly #sessionId: string;

  /** @internal */
  constructor(channel: Channel, sessionId: string) {
    this.#channel = channel;
    this.#sessionId = sessionId;
  }

  /** A form that a stop or its deadline ends is answered `cancel`. */
  async elicitation(form: ElicitationParams, { signal }: CallOptions = {}): Promise<ElicitationResult> {
    const params = { ...form, sessionId: this.#sessionId };
    return (await this.#channel.call("session.ui.elicitation", params, signal)) as ElicitationResult;
  }

  /** True only for a yes. */
  async confirm(message: string, options?: CallOptions): Promise<boolean> {
    return (await this.#askFor("confirmed", { type: "boolean", default: true }, message, options)) === true;
  }

  /** Null if the form is declined or cancelled. */
  async select<Choice extends string>(
    message: string,
    choices: readonly Choice[],
    options?: CallOptions,
  ): Promise<Choice | null> {
    return (await this.#askFor("selection", { type: "string", enum: choices }, message, options)) as Choice | null;
  }

  /** Null if the form is declined or cancelled. */
  async input(message: string, { signal, ...field }: UiInputOptions & CallOptions = {}): Promise<string | null> {
    return (await this.#askFor("value", { ...field, type: "string" }, message, { signal })) as string | null;
  }

  async #askFor(name: string, field: ElicitationSchemaField, message: string, options: CallOptions | undefined) {
    const requestedSchema = { type: "object", properties: { [name]: field }, required: [name] } as const;
    const { action, content } = await this.elicitation({ message, requestedSchema }, options);
    return action === "accept" ? (content?.[name] ?? null) : null;
  }
}

/** @internal */
export async function answerQuestion(
  handler: UserInputHandler,
  { sessionId, ...request }: wire.QuestionParams,
  signal: AbortSignal,
): Promise<wire.UserAnswer> {
  const given = (await handler(request, { sessionId, signal })) as string | Partial<UserInputResponse> | undefined;
  if (typeof given === "string") return { answer: given };
  if (typeof given?.answer !== "string") throw new TypeError("It gave no answer. Return text, or { answer }.");
  return { answer: given.answer, wasFreeform: given.wasFreeform };
}

/** @internal */
export async function fillInForm(
  handler: ElicitationHandler,
  context: ElicitationContext,
  signal: AbortSignal,
): Promise<ElicitationResult> {
  const given = (await handler(context, { sessionId: context.sessionId, signal })) as ElicitationResult | undefined;
  if (given && ["accept", "decline", "cancel"].includes(given.action)) return given;
  throw new TypeError('It gave no action. Return { action: "accept", content } or { action: "decline" }.');
}
