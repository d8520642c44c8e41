"""Every failure is a `TenutoError`. Its `code` is stable, and its class groups the codes that have one cure."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

__all__ = [
    "AccessError",
    "AuthenticationError",
    "BudgetExhaustedError",
    "ConnectionLostError",
    "DispatchFailedError",
    "ForkedError",
    "HookFailedError",
    "IdempotencyConflictError",
    "InvalidOutputError",
    "InvalidRequestError",
    "LaunchError",
    "ModelError",
    "QuotaExceededError",
    "SeatError",
    "SeatTakenError",
    "SessionBusyError",
    "SessionError",
    "SessionExistsError",
    "SessionInUseError",
    "SessionNotFoundError",
    "SessionParkedError",
    "StoppedError",
    "StoreError",
    "TenutoError",
    "TimedOutError",
    "UnknownTargetError",
    "UnsupportedError",
]


class TenutoError(Exception):
    def __init__(self, message: str, code: str, details: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.details = dict(details or {})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.message, self.code, self.details)


class LaunchError(TenutoError):
    """The runtime did not start."""


class ConnectionLostError(TenutoError):
    """The runtime died or is out of reach, or the client was stopped."""


class ForkedError(TenutoError):
    """The client was started before `fork`, and belongs to the parent."""


class AuthenticationError(TenutoError):
    """The connection's token is missing or wrong."""


class AccessError(TenutoError):
    """The token's scope, read-only mode or the roots do not allow this."""


class QuotaExceededError(TenutoError):
    """The tenant has reached one of its quotas."""


class InvalidRequestError(TenutoError, ValueError):
    """The request is wrong as it stands."""


class UnsupportedError(InvalidRequestError):
    """Tenuto lacks this method or option."""


class IdempotencyConflictError(InvalidRequestError):
    """The key was used before, with another prompt."""


class SessionError(TenutoError):
    """The session is absent, or in no state to do what was asked."""


class SessionNotFoundError(SessionError):
    """There is no such session, or the client is not attached to it."""


class SessionExistsError(SessionError):
    """The id is taken."""


class SessionInUseError(SessionError):
    """Another runtime owns the session."""


class SessionBusyError(SessionError):
    """Another call is under way, or the queue is full."""


class SessionParkedError(SessionError):
    """The session was parked, or the client left it. A resume carries it on."""


class SeatError(TenutoError):
    """A seat cannot be taken, changed or written to."""


class UnknownTargetError(SeatError):
    """There is no such workspace or worker."""


class DispatchFailedError(SeatError):
    """The seat exists, but the mail could not be stored or delivered."""


class SeatTakenError(SeatError):
    """Another session has the seat. Resume that session, or despawn the seat."""


class StoppedError(TenutoError):
    """A stop ended the call."""


class TimedOutError(TenutoError, TimeoutError):
    """A deadline passed."""


class ModelError(TenutoError):
    """The model call failed."""


class HookFailedError(TenutoError):
    """A hook or a section's function raised, or returned what cannot be used."""


class BudgetExhaustedError(TenutoError):
    """The run spent its `budget`. The next message goes on from there, with a fresh one."""


class InvalidOutputError(TenutoError):
    """The model's reply does not fit the type or schema that was asked for."""


class StoreError(TenutoError):
    """The store could not be read or written."""


_BY_CODE: dict[str, type[TenutoError]] = {
    "launch_failed": LaunchError,
    "connection_lost": ConnectionLostError,
    "shutting_down": ConnectionLostError,
    "forbidden": AccessError,
    "read_only": AccessError,
    "workspace_unauthorized": AccessError,
    "quota_exceeded": QuotaExceededError,
    "workspace_not_found": InvalidRequestError,
    "ambiguous_call": InvalidRequestError,
    "too_deep": InvalidRequestError,
    "run_not_found": SessionError,
    "not_stalled": SessionError,
    "unsupported": UnsupportedError,
    "method_not_found": UnsupportedError,
    "session_not_found": SessionNotFoundError,
    "session_exists": SessionExistsError,
    "session_in_use": SessionInUseError,
    "session_busy": SessionBusyError,
    "queue_full": SessionBusyError,
    "session_parked": SessionParkedError,
    "idempotency_conflict": IdempotencyConflictError,
    "unknown_target": UnknownTargetError,
    "dispatch_failed": DispatchFailedError,
    "seat_taken": SeatTakenError,
    "reserved_label": SeatError,
    "not_a_lead": SeatError,
    "too_many_workers": SeatError,
    "too_many_hops": SeatError,
    "not_in_handoff": SessionError,
    "cancelled": StoppedError,
    "user_aborted": StoppedError,
    "aborted": StoppedError,
    "suspended": StoppedError,
    "timeout": TimedOutError,
    "hook_failed": HookFailedError,
    "budget_exhausted": BudgetExhaustedError,
    "invalid_output": InvalidOutputError,
}
_BY_FIRST_WORD: dict[str, type[TenutoError]] = {
    "authentication": AuthenticationError,
    "invalid": InvalidRequestError,
    "model": ModelError,
    "session": SessionError,
    "store": StoreError,
}


def _error(code: str, message: str, details: Mapping[str, Any] | None = None) -> TenutoError:
    kind = _BY_CODE.get(code) or _BY_FIRST_WORD.get(code.partition("_")[0], TenutoError)
    return kind(message, code, details)


def _from_wire(error: Mapping[str, Any]) -> TenutoError:
    details = dict(error["data"])
    return _error(details.pop("code"), error["message"], details)
