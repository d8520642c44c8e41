"""Reviewing the plan of an agent in plan mode. The keys are the Copilot SDK's."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias, TypedDict

from ._record import camel
from .hooks import HookInvocation
from .protocol import PlanAction

__all__ = ["ExitPlanModeHandler", "ExitPlanModeRequest", "ExitPlanModeResult"]


class ExitPlanModeRequest(TypedDict):
    summary: str
    planContent: str
    actions: list[PlanAction]
    recommendedAction: PlanAction


class _Verdict(TypedDict):
    approved: bool


class ExitPlanModeResult(_Verdict, total=False):
    selectedAction: PlanAction
    feedback: str
    """What the model is told. A refusal without it ends the run."""


ExitPlanModeHandler: TypeAlias = Callable[
    [ExitPlanModeRequest, HookInvocation], ExitPlanModeResult | bool | Awaitable[ExitPlanModeResult | bool]
]


def _plan_answer(given: object) -> dict[str, Any]:
    answer = {"approved": given} if isinstance(given, bool) else given
    if not isinstance(answer, Mapping) or not isinstance(answer.get("approved"), bool):
        raise TypeError(f'{given!r} does not answer a plan. Give True, or {{"approved": False, "feedback": text}}.')
    return {camel(name): value for name, value in answer.items()}
