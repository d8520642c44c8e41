import { Dispatcher, type HandlerMessage } from "./dispatcher.js";
import { ConnectionLostError, errorOf, fromWire, messageOf, type TenutoError, warn, type WireError } from "./errors.js";
import { parse, stringify } from "./json.js";
import { addon, type NativeBridge } from "./native.js";
import type { Connected, ErrorCode, Methods } from "./wire.js";

/** What one command of the bridge gives back: perhaps a head and events, and then one ending. */
export interface Receiver {
  head?(head: unknown): void;
  event?(event: unknown): void;
  resolve(result: unknown): void;
  reject(error: Error): void;
  /** The caller must get a turn of the event loop between the reply and the messages after it. */
  yields?: boolean;
}

export interface Command {
  op: string;
  [field: string]: unknown;
}

/** These end only the wait. */
interface Patience {
  signal?: AbortSignal;
  deadline?: { ms: number; error(): TenutoError };
}

export interface Ready {
  runtime: Connected;
  pid: number | null;
  address: string | null;
  token: string | null;
}

type Message =
  | ({ type: "ready" } & Ready)
  | { type: "reply"; id: number; result?: unknown; error?: WireError }
  | { type: "head"; id: number; head: unknown }
  | { type: "event"; id: number; event: unknown }
  | { type: "warning"; message: string }
  | { type: "closed"; error: WireError }
  | HandlerMessage;

/** One life of a client: its end of the Rust bridge, whose contract is in `runtime/client/src/bridge/mod.rs`. */
export class Channel {
  readonly dispatcher = new Dispatcher((answer) => this.post({ op: "answer", ...answer }));
  readonly ready: Promise<Ready>;
  /** Settles once a launched runtime has been reaped. */
  readonly closed: Promise<TenutoError>;
  info: Ready | undefined;
  /** The application asked for the end. */
  wasStopped = false;

  readonly #bridge: NativeBridge;
  readonly #receivers = new Map<number, Receiver>();
  #lastId = 0;
  #whyClosed: WireError | undefined;
  #onReady!: (ready: Ready) => void;
  #onClosed!: (reason: TenutoError) => void;
  /** The batch that is being handed out. Taking no other meanwhile lets the bridge slow its streams down. */
  #batch: Iterator<Message> | undefined;

