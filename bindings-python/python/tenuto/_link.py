"""One bridge to the Rust client: commands go out, and each message goes to whoever waits for it."""

from __future__ import annotations

import asyncio
import atexit
import collections
import itertools
import json
import os
import socket
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from . import _native
from ._handlers import Handlers, logger
from ._wakeup import Wakeup
from .errors import ConnectionLostError, ForkedError, TenutoError, TimedOutError, _from_wire

Json = dict[str, Any]

# Seconds that an exiting interpreter waits for a runtime to park its sessions.
_TIME_TO_EXIT = 5.0
_open_links: set[Link] = set()


class Receiver(Protocol):
    """Takes the messages of one command. The last has a `result` or an `error`."""

    def receive(self, message: Json) -> None: ...


class Link:
    def __init__(self, target: Json) -> None:
        self.loop = asyncio.get_running_loop()
        self.handlers = Handlers(self.loop, self.post)
        self.ready: Json | None = None
        self.error: Json | None = None
        """Why the link has closed."""
        self.was_stopped = False
        self.is_forked = False
        self.unfinished: set[str] = set()
        """The sessions that have had a message from this client, or a tool run by it, since they were last idle."""
        self._starter = asyncio.current_task()
        self._ids = itertools.count(1)
        self._receivers: dict[int, Receiver] = {}
        self._inbox: collections.deque[Json] = collections.deque()
        self._settled, self._closed = asyncio.Event(), asyncio.Event()
        text = _encode(target)
        reader, writer = socket.socketpair()
        writer.setblocking(False)
        try:
            self._bridge = _native.Bridge(text, writer.detach())
        except BaseException:
            reader.close()
            raise
        self._wakeup = Wakeup(self.loop, reader, self._drain)
        _open_links.add(self)

    def check(self) -> None:
        if self.is_forked:
            raise forked()
        if self.error:
            raise _from_wire(self.error)

    def check_loop(self) -> None:
        self.check()
        if asyncio.get_running_loop() is not self.loop:
            message = "This client was started on another event loop. Use one client a loop, or a BlockingClient."
            raise TenutoError(message, "wrong_loop")

    async def started(self) -> None:
        self.check_loop()
        await self._settled.wait()
        self.check()

    async def has_ended(self) -> bool:
        """Waiters hear of a death before the link closes, so only a round trip can tell."""
        if self.ready and not self.error:
            try:
                await self.call("ping", {})
            except ConnectionLostError as error:
                if error.details.get("reconnecting"):
                    raise
                await self._closed.wait()
        return self.error is not None

    def new_id(self) -> int:
        return next(self._ids)

    def post(self, command: Json) -> None:
        if not self.is_forked:
            self._bridge.send(_encode(command))

    def expect(self, command_id: int, receiver: Receiver) -> None:
        self._receivers[command_id] = receiver

    def open(self, command: Json, receiver: Receiver) -> int:
        self.check()
        command_id = command["id"] = self.new_id()
        text = _encode(command)
        self._receivers[command_id] = receiver
        self._bridge.send(text)
        return command_id

    def drop(self, command_id: int) -> None:
        """Stops listening. Whatever the command started in the runtime goes on."""
        if self._receivers.pop(command_id, None):
            self.post({"op": "drop", "target": command_id})

    async def request(self, command: Json, timeout: float | None = None) -> Any:
        self.check_loop()
        reply = Reply(self.loop)
        command_id = self.open(command, reply)
        timer = None if timeout is None else self.loop.call_later(timeout, reply.expire, timeout)
        try:
            return await reply.future
        finally:
            self.drop(command_id)
            if timer:
                timer.cancel()

    async def call(self, method: str, params: Mapping[str, Any], timeout: float | None = None) -> Any:
        return await self.request({"op": "call", "method": method, "params": params}, timeout)

    async def all_pages(self, method: str, params: Mapping[str, Any], limit: int | None = None) -> Any:
        return await self.request(present(op="list", method=method, params=params, limit=limit))

    def call_and_forget(self, method: str, params: Json) -> int:
        return self.open({"op": "call", "method": method, "params": params}, Callback(lambda _: None))

    def is_interrupted(self) -> bool:
        """Whether Ctrl-C is unwinding the caller. `asyncio.run` delivers it by cancelling the main task."""
        error, starter = sys.exc_info()[1], self._starter
        if not isinstance(error, asyncio.CancelledError) or not starter or starter.done():
            return isinstance(error, KeyboardInterrupt)
        return starter is asyncio.current_task() or (sys.version_info >= (3, 11) and starter.cancelling() > 0)

    async def abort(self, *session_ids: str) -> None:
        aborts = (self.call("session.abort", {"sessionId": it}, _TIME_TO_EXIT) for it in session_ids)
        await asyncio.gather(*aborts, return_exceptions=True)

    async def close(self, command: Json) -> None:
        if self.is_forked:
            return
        if self.loop.is_closed():
            return self.close_without_loop(abort=False)
        if not self.error:
            self.check_loop()
            self.post(command)
            await self._closed.wait()
        if asyncio.get_running_loop() is self.loop:
            await self.handlers.cleaned_up()

    def close_without_loop(self, abort: bool) -> None:
        """Blocks until the runtime has been reaped. No task is woken, as the loop will not run again."""
        if self.error:
            return
        _open_links.discard(self)
        if abort:
            aborts = {self.call_and_forget("session.abort", {"sessionId": it}) for it in list(self.unfinished)}
            self._poll(lambda message: aborts.discard(message.get("id", 0)), until=lambda: not aborts)
        for op in ("stop", "forceStop"):
            self.post({"op": op})
            self._poll(lambda _: None, until=lambda: False)
        self._wakeup.close()

    def _poll(self, take: Callable[[Json], None], until: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _TIME_TO_EXIT
        while not self.error and not until() and time.monotonic() < deadline:
            time.sleep(0.001)
            for message in json.loads(self._bridge.take() or "[]"):
                take(message)
                if message["type"] == "closed":
                    self.error = message["error"]

    def _drain(self) -> None:
        if self.is_forked or self not in _open_links:
            return
        inbox, receivers = self._inbox, self._receivers
        try:
            if batch := self._bridge.take():
                inbox.extend(_decode(batch))
            while inbox:
                message = inbox.popleft()
                kind = message["type"]
                if kind == "event" or kind == "head":
                    if receiver := receivers.get(message["id"]):
                        receiver.receive(message)
                elif kind == "reply":
                    if receiver := receivers.pop(message["id"], None):
                        receiver.receive(message)
                elif kind == "ready":
                    self.ready = message
                    self._settled.set()
                elif kind == "warning":
                    logger.warning("%s", message["message"])
                elif kind == "closed":
                    self._on_closed(message)
                else:
                    if kind == "tool":
                        self.unfinished.add(message["call"]["sessionId"])
                    self.handlers.receive(message)
        finally:
            # Ctrl-C can land in a listener, and the clean-up that follows waits on the rest of the batch.
            if inbox:
                self.loop.call_soon(self._drain)

    def _on_closed(self, message: Json) -> None:
        self.error, self.was_stopped = message["error"], message["requested"]
        _open_links.discard(self)
        self._wakeup.close()
        self._settled.set()
        self._closed.set()
        self.handlers.stop_all("connection_lost")
        while self._receivers:
            self._receivers.popitem()[1].receive({"type": "reply", "error": self.error})


class Reply:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.future: asyncio.Future[Any] = loop.create_future()

    def receive(self, message: Json) -> None:
        if self.future.done():
            return
        if "error" in message:
            self.future.set_exception(_from_wire(message["error"]))
        else:
            self.future.set_result(message["result"])

    def expire(self, timeout: float) -> None:
        if not self.future.done():
            message = f"No reply came within {timeout} s. The work goes on: wait for it again, or abort it."
            self.future.set_exception(TimedOutError(message, "timeout"))


class Callback:
    def __init__(self, receive: Callable[[Json], None]) -> None:
        self._receive = receive

    def receive(self, message: Json) -> None:
        self._receive(message)


def forked() -> ForkedError:
    return ForkedError("This client was started before the process forked. Make a new client in the child.", "forked")


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def milliseconds(seconds: float | None) -> int | None:
    return None if seconds is None else max(0, round(seconds * 1000))


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON. Give text, numbers, lists and dictionaries.")


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain).encode
_decode = json.JSONDecoder().decode


@atexit.register
def _close_all() -> None:
    was_interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    for link in list(_open_links):
        link.close_without_loop(abort=was_interrupted)


def _disown_all() -> None:
    """The loop's registrations are left alone, as the parent shares them."""
    while _open_links:
        _open_links.pop().is_forked = True


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_all)
