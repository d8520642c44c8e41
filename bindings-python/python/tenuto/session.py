"""A session that a client is attached to."""

from __future__ import annotations

import asyncio
import contextlib
import uuid
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, overload

from . import _attachment
from ._event import AssistantMessageEvent
from ._link import Json, milliseconds, present
from ._messages import MessageId, SendOptions, id_of, send_params
from ._session_options import SessionEventHandler, SessionOptions, to_wire
from .errors import StoppedError, TenutoError
from .handle import SessionHandle
from .hooks import SessionHooks
from .options import Attachment, ModelCapabilities, ProviderConfig
from .options import CustomAgent as CustomAgentConfig
from .options import InfiniteSessions as InfiniteSessionConfig
from .options import McpServerConfig as MCPServerConfig
from .options import NamedModel as ProviderModelConfig
from .options import NamedProvider as NamedProviderConfig
from .options import SystemMessage as SystemMessageConfig
from .permissions import PermissionHandler, PermissionInvocation, PermissionNoResult, PermissionRequestResult
from .protocol import LogLevel
from .questions import ElicitationContext, ElicitationResult, SessionUi, UserInputRequest, UserInputResponse
from .streams import EventStream, Following, RunResult, RunStream, StructuredResult
from .tools import ToolResult

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

# The Copilot SDK has the names that are only passed on here in its module of the same name.
__all__ = [
    "Attachment",
    "CustomAgentConfig",
    "ElicitationContext",
    "ElicitationResult",
    "InfiniteSessionConfig",
    "MCPServerConfig",
    "MessageId",
    "NamedProviderConfig",
    "PermissionHandler",
    "PermissionInvocation",
    "PermissionNoResult",
    "PermissionRequestResult",
    "ProviderConfig",
    "ProviderModelConfig",
    "SendOptions",
    "SessionEventHandler",
    "SessionHooks",
    "SessionOptions",
    "SystemMessageConfig",
    "TenutoSession",
    "UserInputRequest",
    "UserInputResponse",
]

T = TypeVar("T")


