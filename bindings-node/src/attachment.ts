import type { Channel } from "./channel.js";
import { TenutoError, warn } from "./errors.js";
import { Listeners } from "./listeners.js";
import { type ResumeSessionConfig, wireOptions } from "./session-config.js";
import type { SessionEvent } from "./wire.js";

/** With a `ticket`, the host that asked for the config opens the session. */
export type Opening = { opening: "create" | "resume" | "open" } | { ticket: number };

/** A client's part in one session, from attaching until it leaves. Every object for that session shares it. */
export class Attachment {
  readonly listeners = new Listeners<SessionEvent>();
  /** A message was sent, and no `session.idle` has come since. */
  owesIdle = false;
  /** How many runs and direct calls the application is waiting for. */
  #awaited = 0;
  #hasLeft = false;
  /** Takes back the handlers and the `onEvent` of the latest config. */
  #withdraw: (() => void) | undefined;

  private constructor(
    readonly channel: Channel,
    readonly sessionId: string,
  ) {}

  /** `live` holds the client's attachments by session. If it has this one already, `config` replaces the earlier. */
  static async open(
    channel: Channel,
    live: Map<string, Attachment>,
    opening: Opening,
    sessionId: string,
    config: ResumeSessionConfig,
  ): Promise<Attachment> {
    const { tools, onPermissionRequest, onExitPlanModeRequest, onEvent, keepLostCalls } = config;
    const { hooks, onUserInputRequest, onElicitationRequest, systemMessage, provider, providers } = config;
    const callbacks = { hooks, onUserInputRequest, onElicitationRequest, systemMessage, provider, providers };
    const [fresh, options] = [new Attachment(channel, sessionId), wireOptions(sessionId, config)];
    const handlers = { tools: [...(tools ?? [])], onPermissionRequest, onExitPlanModeRequest, ...callbacks };
    const withdrawHandlers = channel.dispatcher.offer(sessionId, handlers);
    const leave = () => {
      fresh.#hasLeft = true;
      fresh.#withdraw?.();
      if (live.get(sessionId) === fresh) live.delete(sessionId);
    };
    // An attachment that is live now may have ended by the time of the reply, so there is always a new subscription.
    const events = channel.expect({ event: (it) => fresh.#receive(it as SessionEvent), resolve: leave, reject: leave });
    try {
      await channel.request({ op: "attach", ...opening, options, keepLostCalls, events });
    } catch (refusal) {
      channel.drop(events);
      withdrawHandlers();
      throw refusal;
    }

    const attachment = live.get(sessionId) ?? fresh;
    if (attachment !== fresh) channel.drop(events);
    live.set(sessionId, attachment);
    attachment.#withdraw?.();
    const removeListener = onEvent && attachment.listeners.add(onEvent);
    attachment.#withdraw = () => {
      withdrawHandlers();
      removeListener?.();
    };
    return attachment;
  }

  /** Until the returned function is called, `signal` calls `stop`. If that fails, so does the wait itself. */
  beginWait(signal: AbortSignal | undefined, stop: () => Promise<unknown>): () => void {
    const onAbort = () => void stop().catch(() => undefined);
    signal?.addEventListener("abort", onAbort);
    this.#awaited++;
    return () => {
      signal?.removeEventListener("abort", onAbort);
      this.#awaited--;
    };
  }

  async disconnect(): Promise<void> {
    // The client may have resumed the session since, and that is another attachment.
    if (this.#hasLeft) return;
    try {
      await this.channel.request({ op: "disconnect", sessionId: this.sessionId });
    } catch (error) {
      if (!(error instanceof TenutoError && ["connection_lost", "shutting_down"].includes(error.code))) throw error;
    }
  }

  /** What the program was waiting for ends with it. Anything else is left for a resume to carry on. */
  stopForSigint(): Promise<unknown> {
    return this.#awaited > 0 ? this.channel.call("session.abort", { sessionId: this.sessionId }) : this.disconnect();
  }

  #receive(event: SessionEvent): void {
    if (event.type === "session.idle") this.owesIdle = false;
    // Without a provider the runs wait for ever, and a program that reads no events would not learn why.
    if (event.type === "session.warning" && event.data.warningType === "provider") {
      warn(`Session ${this.sessionId}: ${event.data.message}`);
    }
    this.listeners.emit(event);
  }
}
