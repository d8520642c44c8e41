"""Questions to a person: the model's, and forms. The keys are the Copilot SDK's."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, get_args

from ._record import camel
from .hooks import HookInvocation
from .protocol import FormAction
from .tools import Stop

__all__ = [
    "ElicitationContext",
    "ElicitationHandler",
    "ElicitationParams",
    "ElicitationResult",
    "InputOptions",
    "SessionUi",
    "UserInputHandler",
    "UserInputRequest",
    "UserInputResponse",
]


class UserInputRequest(TypedDict):
    question: str
    choices: list[str]
    allowFreeform: bool


class _Answer(TypedDict):
    answer: str


class UserInputResponse(_Answer, total=False):
    wasFreeform: bool


class ElicitationParams(TypedDict):
    message: str
    requestedSchema: dict[str, Any]
    """A JSON Schema for an object."""


class _FromServer(TypedDict, total=False):
    elicitationSource: str
    """The MCP server that asks."""


class ElicitationContext(ElicitationParams, _FromServer):
    session_id: str
    mode: Literal["form"]
    stop: Stop


class _Action(TypedDict):
    action: FormAction


class ElicitationResult(_Action, total=False):
    content: dict[str, Any]
    """The fields, with `accept`."""


class InputOptions(TypedDict, total=False):
    title: str
    description: str
    minLength: int
    maxLength: int
    format: str
    default: str


UserInputHandler: TypeAlias = Callable[
    [UserInputRequest, HookInvocation], UserInputResponse | str | Awaitable[UserInputResponse | str]
]
ElicitationHandler: TypeAlias = Callable[[ElicitationContext], ElicitationResult | Awaitable[ElicitationResult]]


class SessionUi:
    """A session's `ui`. Its forms go to a client's `on_elicitation_request`, and to the inbox."""

    def __init__(self, call: Callable[..., Awaitable[Any]]) -> None:
        self._call = call

    async def elicitation(self, params: ElicitationParams) -> ElicitationResult:
        """Waits for the form to be filled in. One that a stop or its deadline ends has the action `cancel`."""
        fields = {camel(name): value for name, value in params.items()}
        result: ElicitationResult = await self._call("session.ui.elicitation", **fields)
        return result

    async def confirm(self, message: str) -> bool:
        """True only if the person says yes."""
        return await self._ask(message, "confirmed", {"type": "boolean", "default": True}) is True

    async def select(self, message: str, options: Sequence[str]) -> str | None:
        """The option that was chosen, or `None` if the form was declined or cancelled."""
        if isinstance(options, str) or not options:
            raise ValueError(f"`options` is {options!r}. Give a list of one or more texts.")
        chosen: str | None = await self._ask(message, "selection", {"type": "string", "enum": list(options)})
        return chosen

    async def input(self, message: str, options: InputOptions | None = None) -> str | None:
        """The text that was entered, or `None` if the form was declined or cancelled."""
        limits = {camel(name): value for name, value in (options or {}).items()}
        text: str | None = await self._ask(message, "value", limits | {"type": "string"})
        return text

    async def _ask(self, message: str, name: str, field: dict[str, Any]) -> Any:
        schema = {"type": "object", "properties": {name: field}, "required": [name]}
        result = await self.elicitation({"message": message, "requestedSchema": schema})
        return result.get("content", {}).get(name)


def _user_answer(given: object) -> dict[str, Any]:
    answer = {"answer": given} if isinstance(given, str) else given
    if not isinstance(answer, Mapping) or not isinstance(answer.get("answer"), str):
        raise TypeError(f'{given!r} does not answer a question. Give text, or {{"answer": text}}.')
    return {camel(name): value for name, value in answer.items()}


def _form_answer(given: object) -> dict[str, Any]:
    if not isinstance(given, Mapping) or given.get("action") not in get_args(FormAction):
        cure = 'Give {"action": "accept", "content": fields}, or the action "decline" or "cancel".'
        raise TypeError(f"{given!r} does not answer a form. {cure}")
    return dict(given)
