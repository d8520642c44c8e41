import { type Callback, type CallbackHandlers, serve, warningFor } from "./callbacks.js";
import { messageOf, StoppedError, type TenutoError, warn } from "./errors.js";
import { decide, type PermissionHandler, type PermissionInvocation } from "./permission.js";
import type { TokenHandlers } from "./tokens.js";
import { runTool, type Tool, type ToolInvocation } from "./tool.js";
import type { ErrorCode, PermissionRequest } from "./wire.js";

export type HandlerMessage =
  | { type: "tool"; handler: number; call: Omit<ToolInvocation, "signal"> }
  | { type: "permission"; handler: number; ask: Omit<PermissionInvocation, "signal"> & { request: PermissionRequest } }
  | { type: "callback"; handler: number; request: Callback }
  | { type: "cancel"; handler: number; reason: ErrorCode };

/** What this client brings to one session. */
export interface Handlers extends CallbackHandlers, TokenHandlers {
  tools: readonly Tool[];
  onPermissionRequest: PermissionHandler | undefined;
}

interface Answer {
  result?: unknown;
  arguments?: unknown;
  error?: string;
}

/** Runs the application's handlers, and answers for each exactly once, when it has really ended. */
export class Dispatcher {
  /** By session. The last of a session's entries is the one in force. */
  readonly #offers = new Map<string, Handlers[]>();
  readonly #running = new Map<number, AbortController>();
  readonly #answer: (answer: Answer & { handler: number }) => void;
  #onQuiet: (() => void) | undefined;

  constructor(answer: (answer: Answer & { handler: number }) => void) {
    this.#answer = answer;
  }

  /** Returns a function that withdraws the offer. */
  offer(sessionId: string, handlers: Handlers): () => void {
    this.#offers.set(sessionId, [...(this.#offers.get(sessionId) ?? []), handlers]);
    return () => {
      const rest = this.#offers.get(sessionId)?.filter((other) => other !== handlers) ?? [];
      if (rest.length > 0) this.#offers.set(sessionId, rest);
      else this.#offers.delete(sessionId);
    };
  }

  handle(message: HandlerMessage): void {
    if (message.type === "tool") {
      const { call } = message;
      const tool = this.#handlers(call.sessionId)?.tools.find(({ name }) => name === call.toolName);
      const work = async (signal: AbortSignal) => ({ result: await runTool(tool, { ...call, signal }) });
      void this.#run(message.handler, work, `The handler of '${call.toolName}' failed.`);
    } else if (message.type === "permission") {
      const { request, ...ask } = message.ask;
      const handler = this.#handlers(ask.sessionId)?.onPermissionRequest;
      const work = async (signal: AbortSignal) => (handler ? decide(handler, request, { ...ask, signal }) : {});
      void this.#run(message.handler, work, `The permission handler failed, so '${request.toolName}' was denied.`);
    } else if (message.type === "callback") {
      const { request } = message;
      const handlers = this.#handlers(request.params.sessionId) ?? {};
      const work = async (signal: AbortSignal) => ({ result: await serve(handlers, request, signal) });
      void this.#run(message.handler, work, warningFor(request));
    } else {
      const reason = new StoppedError(message.reason, `The request was stopped: ${message.reason}.`);
      this.#running.get(message.handler)?.abort(reason);
    }
  }

  stopAll(reason: TenutoError): void {
    for (const running of this.#running.values()) running.abort(new StoppedError(reason.code, reason.message));
  }

  /** Waits until no handler is running, or the time is up. */
  async quiet(patienceMs: number): Promise<void> {
    if (this.#running.size === 0) return;
    await new Promise<void>((resolve) => {
      this.#onQuiet = resolve;
      setTimeout(resolve, patienceMs).unref();
    });
  }

  #handlers(sessionId: string): Handlers | undefined {
    return this.#offers.get(sessionId)?.at(-1);
  }

  /** The runtime keeps what a handler throws from the model, so a warning shows it, with its stack. */
  async #run(handler: number, work: (signal: AbortSignal) => Promise<Answer>, warning: string): Promise<void> {
    const controller = new AbortController();
    this.#running.set(handler, controller);
    try {
      this.#answer({ handler, ...(await work(controller.signal)) });
    } catch (thrown) {
      const isStop = isCausedBy(controller.signal, thrown);
      if (!isStop) warn(warning, thrown);
      // The runtime reads this one word as a clean-up that succeeded.
      this.#answer({ handler, error: isStop ? "cancelled" : messageOf(thrown) });
    }
    this.#running.delete(handler);
    if (this.#running.size === 0) this.#onQuiet?.();
  }
}

/** `fetch` throws the signal's own reason, and Node's other functions an `AbortError`. */
function isCausedBy(signal: AbortSignal, thrown: unknown): boolean {
  if (!signal.aborted) return false;
  const { name, cause } = Object(thrown) as Partial<Error>;
  return thrown === signal.reason || cause === signal.reason || name === "AbortError";
}