  constructor(target: object) {
    this.closed = new Promise((resolve) => (this.#onClosed = resolve));
    this.ready = new Promise((resolve, reject) => {
      this.#onReady = resolve;
      void this.closed.then(reject);
    });
    this.ready.catch(() => undefined);
    const { Bridge } = addon();
    const text = JSON.stringify(target);
    try {
      this.#bridge = new Bridge(text, () => this.#take());
    } catch (refusal) {
      const [code, ...message] = messageOf(refusal).split(": ");
      throw errorOf(code as ErrorCode, message.join(": "));
    }
  }

  get isClosed(): boolean {
    return this.#whyClosed !== undefined;
  }

  /** Waiters hear of a death before the channel closes, so only a round trip can tell. */
  async hasEnded(): Promise<boolean> {
    if (this.wasStopped) await this.closed;
    if (!this.info || this.isClosed) return this.isClosed;
    try {
      await this.call("ping", {});
    } catch (error) {
      if (!(error instanceof ConnectionLostError) || error.details.reconnecting) throw error;
      await this.closed;
    }
    return this.isClosed;
  }

  /** Sends a command that gets no reply. */
  post(command: Command): void {
    this.#bridge.send(stringify(command));
  }

  /** Resolves as `closed` does. */
  stop(command: Command): Promise<TenutoError> {
    this.wasStopped ||= !this.isClosed;
    this.post(command);
    return this.closed;
  }

  /** Sets an id aside for `receiver`. */
  expect(receiver: Receiver): number {
    const id = ++this.#lastId;
    if (this.#whyClosed) receiver.reject(fromWire(this.#whyClosed));
    else this.#receivers.set(id, receiver);
    return id;
  }

  open(command: Command, receiver: Receiver): number {
    const id = this.expect(receiver);
    try {
      this.post({ id, ...command });
    } catch (cause) {
      this.#receivers.delete(id);
      receiver.reject(errorOf("invalid_params", `An argument is not JSON: ${messageOf(cause)}. Pass plain data.`));
    }
    return id;
  }

  /** Nothing more comes under this id. Whatever its command started in the runtime goes on. */
  drop(id: number): void {
    if (this.#receivers.delete(id)) this.post({ op: "drop", target: id });
  }

  /** Leaves everyone who waits now waiting for ever, as the process is about to end. */
  silence(): void {
    for (const receiver of this.#receivers.values()) receiver.resolve = receiver.reject = () => undefined;
  }

  async request<Result>(command: Command, { signal, deadline }: Patience = {}): Promise<Result> {
    signal?.throwIfAborted();
    let onAbort!: () => void;
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise<Result>((resolve, reject) => {
        const id = this.open(command, { resolve, reject, yields: command.op === "attach" });
        const giveUp = (reason: Error) => {
          this.drop(id);
          reject(reason);
        };
        signal?.addEventListener("abort", (onAbort = () => giveUp(signal.reason as Error)));
        timer = deadline && setTimeout(() => giveUp(deadline.error()), deadline.ms);
      });
    } catch (error) {
      // The error was made where the reply arrived, and only here does the stack lead to the caller.
      if (!signal?.aborted) Error.captureStackTrace(error as Error);
      throw error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", onAbort);
    }
  }

  call<Name extends keyof Methods>(
    method: Name,
    params: Methods[Name]["params"],
    signal?: AbortSignal,
  ): Promise<Methods[Name]["result"]> {
    return this.request({ op: "call", method, params }, { signal });
  }

  /** Every item of a method that answers in pages, or the first `limit` of them. */
  allPages<Item>(
    method: keyof Methods,
    params: object,
    { limit, signal }: { limit?: number; signal?: AbortSignal } = {},
  ): Promise<Item[]> {
    // JSON would turn NaN into null, which stands for no limit.
    return this.request({ op: "list", method, params, limit: Number.isNaN(limit) ? 0 : limit }, { signal });
  }

  #take(): void {
    const text = this.#batch ? null : this.#bridge.take();
    if (text !== null) this.#handOut((parse(text) as Message[]).values());
  }

  #handOut(batch: Iterator<Message>): void {
    this.#batch = batch;
    for (let next = batch.next(); !next.done; next = batch.next()) {
      if (this.#handle(next.value)) {
        setImmediate(() => {
          this.#handOut(batch);
          this.#take();
        });
        return;
      }
    }
    this.#batch = undefined;
  }

  /** Returns whether the next message must wait for a turn of the event loop. */
  #handle(message: Message): boolean {
    switch (message.type) {
      case "event":
        this.#receivers.get(message.id)?.event?.(message.event);
        break;
      case "head":
        this.#receivers.get(message.id)?.head?.(message.head);
        break;
      case "reply": {
        const receiver = this.#receivers.get(message.id);
        this.#receivers.delete(message.id);
        if (message.error) receiver?.reject(fromWire(message.error));
        else receiver?.resolve(message.result);
        return receiver?.yields ?? false;
      }
      case "ready":
        this.#onReady((this.info = message));
        break;
      case "warning":
        warn(message.message);
        break;
      case "closed":
        this.#close(message.error);
        break;
      default:
        this.dispatcher.handle(message);
    }
    return false;
  }

  #close(reason: WireError): void {
    this.#whyClosed = reason;
    this.#bridge.close();
    this.dispatcher.stopAll(fromWire(reason));
    for (const receiver of this.#receivers.values()) receiver.reject(fromWire(reason));
    this.#receivers.clear();
    this.#onClosed(fromWire(reason));
  }
}
