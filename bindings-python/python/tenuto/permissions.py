"""What a permission handler is given, and what it may answer."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, ClassVar, TypeAlias, TypedDict

from .protocol import Decision, PermissionRequest
from .tools import Stop

__all__ = [
    "PermissionDecisionApproveForSession",
    "PermissionDecisionApproveOnce",
    "PermissionDecisionReject",
    "PermissionDecisionUserNotAvailable",
    "PermissionHandler",
    "PermissionHandlerFn",
    "PermissionInvocation",
    "PermissionNoResult",
    "PermissionRequestResult",
]


class PermissionInvocation(TypedDict):
    session_id: str
    request_id: str
    call_id: str
    stop: Stop


class PermissionDecisionApproveOnce(Decision):
    """Lets this one call run, with `arguments` in place of the ones that were shown, if given."""

    def __init__(self, approved_interactively: bool | None = None, *, arguments: Mapping[str, Any] | None = None):
        super().__init__(kind="approve-once")
        if arguments is not None:
            self.raw["arguments"] = dict(arguments)


class PermissionDecisionApproveForSession(Decision):
    """Lets this call run, and any later one of the session that the request's `session_rules` cover."""

    def __init__(self) -> None:
        super().__init__(kind="approve-for-session")


class PermissionDecisionReject(Decision):
    """Refuses the call. With `feedback`, the model is told why and the run goes on."""

    def __init__(self, feedback: str | None = None) -> None:
        super().__init__(kind="reject", feedback=feedback)


class PermissionDecisionUserNotAvailable(Decision):
    """Refuses the call, because nobody can be asked."""

    def __init__(self) -> None:
        super().__init__(kind="user-not-available")


@dataclasses.dataclass(frozen=True)
class PermissionNoResult:
    """Leaves the request open, for anyone to answer later."""

    kind: ClassVar[str] = "no-result"


PermissionRequestResult: TypeAlias = Decision | PermissionNoResult
PermissionHandlerFn: TypeAlias = Callable[
    [PermissionRequest, PermissionInvocation], PermissionRequestResult | Awaitable[PermissionRequestResult]
]


class PermissionHandler:
    @staticmethod
    def approve_all(request: PermissionRequest, invocation: PermissionInvocation) -> PermissionRequestResult:
        return PermissionDecisionApproveOnce()


def _permission_answer(verdict: object) -> dict[str, Any]:
    if isinstance(verdict, PermissionNoResult):
        return {}
    if not isinstance(verdict, Decision):
        raise TypeError(
            f"The permission handler returned {verdict!r}, so the call is denied. "
            "Return PermissionDecisionApproveOnce(), PermissionDecisionReject() or PermissionNoResult()."
        )
    decision = dict(verdict.raw)
    return {"arguments": decision.pop("arguments", None), "result": decision}
