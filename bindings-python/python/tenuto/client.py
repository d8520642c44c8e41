"""The client: one runtime, launched or connected to, and the way to its sessions."""

from __future__ import annotations

import asyncio
import inspect
import uuid
from collections.abc import AsyncGenerator, Callable, Mapping
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any, overload

from ._attachment import Attachment
from ._client_options import ClientOptions, check_options, target
from ._link import Callback, Json, Link, milliseconds, present
from ._listeners import Listeners
from ._methods import ServerRpc
from ._session_options import SessionOptions
from .errors import InvalidRequestError
from .handle import SessionHandle
from .hosts import Host, HostOptions
from .protocol import (
    Answered,
    AuthStatus,
    Lifecycle,
    LifecycleKind,
    ListFilter,
    ModelInfo,
    OpenRequest,
    Pong,
    RuntimeStatus,
    SessionMetadata,
    SessionState,
    Stall,
    UsageReport,
    WatchEntry,
)
from .seats import Seats
from .session import TenutoSession
from .threads import Threads

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

__all__ = ["ClientOptions", "ModelInfo", "SessionListFilter", "TenutoClient"]

LifecycleHandler = Callable[[Lifecycle], object]


class SessionListFilter(ListFilter):
    def __init__(
        self,
        working_directory: str | None = None,
        git_root: str | None = None,
        repository: str | None = None,
        branch: str | None = None,
    ) -> None:
        super().__init__(cwd=working_directory, git_root=git_root, repository=repository, branch=branch)


