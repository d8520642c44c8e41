"""What the runtime asks of a program besides tools and permissions: hooks, questions, forms, tokens and prompts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from typing import Any, Protocol

from . import hooks
from ._record import Record, camel
from ._suggestion import suggestion
from .hooks import HookInvocation, SessionHooks
from .planning import ExitPlanModeHandler, _plan_answer
from .questions import ElicitationHandler, UserInputHandler, _form_answer, _user_answer
from .tokens import BearerTokenProvider, ProviderTokenArgs
from .tools import Stop

Json = dict[str, Any]

_RENAMED_INPUTS = {"cwd": "workingDirectory", "stop_hook_active": "stopHookActive"}
# The Copilot SDK's hooks may return these, and they have no effect.
_IGNORED_OUTPUTS = {"suppressOutput", "modifiedConfig"}


class Job(Protocol):
    stop: Stop

    async def invoke(self, handler: Callable[..., Any], *arguments: Any) -> Any: ...


class Callbacks:
    def __init__(
        self,
        session_hooks: SessionHooks | None,
        on_question: UserInputHandler | None,
        on_form: ElicitationHandler | None,
        on_plan: ExitPlanModeHandler | None,
        sections: Mapping[str, Callable[[str], Any]],
        token_providers: Mapping[str, BearerTokenProvider],
    ) -> None:
        _check_function("on_user_input_request", on_question)
        _check_function("on_elicitation_request", on_form)
        _check_function("on_exit_plan_mode_request", on_plan)
        self._on_plan = on_plan
        self._hooks = None if session_hooks is None else _by_hook_type(session_hooks)
        self._on_question, self._on_form, self._sections = on_question, on_form, sections
        for token_provider in token_providers.values():
            _check_function("bearer_token_provider", token_provider)
        self._token_providers = token_providers

    async def serve(self, method: str, params: Json, job: Job) -> Json:
        invocation = HookInvocation(session_id=params["sessionId"], stop=job.stop)
        asked = {name: value for name, value in params.items() if name != "sessionId"}
        match method:
            case "hooks.invoke" if self._hooks is not None:
                if not (hook := self._hooks.get(params["hookType"])):
                    return {}
                output = await job.invoke(hook, _hook_input(params["input"]), invocation)
                return {"output": _hook_output(params["hookType"], output)}
            case "userInput.request" if self._on_question:
                return _user_answer(await job.invoke(self._on_question, {"choices": [], **asked}, invocation))
            case "elicitation.requested" if self._on_form:
                return _form_answer(await job.invoke(self._on_form, {"mode": "form", **asked, **invocation}))
            case "exitPlanMode.request" if self._on_plan:
                return _plan_answer(await job.invoke(self._on_plan, asked, invocation))
            case "systemMessage.transform":
                sections = params["sections"].items()
                return {"sections": {name: await self._transform(name, it["content"], job) for name, it in sections}}
            case "providerToken.getToken" if params["providerName"] in self._token_providers:
                return {"token": await self._token(params["providerName"], params["sessionId"], job)}
        raise LookupError(f"The session was opened with no handler for {method}. Resume it with one.")

    async def _token(self, name: str, session_id: str, job: Job) -> str:
        arguments = ProviderTokenArgs(provider_name=name, session_id=session_id)
        token = await job.invoke(self._token_providers[name], arguments)
        if not isinstance(token, str):
            # The value is not shown, since it may hold the token.
            raise TypeError(f"`bearer_token_provider` returned a {type(token).__name__}. Return the token's text.")
        return token

    async def _transform(self, name: str, content: str, job: Job) -> Json:
        if name not in self._sections:
            raise LookupError(f"The section `{name}` has no function. Give one as its `action`.")
        # A stop cannot cancel the thread of the section before this one.
        if job.stop.is_set():
            return {"content": content}
        text = await job.invoke(self._sections[name], content)
        if not isinstance(text, str):
            raise TypeError(f"The function of the section `{name}` returned {text!r}. Return the section's text.")
        return {"content": text}


def _check_function(name: str, handler: object) -> None:
    if handler is not None and not callable(handler):
        raise TypeError(f"`{name}` is {handler!r}. Give a function.")


def _by_hook_type(given: Mapping[str, Any]) -> dict[str, Callable[..., Any] | None]:
    if not isinstance(given, Mapping):
        raise TypeError(f'`hooks` is {given!r}. Give a dictionary, such as {{"on_pre_tool_use": check}}.')
    for name, hook in given.items():
        if name not in SessionHooks.__annotations__:
            raise TypeError(f"`{name}` is not a hook.{suggestion(name, SessionHooks.__annotations__)}")
        _check_function(name, hook)
    return {camel(name.removeprefix("on_")): hook for name, hook in given.items()}


def _hook_input(wire: Json) -> Json:
    given = {_RENAMED_INPUTS.get(name, name): value for name, value in wire.items()}
    return given | {"timestamp": datetime.fromtimestamp(wire["timestamp"] / 1000, timezone.utc)}


def _hook_output(hook_type: str, output: object) -> Json | None:
    """The runtime passes over a key that it does not know, so a misspelt refusal would let the call run."""
    shape = getattr(hooks, f"{hook_type[0].upper()}{hook_type[1:]}HookOutput", None)
    if output is None or shape is None:
        return None
    if not isinstance(output, Mapping):
        raise TypeError(f"The hook returned {output!r}. Return a dictionary, or None.")
    wire = {camel(name): value.raw if isinstance(value, Record) else value for name, value in output.items()}
    if unknown := wire.keys() - shape.__annotations__.keys() - _IGNORED_OUTPUTS:
        raise TypeError(f"The hook returned the key `{min(unknown)}`. Use only {', '.join(shape.__annotations__)}.")
    return wire
