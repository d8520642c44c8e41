import { Attachment, type Opening } from "./attachment.js";
import { Channel } from "./channel.js";
import { checkClientOptions, targetOf, type TenutoClientOptions } from "./connection.js";
import { errorOf } from "./errors.js";
import { type Answer, type AnswerOptions, SessionHandle } from "./handle.js";
import { Host, type HostConfig, type HostOptions, type Labels } from "./host.js";
import { Listeners } from "./listeners.js";
import { lifecycleOf, listSessions, metadataOf } from "./listing.js";
import type * as listing from "./listing.js";
import { addon } from "./native.js";
import { rpcTree } from "./rpc.js";
import { Seats } from "./seats.js";
import { TenutoSession } from "./session.js";
import type { ResumeSessionConfig, SessionConfig } from "./session-config.js";
import { beforeSigint } from "./sigint.js";
import { Threads } from "./thread.js";
import * as wire from "./wire.js";

export interface StopOptions {
  /** How long running tools may take to finish first. */
  graceMs?: number;
}

export interface WatchOptions {
  /** An entry's `cursor`, or `now`. The start of the feed if absent. */
  cursor?: string;
  /** Ends the iteration. */
  signal?: AbortSignal;
}

export interface UsageOptions extends Pick<wire.UsageParams, "sessionId" | "labels" | "groupBy"> {
  /** Counts the calls that ended at this instant or later. */
  since?: Date | string;
  /** Counts the calls that ended before this instant. */
  until?: Date | string;
}

/** As long as the runtime gives a stopped handler. */
const CLEANUP_MS = 2_000;
const MANAGED = ["session.create", "session.resume", "session.detach", "session.destroy", "tenuto.release"];

