import type { PermissionHandler } from "./permission.js";
import { specOf, type Tool } from "./tool.js";
import type { ToolSet } from "./tool-set.js";
import type { SessionEvent, SessionOptions, Settings } from "./wire.js";

export type SessionEventHandler = (event: SessionEvent) => unknown;

interface CommonConfig
  extends Omit<Settings, "availableTools" | "excludedTools">,
    Pick<SessionOptions, "provider" | "clientName" | "seat"> {
  tools?: readonly Tool[];
  /** Only these tools: names, or `custom:NAME`, `builtin:NAME` and `seat:NAME`, where NAME may be `*`. */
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
const LOCAL = ["keepLostCalls", "onEvent", "onPermissionRequest"];

/**
 * @internal The params of `session.create`. The runtime judges every option that this SDK does not know, so callbacks,
 * which JSON would silently drop, are sent as marks that it can refuse or warn of.
 */
export function wireOptions(sessionId: string, config: ResumeSessionConfig): object {
  const given = Object.entries(config).filter(([name]) => !LOCAL.includes(name));
  const { provider, systemMessage, hooks } = config as typeof config & { hooks?: object };
  const { bearerTokenProvider, ...endpoint } = (provider ?? {}) as { bearerTokenProvider?: unknown };
  const sections = Object.entries(systemMessage?.sections ?? {}).map(([name, edit]) => {
    return [name, typeof edit.action === "function" ? { action: "transform" } : edit] as const;
  });
  return {
    ...Object.fromEntries(given.map(([name, value]) => [name, typeof value === "function" ? true : value])),
    sessionId,
    tools: config.tools?.map(specOf),
    availableTools: patternsOf(config.availableTools),
    excludedTools: patternsOf(config.excludedTools),
    requestPermission: Boolean(config.onPermissionRequest),
    hooks: hooks && hasCallback(hooks),
    provider: provider && bearerTokenProvider ? { ...endpoint, hasBearerTokenProvider: true } : provider,
    systemMessage: sections.length > 0 ? { ...systemMessage, sections: Object.fromEntries(sections) } : systemMessage,
  };
}

function patternsOf(tools: readonly string[] | ToolSet | undefined): unknown {
  return (tools as Partial<ToolSet> | undefined)?.toArray?.() ?? tools;
}

/** An instance of a class keeps its methods on its prototype. */
function hasCallback(hooks: object): boolean {
  return Object.getPrototypeOf(hooks) !== Object.prototype || Object.values(hooks).some(Boolean);
}
