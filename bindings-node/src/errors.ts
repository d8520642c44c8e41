import type { ErrorCode } from "./wire.js";

/** Every failure that Tenuto reports. Its `message` names the cause and the cure. */
export class TenutoError extends Error {
  override name = "TenutoError";

  constructor(
    /** Stable. A newer runtime may give a code that this type does not list. */
    readonly code: ErrorCode,
    message: string,
    /** Whatever else the runtime said, such as `option` or `cleanup`. */
    readonly details: Readonly<Record<string, unknown>> = {},
  ) {
    super(message);
  }
}

/** The runtime could not be started. */
export class LaunchError extends TenutoError {
  override name = "LaunchError";
}

/** The runtime died or cannot be reached, or the client was stopped. */
export class ConnectionLostError extends TenutoError {
  override name = "ConnectionLostError";
}

/** The runtime refused the connection's token. */
export class AuthenticationError extends TenutoError {
  override name = "AuthenticationError";
}

/** The token's scope, read-only mode or the authorised roots do not allow this. */
export class AccessError extends TenutoError {
  override name = "AccessError";
}

/** The tenant has reached one of its quotas. */
export class QuotaExceededError extends TenutoError {
  override name = "QuotaExceededError";
}

/** The request is wrong as it stands. */
export class InvalidRequestError extends TenutoError {
  override name = "InvalidRequestError";
}

/** Tenuto lacks this method or option. */
export class UnsupportedError extends InvalidRequestError {
  override name = "UnsupportedError";
}

/** The key was used before, with another prompt. */
export class IdempotencyConflictError extends InvalidRequestError {
  override name = "IdempotencyConflictError";
}

/** The session is absent, or in no state to do what was asked. */
export class SessionError extends TenutoError {
  override name = "SessionError";
}

/** There is no such session, or the client is not attached to it. */
export class SessionNotFoundError extends SessionError {
  override name = "SessionNotFoundError";
}

/** The id is taken. */
export class SessionExistsError extends SessionError {
  override name = "SessionExistsError";
}

/** Another runtime owns the session. */
export class SessionInUseError extends SessionError {
  override name = "SessionInUseError";
}

/** Another call is under way, or the queue is full. */
export class SessionBusyError extends SessionError {
  override name = "SessionBusyError";
}

/** The session was parked, or the client left it. A resume carries it on. */
export class SessionParkedError extends SessionError {
  override name = "SessionParkedError";
}

/** A seat cannot be taken, changed or written to. */
export class SeatError extends TenutoError {
  override name = "SeatError";
}

/** There is no such workspace or worker. */
export class UnknownTargetError extends SeatError {
  override name = "UnknownTargetError";
}

/** The seat exists, but the mail did not reach it. */
export class DispatchFailedError extends SeatError {
  override name = "DispatchFailedError";
}

/** Another session has the seat. */
export class SeatTakenError extends SeatError {
  override name = "SeatTakenError";
}

/** The store failed, and what was asked was not stored. */
export class StoreError extends TenutoError {
  override name = "StoreError";
}

/** A model call failed, and its run with it. */
export class ModelError extends TenutoError {
  override name = "ModelError";
}

/** A stop ended the call. */
export class StoppedError extends TenutoError {
  override name = "StoppedError";
}

/** A deadline passed. */
export class TimedOutError extends TenutoError {
  override name = "TimedOutError";
}

/** A hook or a section's action threw, or gave what the runtime could not use. */
export class HookFailedError extends TenutoError {
  override name = "HookFailedError";
}

/** The run spent its budget. The session can go on with another message. */
export class BudgetExhaustedError extends TenutoError {
  override name = "BudgetExhaustedError";
}

/** The model gave no reply that fits the message's schema. */
export class InvalidOutputError extends TenutoError {
  override name = "InvalidOutputError";
}

const CLASSES: [RegExp, typeof TenutoError][] = [
  [/^launch_failed$/, LaunchError],
  [/^(connection_lost|shutting_down)$/, ConnectionLostError],
  [/^authentication_/, AuthenticationError],
  [/^(forbidden|read_only|workspace_unauthorized)$/, AccessError],
  [/^quota_exceeded$/, QuotaExceededError],
  [/^(unsupported|method_not_found)$/, UnsupportedError],
  [/^idempotency_conflict$/, IdempotencyConflictError],
  [/^hook_failed$/, HookFailedError],
  [/^budget_exhausted$/, BudgetExhaustedError],
  [/^invalid_output$/, InvalidOutputError],
  [/^(invalid_.*|ambiguous_call|too_deep|workspace_not_found)$/, InvalidRequestError],
  [/^session_not_found$/, SessionNotFoundError],
  [/^session_exists$/, SessionExistsError],
  [/^session_in_use$/, SessionInUseError],
  [/^(session_busy|queue_full)$/, SessionBusyError],
  [/^session_parked$/, SessionParkedError],
  [/^(session_.*|run_not_found|not_in_handoff|not_stalled)$/, SessionError],
  [/^unknown_target$/, UnknownTargetError],
  [/^dispatch_failed$/, DispatchFailedError],
  [/^seat_taken$/, SeatTakenError],
  [/^(reserved_label|not_a_lead|too_many_workers|too_many_hops)$/, SeatError],
  [/^store_/, StoreError],
  [/^model_/, ModelError],
  [/^(cancelled|user_aborted|aborted|suspended)$/, StoppedError],
  [/^timeout$/, TimedOutError],
];

/** @internal A JSON-RPC error object. */
export interface WireError {
  message: string;
  data: { code: ErrorCode };
}

/** @internal */
export function errorOf(code: ErrorCode, message: string, details?: Record<string, unknown>): TenutoError {
  const Class = CLASSES.find(([codes]) => codes.test(code))?.[1] ?? TenutoError;
  return new Class(code, message, details);
}

/** @internal */
export function fromWire({ message, data: { code, ...details } }: WireError): TenutoError {
  return errorOf(code, message, details);
}

/** @internal JavaScript can throw any value, even one that has no text. */
export function messageOf(thrown: unknown): string {
  try {
    return String(thrown instanceof Error ? (thrown.message as unknown) : thrown);
  } catch {
    return "A value that cannot be shown was thrown.";
  }
}

/** @internal Reports a fault in the application that has no caller to go to. */
export function warn(message: string, thrown?: unknown): void {
  const detail = thrown instanceof Error ? thrown.stack : thrown === undefined ? undefined : messageOf(thrown);
  process.emitWarning(message, { type: "TenutoWarning", detail });
}
