// Sessions as the stock SDK describes them: with dates, and `workingDirectory` where the wire has `cwd`.

import type { Channel } from "./channel.js";
import type * as wire from "./wire.js";

type Dated<Record> = Omit<Record, "startTime" | "modifiedTime"> & { startTime: Date; modifiedTime: Date };

export type SessionMetadata = Omit<Dated<wire.SessionMetadata>, "context"> & { context?: { workingDirectory: string } };

export interface SessionListFilter extends Omit<wire.ListFilter, "cwd"> {
  workingDirectory?: string;
  /** A session must have every one of these. */
  labels?: Record<string, string>;
  state?: wire.SessionState;
}

export type SessionLifecycleEventType = wire.LifecycleKind;
export type SessionLifecycleEvent = Omit<wire.Lifecycle, "metadata"> & { metadata?: Dated<wire.LifecycleMetadata> };
export type SessionLifecycleHandler = (event: SessionLifecycleEvent) => unknown;

/** @internal */
export async function listSessions(channel: Channel, filter: SessionListFilter): Promise<SessionMetadata[]> {
  const { labels, state, workingDirectory: cwd, ...git } = filter;
  const params = { filter: { cwd, ...git }, labels, state };
  return (await channel.request<wire.SessionMetadata[]>({ op: "listSessions", params })).map(metadataOf);
}

/** @internal */
export function metadataOf({ context, ...rest }: wire.SessionMetadata): SessionMetadata {
  return { ...dated(rest), ...(context && { context: { workingDirectory: context.cwd } }) };
}

/** @internal */
export function lifecycleOf({ metadata, ...rest }: wire.Lifecycle): SessionLifecycleEvent {
  return { ...rest, ...(metadata && { metadata: dated(metadata) }) };
}

function dated<Record extends wire.LifecycleMetadata>(record: Record): Dated<Record> {
  return { ...record, startTime: new Date(record.startTime), modifiedTime: new Date(record.modifiedTime) };
}
