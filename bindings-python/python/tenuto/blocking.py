"""The same API without `await`, for scripts and notebooks. It works whether or not the caller has an event loop."""

from __future__ import annotations

import builtins
import contextlib
import functools
import sys
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from ._event import AssistantMessageEvent, SessionEvent
from ._portal import Portal
from .client import ClientOptions, TenutoClient
from .errors import TenutoError
from .handle import SessionHandle
from .hosts import Host, HostOptions
from .protocol import OpenRequest, PartialText, Transcript, WatchEntry
from .questions import SessionUi
from .seats import Seats
from .session import SendOptions, SessionEventHandler, SessionOptions, TenutoSession
from .streams import EventStream, Following, RunResult, RunStream, StructuredResult
from .threads import Thread, Threads

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

__all__ = [
    "BlockingClient",
    "BlockingFollowing",
    "BlockingHandle",
    "BlockingHost",
    "BlockingRunStream",
    "BlockingSeats",
    "BlockingSession",
    "BlockingStream",
    "BlockingThread",
    "BlockingThreads",
    "BlockingUi",
]

P = ParamSpec("P")
T = TypeVar("T")
Inner = TypeVar("Inner", covariant=True)
Stream = TypeVar("Stream", bound=EventStream, covariant=True)
Handle = TypeVar("Handle", bound=SessionHandle, covariant=True)


class _Facade(Generic[Inner]):
    def __init__(self, portal: Portal, inner: Inner) -> None:
        self._portal, self._inner = portal, inner

    def _wait(self, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        return self._portal.wait(start)


def _blocking(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method, assigned=("__name__", "__doc__"))
    def wait(self: _Facade[Any], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._wait(lambda: method(self._inner, *args, **kwargs))

    return wait


def _blocking_thread(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, Thread]],
) -> Callable[Concatenate[Any, P], BlockingThread]:
    @functools.wraps(method, assigned=("__name__", "__doc__"))
    def wait(self: _Facade[Any], /, *args: P.args, **kwargs: P.kwargs) -> BlockingThread:
        return BlockingThread(self._portal, self._wait(lambda: method(self._inner, *args, **kwargs)))

    return wait


class BlockingStream(_Facade[Stream]):
    """As `EventStream`."""

    close = _blocking(EventStream.aclose)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> SessionEvent:
        # Events that have arrived need no trip to the loop's thread.
        event = self._inner._next_ready() or self._wait(lambda: _next_or_none(self._inner))
        if event is None:
            raise StopIteration
        return event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class BlockingRunStream(BlockingStream[RunStream]):
    """As `RunStream`."""

    message_id = _blocking(RunStream.message_id)
    result = _blocking(RunStream.result)


