import type { HookInvocation } from "./hooks.js";
import type * as wire from "./wire.js";

/** Gives a section's new text. If it throws, the run fails as `hook_failed`. */
export type SectionTransformFn = (content: string, invocation: HookInvocation) => string | Promise<string>;

export interface SectionOverride {
  action: Exclude<wire.SectionAction, "transform"> | SectionTransformFn;
  content?: string;
}

export interface SystemMessageConfig extends Omit<wire.SystemMessage, "sections"> {
  /** With the mode `customize`: edits, by the section's name. */
  sections?: Record<string, SectionOverride>;
}

/** @internal */
export function wireSystemMessage(config: SystemMessageConfig | undefined): unknown {
  const sections = Object.entries(config?.sections ?? {}).map(([name, edit]) => {
    return [name, typeof edit.action === "function" ? { action: "transform" } : edit] as const;
  });
  return sections.length > 0 ? { ...config, sections: Object.fromEntries(sections) } : config;
}

/** @internal */
export async function transformSections(
  config: SystemMessageConfig,
  { sessionId, sections }: wire.TransformParams,
  signal: AbortSignal,
): Promise<wire.Transformed> {
  const transformed = { ...sections };
  for (const [name, section] of Object.entries(sections)) {
    const action = config.sections?.[name]?.action;
    if (typeof action !== "function") continue;
    signal.throwIfAborted();
    const content = await action(section.content, { sessionId, signal });
    if (typeof content !== "string") throw new TypeError(`The action of '${name}' gave no text. Return a string.`);
    transformed[name] = { content };
  }
  return { sections: transformed };
}
