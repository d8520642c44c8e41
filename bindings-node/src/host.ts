import { Attachment } from "./attachment.js";
import type { Channel } from "./channel.js";
import { errorOf, messageOf, TenutoError, warn } from "./errors.js";
import type { CallOptions } from "./handle.js";
import { type MessageOptions, sendParams } from "./message.js";
import type { ResumeSessionConfig } from "./session-config.js";
import type * as wire from "./wire.js";

export type Labels = Record<string, string>;

/** Makes the config with which a host opens a session. It is called at each opening. */
export type HostConfig = (sessionId: string, labels: Labels) => ResumeSessionConfig | Promise<ResumeSessionConfig>;

export interface HostOptions {
  /** How many stalled sessions to take up at once: 100 if absent. */
  limit?: number;
}

export interface HostSendOptions extends CallOptions {
  /** For a session that does not exist yet, beside the host's own. */
  labels?: Labels;
}

interface Setting extends HostOptions {
  labels: Labels;
  options: HostConfig;
  attached: Map<string, Attachment>;
  /** The hosts that the client starts again when it is started again. */
  siblings: Set<Host>;
}

interface Asked {
  ticket: number;
  sessionId: string;
  labels: Labels;
}

/** The host's part in one life of its client. */
interface Life {
  channel: Channel;
  id: number;
  started: Promise<unknown>;
  ended: Promise<Error | undefined>;
}

/** A worker for the sessions with certain labels. It pauses while its client is stopped, and goes on at `start()`. */
export class Host implements AsyncDisposable {
  readonly #setting: Setting;
  #life!: Life;

  /** @internal */
  constructor(setting: Setting) {
    this.#setting = setting;
  }

  /** Resolves to the message's id once it is stored. It creates the session if there is none. */
  async send(sessionId: string, message: string | MessageOptions, options: HostSendOptions = {}): Promise<string> {
    const { labels, signal } = options;
    const { channel, id, started } = this.#life;
    const command = { op: "hostSend", target: id, labels, params: sendParams(sessionId, message) };
    await started;
    return (await channel.request<wire.Sent>(command, { signal })).messageId;
  }

  /** Takes no more sessions, and leaves each once none of its tools is running, or else after `graceMs` (10 s). */
  async stop({ graceMs }: { graceMs?: number } = {}): Promise<void> {
    this.#setting.siblings.delete(this);
    const { channel, id, started } = this.#life;
    const command = { op: "stopHost", target: id, graceMs: graceMs && Math.min(graceMs, Number.MAX_SAFE_INTEGER) };
    await started.then(() => channel.request(command)).catch(() => undefined);
  }

  /** Resolves when the host or its client is stopped, and rejects if the client has lost its runtime for good. */
  async wait(): Promise<void> {
    const failure = await this.#life.ended;
    if (failure) throw failure;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  /** @internal */
  start(channel: Channel): Promise<unknown> {
    const { labels, limit } = this.#setting;
    let onEnded!: (failure?: Error) => void;
    const ended = new Promise<Error | undefined>((resolve) => (onEnded = resolve));
    let id!: number;
    const started = new Promise((head, onRefused) => {
      const event = (asked: unknown) => void this.#supply(channel, asked as Asked);
      const reject = (error: Error) => {
        onRefused(error);
        onEnded(channel.wasStopped ? undefined : error);
      };
      id = channel.open({ op: "host", labels, limit }, { head, event, resolve: () => onEnded(), reject });
    });
    this.#life = { channel, id, started, ended };
    return started;
  }

  async #supply(channel: Channel, { ticket, sessionId, labels }: Asked): Promise<void> {
    let config: ResumeSessionConfig | undefined;
    try {
      config = await this.#setting.options(sessionId, labels);
      if (Object(config) !== config) throw errorOf("invalid_params", "It gave no config. Return an object.");
      await Attachment.open(channel, this.#setting.attached, { ticket }, sessionId, config);
    } catch (thrown) {
      // The host reports a refusal itself, unless it is only that another host came first.
      const isRefusal = config !== undefined && thrown instanceof TenutoError;
      if (!isRefusal) warn("A host's `options` failed.", thrown);
      channel.post({ op: "answer", ticket, error: messageOf(thrown) });
    }
  }
}