class _AbortingRunStream(BlockingRunStream):
    def __init__(self, session: BlockingSession, inner: RunStream) -> None:
        super().__init__(session._portal, inner)
        self._session = session

    def _wait(self, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        with self._session._aborting_at_ctrl_c():
            return super()._wait(start)


class BlockingFollowing(BlockingStream[Following]):
    """As `Following`."""

    @property
    def transcript(self) -> Transcript:
        return self._inner.transcript

    @property
    def requests(self) -> list[OpenRequest]:
        return self._inner.requests

    @property
    def partial(self) -> PartialText | None:
        return self._inner.partial


class BlockingHandle(_Facade[Handle]):
    """As `SessionHandle`."""

    status = _blocking(SessionHandle.status)
    transcript = _blocking(SessionHandle.transcript)
    get_events = _blocking(SessionHandle.get_events)
    list_requests = _blocking(SessionHandle.list_requests)
    answer = _blocking(SessionHandle.answer)
    wait_for_run = _blocking(SessionHandle.wait_for_run)
    retry = _blocking(SessionHandle.retry)
    cancel = _blocking(SessionHandle.cancel)
    interrupt = _blocking(SessionHandle.interrupt)
    abort = _blocking(SessionHandle.abort)
    suspend = _blocking(SessionHandle.suspend)
    park = _blocking(SessionHandle.park)
    compact = _blocking(SessionHandle.compact)
    handoff = _blocking(SessionHandle.handoff)
    get_mode = _blocking(SessionHandle.get_mode)
    set_mode = _blocking(SessionHandle.set_mode)
    todos = _blocking(SessionHandle.todos)
    jobs = _blocking(SessionHandle.jobs)
    job_output = _blocking(SessionHandle.job_output)
    stop_job = _blocking(SessionHandle.stop_job)
    wait_for_jobs = _blocking(SessionHandle.wait_for_jobs)
    add_timer = _blocking(SessionHandle.add_timer)
    timers = _blocking(SessionHandle.timers)
    stop_timer = _blocking(SessionHandle.stop_timer)
    fork = _blocking(SessionHandle.fork)
    rewind_points = _blocking(SessionHandle.rewind_points)
    preview_rewind = _blocking(SessionHandle.preview_rewind)
    rewind = _blocking(SessionHandle.rewind)
    undo_rewind = _blocking(SessionHandle.undo_rewind)
    truncate = _blocking(SessionHandle.truncate)

    @property
    def session_id(self) -> str:
        return self._inner.session_id

    def events(self, *, after: int | None = None) -> BlockingStream[EventStream]:
        return BlockingStream(self._portal, self._portal.call(lambda: self._inner.events(after=after)))


class BlockingUi(_Facade[SessionUi]):
    """As `SessionUi`."""

    elicitation = _blocking(SessionUi.elicitation)
    confirm = _blocking(SessionUi.confirm)
    select = _blocking(SessionUi.select)
    input = _blocking(SessionUi.input)


class BlockingSession(BlockingHandle[TenutoSession]):
    """As `TenutoSession`. Ctrl-C during a wait for a run aborts it, and leaves the session ready for the next."""

    send = _blocking(TenutoSession.send)
    execute = _blocking(TenutoSession.execute)
    set_model = _blocking(TenutoSession.set_model)
    log = _blocking(TenutoSession.log)

    @property
    def ui(self) -> BlockingUi:
        return BlockingUi(self._portal, self._inner.ui)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.disconnect()

    @overload
    def run(
        self, prompt: str, *, output: None = None, timeout: float | None = None, **options: Unpack[SendOptions]
    ) -> RunResult: ...
    @overload
    def run(
        self, prompt: str, *, output: type[T], timeout: float | None = None, **options: Unpack[SendOptions]
    ) -> StructuredResult[T]: ...
    def run(
        self,
        prompt: str,
        *,
        output: type[T] | None = None,
        timeout: float | None = None,
        **options: Unpack[SendOptions],
    ) -> RunResult:
        with self._aborting_at_ctrl_c():
            return self._wait(lambda: self._inner.run(prompt, output=output, timeout=timeout, **options))

    def send_and_wait(
        self, prompt: str, *, timeout: float | None = 60.0, **options: Unpack[SendOptions]
    ) -> AssistantMessageEvent | None:
        with self._aborting_at_ctrl_c():
            return self._wait(lambda: self._inner.send_and_wait(prompt, timeout=timeout, **options))

    def send_and_wait_typed(
        self, prompt: str, response_type: type[T], *, timeout: float | None = 60.0, **options: Unpack[SendOptions]
    ) -> T:
        return self.run(prompt, output=response_type, timeout=timeout, **options).output

    def stream(self, prompt: str, **options: Unpack[SendOptions]) -> BlockingRunStream:
        return _AbortingRunStream(self, self._portal.call(lambda: self._inner.stream(prompt, **options)))

    def on(self, handler: SessionEventHandler) -> Callable[[], None]:
        """Calls `handler` on the client's own thread, from which it can make no blocking call."""
        return functools.partial(self._portal.call, self._portal.call(lambda: self._inner.on(handler)))

    def follow(self) -> BlockingFollowing:
        return BlockingFollowing(self._portal, self._wait(self._inner.follow))

    def disconnect(self) -> None:
        if not self._portal.is_forked:
            if _is_interrupted() and self.session_id in self._inner._link.unfinished:
                self._wait(lambda: self._inner._link.abort(self.session_id))
            self._wait(self._inner.disconnect)

    @contextlib.contextmanager
    def _aborting_at_ctrl_c(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            with contextlib.suppress(TenutoError):
                self.abort()
            raise


class BlockingThread(BlockingHandle[Thread]):
    """As `Thread`. Ctrl-C ends a wait, and leaves the run going."""

    send = _blocking(Thread.send)
    wait = _blocking(Thread.wait)

    def __init__(self, portal: Portal, inner: Thread) -> None:
        super().__init__(portal, inner)
        self.id, self.info, self.message_id = inner.id, inner.info, inner.message_id
        self.started, self.already_present = inner.started, inner.already_present

    def stream(self, prompt: str, **options: Unpack[SendOptions]) -> BlockingRunStream:
        return BlockingRunStream(self._portal, self._portal.call(lambda: self._inner.stream(prompt, **options)))


class BlockingThreads(_Facade[Threads]):
    """As `Threads`."""

    create = _blocking_thread(Threads.create)
    get = _blocking_thread(Threads.get)

    def list(self, *, limit: int | None = None) -> builtins.list[BlockingThread]:
        return [BlockingThread(self._portal, it) for it in self._wait(lambda: self._inner.list(limit=limit))]


class BlockingSeats(_Facade[Seats]):
    """As `Seats`."""

    list = _blocking(Seats.list)
    whoami = _blocking(Seats.whoami)
    send = _blocking(Seats.send)
    mail = _blocking(Seats.mail)
    spawn = _blocking(Seats.spawn)
    update = _blocking(Seats.update)
    despawn = _blocking(Seats.despawn)


class BlockingHost(_Facade[Host]):
    """As `Host`."""

    send = _blocking(Host.send)
    stop = _blocking(Host.stop)
    wait = _blocking(Host.wait)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()


class BlockingClient(_Facade[TenutoClient]):
    """As `TenutoClient`, and safe to call from any thread."""

    start = _blocking(TenutoClient.start)
    call = _blocking(TenutoClient.call)
    list_requests = _blocking(TenutoClient.list_requests)
    usage = _blocking(TenutoClient.usage)
    list_stalls = _blocking(TenutoClient.list_stalls)
    answer = _blocking(TenutoClient.answer)
    cancel = _blocking(TenutoClient.cancel)
    list_sessions = _blocking(TenutoClient.list_sessions)
    get_session_metadata = _blocking(TenutoClient.get_session_metadata)
    get_last_session_id = _blocking(TenutoClient.get_last_session_id)
    delete_session = _blocking(TenutoClient.delete_session)
    ping = _blocking(TenutoClient.ping)
    get_status = _blocking(TenutoClient.get_status)
    get_auth_status = _blocking(TenutoClient.get_auth_status)
    list_models = _blocking(TenutoClient.list_models)

    def __init__(self, **options: Unpack[ClientOptions]) -> None:
        self._inner = TenutoClient(**options)

    @functools.cached_property
    def _portal(self) -> Portal:  # type: ignore[override]
        """Taken at first use, so that a client that is made before a fork and used only after it works."""
        return Portal.shared()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    @property
    def pid(self) -> int | None:
        return self._inner.pid

    @property
    def address(self) -> str | None:
        return self._inner.address

    @property
    def token(self) -> str | None:
        return self._inner.token

    @property
    def runtime_port(self) -> int | None:
        return self._inner.runtime_port

    @property
    def threads(self) -> BlockingThreads:
        return BlockingThreads(self._portal, self._inner.threads)

    @property
    def seats(self) -> BlockingSeats:
        return BlockingSeats(self._portal, self._inner.seats)

    def stop(self, *, grace: float = 0) -> None:
        if (link := self._inner._link) and not self._portal.is_forked:
            if _is_interrupted():
                self._wait(lambda: link.abort(*link.unfinished))
            self._wait(lambda: self._inner.stop(grace=grace))

    def force_stop(self) -> None:
        if not self._portal.is_forked:
            self._wait(self._inner.force_stop)

    def create_session(self, *, session_id: str | None = None, **options: Unpack[SessionOptions]) -> BlockingSession:
        return self._opened(lambda: self._inner.create_session(session_id=session_id, **options))

    def resume_session(self, session_id: str, **options: Unpack[SessionOptions]) -> BlockingSession:
        return self._opened(lambda: self._inner.resume_session(session_id, **options))

    def open_session(self, session_id: str, **options: Unpack[SessionOptions]) -> BlockingSession:
        return self._opened(lambda: self._inner.open_session(session_id, **options))

    def session(self, session_id: str) -> BlockingHandle[SessionHandle]:
        return BlockingHandle(self._portal, self._portal.call(lambda: self._inner.session(session_id)))

    def host(self, labels: Mapping[str, str], options: HostOptions, *, limit: int | None = None) -> BlockingHost:
        async def start() -> Host:
            return await self._inner.host(labels, options, limit=limit)

        return BlockingHost(self._portal, self._wait(start))

    def watch(self, cursor: str | None = None) -> Iterator[WatchEntry]:
        feed = self._inner.watch(cursor)
        while entry := self._wait(lambda: _next_or_none(feed)):
            yield entry

    def _opened(self, start: Callable[[], Coroutine[Any, Any, TenutoSession]]) -> BlockingSession:
        return BlockingSession(self._portal, self._wait(start))


async def _next_or_none(items: EventStream | AsyncGenerator[Any, None]) -> Any:
    return await anext(items, None)


def _is_interrupted() -> bool:
    return isinstance(sys.exc_info()[1], KeyboardInterrupt)
