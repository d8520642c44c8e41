import type { Decision, PermissionRequest } from "./wire.js";

export interface PermissionDecision extends Decision {
  /** With an approval: the call runs with these in place of the ones shown. */
  arguments?: Record<string, unknown>;
}

/** `no-result` leaves the request open, for someone else to answer. */
export type PermissionRequestResult = PermissionDecision | { kind: "no-result" };

export interface PermissionInvocation {
  sessionId: string;
  requestId: string;
  callId: string;
  /** Aborts when the answer is no longer wanted: someone else gave one, or the call was stopped. */
  signal: AbortSignal;
}

/** A handler that throws denies the call. */
export type PermissionHandler = (
  request: PermissionRequest,
  invocation: PermissionInvocation,
) => PermissionRequestResult | Promise<PermissionRequestResult>;

export const approveAll: PermissionHandler = () => ({ kind: "approve-once" });

/** @internal */
export async function decide(
  handler: PermissionHandler,
  request: PermissionRequest,
  invocation: PermissionInvocation,
): Promise<{ result?: Decision; arguments?: unknown }> {
  const decision = (await handler(request, invocation)) as PermissionRequestResult | undefined;
  if (typeof decision?.kind !== "string") {
    throw new TypeError('It gave no decision. Return one, such as { kind: "approve-once" } or { kind: "reject" }.');
  }
  if (decision.kind === "no-result") return {};
  return { result: { kind: decision.kind, feedback: decision.feedback }, arguments: decision.arguments };
}
