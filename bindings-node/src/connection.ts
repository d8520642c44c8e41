import { errorOf, warn } from "./errors.js";
import { runtimePath } from "./native.js";
import type { ModelInfo } from "./wire.js";

type Environment = Record<string, string | undefined>;

export interface ChildProcessRuntimeConnection {
  /** The executable: `runtimePath()` if absent. */
  readonly path?: string;
  readonly args?: readonly string[];
  /** The runtime's whole environment. It wins over the client's `env`. */
  readonly env?: Environment;
}

export interface StdioRuntimeConnection extends ChildProcessRuntimeConnection {
  readonly kind: "stdio";
}

export interface TcpRuntimeConnection extends ChildProcessRuntimeConnection {
  readonly kind: "tcp";
  /** Any free one if absent. */
  readonly port?: number;
  /** Generated if absent. */
  readonly connectionToken?: string;
}

export interface UriRuntimeConnection {
  readonly kind: "uri";
  readonly url: string;
  readonly connectionToken?: string;
  /** The client closes once the runtime has been away for this long. It reconnects without limit if absent. */
  readonly reconnectMs?: number;
}

export type RuntimeConnection = StdioRuntimeConnection | TcpRuntimeConnection | UriRuntimeConnection;

export const RuntimeConnection = {
  /** Launches a runtime for this client alone. */
  forStdio(options: ChildProcessRuntimeConnection = {}): StdioRuntimeConnection {
    return { ...options, kind: "stdio" };
  },
  /** Launches a runtime that listens on loopback, so that other clients can join. */
  forTcp(options: Omit<TcpRuntimeConnection, "kind"> = {}): TcpRuntimeConnection {
    return { ...options, kind: "tcp" };
  },
  /** Connects to a runtime at `host:port`. */
  forUri(url: string, options: Omit<UriRuntimeConnection, "kind" | "url"> = {}): UriRuntimeConnection {
    return { ...options, kind: "uri", url };
  },
} as const;

export interface TenutoClientOptions {
  /** `RuntimeConnection.forStdio()` if absent. */
  connection?: RuntimeConnection;
  /** The state folder of a launched runtime. */
  baseDirectory?: string;
  /** Where a launched runtime runs. */
  workingDirectory?: string;
  /** The whole environment of a launched runtime: this process's if absent. */
  env?: Environment;
  logLevel?: "none" | "error" | "warning" | "info" | "debug" | "all";
  /** A launched runtime unloads a session that has been idle for this long; 0 for never. */
  sessionIdleTimeoutSeconds?: number;
  /** Recorded with every answer that this client gives. */
  name?: string;
  /** With false, Ctrl-C ends the process at once, and runs are parked and not aborted. */
  handleSigint?: boolean;
  /** Answers `listModels` in the runtime's place. */
  onListModels?: () => ModelInfo[] | Promise<ModelInfo[]>;
  /** The credential of a launched runtime for the endpoint in `COPILOT_API_URL`. */
  gitHubToken?: string;
  /** For stock programs. It has no effect, as Tenuto stores no login. */
  useLoggedInUser?: boolean;
  /** For stock programs. It has no effect, as a session gets only what it asks for. */
  mode?: "empty" | "copilot-cli";
}

const KNOWN: Record<keyof TenutoClientOptions, true> = {
  connection: true,
  baseDirectory: true,
  workingDirectory: true,
  env: true,
  logLevel: true,
  sessionIdleTimeoutSeconds: true,
  name: true,
  handleSigint: true,
  onListModels: true,
  gitHubToken: true,
  useLoggedInUser: true,
  mode: true,
};
/** These keep data away from the disk or the network, so running without them would fail open. */
const REFUSED = ["requestHandler", "sessionFs"];
const TOKEN_VARIABLE = "COPILOT_SDK_AUTH_TOKEN";

/** @internal */
export function checkClientOptions(options: TenutoClientOptions): void {
  for (const [option, value] of Object.entries(options)) {
    if (option in KNOWN || value === undefined) continue;
    const message = `Tenuto does not support the client option \`${option}\`. Leave it out.`;
    if (REFUSED.includes(option)) throw errorOf("unsupported", message, { option });
    warn(message);
  }
  const { kind } = options.connection ?? RuntimeConnection.forStdio();
  if (!["stdio", "tcp", "uri"].includes(kind)) {
    throw errorOf("invalid_params", "`connection` is not valid. Use RuntimeConnection.forStdio, forTcp or forUri.");
  }
}

/** @internal What the bridge is to launch or connect to. */
export function targetOf(options: TenutoClientOptions): object {
  const { connection = RuntimeConnection.forStdio(), name, logLevel, sessionIdleTimeoutSeconds, gitHubToken } = options;
  if (connection.kind === "uri") {
    const { url: address, connectionToken: token, reconnectMs } = connection;
    return { connect: { address, token, reconnectMs, name } };
  }
  const [args, env] = [[...(connection.args ?? [])], { ...(connection.env ?? options.env ?? process.env) }];
  if (logLevel) args.push("--log-level", logLevel);
  if (sessionIdleTimeoutSeconds !== undefined) args.push("--session-idle-timeout", String(sessionIdleTimeoutSeconds));
  if (gitHubToken) {
    args.push("--auth-token-env", TOKEN_VARIABLE);
    env[TOKEN_VARIABLE] = gitHubToken;
  }
  const listener = connection.kind === "tcp" && { port: connection.port, token: connection.connectionToken };
  const [executable, transport] = [connection.path ?? runtimePath(), { type: connection.kind, ...listener }];
  const { workingDirectory: cwd, baseDirectory: home } = options;
  return { launch: { executable, args, env, clearEnv: true, cwd, home, name, transport } };
}
