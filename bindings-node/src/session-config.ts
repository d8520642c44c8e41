import type { CallbackHandlers } from "./callbacks.js";
import { checkHooks } from "./hooks.js";
import type { PermissionHandler } from "./permission.js";
import { wireSystemMessage } from "./system-message.js";
import type { TokenOptions } from "./tokens.js";
import { specOf, type Tool } from "./tool.js";
import type { ToolSet } from "./tool-set.js";
import type * as wire from "./wire.js";

export type SessionEventHandler = (event: wire.SessionEvent) => unknown;

export interface ProviderConfig extends Omit<wire.ProviderConfig, "hasBearerTokenProvider">, TokenOptions {
  /** `openai` if absent. */
  type?: "openai" | "azure" | "anthropic" | "scripted";
  /** For `openai` and `azure`. If absent, `responses` on OpenAI's own host and `completions` elsewhere. */
  wireApi?: "completions" | "responses";
}

export interface NamedProviderConfig extends ProviderConfig {
  name: string;
}

export interface MCPStdioServerConfig extends Omit<wire.McpServerConfig, "url" | "headers"> {
  type?: "stdio" | "local";
  command: string;
  /** The stock SDK's name for `cwd`. */
  workingDirectory?: string;
}

export interface MCPHTTPServerConfig extends Omit<wire.McpServerConfig, "command" | "args" | "env" | "cwd"> {
  type?: "http" | "sse";
  url: string;
}

export type MCPServerConfig = MCPStdioServerConfig | MCPHTTPServerConfig;

export interface CustomAgentConfig extends Omit<wire.CustomAgent, "mcpServers"> {
  /** Servers whose tools only this agent gets. They are never stored. */
  mcpServers?: Record<string, MCPServerConfig>;
}

interface CommonConfig
  extends Omit<wire.Settings, "availableTools" | "excludedTools" | "customAgents" | keyof CallbackHandlers>,
    Pick<wire.SessionOptions, "models" | "clientName" | "seat">,
    CallbackHandlers {
  provider?: ProviderConfig;
  /** Endpoints for `models`. */
  providers?: readonly NamedProviderConfig[];
  /** By name. They may hold credentials and are never stored, so give them at each resume. */
  mcpServers?: Record<string, MCPServerConfig>;
  /** Roles that the session can take as its `agent`, or give to a sub-agent. */
  customAgents?: readonly CustomAgentConfig[];
  tools?: readonly Tool[];
  /** Only these tools: names, or `custom:NAME`, `builtin:NAME`, `mcp:NAME` and `seat:NAME`, where NAME may be `*`. */
  availableTools?: readonly string[] | ToolSet;
  /** Never these tools, in the same notation. Exclusion wins. */
  excludedTools?: readonly string[] | ToolSet;
  /** Without one, a call that needs permission is denied, unless `permissions` is `inbox`. */
  onPermissionRequest?: PermissionHandler;
  /** Gets every event from the instant of attaching. */
  onEvent?: SessionEventHandler;
}

export interface SessionConfig extends CommonConfig {
  /** Made up if absent. */
  sessionId?: string;
}

export interface ResumeSessionConfig extends CommonConfig {
  /** Keep open requests answerable and carry the run on. True if absent. */
  continuePendingWork?: boolean;
  /**
   * Leave a call whose host is lost open to an answer, and do not end it as `outcome_unknown`. If absent, this holds
   * only beside an explicit `continuePendingWork: true`, as in the stock SDK.
   */
  keepLostCalls?: boolean;
}

/** These stay on this side of the wire. */
const LOCAL = [
  "keepLostCalls",
  "onEvent",
  "onPermissionRequest",
  "onUserInputRequest",
  "onElicitationRequest",
  "onExitPlanModeRequest",
];

/**
 * @internal The params of `session.create`. The runtime judges every option that this SDK does not know, so callbacks,
 * which JSON would silently drop, are sent as marks that it can refuse or warn of.
 */
export function wireOptions(sessionId: string, config: ResumeSessionConfig): object {
  const given = Object.entries(config).filter(([name]) => !LOCAL.includes(name));
  const { provider, providers, hooks } = config;
  return {
    ...Object.fromEntries(given.map(([name, value]) => [name, typeof value === "function" ? true : value])),
    sessionId,
    tools: config.tools?.map(specOf),
    availableTools: patternsOf(config.availableTools),
    excludedTools: patternsOf(config.excludedTools),
    requestPermission: Boolean(config.onPermissionRequest),
    requestUserInput: config.onUserInputRequest ? true : undefined,
    requestElicitation: config.onElicitationRequest ? true : undefined,
    requestExitPlanMode: config.onExitPlanModeRequest ? true : undefined,
    hooks: hooks && checkHooks(hooks),
    provider: wireProvider(provider),
    providers: Array.isArray(providers) ? providers.map(wireProvider) : providers,
    systemMessage: wireSystemMessage(config.systemMessage),
  };
}

function patternsOf(tools: readonly string[] | ToolSet | undefined): unknown {
  return (tools as Partial<ToolSet> | undefined)?.toArray?.() ?? tools;
}

function wireProvider(provider: ProviderConfig | undefined): unknown {
  const { bearerTokenProvider, ...endpoint } = provider ?? {};
  return bearerTokenProvider ? { ...endpoint, hasBearerTokenProvider: true } : provider;
}
