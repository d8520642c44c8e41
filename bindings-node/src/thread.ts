import type { Channel } from "./channel.js";
import { errorOf } from "./errors.js";
import { type CallOptions, SessionHandle, type WaitOptions } from "./handle.js";
import { type MessageOptions, sendParams, type StructuredMessage, type StructuredResult } from "./message.js";
import { Run, type RunStream } from "./streams.js";
import { specOf, type Tool } from "./tool.js";
import type * as wire from "./wire.js";

export interface ThreadConfig extends Omit<wire.CreateThreadParams, "tools"> {
  /** They have no handler: each call becomes a request for its result, which anyone may `answer`. */
  tools?: readonly Tool[];
}

export interface ListThreadsOptions extends CallOptions {
  /** Only this many. All of them if absent. */
  limit?: number;
}

/** A session that runs detached. Nothing here attaches to it, so it goes on when a wait ends or the client stops. */
export class Thread extends SessionHandle {
  /** The same as `sessionId`. */
  readonly id: string;
  /** Its title, workspace, directory and state, as they were when this object was made. */
  readonly info: wire.Thread;
  /** The `create` that gave this object had a prompt. */
  readonly started: boolean;
  /** That prompt's id. */
  readonly messageId: string | undefined;
  /** That `create` repeated an idempotency key, and stored nothing. */
  readonly alreadyPresent: boolean;
  readonly #channel: Channel;

  /** @internal */
  constructor(channel: Channel, described: wire.Thread & Partial<wire.ThreadCreated>) {
    const { started = false, messageId, alreadyPresent = false, ...info } = described;
    super(channel, info.id);
    this.#channel = channel;
    this.id = info.id;
    this.info = info;
    this.started = started;
    this.messageId = messageId;
    this.alreadyPresent = alreadyPresent;
  }

  /** Resolves to the message's id once it is stored. Its run follows, whether or not this client stays. */
  async send(message: string | MessageOptions, options?: CallOptions): Promise<string> {
    return (await this.submit(message, options)).messageId;
  }

  /** As `send`, and also says whether the message's `idempotencyKey` was known, and how many messages came before. */
  async submit(message: string | MessageOptions, { signal }: CallOptions = {}): Promise<wire.Sent> {
    return this.#channel.call("session.send", sendParams(this.id, message), signal);
  }

  /** As `waitForRun`. Without an id, it waits for the thread's latest message, whoever sent that. */
  wait(options?: WaitOptions): Promise<wire.RunReport>;
  wait(messageId: string | undefined, options?: WaitOptions): Promise<wire.RunReport>;
  async wait(first?: string | WaitOptions, second?: WaitOptions): Promise<wire.RunReport> {
    if (typeof first === "string") return this.waitForRun(first, second);
    const options = first ?? second;
    const latest = { op: "latestMessage", sessionId: this.id };
    return this.waitForRun(await this.#channel.request<string>(latest, { signal: options?.signal }), options);
  }

  /** Sends a message at once, and gives its run's events. The signal ends the stream, and not the run. */
  stream<Output = unknown>(
    message: StructuredMessage<Output>,
    options?: CallOptions,
  ): RunStream<StructuredResult<Output>>;
  stream(message: string | MessageOptions, options?: CallOptions): RunStream;
  stream(message: string | MessageOptions, { signal }: CallOptions = {}): RunStream {
    signal?.throwIfAborted();
    const run = new Run(this.#channel, { op: "observeRun", params: sendParams(this.id, message) }, message);
    if (signal) run.endAt(signal);
    return run;
  }
}

/** A runtime's threads. They use its default model endpoint. */
export class Threads {
  readonly #channel: () => Channel;

  /** @internal */
  constructor(channel: () => Channel) {
    this.#channel = channel;
  }

  /** The thread and its first `prompt` are stored together, or not at all. */
  async create(config: ThreadConfig, { signal }: CallOptions = {}): Promise<Thread> {
    const [channel, params] = [this.#channel(), { ...config, tools: config.tools?.map(deferredSpecOf) }];
    return new Thread(channel, await channel.call("tenuto.threads.create", params, signal));
  }

  /** Any session's id will do. */
  async get(id: string, { signal }: CallOptions = {}): Promise<Thread> {
    const channel = this.#channel();
    return new Thread(channel, await channel.call("tenuto.threads.get", { sessionId: id }, signal));
  }

  /** Every session, the newest first. */
  async list(options: ListThreadsOptions = {}): Promise<Thread[]> {
    const channel = this.#channel();
    const records = await channel.allPages<wire.Thread>("tenuto.threads.list", {}, options);
    return records.map((record) => new Thread(channel, record));
  }
}

function deferredSpecOf(tool: Tool): wire.ToolSpec {
  if (!tool.handler) return specOf(tool);
  const cure = "Leave it out and `answer` the tool's calls, or host the tool with `resumeSession`.";
  throw errorOf("invalid_params", `The tool '${tool.name}' has a handler, which a thread cannot run. ${cure}`);
}
