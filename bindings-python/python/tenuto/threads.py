"""Threads: sessions that run with nobody attached, so that a program can start one, leave, and come back."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from . import protocol
from ._link import Json, Link, present
from ._messages import MessageId, SendOptions, id_of, send_params
from ._session_options import to_wire, tool_spec
from .errors import InvalidRequestError
from .handle import SessionHandle
from .options import Budget
from .protocol import RunReport
from .streams import RunStream
from .tools import Tool

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Thread", "Threads"]


class Threads:
    """A client's `threads`."""

    def __init__(self, link: Callable[[], Link]) -> None:
        self._link = link

    async def create(
        self,
        title: str,
        *,
        workspace: str | None = None,
        prompt: str | None = None,
        context: str | None = None,
        model: str | None = None,
        instructions: str | None = None,
        tools: Sequence[Tool] | None = None,
        labels: Mapping[str, str] | None = None,
        permission_timeout_ms: int | None = None,
        budget: Budget | None = None,
        retry_for_ms: int | None = None,
        fallback_models: Sequence[str] | None = None,
        mode: protocol.SessionMode | None = None,
        enable_file_change_tracking: bool | None = None,
        reply_while_waiting: bool | None = None,
        job_lifetime_ms: int | None = None,
        idempotency_key: str | None = None,
    ) -> Thread:
        """Stores a thread and its first `prompt` together, or neither. Its `tools` must be deferred."""
        params = present(
            title=title,
            workspace=workspace,
            prompt=prompt,
            context=context,
            model=model,
            instructions=instructions,
            tools=[_deferred_spec(tool) for tool in tools] if tools else None,
            labels=labels,
            permissionTimeoutMs=permission_timeout_ms,
            budget=to_wire(budget, Budget, "budget"),
            retryForMs=retry_for_ms,
            fallbackModels=fallback_models,
            mode=mode,
            enableFileChangeTracking=enable_file_change_tracking,
            replyWhileWaiting=reply_while_waiting,
            jobLifetimeMs=job_lifetime_ms,
            idempotencyKey=idempotency_key,
        )
        link = self._link()
        return Thread(link, await link.call("tenuto.threads.create", params))

    async def get(self, thread_id: str) -> Thread:
        """Any session's id will do."""
        link = self._link()
        return Thread(link, await link.call("tenuto.threads.get", {"sessionId": thread_id}))

    async def list(self, *, limit: int | None = None) -> builtins.list[Thread]:
        """Every session, or the newest `limit`, the newest first."""
        link = self._link()
        return [Thread(link, it) for it in await link.all_pages("tenuto.threads.list", {}, limit)]


class Thread(SessionHandle):
    """Nothing here attaches, so the thread goes on when a wait is cancelled, a stream closed or the client stopped."""

    def __init__(self, link: Link, described: Json) -> None:
        super().__init__(link, described["id"])
        self.id = self.session_id
        self.info = protocol.Thread.from_dict(described)
        """Its title, workspace, directory and state, as they were when this object was made."""
        self.started: bool = described.get("started", False)
        """The `create` that gave this object had a prompt."""
        self.message_id: str | None = described.get("messageId")
        """That prompt's id."""
        self.already_present: bool = described.get("alreadyPresent", False)
        """That `create` repeated an idempotency key, and stored nothing."""

    async def send(self, prompt: str, **options: Unpack[SendOptions]) -> MessageId:
        """Returns once the message is stored. Its run follows."""
        return id_of(await self._link.call("session.send", send_params(self.id, prompt, options)))

    async def wait(
        self, message_id: str | None = None, *, timeout: float | None = None, until_ended: bool = False
    ) -> RunReport:
        """As `wait_for_run`. Without an id, it waits for the thread's latest message, whoever sent that."""
        if message_id is None:
            message_id = str(await self._link.request({"op": "latestMessage", "sessionId": self.id}))
        return await self.wait_for_run(message_id, timeout=timeout, until_ended=until_ended)

    def stream(self, prompt: str, **options: Unpack[SendOptions]) -> RunStream:
        """Sends a message at once, and gives its run's events. It stays open while the run waits for an answer."""
        return RunStream(self._link, {"op": "observeRun", "params": send_params(self.id, prompt, options)})


def _deferred_spec(tool: Tool) -> Json:
    spec = tool_spec(tool)
    if tool.handler:
        cure = "Make it `deferred`, or host it with `resume_session` on the thread's id."
        raise InvalidRequestError(f"A thread has no client to run the tool `{tool.name}`. {cure}", "invalid_params")
    return spec
