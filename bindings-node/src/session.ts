import type { Attachment } from "./attachment.js";
import type { Channel } from "./channel.js";
import { errorOf, type TenutoError } from "./errors.js";
import { SessionHandle } from "./handle.js";
import { sendParams, withOutput } from "./message.js";
import type { MessageOptions, StructuredMessage, StructuredResult } from "./message.js";
import { addon } from "./native.js";
import { SessionUiApi } from "./questions.js";
import type { SessionEventHandler } from "./session-config.js";
import { failureOfRun, Run, runResultOf, Subscription } from "./streams.js";
import type { EventStream, Following, RunResult, RunStream } from "./streams.js";
import type { ToolResultObject } from "./tool.js";
import type * as wire from "./wire.js";

export type SessionEventType = wire.SessionEvent["type"];
export type SessionEventPayload<Type extends SessionEventType> = Extract<wire.SessionEvent, { type: Type }>;
export type TypedSessionEventHandler<Type extends SessionEventType> = (event: SessionEventPayload<Type>) => unknown;

export interface StreamOptions {
  /** Does what `session.abort()` does, if it fires while the run is being waited for. */
  signal?: AbortSignal;
}

export interface RunOptions extends StreamOptions {
  /** After this long the wait fails with a `TimedOutError`, and the run goes on. */
  timeoutMs?: number;
}

export interface ExecuteOptions extends Pick<wire.ExecuteParams, "toolCallId" | "timeoutMs"> {
  /** Cancels the call. */
  signal?: AbortSignal;
}

export type SetModelOptions = Omit<wire.SwitchModelParams, "sessionId" | "modelId">;

const STOCK_TIMEOUT_MS = 60_000;
/** `setTimeout` fires at once for anything longer. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A session that a client is attached to. It comes from `createSession`, `resumeSession` or `openSession`. */
export class TenutoSession extends SessionHandle implements AsyncDisposable {
  /** Asks a person, with a form. */
  readonly ui: SessionUiApi;
  readonly #channel: Channel;
  readonly #attachment: Attachment;

  /** @internal */
  constructor(attachment: Attachment) {
    super(attachment.channel, attachment.sessionId);
    this.#channel = attachment.channel;
    this.#attachment = attachment;
    this.ui = new SessionUiApi(attachment.channel, attachment.sessionId);
  }

  /** Resolves to the message's id once it is stored. Its run follows. */
  async send(message: string | MessageOptions): Promise<string> {
    return (await this.submit(message)).messageId;
  }

  /** As `send`, and also says whether the message's `idempotencyKey` was known. */
  async submit(message: string | MessageOptions): Promise<wire.Sent> {
    return this.#channel.request(this.#sending("send", message));
  }

  /** Sends a message that asks for a value, which is the result's `output`. */
  run<Output = unknown>(message: StructuredMessage<Output>, options?: RunOptions): Promise<StructuredResult<Output>>;
  /** Sends a message and says how its run ended, whichever way that was. */
  run(message: string | MessageOptions, options?: RunOptions): Promise<RunResult>;
  async run(message: string | MessageOptions, { signal, timeoutMs = Infinity }: RunOptions = {}): Promise<RunResult> {
    signal?.throwIfAborted();
    const command = this.#sending("sendAndWait", message);
    const deadline = timeoutMs > LONGEST_TIMER_MS ? undefined : { ms: timeoutMs, error: () => timedOut(timeoutMs) };
    const release = this.#attachment.beginWait(signal, () => this.abort());
    try {
      const result = runResultOf(await this.#channel.request(command, { deadline }));
      // `session.idle` leaves the runtime with the run's end, so any later reply comes after it.
      if (this.#attachment.owesIdle) await this.#channel.call("ping", {}).catch(() => undefined);
      return withOutput(message, result);
    } finally {
      release();
    }
  }

  /** As `run`, but gives the model's last message, and throws if the run fails. It waits 60 s by default. */
  async sendAndWait(
    message: string | MessageOptions,
    timeout: number | RunOptions = {},
  ): Promise<wire.AssistantMessageEvent | undefined> {
    const { signal, timeoutMs = STOCK_TIMEOUT_MS } = typeof timeout === "number" ? { timeoutMs: timeout } : timeout;
    const result = await this.run(message, { signal, timeoutMs });
    const failure = failureOfRun(result);
    if (failure) throw failure;
    if (result.outcome === "suspended") {
      const text = "The session was suspended before the run had ended. Send a message to go on.";
      throw errorOf("suspended", text, { messageId: result.messageId });
    }
    return result.response;
  }

  /** Sends a message at once, and gives its run's events. They include deltas if the session has `streaming`. */
  stream<Output = unknown>(
    message: StructuredMessage<Output>,
    options?: StreamOptions,
  ): RunStream<StructuredResult<Output>>;
  stream(message: string | MessageOptions, options?: StreamOptions): RunStream;
  stream(message: string | MessageOptions, { signal }: StreamOptions = {}): RunStream {
    signal?.throwIfAborted();
    const run = new Run(this.#channel, this.#sending("stream", message), message);
    const release = this.#attachment.beginWait(signal, () => this.abort());
    run.result().then(release, release);
    return run;
  }

  /** Calls `handler` with every event, or every one of a type, from now on. Returns a function that ends that. */
  on<Type extends SessionEventType>(type: Type, handler: TypedSessionEventHandler<Type>): () => void;
  on(handler: SessionEventHandler): () => void;
  on(first: string | SessionEventHandler, second?: (event: never) => unknown): () => void {
    return this.#attachment.listeners.add(first, second);
  }

  /** Every event from now on, preceded by the stored ones whose `seq` is above `after`, if that is given. */
  override events({ after }: { after?: number } = {}): EventStream {
    return new Subscription(this.#channel, { op: "subscribe", sessionId: this.sessionId, after });
  }

  /** Gives what a window that opens in mid-run needs: the session so far, then events with no gap or repeat. */
  follow(): Promise<Following> {
    return Subscription.follow(this.#channel, this.sessionId);
  }

  /** Calls a tool with no model involved. */
  async execute(name: string, args: object = {}, options: ExecuteOptions = {}): Promise<ToolResultObject> {
    const { signal, timeoutMs, toolCallId = addon().randomId() } = options;
    signal?.throwIfAborted();
    const release = this.#attachment.beginWait(signal, () => this.cancel(toolCallId));
    try {
      return await this.rpc.tools.execute({ name, arguments: args, toolCallId, timeoutMs });
    } finally {
      release();
    }
  }

  /** Changes the model, from the next turn on. `PROVIDER/ID` names one of another provider. */
  async setModel(model: string, options: SetModelOptions = {}): Promise<void> {
    await this.rpc.model.switchTo({ ...options, modelId: model });
  }

  /** Adds a note to the log. The model does not see it. */
  async log(message: string, options: Pick<wire.LogParams, "level" | "ephemeral"> = {}): Promise<void> {
    await this.rpc.log({ ...options, message });
  }

  /** Leaves the session and stops this client's handlers. It parks, unless another client is attached. */
  disconnect(): Promise<void> {
    return this.#attachment.disconnect();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.disconnect();
  }

  #sending(op: string, message: string | MessageOptions) {
    const params = sendParams(this.sessionId, message);
    this.#attachment.owesIdle = true;
    return { op, params };
  }
}

function timedOut(timeoutMs: number): TenutoError {
  return errorOf("timeout", `Timeout after ${timeoutMs}ms. The run goes on: allow it longer, or abort it.`);
}
