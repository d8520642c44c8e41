"""Runs a program's handlers, passes stops on to them, and answers when they have ended."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import dataclasses
import functools
import inspect
import logging
import threading
from collections.abc import Callable, Mapping
from typing import Any

from ._callbacks import Callbacks
from ._results import tool_answer
from .permissions import PermissionHandler, PermissionHandlerFn, PermissionInvocation, _permission_answer
from .protocol import PermissionRequest
from .tools import Stop, ToolHandler, ToolInvocation

Json = dict[str, Any]

logger = logging.getLogger("tenuto")
# Seconds that a closing client gives cancelled handlers to clean up. The runtime's own window is as long.
_TIME_TO_CLEAN_UP = 2.0


@dataclasses.dataclass(eq=False)
class SessionHandlers:
    tools: Mapping[str, ToolHandler]
    approver: PermissionHandlerFn | None
    callbacks: Callbacks
    on_superseded: Callable[[], None] | None = None
    """Present once the runtime has accepted these handlers."""
    context: contextvars.Context = dataclasses.field(default_factory=contextvars.copy_context)


class Handlers:
    def __init__(self, loop: asyncio.AbstractEventLoop, post: Callable[[Json], None]) -> None:
        self._sessions: dict[str, list[SessionHandlers]] = {}
        self._loop, self._post = loop, post
        self._jobs: dict[int, _Job] = {}

    def offer(self, session_id: str, handlers: SessionHandlers) -> None:
        """The latest offer gets the calls. The earlier ones are kept until it is accepted, as it may be refused."""
        self._sessions.setdefault(session_id, []).append(handlers)

    def accept(self, session_id: str, handlers: SessionHandlers, on_superseded: Callable[[], None]) -> bool:
        """Returns whether these are the session's only handlers so far."""
        offers = list(self._sessions[session_id])
        for earlier in offers:
            if earlier.on_superseded:
                self.withdraw(session_id, earlier)
                earlier.on_superseded()
        handlers.on_superseded = on_superseded
        return len(offers) == 1

    def withdraw(self, session_id: str, handlers: SessionHandlers) -> None:
        if offers := [it for it in self._sessions.pop(session_id, ()) if it is not handlers]:
            self._sessions[session_id] = offers

    def receive(self, message: Json) -> None:
        """Passes over any kind of message that is newer than this code."""
        kind = message["type"]
        if kind == "tool":
            self._start(message["handler"], message["call"], _run_tool)
        elif kind == "permission":
            self._start(message["handler"], message["ask"], _ask)
        elif kind == "callback":
            request = message["request"]
            self._start(message["handler"], request["params"], functools.partial(_call_back, request["method"]))
        elif kind == "cancel" and (job := self._jobs.get(message["handler"])):
            job.signal(message["reason"])

    def stop_all(self, reason: str) -> None:
        for job in self._jobs.values():
            job.signal(reason)

    async def cleaned_up(self) -> None:
        caller = asyncio.current_task()
        if tasks := [job.supervisor for job in self._jobs.values() if job.work is not caller]:
            await asyncio.wait(tasks, timeout=_TIME_TO_CLEAN_UP)

    def _start(self, number: int, request: Json, run: Callable[[_Job, SessionHandlers, Json], Any]) -> None:
        offers = self._sessions.get(request["sessionId"])
        if not offers:
            return self._post({"op": "answer", "handler": number, "error": "The client has left the session."})
        handlers = offers[-1]
        job = self._jobs[number] = _Job()
        supervision = self._supervise(number, job, lambda: run(job, handlers, request))
        job.supervisor = handlers.context.run(self._loop.create_task, supervision)

    async def _supervise(self, number: int, job: _Job, run: Callable[[], Any]) -> None:
        """A stop cancels only the work. If this task is cancelled too, the process is ending and nothing is answered,
        since nobody knows how far the handler got."""
        try:
            answer: Json = {"error": "cancelled"}
            if not job.stop.is_set():
                job.work = self._loop.create_task(run())
                await asyncio.wait([job.work])
                answer = _outcome(job.work, job.stop)
            try:
                self._post({"op": "answer", "handler": number, **answer})
            except (TypeError, ValueError, RecursionError) as error:
                self._post({"op": "answer", "handler": number, **_failure(error)})
        finally:
            del self._jobs[number]