class TenutoSession(SessionHandle):
    """Comes from a client's `create_session`, `resume_session` or `open_session`."""

    def __init__(self, attachment: _attachment.Attachment) -> None:
        super().__init__(attachment.link, attachment.session_id)
        self._attachment = attachment

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.disconnect()

    @property
    def ui(self) -> SessionUi:
        """Puts forms to a person."""
        return SessionUi(self._call)

    async def send(self, prompt: str, **options: Unpack[SendOptions]) -> MessageId:
        """Returns once the message is stored. Its run follows."""
        return id_of(await self._link.request(self._sending("send", prompt, options)))

    @overload
    async def run(
        self, prompt: str, *, output: None = None, timeout: float | None = None, **options: Unpack[SendOptions]
    ) -> RunResult: ...
    @overload
    async def run(
        self, prompt: str, *, output: type[T], timeout: float | None = None, **options: Unpack[SendOptions]
    ) -> StructuredResult[T]: ...
    async def run(
        self,
        prompt: str,
        *,
        output: type[T] | None = None,
        timeout: float | None = None,
        **options: Unpack[SendOptions],
    ) -> RunResult:
        """Sends a message and says how its run ended, whichever way that was. A timeout leaves the run going.

        With `output`, such as a pydantic model or a dataclass, the result's `output` is the reply as one of those.
        """
        if output is not None:
            if options.get("response_schema") is not None:
                raise TypeError("`output` and `response_schema` both describe the reply. Give one of them.")
            if isinstance(output, Mapping):
                raise TypeError("`output` takes a type. Give a JSON Schema as `response_schema`.")
            options["response_schema"] = output
        result = RunResult.from_dict(await self._link.request(self._sending("sendAndWait", prompt, options), timeout))
        if self._attachment.owes_idle:
            # `session.idle` left the runtime with the run's end, so any later reply comes after it.
            with contextlib.suppress(TenutoError):
                await self._link.call("ping", {}, timeout)
        return result if output is None else StructuredResult._of(result, output)

    async def send_and_wait(
        self, prompt: str, *, timeout: float | None = 60.0, **options: Unpack[SendOptions]
    ) -> AssistantMessageEvent | None:
        """As `run`, but gives the model's last message, and raises if the run fails or is suspended."""
        result = await self.run(prompt, timeout=timeout, **options)
        result.raise_if_failed()
        if result.outcome == "suspended":
            message = "The session was suspended before the run had ended. Send a message to go on."
            raise StoppedError(message, "suspended", {"messageId": result.message_id})
        return result.response

    async def send_and_wait_typed(
        self, prompt: str, response_type: type[T], *, timeout: float | None = 60.0, **options: Unpack[SendOptions]
    ) -> T:
        """The Copilot SDK's form of `run(prompt, output=response_type).output`."""
        return (await self.run(prompt, output=response_type, timeout=timeout, **options)).output

    def stream(self, prompt: str, **options: Unpack[SendOptions]) -> RunStream:
        """Sends a message at once, and gives its run's events. They include deltas if the session has `streaming`."""
        return RunStream(self._link, self._sending("stream", prompt, options))

    def on(self, handler: SessionEventHandler) -> Callable[[], None]:
        """Calls `handler` on the event loop with every event from now on. Returns a function that ends that."""
        return self._attachment.listen(handler)

    def events(self, *, after: int | None = None) -> EventStream:
        """Every event from now on, preceded by the stored ones whose `seq` is above `after`, if that is given."""
        return EventStream(self._link, present(op="subscribe", sessionId=self.session_id, after=after))

    async def follow(self) -> Following:
        """Gives what a window that opens in mid-run needs: the session so far, then events with no gap or repeat."""
        return await Following(self._link, {"op": "follow", "sessionId": self.session_id})._begin()

    async def execute(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        tool_call_id: str | None = None,
        timeout: float | None = None,
    ) -> ToolResult:
        """Calls a tool with no model involved. Cancelling the caller cancels the call."""
        call = {"toolCallId": tool_call_id or str(uuid.uuid4()), "sessionId": self.session_id}
        try:
            params = {"name": name, "arguments": arguments, "timeoutMs": milliseconds(timeout), **call}
            return ToolResult.from_dict(await self._call("session.tools.execute", **params))
        except asyncio.CancelledError:
            with contextlib.suppress(TenutoError):
                self._link.call_and_forget("tenuto.cancel", call)
            raise

    async def set_model(
        self, model: str, *, reasoning_effort: str | None = None, model_capabilities: ModelCapabilities | None = None
    ) -> None:
        """Changes the model, from the next turn on. `provider/id` names one of the session's `models`."""
        capabilities = to_wire(model_capabilities, ModelCapabilities, "model_capabilities")
        await self._call(
            "session.model.switchTo", modelId=model, reasoningEffort=reasoning_effort, modelCapabilities=capabilities
        )

    async def log(self, message: str, *, level: LogLevel | None = None, ephemeral: bool | None = None) -> None:
        """Adds a note to the log. The model does not see it."""
        await self._call("session.log", message=message, level=level, ephemeral=ephemeral)

    async def disconnect(self) -> None:
        """Leaves the session and stops this client's handlers. It parks, unless another client is attached."""
        link = self._link
        if link.is_interrupted() and self.session_id in link.unfinished:
            await link.abort(self.session_id)
        try:
            await link.request({"op": "disconnect", "sessionId": self.session_id})
        except TenutoError as error:
            if error.code not in ("connection_lost", "shutting_down", "forked"):
                raise

    def _sending(self, op: str, prompt: str, options: SendOptions) -> Json:
        params = send_params(self.session_id, prompt, options)
        self._attachment.note_send()
        return {"op": op, "params": params}
