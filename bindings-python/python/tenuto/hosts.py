"""Hosts: workers that carry on the runs of the sessions with certain labels, through any restart."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
from collections.abc import Awaitable, Callable, Generator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from ._attachment import Attachment
from ._handlers import call_function, logger
from ._link import Callback, Json, Link, milliseconds, present
from ._messages import MessageId, SendOptions, id_of, send_params
from ._session_options import SessionOptions
from .errors import TenutoError, _from_wire

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

__all__ = ["Host", "HostOptions"]

HostOptions: TypeAlias = Callable[[str, dict[str, str]], SessionOptions | Awaitable[SessionOptions]]


class Host:
    """Comes from a client's `host`, already at work. Await it or enter it to learn whether it could start.

    It opens each of its sessions that stalls, and lets it go when it is idle or waits only for a person. It pauses
    while its client is stopped, and goes on when the client is started again.
    """

    def __init__(self, labels: Mapping[str, str], options: HostOptions, limit: int | None, hosts: list[Host]) -> None:
        if not callable(options):
            raise TypeError("`options` must be a function from a session's id and labels to its options.")
        self._command = present(op="host", labels=dict(labels), limit=limit)
        self._options, self._hosts = options, hosts
        self._context = contextvars.copy_context()
        # The loop holds its tasks only weakly.
        self._openings: set[asyncio.Task[None]] = set()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        await self._settled.wait()
        self._raise_if_failed()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.stop()

    async def send(
        self, session_id: str, prompt: str, *, labels: Mapping[str, str] | None = None, **options: Unpack[SendOptions]
    ) -> MessageId:
        """Returns once the message is stored. This host or another sees its run through.

        A session that does not exist is created, with `labels` beside the host's own.
        """
        params = send_params(session_id, prompt, options)
        await self
        return id_of(await self._link.request(present(op="hostSend", target=self._id, labels=labels, params=params)))

    async def stop(self, *, grace: float = 10) -> None:
        """Takes no more sessions, and leaves each once none of its tools is running, or else after `grace` seconds."""
        self._forget()
        await self._settled.wait()
        with contextlib.suppress(TenutoError):
            await self._link.request({"op": "stopHost", "target": self._id, "graceMs": milliseconds(grace)})

    async def wait(self) -> None:
        """Returns when the host or its client is stopped, and raises if the client has lost its runtime for good."""
        await self._ended.wait()
        self._raise_if_failed()

    def _start(self, link: Link) -> None:
        self._link = link
        self._settled, self._ended = asyncio.Event(), asyncio.Event()
        self._error: Json | None = None
        self._id = link.open(dict(self._command), Callback(self._receive))

    def _receive(self, message: Json) -> None:
        if "event" in message:
            opening = self._context.run(self._link.loop.create_task, self._supply(self._link, message["event"]))
            self._openings.add(opening)
            opening.add_done_callback(self._openings.discard)
            return
        if "head" not in message:
            self._error = None if self._link.was_stopped else message.get("error")
            if self._error and not self._settled.is_set():
                logger.warning("The host for %s did not start. %s", self._command["labels"], self._error["message"])
            for opening in self._openings:
                opening.cancel()
            self._ended.set()
        self._settled.set()

    async def _supply(self, link: Link, asked: Json) -> None:
        try:
            options = await call_function(self._options, asked["sessionId"], asked["labels"])
            if not isinstance(options, Mapping):
                raise TypeError(f"It gave a {type(options).__name__}. Return a dictionary of session options.")
            attachment = Attachment(link, asked["sessionId"], options)  # type: ignore[arg-type]
            # The host reports a refusal itself, unless it is only that another host came first.
            with contextlib.suppress(TenutoError):
                await attachment.open(ticket=asked["ticket"])
        except Exception as error:
            logger.warning("A host's `options` failed.", exc_info=error)
            link.post({"op": "answer", "ticket": asked["ticket"], "error": f"{type(error).__name__}: {error}"})

    def _raise_if_failed(self) -> None:
        if self._error:
            raise _from_wire(self._error)

    def _forget(self) -> None:
        if self in self._hosts:
            self._hosts.remove(self)
