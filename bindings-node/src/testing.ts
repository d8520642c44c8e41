// For testing an application against the real runtime, with no network and nothing left behind.

import { fs, os, path } from "./builtins.js";
import { TenutoClient } from "./client.js";
import { RuntimeConnection, type TenutoClientOptions } from "./connection.js";
import { errorOf } from "./errors.js";
import { stringify } from "./json.js";
import type { ProviderConfig } from "./session-config.js";
import type { ScriptedReply, Usage } from "./wire.js";

export type { ScriptedReply };

/** Text alone is a final answer. */
export type Reply = string | ScriptedReply;

/** A reply in which the model calls one tool. */
export function call(name: string, args: object = {}): ScriptedReply {
  return { toolCalls: [{ name, arguments: args }] };
}

/** A reply that reports this usage, such as `{ inputTokens: 1200 }`, in place of an estimate. */
export function reply(given: Reply, usage: Usage): ScriptedReply {
  return typeof given === "string" ? { text: given, usage } : { ...given, usage };
}

interface ChatMessage {
  role: "system" | "user" | "assistant" | "tool";
  content?: string | null;
  [field: string]: unknown;
}

interface ChatTool {
  name: string;
  description?: string;
  parameters?: Record<string, unknown>;
}

/** What the runtime asked of the model. */
export class ModelRequest {
  readonly messages: ChatMessage[];
  /** By name. */
  readonly tools: Record<string, ChatTool>;

  constructor(
    /** A request of Chat Completions. */
    readonly body: { messages: ChatMessage[]; tools?: { function: ChatTool }[]; [field: string]: unknown },
  ) {
    this.messages = body.messages;
    this.tools = Object.fromEntries((body.tools ?? []).map((tool) => [tool.function.name, tool.function]));
  }

  /** The content of each message with this role. */
  texts(role: ChatMessage["role"]): string[] {
    return this.messages.filter((message) => message.role === role).map(({ content }) => content ?? "");
  }
}

/** Gives each session these replies in order, through kills and resumes. */
export class ScriptedModel {
  /** The session option that leads here. */
  readonly provider: ProviderConfig & Required<Pick<ProviderConfig, "script" | "record">>;

  constructor(replies: readonly Reply[] = []) {
    const script = replies.map((reply) => (typeof reply === "string" ? { text: reply } : reply));
    this.provider = { type: "scripted", script, record: path.join(temporaryFolder("model-"), "requests.jsonl") };
  }

  /** Every request so far, from any session, oldest first. */
  get requests(): ModelRequest[] {
    const { record } = this.provider;
    // What follows the last newline is still being written.
    const lines = fs.existsSync(record) ? fs.readFileSync(record, "utf8").split("\n").slice(0, -1) : [];
    return lines.map((line) => new ModelRequest(JSON.parse(line) as ModelRequest["body"]));
  }
}

export interface HarnessOptions extends Omit<TenutoClientOptions, "baseDirectory"> {
  /** Text for the home's `tenuto.toml`, such as workspaces. Its paths are relative to the home. */
  toml?: string;
}

/** A client, and a runtime with a temporary home and a scripted model. */
export class Harness implements AsyncDisposable {
  /** The state folder. Give it to another process as `TENUTO_HOME`. */
  readonly home: string;
  /** The runtime's default endpoint, so that the code under test needs no `provider`. */
  readonly model: ScriptedModel;
  readonly client: TenutoClient;

  constructor(replies: readonly Reply[] = [], { toml = "", ...options }: HarnessOptions = {}) {
    const { connection = RuntimeConnection.forStdio() } = options;
    if (connection.kind === "uri") {
      throw errorOf("invalid_params", "A harness launches its own runtime. Use forStdio or forTcp.");
    }
    this.home = temporaryFolder("home-");
    this.model = new ScriptedModel(replies);
    const [config, { script, record }] = [path.join(this.home, "tenuto.toml"), this.model.provider];
    const provider = ['type = "scripted"', 'script = "script.json"', `record = ${JSON.stringify(record)}`];
    fs.writeFileSync(path.join(this.home, "script.json"), stringify(script));
    fs.writeFileSync(config, [toml, "[providers.scripted]", ...provider, ""].join("\n"));
    const args = [...(connection.args ?? []), "--config", config];
    this.client = new TenutoClient({ ...options, connection: { ...connection, args }, baseDirectory: this.home });
  }

  /** Kills the runtime with no warning, and starts `client` again on the same home. Resume the sessions then. */
  async killAndRestart(): Promise<void> {
    await this.client.forceStop();
    await this.client.start();
  }

  /** Stops the client and removes the home. */
  async stop(): Promise<void> {
    await this.client.stop();
    remove(this.home);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }
}

let root: string | undefined;

/** A session may outlast any object here, so what is not removed sooner stays until the process ends. */
function temporaryFolder(prefix: string): string {
  if (!root) {
    const made = (root = fs.mkdtempSync(path.join(os().tmpdir(), "tenuto-")));
    process.once("exit", () => remove(made));
  }
  return fs.mkdtempSync(path.join(root, prefix));
}

function remove(folder: string): void {
  fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
