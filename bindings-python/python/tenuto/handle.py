"""What any client can do to a session, from any process, without attaching to it or loading it."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from ._event import SessionEvent
from ._link import Link, milliseconds, present
from ._messages import MessageId, id_of
from ._methods import SessionRpc
from ._results import tool_answer
from .errors import _error
from .permissions import PermissionNoResult, _permission_answer
from .protocol import (
    Answered,
    CompactionComplete,
    Decision,
    Job,
    OpenRequest,
    RewindPoints,
    RewindPreview,
    Rewound,
    RunReport,
    SessionMode,
    Status,
    Timer,
    Todo,
    Transcript,
)
from .questions import _form_answer, _user_answer
from .streams import EventStream

__all__ = ["SessionHandle"]


class SessionHandle:
    def __init__(self, link: Link, session_id: str) -> None:
        self._link = link
        self.session_id = session_id

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.session_id!r})"

    @property
    def rpc(self) -> SessionRpc:
        """Every method of the protocol that takes a session, with this one's id filled in."""
        return SessionRpc(self._invoke)

    async def status(self) -> Status:
        return Status.from_dict(await self._call("tenuto.status"))

    async def transcript(self) -> Transcript:
        return Transcript.from_dict(await self._call("tenuto.transcript"))

    async def get_events(self) -> list[SessionEvent]:
        """Every stored event."""
        params = {"sessionId": self.session_id, "includeEphemeral": False}
        return [SessionEvent(it) for it in await self._link.all_pages("session.eventLog.read", params)]

    def events(self, *, after: int | None = None) -> EventStream:
        """Every event from now on, preceded by the stored ones whose `seq` is above `after`, if that is given."""
        return EventStream(self._link, present(op="observe", sessionId=self.session_id, after=after))

    async def list_requests(self) -> list[OpenRequest]:
        """The open requests, oldest first."""
        found = await self._link.all_pages("tenuto.requests.list", {"sessionId": self.session_id})
        return [OpenRequest.from_dict(it) for it in found]

    async def answer(self, request_id: str, answer: object, *, by: str | None = None) -> Answered:
        """Answers as the request's handler would. The first answer wins: a later one is told why not."""
        if isinstance(answer, PermissionNoResult):
            raise TypeError("PermissionNoResult is not an answer. To leave the request open, do not answer it.")
        if isinstance(answer, Decision):
            given = _permission_answer(answer)
        else:
            # A dictionary is data for a tool, but a question or a form reads its keys.
            requests = await self.list_requests() if isinstance(answer, Mapping) else []
            kind = next((it.kind for it in requests if it.request_id == request_id), "tool")
            given = {"result": {"question": _user_answer, "form": _form_answer}.get(kind, tool_answer)(answer)}
        params = {"requestId": request_id, "answer": given["result"], "arguments": given.get("arguments"), "by": by}
        return Answered.from_dict(await self._call("tenuto.requests.answer", **params))

    async def wait_for_run(
        self, message_id: str, *, timeout: float | None = None, until_ended: bool = False
    ) -> RunReport:
        """Waits until the run ends or, unless `until_ended`, needs a person or stalls. A timeout is an outcome."""
        params = {"messageId": message_id, "timeoutMs": milliseconds(timeout), "untilEnded": until_ended}
        return RunReport.from_dict(await self._call("tenuto.run.wait", **params))

    async def retry(self, *, idempotency_key: str | None = None) -> MessageId:
        """Starts a run that goes on from the last one, which failed, with no new prompt. Returns that run's id."""
        return id_of(await self._call("tenuto.retry", idempotencyKey=idempotency_key))

    async def cancel(self, call_id: str) -> bool:
        """Ends one call, named by its `call_id` or `tool_call_id`, and says whether it was open. The run goes on."""
        return bool((await self._call("tenuto.cancel", toolCallId=call_id))["cancelled"])

    async def interrupt(self) -> None:
        """Ends every open call, and has the next one that would change something refused. The run goes on."""
        await self._call("tenuto.interrupt")

    async def abort(self) -> None:
        """Ends the run and discards the queue."""
        await self._call("session.abort")

    async def suspend(self) -> None:
        """Ends the run and holds the queue."""
        await self._call("session.suspend")

    async def park(self) -> None:
        """Detaches every client and unloads the session. Its requests stay open, and a resume carries the run on."""
        await self._call("tenuto.park")

    async def compact(self, custom_instructions: str | None = None) -> CompactionComplete:
        """Puts a summary in place of the context, and returns when that is done. A failure changes nothing."""
        done = await self._call("session.history.compact", customInstructions=custom_instructions)
        return CompactionComplete.from_dict(done)

    async def handoff(self) -> None:
        """Starts a handoff to a fresh context. Later messages are held until `session.context_cleared`."""
        await self._call("tenuto.handoff")

    async def get_mode(self) -> SessionMode:
        mode: SessionMode = await self._call("session.mode.get")
        return mode

    async def set_mode(self, mode: SessionMode) -> None:
        """In the mode `plan`, the agent can change nothing until its plan is approved."""
        await self._call("session.mode.set", mode=mode)

    async def todos(self) -> list[Todo]:
        """The model's to-do list."""
        return [Todo.from_dict(it) for it in (await self._call("session.plan.readSqlTodos"))["rows"]]

    async def jobs(self) -> list[Job]:
        """The jobs that have not ended, oldest first."""
        return (await self.status()).jobs or []

    async def job_output(self, job_id: str) -> str | None:
        """The end of what a job's command has printed, or None if there is no such command."""
        progress = (await self._call("session.tasks.getProgress", id=job_id))["progress"]
        return progress.get("recentOutput") if progress else None

    async def stop_job(self, job_id: str, *, wake: bool = True) -> bool:
        """Ends a job, and says whether it was under way. Without `wake`, the model is told with its next message."""
        return bool((await self._call("session.tasks.cancel", id=job_id, wake=wake))["cancelled"])

    async def wait_for_jobs(self, *, timeout: float | None = None) -> None:
        """Returns when every job has ended, and so have the runs that their notices started."""
        await self._invoke("session.tasks.waitForPending", {}, timeout)

    async def add_timer(
        self,
        prompt: str,
        *,
        at: datetime | str | None = None,
        after: timedelta | float | None = None,
        cron: str | None = None,
        timezone: str | None = None,
        key: str | None = None,
        cancel_on_message: bool | None = None,
    ) -> int:
        """Has `prompt` delivered `at` a time, `after` some seconds, or by a `cron`. Returns the timer's id."""
        if isinstance(at, datetime):
            # Python takes a time with no zone for local time, and the runtime may be elsewhere.
            at = at.astimezone().isoformat()
        if isinstance(after, timedelta):
            after = after.total_seconds()
        when = {"at": at, "afterMs": milliseconds(after), "cron": cron, "timezone": timezone}
        added = await self._call(
            "tenuto.schedule.add", prompt=prompt, key=key, cancelOnMessage=cancel_on_message, **when
        )
        return int(added["id"])

    async def timers(self) -> list[Timer]:
        """The timers that wait."""
        return [Timer.from_dict(it) for it in (await self._call("session.schedule.list"))["entries"]]

    async def stop_timer(self, timer_id: int) -> bool:
        """Removes a timer, and says whether there was one."""
        return (await self._call("session.schedule.stop", id=timer_id)).get("entry") is not None

    async def fork(self, *, to_event_id: UUID | str | None = None, name: str | None = None) -> str:
        """Copies the runs that have ended, or those before an event's run, to a new session. Returns its id."""
        event_id = None if to_event_id is None else str(to_event_id)
        return str((await self._call("sessions.fork", toEventId=event_id, name=name))["sessionId"])

    async def truncate(self, event_id: UUID | str) -> int:
        """Takes an event's run, and all that followed, out of the conversation. Returns how many events that was."""
        return int((await self._call("session.history.truncate", eventId=str(event_id)))["eventsRemoved"])

    async def rewind_points(self) -> RewindPoints:
        """The messages to which the session can go back, oldest first."""
        return RewindPoints.from_dict(await self._call("session.history.listRewindPoints"))

    async def preview_rewind(self, event_id: UUID | str, *, include_job_changes: bool = False) -> RewindPreview:
        """Says which files a rewind would put back, which it would leave, and which calls it cannot undo."""
        params = {"eventId": str(event_id), "includeJobChanges": include_job_changes}
        return RewindPreview.from_dict(await self._call("session.history.previewRewind", **params))

    async def rewind(self, event_id: UUID | str, *, files: bool = True, include_job_changes: bool = False) -> Rewound:
        """Goes back to before a message. Files need `enable_file_change_tracking`. It raises if it cannot go back."""
        mode = "conversation-and-files" if files else "conversation"
        params = {"eventId": str(event_id), "mode": mode, "includeJobChanges": include_job_changes}
        return _succeeded(await self._call("session.history.rewind", **params))

    async def undo_rewind(self) -> Rewound:
        """Gives back the files that the last rewind overwrote. The conversation stays as it is."""
        return _succeeded(await self._call("tenuto.rewind.undo"))

    async def _call(self, method: str, **params: Any) -> Any:
        return await self._invoke(method, present(**params), None)

    async def _invoke(self, method: str, params: Mapping[str, Any], timeout: float | None) -> Any:
        return await self._link.call(method, {**params, "sessionId": self.session_id}, timeout)


def _succeeded(result: dict[str, Any]) -> Rewound:
    match result["outcome"]:
        case "success":
            return Rewound.from_dict(result)
        case "session-busy":
            code, message = "session_busy", result["error"]
        case "file-change-tracking-disabled":
            code, message = "invalid_params", "The session does not track files. Set `enable_file_change_tracking`."
        case _:
            code, message = "failure", result["error"]
    raise _error(code, message, {"outcome": result["outcome"]})
