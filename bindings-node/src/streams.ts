import type { Channel, Command, Receiver } from "./channel.js";
import { errorOf, SessionParkedError, type TenutoError } from "./errors.js";
import { type MessageOptions, withOutput } from "./message.js";
import type * as wire from "./wire.js";

/** How a run ended. */
export interface RunResult {
  messageId: string;
  outcome: wire.Outcome;
  /** The text of `response`, or empty. */
  finalText: string;
  /** The run's last `assistant.message` that has text, else its last. */
  response?: wire.AssistantMessageEvent;
  error?: wire.Fault;
  /** The call whose rejection ended the run with its task undone. */
  refusal?: wire.Refusal;
}

/**
 * A session's events, in order. It ends when the client leaves the session, and throws if the runtime is lost.
 * Unread events are kept in memory, so read it to its end, leave its loop or close it.
 */
export interface EventStream extends AsyncIterableIterator<wire.SessionEvent>, AsyncDisposable {
  /** Stops listening. The run goes on. */
  close(): void;
}

/** One run's events, from its `user.message` to its `tenuto.run_ended`. If the run fails, the iteration throws. */
export interface RunStream<Result extends RunResult = RunResult> extends EventStream {
  /** Resolves once the message is stored. */
  messageId(): Promise<string>;
  /** Resolves when the run ends, whichever way that is, and whether or not its events are read. */
  result(): Promise<Result>;
}

/** A session as it stands, and every event from exactly there on. */
export interface Following extends EventStream {
  readonly transcript: wire.Transcript;
  readonly requests: wire.OpenRequest[];
  /** The text so far of the reply that is being streamed. */
  readonly partial: wire.PartialText | undefined;
}

type Step = IteratorResult<wire.SessionEvent, undefined>;
type Ending = { result?: RunResult; error?: Error };

/** @internal */
export class Subscription implements EventStream {
  protected readonly head: Promise<unknown>;
  protected readonly ended: Promise<Ending>;
  readonly #id: number;
  #events: wire.SessionEvent[] = [];
  #read = 0;
  readonly #readers: ((step: Step | Promise<Step>) => void)[] = [];
  #isOver = false;
  /** Thrown once, after the last event. */
  #failure: Error | undefined;
  #onEnded!: (ending: Ending) => void;

  constructor(
    protected readonly channel: Channel,
    command: Command,
  ) {
    let head!: (head: unknown) => void;
    this.ended = new Promise((resolve) => (this.#onEnded = resolve));
    this.head = new Promise((resolve, reject) => {
      head = resolve;
      void this.ended.then(({ error }) => reject(error ?? closedEarly()));
    });
    this.head.catch(() => undefined);
    const receiver: Receiver = {
      head,
      event: (event) => this.#push(event as wire.SessionEvent),
      resolve: (result) => this.#end({ result: runResultOf(result) }),
      reject: (error) => this.#end({ error }),
    };
    this.#id = channel.open(command, receiver);
  }

  /** Makes the stream fail with the signal's reason, once the signal fires. */
  endAt(signal: AbortSignal): void {
    const onAbort = () => {
      this.channel.drop(this.#id);
      this.#end({ error: signal.reason as Error });
    };
    signal.addEventListener("abort", onAbort);
    void this.ended.then(() => signal.removeEventListener("abort", onAbort));
  }

  static async follow(channel: Channel, sessionId: string): Promise<Following> {
    const events = new Subscription(channel, { op: "follow", sessionId });
    const { transcript, requests, partial } = (await events.head) as Following;
    return Object.assign(events, { transcript, requests, partial: partial ?? undefined });
  }

  next(): Promise<Step> {
    const value = this.#events[this.#read];
    if (value) {
      // `shift` would move a long backlog at every step.
      if (++this.#read * 2 >= this.#events.length) [this.#events, this.#read] = [this.#events.slice(this.#read), 0];
      return Promise.resolve({ done: false, value });
    }
    if (!this.#isOver) return new Promise((resolve) => this.#readers.push(resolve));
    const failure = this.#failure;
    this.#failure = undefined;
    return failure ? Promise.reject(failure) : Promise.resolve({ done: true, value: undefined });
  }

  return(): Promise<Step> {
    this.close();
    return this.next();
  }

  close(): void {
    this.channel.drop(this.#id);
    [this.#events, this.#read] = [[], 0];
    this.#end({});
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.return();
  }

  protected failureOf({ error }: Ending): Error | undefined {
    return error instanceof SessionParkedError || this.channel.wasStopped ? undefined : error;
  }

  #push(value: wire.SessionEvent): void {
    const reader = this.#readers.shift();
    if (reader) reader({ done: false, value });
    else this.#events.push(value);
  }

  #end(ending: Ending): void {
    this.#isOver = true;
    this.#failure = this.failureOf(ending);
    this.#onEnded(ending);
    for (const reader of this.#readers.splice(0)) reader(this.next());
  }
}

/** @internal */
export class Run extends Subscription implements RunStream {
  readonly #message: string | MessageOptions;
  #result: Promise<RunResult> | undefined;

  constructor(channel: Channel, command: Command, message: string | MessageOptions) {
    super(channel, command);
    this.#message = message;
  }

  async messageId(): Promise<string> {
    return ((await this.head) as wire.Sent).messageId;
  }

  async result(): Promise<RunResult> {
    const { result, error } = await this.ended;
    if (!result) throw error ?? closedEarly();
    return (this.#result ??= withOutput(this.#message, result));
  }

  protected override failureOf({ result, error }: Ending): Error | undefined {
    return error ?? (result && failureOfRun(result));
  }
}

/** @internal The bridge writes an absent field as null. */
export function runResultOf(reply: unknown): RunResult {
  const { response, error, refusal, ...rest } = reply as RunResult;
  return { ...rest, ...(response && { response }), ...(error && { error }), ...(refusal && { refusal }) };
}

/** @internal */
export function failureOfRun({ outcome, error, messageId }: RunResult): TenutoError | undefined {
  return outcome === "failed" && error ? errorOf(error.code, error.message, { messageId }) : undefined;
}

function closedEarly(): TenutoError {
  return errorOf("cancelled", "The stream was closed first. Use `waitForRun` to learn how the run ends.");
}