class _Job:
    supervisor: asyncio.Task[None]

    def __init__(self) -> None:
        self.stop = Stop()
        self.work: asyncio.Task[Json] | None = None
        self._is_on_thread = False

    def signal(self, reason: str) -> None:
        if not self.stop.is_set():
            self.stop.reason = reason
            self.stop.set()
            if self.work and not self._is_on_thread:
                self.work.cancel(reason)

    async def invoke(self, handler: Callable[..., Any], *arguments: Any) -> Any:
        if inspect.iscoroutinefunction(handler):
            return await handler(*arguments)
        self._is_on_thread = True
        result, error = await _on_thread(handler, arguments)
        self._is_on_thread = False
        if error:
            raise error
        if not inspect.isawaitable(result):
            return result
        if self.work and self.stop.is_set():
            self.work.cancel(self.stop.reason)
        return await result


async def call_function(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls one of the program's functions as a handler is called: a plain `def` gets a thread."""
    return await _Job().invoke(function, *arguments)


async def _run_tool(job: _Job, handlers: SessionHandlers, call: Json) -> Json:
    invocation = ToolInvocation(
        session_id=call["sessionId"],
        tool_call_id=call["toolCallId"],
        tool_name=call["toolName"],
        arguments=call["arguments"],
        request_id=call["requestId"],
        call_id=call["callId"],
        attempt=call["attempt"],
        working_directory=call.get("workingDirectory"),
        stop=job.stop,
    )
    return {"result": tool_answer(await job.invoke(handlers.tools[invocation.tool_name], invocation))}


async def _ask(job: _Job, handlers: SessionHandlers, ask: Json) -> Json:
    if not handlers.approver:
        return {}
    request = PermissionRequest.from_dict(ask["request"])
    invocation = PermissionInvocation(
        session_id=ask["sessionId"], request_id=ask["requestId"], call_id=ask["callId"], stop=job.stop
    )
    if handlers.approver is PermissionHandler.approve_all:
        return _permission_answer(PermissionHandler.approve_all(request, invocation))
    return _permission_answer(await job.invoke(handlers.approver, request, invocation))


async def _call_back(method: str, job: _Job, handlers: SessionHandlers, params: Json) -> Json:
    return {"result": await handlers.callbacks.serve(method, params, job)}


def _outcome(work: asyncio.Task[Json], stop: Stop) -> Json:
    try:
        return work.result()
    except asyncio.CancelledError as error:
        return {"error": "cancelled"} if stop.is_set() else _failure(error)
    except BaseException as error:
        return _failure(error)


def _failure(error: BaseException) -> Json:
    logger.warning("A handler failed.", exc_info=error)
    return {"error": f"{type(error).__name__}: {error}"}


def _on_thread(
    handler: Callable[..., Any], arguments: tuple[Any, ...]
) -> asyncio.Future[tuple[Any, BaseException | None]]:
    """A pool would let blocked handlers starve the others, and would keep the interpreter from exiting."""
    loop = asyncio.get_running_loop()
    ended: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def settle(result: Any, error: BaseException | None) -> None:
        if not ended.done():
            ended.set_result((result, error))

    def run() -> None:
        result, error = None, None
        try:
            result = handler(*arguments)
        except BaseException as raised:
            # On the loop, these two would end the program.
            error = RuntimeError(repr(raised)) if isinstance(raised, SystemExit | KeyboardInterrupt) else raised
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(settle, result, error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="tenuto-handler", daemon=True).start()
    return ended