class TenutoClient:
    """Starts at its first use, and belongs to that event loop. A runtime that it launched ends with this process."""

    def __init__(self, **options: Unpack[ClientOptions]) -> None:
        check_options(options)
        self._options = options
        self._link: Link | None = None
        self._lifecycle: Listeners[Lifecycle] = Listeners()
        self._hears_lifecycle = False
        self._hosts: list[Host] = []

    async def __aenter__(self) -> Self:
        try:
            await self.start()
        except asyncio.CancelledError:
            await self.force_stop()
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.stop()

    async def start(self) -> None:
        """Launches the runtime or connects to it. After a stop or the runtime's death, it does so afresh."""
        link = self._link
        if link and await link.has_ended() and link is self._link:
            self._link = None
        await self._current().started()

    async def stop(self, *, grace: float = 0) -> None:
        """Lets running tools finish for up to `grace` seconds, parks the sessions, and ends a launched runtime.

        If Ctrl-C is what brought the program here, the runs that it has under way are aborted first.
        """
        if link := self._link:
            try:
                if link.is_interrupted():
                    await link.abort(*link.unfinished)
            finally:
                await link.close({"op": "stop", "graceMs": milliseconds(grace)})

    async def force_stop(self) -> None:
        """Closes the connection at once and kills a launched runtime, which loses nothing that it acknowledged."""
        if self._link:
            await self._link.close({"op": "forceStop"})

    @property
    def pid(self) -> int | None:
        """The process id of a launched runtime."""
        return self._ready().get("pid")

    @property
    def address(self) -> str | None:
        """Where other clients can connect, unless the transport is stdio."""
        return self._ready().get("address")

    @property
    def token(self) -> str | None:
        return self._ready().get("token")

    @property
    def runtime_port(self) -> int | None:
        return int(self.address.rstrip("/").rpartition(":")[2]) if self.address else None

    @property
    def rpc(self) -> ServerRpc:
        """Every method of the protocol that needs no session."""
        return ServerRpc(lambda method, params, timeout: self.call(method, params, timeout=timeout))

    @property
    def threads(self) -> Threads:
        """Sessions that run with nobody attached."""
        return Threads(self._current)

    @property
    def seats(self) -> Seats:
        """Agents that write to each other."""
        return Seats(self._current)

    async def call(self, method: str, params: Mapping[str, Any] | None = None, *, timeout: float | None = None) -> Any:
        """Calls a method by its name on the wire, with JSON in and out."""
        if method in ("session.create", "session.resume", "session.detach", "session.destroy", "tenuto.release"):
            message = f"{method} would leave the client out of step. Use open_session and disconnect."
            raise InvalidRequestError(message, "invalid_params")
        return await self._current().call(method, params or {}, timeout)

    async def create_session(
        self, *, session_id: str | None = None, **options: Unpack[SessionOptions]
    ) -> TenutoSession:
        return await self._attach("create", str(uuid.uuid4()) if session_id is None else session_id, options)

    async def resume_session(self, session_id: str, **options: Unpack[SessionOptions]) -> TenutoSession:
        """Carries pending work on, and offers open permissions to the handler again."""
        return await self._attach("resume", session_id, options)

    async def open_session(self, session_id: str, **options: Unpack[SessionOptions]) -> TenutoSession:
        """Resumes the session, or creates it if there is none."""
        return await self._attach("open", session_id, options)

    def session(self, session_id: str) -> SessionHandle:
        """For reading, answering and stopping a session without attaching to it."""
        return SessionHandle(self._current(), session_id)

    def host(self, labels: Mapping[str, str], options: HostOptions, *, limit: int | None = None) -> Host:
        """Makes this process a worker for the sessions that have all of `labels`, up to `limit` (100) at once.

        `options(session_id, labels)` gives the keyword arguments with which to open one. It may be `async`.
        """
        link = self._current()
        link.check_loop()
        host = Host(labels, options, limit, self._hosts)
        host._start(link)
        self._hosts.append(host)
        return host

    async def list_stalls(self, labels: Mapping[str, str] | None = None) -> list[Stall]:
        """The runs that cannot go on until a client brings something, in the sessions that have all of `labels`."""
        found = await self._current().all_pages("tenuto.stalls.list", present(labels=labels))
        return [Stall.from_dict(it) for it in found]

    async def usage(
        self,
        *,
        session_id: str | None = None,
        labels: Mapping[str, str] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        group_by: str | None = None,
    ) -> UsageReport:
        """Sums the tokens and the cost of model calls, by `model` (the default), `day`, `label` or `label:NAME`."""
        query = present(sessionId=session_id, labels=labels, since=_utc(since), until=_utc(until), groupBy=group_by)
        return UsageReport.from_dict(await self._current().request({"op": "usage", "params": query}))

    async def list_requests(self) -> list[OpenRequest]:
        """The inbox: the open requests of every session, loaded or not, oldest first."""
        return [OpenRequest.from_dict(it) for it in await self._current().all_pages("tenuto.requests.list", {})]

    async def answer(self, request: OpenRequest, answer: object, *, by: str | None = None) -> Answered:
        """Answers as the request's handler would. The first answer wins: a later one is told why not."""
        return await self.session(request.session_id).answer(request.request_id, answer, by=by)

    async def cancel(self, call_id: str) -> bool:
        """Ends one call of any session, named by its `call_id` or `tool_call_id`, and says whether it was open."""
        return bool((await self.call("tenuto.cancel", {"toolCallId": call_id}))["cancelled"])

    async def watch(self, cursor: str | None = None) -> AsyncGenerator[WatchEntry, None]:
        """The feed of requests opened and settled and runs stalled and ended, from its start, a cursor or `now`.

        It goes on through any outage, and misses and repeats nothing.
        """
        while True:
            page = await self._current().request(present(op="watch", cursor=cursor))
            cursor = page["cursor"]
            for entry in page["entries"]:
                yield WatchEntry.from_dict(entry)

    async def list_sessions(
        self,
        filter: ListFilter | None = None,
        *,
        labels: Mapping[str, str] | None = None,
        state: SessionState | None = None,
    ) -> list[SessionMetadata]:
        """The sessions that match all that is given, the last changed first."""
        query = present(filter=filter and filter.raw, labels=labels, state=state)
        found = await self._current().request({"op": "listSessions", "params": query})
        return [SessionMetadata.from_dict(session) for session in found]

    async def get_session_metadata(self, session_id: str) -> SessionMetadata | None:
        return (await self.session(session_id).rpc.get_metadata()).session

    async def get_last_session_id(self) -> str | None:
        return (await self.rpc.session.get_last_id()).session_id

    async def delete_session(self, session_id: str) -> None:
        """Erases a session from the store."""
        await self.session(session_id).rpc.delete()

    async def ping(self, message: str | None = None) -> Pong:
        return Pong.from_dict(await self.call("ping", present(message=message)))

    async def get_status(self) -> RuntimeStatus:
        return await self.rpc.status.get()

    async def get_auth_status(self) -> AuthStatus:
        return await self.rpc.auth.get_status()

    async def list_models(self) -> list[ModelInfo]:
        """The models of the runtime's own endpoint."""
        if list_models := self._options.get("on_list_models"):
            models = list_models()
            return await models if inspect.isawaitable(models) else models
        return (await self.rpc.models.list()).models

    @overload
    def on_lifecycle(self, handler: LifecycleHandler, /) -> Callable[[], None]: ...
    @overload
    def on_lifecycle(self, kind: LifecycleKind, /, handler: LifecycleHandler) -> Callable[[], None]: ...
    def on_lifecycle(self, first: Any, /, handler: Any = None) -> Callable[[], None]:
        """Calls `handler` as sessions are created, updated and deleted. Returns a function that ends that."""
        remove = self._lifecycle.add(first if handler is None else lambda it: it.type == first and handler(it))
        if self._link and not self._link.error:
            self._hear_lifecycle(self._link)
        return remove

    async def _attach(self, opening: str, session_id: str, options: SessionOptions) -> TenutoSession:
        link = self._current()
        link.check_loop()
        attachment = Attachment(link, session_id, options)
        await attachment.open(opening=opening)
        return TenutoSession(attachment)

    def _current(self) -> Link:
        """Commands may be sent at once, as the bridge holds them until the runtime is ready."""
        if not self._link:
            self._link, self._hears_lifecycle = Link(target(self._options)), False
            self._hear_lifecycle(self._link)
            for host in self._hosts:
                host._start(self._link)
        return self._link

    def _hear_lifecycle(self, link: Link) -> None:
        def receive(message: Json) -> None:
            if "event" in message:
                self._lifecycle.notify(Lifecycle.from_dict(message["event"]))

        if self._lifecycle.callbacks and not self._hears_lifecycle:
            self._hears_lifecycle = True
            link.open({"op": "lifecycle"}, Callback(receive))

    def _ready(self) -> Json:
        return self._link.ready or {} if self._link and not self._link.error else {}


def _utc(instant: datetime | None) -> str | None:
    """An instant that has no zone is in local time, as it is everywhere in `datetime`."""
    return None if instant is None else instant.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
