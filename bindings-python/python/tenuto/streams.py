"""Events as async iterators."""

from __future__ import annotations

import asyncio
import collections
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._event import AssistantMessageEvent, SessionEvent
from ._link import Json, Link
from ._output import read_output
from ._record import Record
from .errors import StoppedError, TenutoError, _error, _from_wire
from .protocol import Fault, OpenRequest, Outcome, PartialText, Refusal, Transcript

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["EventStream", "Following", "RunResult", "RunStream", "StructuredResult"]

T = TypeVar("T")


class RunResult(Record):
    """How a run ended."""

    message_id: str
    outcome: Outcome
    final_text: str
    error: Fault | None = None
    refusal: Refusal | None = None
    """The call whose rejection ended the run with its task undone."""
    response: AssistantMessageEvent | None = None
    """The run's last `assistant.message` that has text, else its last."""

    def raise_if_failed(self) -> None:
        if self.outcome == "failed" and self.error:
            raise _error(self.error.code, self.error.message, {"messageId": self.message_id})


class StructuredResult(RunResult, Generic[T]):
    """How a run ended that was given an `output` type."""

    _type: type[T]

    @classmethod
    def _of(cls, result: RunResult, output: type[T]) -> Self:
        structured = cls.from_dict(result.raw)
        structured.__dict__["_type"] = output
        return structured

    @functools.cached_property
    def output(self) -> T:
        """The reply, as a value of that type. If there is none, this raises the error that says why."""
        self.raise_if_failed()
        details = {"messageId": self.message_id}
        if self.outcome != "completed":
            code = "suspended" if self.outcome == "suspended" else "aborted"
            raise StoppedError(
                f"The run was {self.outcome}, so it has no output. Send the message again.", code, details
            )
        return read_output(self._type, self.final_text, details)


class _Buffer:
    """The link holds this and not the stream, so that a stream that is let go of can close itself."""

    def __init__(self) -> None:
        self.events: collections.deque[Json] = collections.deque()
        self.head: Json | None = None
        self.end: Json | None = None
        self.changed = asyncio.Event()

    def receive(self, message: Json) -> None:
        if "event" in message:
            self.events.append(message["event"])
        elif "head" in message:
            self.head = message["head"]
        else:
            self.end = message
        self.changed.set()

    async def wait(self) -> None:
        self.changed.clear()
        await self.changed.wait()


class EventStream:
    """A session's events, in order. It ends when the client leaves the session, and fails if the runtime is lost."""

    _drop: Callable[[], None] | None = None

    def __init__(self, link: Link, command: Json) -> None:
        self._link, self._buffer = link, _Buffer()
        link.check_loop()
        self._drop = functools.partial(link.drop, link.open(command, self._buffer))

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionEvent:
        buffer = self._buffer
        while not buffer.events:
            if buffer.end:
                self._finish(buffer.end)
                raise StopAsyncIteration
            self._link.check_loop()
            await buffer.wait()
        return SessionEvent(buffer.events.popleft())

    async def aclose(self) -> None:
        """Stops listening. The run goes on."""
        self._stop_listening()
        self._buffer.events.clear()
        self._buffer.receive(self._buffer.end or {"type": "dropped"})

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()

    def __del__(self) -> None:
        self._stop_listening()

    def _stop_listening(self) -> None:
        if self._drop:
            self._drop()

    def _next_ready(self) -> SessionEvent | None:
        """Safe on any thread."""
        try:
            return SessionEvent(self._buffer.events.popleft())
        except IndexError:
            return None

    def _finish(self, end: Json) -> None:
        if "error" in end:
            error = _from_wire(end["error"])
            if error.code != "session_parked" and not self._link.was_stopped:
                raise error

    async def _head(self) -> Json:
        buffer = self._buffer
        while buffer.head is None:
            if buffer.end:
                raise _why_unfinished(buffer.end)
            await buffer.wait()
        return buffer.head


class RunStream(EventStream):
    """One run's events, from its `user.message` to its `tenuto.run_ended`. If the run fails, so does the iteration."""

    async def message_id(self) -> str:
        """Returns once the message is stored."""
        return str((await self._head())["messageId"])

    async def result(self) -> RunResult:
        """Waits for the run to end, and passes over the events that have not been read."""
        buffer = self._buffer
        while not buffer.end:
            buffer.events.clear()
            await buffer.wait()
        if "result" not in buffer.end:
            raise _why_unfinished(buffer.end)
        return RunResult.from_dict(buffer.end["result"])

    def _finish(self, end: Json) -> None:
        if "error" in end:
            raise _from_wire(end["error"])
        if "result" in end:
            RunResult.from_dict(end["result"]).raise_if_failed()


class Following(EventStream):
    """A session as it stands, and every event from exactly there on."""

    transcript: Transcript
    requests: list[OpenRequest]
    partial: PartialText | None
    """The text so far of the reply that is being streamed."""

    async def _begin(self) -> Self:
        head: Any = await self._head()
        self.transcript = Transcript.from_dict(head["transcript"])
        self.requests = [OpenRequest.from_dict(request) for request in head["requests"]]
        self.partial = head["partial"] and PartialText.from_dict(head["partial"])
        return self


def _why_unfinished(end: Json) -> TenutoError:
    if "error" in end:
        return _from_wire(end["error"])
    return _error("cancelled", "The stream was closed first. Use `wait_for_run` to learn how the run ends.")