/** One runtime, launched or connected to. It starts at its first use, and keeps the process alive until it stops. */
export class TenutoClient implements AsyncDisposable {
  /** Sessions that run detached, so that this client may leave and another come back. */
  readonly threads = new Threads(() => this.#current());
  /** Lasting addresses for agents, and the mail between them. */
  readonly seats = new Seats(() => this.#current());
  readonly #options: TenutoClientOptions;
  readonly #attached = new Map<string, Attachment>();
  readonly #hosts = new Set<Host>();
  #channel: Channel | undefined;
  #lifecycle: Listeners<listing.SessionLifecycleEvent> | undefined;
  #rpc: wire.ClientRpc | undefined;

  constructor(options: TenutoClientOptions = {}) {
    checkClientOptions(options);
    this.#options = { ...options };
  }

  /** Launches the runtime or connects to it. After a stop or the runtime's death, it does so afresh. */
  async start(): Promise<void> {
    const channel = this.#channel;
    if (channel && (await channel.hasEnded()) && channel === this.#channel) this.#channel = undefined;
    await this.#current().ready;
  }

  /** Parks the sessions, and ends a launched runtime. The list, which stock programs expect, is always empty. */
  async stop({ graceMs = 0 }: StopOptions = {}): Promise<Error[]> {
    await this.#channel?.stop({ op: "stop", graceMs: Math.min(Math.max(graceMs, 0), Number.MAX_SAFE_INTEGER) || 0 });
    return [];
  }

  /** Closes the connection at once and kills a launched runtime, which loses nothing that it acknowledged. */
  async forceStop(): Promise<void> {
    await this.#channel?.stop({ op: "forceStop" });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
  }

  /** The process id of a launched runtime. */
  get pid(): number | undefined {
    return this.#info()?.pid ?? undefined;
  }

  /** Where other clients can connect, unless the transport is stdio. */
  get address(): string | undefined {
    return this.#info()?.address ?? undefined;
  }

  get token(): string | undefined {
    return this.#info()?.token ?? undefined;
  }

  /** Every method of the protocol that needs no session. */
  get rpc(): wire.ClientRpc {
    return (this.#rpc ??= rpcTree(wire.CLIENT_METHODS, () => this.#current()) as wire.ClientRpc);
  }

  /** Calls a method by its name on the wire. */
  call<Name extends keyof wire.Methods>(
    method: Name,
    params?: wire.Methods[Name]["params"],
  ): Promise<wire.Methods[Name]["result"]>;
  call(method: string, params?: object): Promise<unknown>;
  async call(method: string, params?: object): Promise<unknown> {
    if (MANAGED.includes(method)) {
      throw errorOf("invalid_params", `${method} would leave the client out of step. Use openSession and disconnect.`);
    }
    return this.#current().request({ op: "call", method, params });
  }

  async createSession(config: SessionConfig = {}): Promise<TenutoSession> {
    return this.#attach({ opening: "create" }, config.sessionId ?? addon().randomId(), config);
  }

  /** Carries pending work on, and offers open permissions to the handler again. */
  async resumeSession(sessionId: string, config: ResumeSessionConfig = {}): Promise<TenutoSession> {
    return this.#attach({ opening: "resume" }, sessionId, config);
  }

  /** Resumes the session, or creates it if there is none. */
  async openSession(sessionId: string, config: ResumeSessionConfig = {}): Promise<TenutoSession> {
    return this.#attach({ opening: "open" }, sessionId, config);
  }

  /** For reading, answering and stopping a session without attaching to it. */
  session(sessionId: string): SessionHandle {
    return new SessionHandle(this.#current(), sessionId);
  }

  /**
   * Makes this process a worker for the sessions that have all of `labels`. It opens each that stalls with the config
   * that `options` gives, and lets it go when it is idle or waits only for a person.
   */
  async host(labels: Labels, options: HostConfig, { limit }: HostOptions = {}): Promise<Host> {
    if (typeof options !== "function") throw errorOf("invalid_params", "`options` is not a function. Pass one.");
    const channel = this.#current();
    const host = new Host({ labels, options, limit, attached: this.#attached, siblings: this.#hosts });
    await host.start(channel);
    this.#hosts.add(host);
    return host;
  }

  /** The runs that cannot go on until a client brings something, in the sessions that have all of `labels`. */
  async listStalls(labels?: Labels): Promise<wire.Stall[]> {
    return this.#current().allPages("tenuto.stalls.list", { labels });
  }

  /** Sums the tokens and the cost of model calls, by `model` (the default), `day`, `label` or `label:NAME`. */
  async usage(options: UsageOptions = {}): Promise<wire.UsageReport> {
    return this.#current().request({ op: "usage", params: options });
  }

  /** The inbox: the open requests of every session, loaded or not, oldest first. */
  async listRequests(): Promise<wire.OpenRequest[]> {
    return this.#current().allPages("tenuto.requests.list", {});
  }

  /** The first answer wins: a later one has `success: false`, and is told why and who decided. */
  async answer(
    request: Pick<wire.OpenRequest, "sessionId" | "requestId">,
    answer: Answer,
    options?: AnswerOptions,
  ): Promise<wire.Answered> {
    return this.session(request.sessionId).answer(request.requestId, answer, options);
  }

  /** Ends one call of any session, named by its `callId` or `toolCallId`, and says whether it was open. */
  async cancel(callId: string): Promise<boolean> {
    return (await this.rpc.tenuto.cancel({ toolCallId: callId })).cancelled;
  }

  /** The feed of requests opened and settled and runs stalled and ended. It goes on until the client stops. */
  watch({ cursor, signal }: WatchOptions = {}): AsyncGenerator<wire.WatchEntry, void> {
    const channel = this.#current();
    const pageAfter = (cursor?: string) => channel.request<wire.WatchPage>({ op: "watch", cursor }, { signal });
    // `now` is the moment of this call, and not of the first read.
    const first = cursor === "now" ? pageAfter(cursor) : undefined;
    first?.catch(() => undefined);
    return (async function* () {
      try {
        for (let page = await (first ?? pageAfter(cursor)); ; page = await pageAfter(page.cursor)) {
          yield* page.entries;
        }
      } catch (error) {
        if (!signal?.aborted && !channel.wasStopped) throw error;
      }
    })();
  }

  /** The sessions that match all of `filter`, the last changed first. */
  async listSessions(filter: listing.SessionListFilter = {}): Promise<listing.SessionMetadata[]> {
    return listSessions(this.#current(), filter);
  }

  async getSessionMetadata(sessionId: string): Promise<listing.SessionMetadata | undefined> {
    const { session } = await this.session(sessionId).rpc.getMetadata();
    return session && metadataOf(session);
  }

  async getLastSessionId(): Promise<string | undefined> {
    return (await this.rpc.session.getLastId()).sessionId;
  }

  /** Erases a session from the store. */
  async deleteSession(sessionId: string): Promise<void> {
    const { success, error } = await this.session(sessionId).rpc.delete();
    if (!success) throw errorOf("session_not_found", error ?? `Session not found: ${sessionId}. Check the id.`);
  }

  ping(message?: string): Promise<wire.Pong> {
    return this.rpc.ping({ message });
  }

  getStatus(): Promise<wire.RuntimeStatus> {
    return this.rpc.status.get();
  }

  getAuthStatus(): Promise<wire.AuthStatus> {
    return this.rpc.auth.getStatus();
  }

  /** The models of the runtime's own endpoint. */
  async listModels(): Promise<wire.ModelInfo[]> {
    return this.#options.onListModels ? this.#options.onListModels() : (await this.rpc.models.list()).models;
  }

  /** Calls `handler` as sessions are created, updated and deleted. Returns a function that ends that. */
  onLifecycle(type: listing.SessionLifecycleEventType, handler: listing.SessionLifecycleHandler): () => void;
  onLifecycle(handler: listing.SessionLifecycleHandler): () => void;
  onLifecycle(first: string | listing.SessionLifecycleHandler, second?: listing.SessionLifecycleHandler): () => void {
    if (!this.#lifecycle) {
      this.#lifecycle = new Listeners();
      if (this.#channel) this.#hearLifecycle(this.#channel);
    }
    return this.#lifecycle.add(first, second);
  }

  /** Commands may be sent at once, as the bridge holds them until the runtime is ready. */
  #current(): Channel {
    if (this.#channel) return this.#channel;
    const channel = (this.#channel = new Channel(targetOf(this.#options)));
    if (this.#lifecycle) this.#hearLifecycle(channel);
    for (const host of this.#hosts) host.start(channel).catch(() => undefined);
    if (this.#options.handleSigint !== false) void channel.closed.then(beforeSigint(() => this.#windDown(channel)));
    return channel;
  }

  async #attach(opening: Opening, sessionId: string, config: ResumeSessionConfig): Promise<TenutoSession> {
    return new TenutoSession(await Attachment.open(this.#current(), this.#attached, opening, sessionId, config));
  }

  #info() {
    return this.#channel?.isClosed ? undefined : this.#channel?.info;
  }

  #hearLifecycle(channel: Channel): void {
    const event = (change: unknown) => this.#lifecycle?.emit(lifecycleOf(change as wire.Lifecycle));
    channel.open({ op: "lifecycle" }, { event, resolve: () => undefined, reject: () => undefined });
  }

  async #windDown(channel: Channel): Promise<void> {
    channel.silence();
    if (!channel.info) return this.forceStop();
    await Promise.allSettled([...this.#attached.values()].map((attachment) => attachment.stopForSigint()));
    await channel.dispatcher.quiet(CLEANUP_MS);
    await this.stop();
  }
}
