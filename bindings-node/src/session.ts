import type { Channel } from "./channel.js";
import { errorOf, TenutoError } from "./errors.js";
import { SessionHandle } from "./handle.js";
import { Listeners } from "./listeners.js";
import { addon } from "./native.js";
import { type ResumeSessionConfig, type SessionEventHandler, wireOptions } from "./session-config.js";
import { failureOfRun, Run, runResultOf, Subscription } from "./streams.js";
import type { EventStream, Following, RunResult, RunStream } from "./streams.js";
import type { ToolResultObject } from "./tool.js";
import type * as wire from "./wire.js";

export type MessageOptions = Omit<wire.SendParams, "sessionId">;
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

const STOCK_TIMEOUT_MS = 60_000;
/** `setTimeout` fires at once for anything longer. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A session that a client is attached to. It comes from `createSession`, `resumeSession` or `openSession`. */
export class TenutoSession extends SessionHandle implements AsyncDisposable {
  readonly #channel: Channel;
  readonly #listeners = new Listeners<wire.SessionEvent>();
  /** How many runs and direct calls the application is waiting for. */
  #awaited = 0;
  #owesIdle = false;
  #hasLeft = false;

  private constructor(channel: Channel, sessionId: string) {
    super(channel, sessionId);
    this.#channel = channel;
  }

  /** @internal The session is in `attached` from before its handlers can be called until the client has left it. */
  static async attach(
    channel: Channel,
    attached: Set<TenutoSession>,
    opening: "create" | "resume" | "open",
    sessionId: string,
    config: ResumeSessionConfig,
  ): Promise<TenutoSession> {
    const { tools = [], onPermissionRequest, onEvent, keepLostCalls } = config;
    const [session, options] = [new TenutoSession(channel, sessionId), wireOptions(sessionId, config)];
    if (onEvent) session.on(onEvent);
    const withdraw = channel.host.offer(sessionId, { tools: [...tools], onPermissionRequest });
    const leave = () => {
      session.#hasLeft = true;
      attached.delete(session);
      withdraw();
    };
    attached.add(session);
    const event = (it: unknown) => session.#receive(it as wire.SessionEvent);
    const events = channel.expect({ event, resolve: leave, reject: leave });
    try {
      await channel.request({ op: "attach", opening, options, keepLostCalls, events });
    } catch (refusal) {
      channel.drop(events);
      leave();
      throw refusal;
    }
    return session;
  }

  /** Resolves to the message's id once it is stored. Its run follows. */
  async send(message: string | MessageOptions): Promise<string> {
    return (await this.submit(message)).messageId;
  }

  /** As `send`, and also says whether the message's `idempotencyKey` was known. */
  async submit(message: string | MessageOptions): Promise<wire.Sent> {
    return this.#channel.request(this.#sending("send", message));
  }

  /** Sends a message and says how its run ended, whichever way that was. */
  async run(message: string | MessageOptions, { signal, timeoutMs = Infinity }: RunOptions = {}): Promise<RunResult> {
    signal?.throwIfAborted();
    const command = this.#sending("sendAndWait", message);
    const deadline = timeoutMs > LONGEST_TIMER_MS ? undefined : { ms: timeoutMs, error: () => timedOut(timeoutMs) };
    const release = this.#await(signal, () => this.abort());
    try {
      const result = runResultOf(await this.#channel.request(command, { deadline }));
      // `session.idle` leaves the runtime with the run's end, so any later reply comes after it.
      if (this.#owesIdle) await this.#channel.call("ping", {}).catch(() => undefined);
      return result;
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
    return result.response;
  }

  /** Sends a message at once, and gives its run's events. They include deltas if the session has `streaming`. */
  stream(message: string | MessageOptions, { signal }: StreamOptions = {}): RunStream {
    signal?.throwIfAborted();
    const run = new Run(this.#channel, this.#sending("stream", message));
    const release = this.#await(signal, () => this.abort());
    run.result().then(release, release);
    return run;
  }

  /** Calls `handler` with every event, or every one of a type, from now on. Returns a function that ends that. */
  on<Type extends SessionEventType>(type: Type, handler: TypedSessionEventHandler<Type>): () => void;
  on(handler: SessionEventHandler): () => void;
  on(first: string | SessionEventHandler, second?: (event: never) => unknown): () => void {
    return this.#listeners.add(first, second);
  }

  /** Every event from now on, preceded by the stored ones whose `seq` is above `after`, if that is given. */
  events({ after }: { after?: number } = {}): EventStream {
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
    const release = this.#await(signal, () => this.cancel(toolCallId));
    try {
      return await this.rpc.tools.execute({ name, arguments: args, toolCallId, timeoutMs });
    } finally {
      release();
    }
  }

  /** Changes the model, from the next turn on. */
  async setModel(model: string, options: Pick<wire.SwitchModelParams, "reasoningEffort"> = {}): Promise<void> {
    await this.rpc.model.switchTo({ ...options, modelId: model });
  }

  /** Adds a note to the log. The model does not see it. */
  async log(message: string, options: Pick<wire.LogParams, "level" | "ephemeral"> = {}): Promise<void> {
    await this.rpc.log({ ...options, message });
  }

  /** Leaves the session and stops this client's handlers. It parks, unless another client is attached. */
  async disconnect(): Promise<void> {
    // The client may have resumed the session since, and that attachment is not this object's to end.
    if (this.#hasLeft) return;
    try {
      await this.#channel.request({ op: "disconnect", sessionId: this.sessionId });
    } catch (error) {
      if (!(error instanceof TenutoError && ["connection_lost", "shutting_down"].includes(error.code))) throw error;
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.disconnect();
  }

  /** @internal What the program was waiting for ends with it. Anything else is left for a resume to carry on. */
  stopForSigint(): Promise<void> {
    return this.#awaited > 0 ? this.abort() : this.disconnect();
  }

  #sending(op: string, message: string | MessageOptions) {
    this.#owesIdle = true;
    const options = typeof message === "string" ? { prompt: message } : message;
    return { op, params: { ...options, sessionId: this.sessionId } };
  }

  #receive(event: wire.SessionEvent): void {
    if (event.type === "session.idle") this.#owesIdle = false;
    this.#listeners.emit(event);
  }

  /** Until the returned function is called, `signal` calls `stop`. If that fails, so does the wait itself. */
  #await(signal: AbortSignal | undefined, stop: () => Promise<unknown>): () => void {
    const onAbort = () => void stop().catch(() => undefined);
    signal?.addEventListener("abort", onAbort);
    this.#awaited++;
    return () => {
      signal?.removeEventListener("abort", onAbort);
      this.#awaited--;
    };
  }
}

function timedOut(timeoutMs: number): TenutoError {
  return errorOf("timeout", `Timeout after ${timeoutMs}ms. The run goes on: allow it longer, or abort it.`);
}
