# Generated from `tenuto schema` by `make generate`. Do not edit.
"""The protocol's methods, under their names in snake case."""

from __future__ import annotations

from . import protocol
from ._namespace import Namespace


class ServerRpc(Namespace):
    async def ping(self, params: protocol.PingParams | None = None, *, timeout: float | None = None) -> protocol.Pong:
        """Echoes a message."""
        return protocol.Pong.from_dict(await self._call("ping", params, timeout))

    @property
    def status(self) -> ServerStatusRpc:
        return ServerStatusRpc(self._invoke)

    @property
    def auth(self) -> ServerAuthRpc:
        return ServerAuthRpc(self._invoke)

    @property
    def models(self) -> ServerModelsRpc:
        return ServerModelsRpc(self._invoke)

    @property
    def tools(self) -> ServerToolsRpc:
        return ServerToolsRpc(self._invoke)

    @property
    def runtime(self) -> ServerRuntimeRpc:
        return ServerRuntimeRpc(self._invoke)

    @property
    def sessions(self) -> ServerSessionsRpc:
        return ServerSessionsRpc(self._invoke)

    @property
    def session(self) -> ServerSessionRpc:
        return ServerSessionRpc(self._invoke)

    @property
    def tenuto(self) -> ServerTenutoRpc:
        return ServerTenutoRpc(self._invoke)


class ServerStatusRpc(Namespace):
    async def get(
        self, params: protocol.Empty | None = None, *, timeout: float | None = None
    ) -> protocol.RuntimeStatus:
        """Gives the runtime's version."""
        return protocol.RuntimeStatus.from_dict(await self._call("status.get", params, timeout))


class ServerAuthRpc(Namespace):
    async def get_status(
        self, params: protocol.Empty | None = None, *, timeout: float | None = None
    ) -> protocol.AuthStatus:
        """Says whether the runtime has a model endpoint of its own."""
        return protocol.AuthStatus.from_dict(await self._call("auth.getStatus", params, timeout))


class ServerModelsRpc(Namespace):
    async def list(self, params: protocol.Empty | None = None, *, timeout: float | None = None) -> protocol.ModelList:
        """Lists the models of the runtime's own endpoint."""
        return protocol.ModelList.from_dict(await self._call("models.list", params, timeout))


class ServerToolsRpc(Namespace):
    async def list(self, params: protocol.Empty | None = None, *, timeout: float | None = None) -> protocol.ToolList:
        """Lists the built-in tools."""
        return protocol.ToolList.from_dict(await self._call("tools.list", params, timeout))


class ServerRuntimeRpc(Namespace):
    async def shutdown(self, params: protocol.Empty | None = None, *, timeout: float | None = None) -> None:
        """Parks every session and refuses further work."""
        await self._call("runtime.shutdown", params, timeout)


class ServerSessionsRpc(Namespace):
    async def fork(self, params: protocol.ForkParams, *, timeout: float | None = None) -> protocol.Forked:
        """Stores a new session with a copy of another's options and conversation."""
        return protocol.Forked.from_dict(await self._call("sessions.fork", params, timeout))


class ServerSessionRpc(Namespace):
    async def list(
        self, params: protocol.ListParams | None = None, *, timeout: float | None = None
    ) -> protocol.SessionList:
        """Lists every session, the last changed first."""
        return protocol.SessionList.from_dict(await self._call("session.list", params, timeout))

    async def get_last_id(
        self, params: protocol.Empty | None = None, *, timeout: float | None = None
    ) -> protocol.FoundSessionId:
        """Names the session that changed last."""
        return protocol.FoundSessionId.from_dict(await self._call("session.getLastId", params, timeout))

    async def get_foreground(
        self, params: protocol.Empty | None = None, *, timeout: float | None = None
    ) -> protocol.FoundSessionId:
        """Names the session on screen: none, as Tenuto has no terminal interface."""
        return protocol.FoundSessionId.from_dict(await self._call("session.getForeground", params, timeout))

    @property
    def event_log(self) -> ServerSessionEventLogRpc:
        return ServerSessionEventLogRpc(self._invoke)


class ServerSessionEventLogRpc(Namespace):
    async def release_interest(self, params: protocol.Interest, *, timeout: float | None = None) -> protocol.Success:
        """Changes nothing, since an interest ends when its client detaches."""
        return protocol.Success.from_dict(await self._call("session.eventLog.releaseInterest", params, timeout))


class ServerTenutoRpc(Namespace):
    async def cancel(self, params: protocol.CancelParams, *, timeout: float | None = None) -> protocol.CancelResult:
        """Ends one call. The run goes on."""
        return protocol.CancelResult.from_dict(await self._call("tenuto.cancel", params, timeout))

    @property
    def requests(self) -> ServerTenutoRequestsRpc:
        return ServerTenutoRequestsRpc(self._invoke)

    @property
    def stalls(self) -> ServerTenutoStallsRpc:
        return ServerTenutoStallsRpc(self._invoke)

    async def usage(
        self, params: protocol.UsageParams | None = None, *, timeout: float | None = None
    ) -> protocol.UsageReport:
        """Sums the tokens and the cost of model calls."""
        return protocol.UsageReport.from_dict(await self._call("tenuto.usage", params, timeout))

    async def watch(
        self, params: protocol.WatchParams | None = None, *, timeout: float | None = None
    ) -> protocol.WatchPage:
        """Reads the feed of requests opened and settled and runs stalled and ended, and waits while it has nothing
        new."""
        return protocol.WatchPage.from_dict(await self._call("tenuto.watch", params, timeout))

    @property
    def sessions(self) -> ServerTenutoSessionsRpc:
        return ServerTenutoSessionsRpc(self._invoke)

    @property
    def threads(self) -> ServerTenutoThreadsRpc:
        return ServerTenutoThreadsRpc(self._invoke)

    @property
    def workspaces(self) -> ServerTenutoWorkspacesRpc:
        return ServerTenutoWorkspacesRpc(self._invoke)

    async def access(self, params: protocol.Empty | None = None, *, timeout: float | None = None) -> protocol.Grant:
        """Says what the caller may do."""
        return protocol.Grant.from_dict(await self._call("tenuto.access", params, timeout))

    @property
    def seats(self) -> ServerTenutoSeatsRpc:
        return ServerTenutoSeatsRpc(self._invoke)


class ServerTenutoRequestsRpc(Namespace):
    async def list(
        self, params: protocol.ListRequestsParams | None = None, *, timeout: float | None = None
    ) -> protocol.RequestPage:
        """Lists open requests in pages, whether or not their sessions are loaded."""
        return protocol.RequestPage.from_dict(await self._call("tenuto.requests.list", params, timeout))

    async def count(
        self, params: protocol.Empty | None = None, *, timeout: float | None = None
    ) -> protocol.RequestCount:
        """Counts the open requests that need a person."""
        return protocol.RequestCount.from_dict(await self._call("tenuto.requests.count", params, timeout))


class ServerTenutoStallsRpc(Namespace):
    async def list(
        self, params: protocol.ListStallsParams | None = None, *, timeout: float | None = None
    ) -> protocol.StallPage:
        """Lists the runs that need no person and cannot go on, in pages."""
        return protocol.StallPage.from_dict(await self._call("tenuto.stalls.list", params, timeout))


class ServerTenutoSessionsRpc(Namespace):
    async def list(
        self, params: protocol.PageSessionsParams | None = None, *, timeout: float | None = None
    ) -> protocol.SessionList:
        """Lists sessions in pages, the newest first, by label and state."""
        return protocol.SessionList.from_dict(await self._call("tenuto.sessions.list", params, timeout))


class ServerTenutoThreadsRpc(Namespace):
    async def create(
        self, params: protocol.CreateThreadParams, *, timeout: float | None = None
    ) -> protocol.ThreadCreated:
        """Stores a session that runs detached, and its first message with it."""
        return protocol.ThreadCreated.from_dict(await self._call("tenuto.threads.create", params, timeout))

    async def list(
        self, params: protocol.ListThreadsParams | None = None, *, timeout: float | None = None
    ) -> protocol.ThreadPage:
        """Lists sessions as threads, in pages, by title and state."""
        return protocol.ThreadPage.from_dict(await self._call("tenuto.threads.list", params, timeout))


class ServerTenutoWorkspacesRpc(Namespace):
    async def list(
        self, params: protocol.Empty | None = None, *, timeout: float | None = None
    ) -> protocol.WorkspaceList:
        """Lists the workspaces that can be used."""
        return protocol.WorkspaceList.from_dict(await self._call("tenuto.workspaces.list", params, timeout))


class ServerTenutoSeatsRpc(Namespace):
    async def list(
        self, params: protocol.ListSeatsParams | None = None, *, timeout: float | None = None
    ) -> protocol.SeatList:
        """Lists the seats."""
        return protocol.SeatList.from_dict(await self._call("tenuto.seats.list", params, timeout))

    async def send(self, params: protocol.SendMailParams, *, timeout: float | None = None) -> protocol.MailSent:
        """Stores a message for a seat, and wakes it."""
        return protocol.MailSent.from_dict(await self._call("tenuto.seats.send", params, timeout))

    async def mail(
        self, params: protocol.ListMailParams | None = None, *, timeout: float | None = None
    ) -> protocol.MailPage:
        """Lists mail in pages, whatever became of it."""
        return protocol.MailPage.from_dict(await self._call("tenuto.seats.mail", params, timeout))

    async def spawn(self, params: protocol.SpawnParams, *, timeout: float | None = None) -> protocol.Seat:
        """Starts a worker, with no more rights than its lead."""
        return protocol.Seat.from_dict(await self._call("tenuto.seats.spawn", params, timeout))

    async def update(self, params: protocol.CharterParams, *, timeout: float | None = None) -> protocol.Success:
        """Gives a worker a new charter, from its next turn on."""
        return protocol.Success.from_dict(await self._call("tenuto.seats.update", params, timeout))

    async def despawn(self, params: protocol.Address, *, timeout: float | None = None) -> protocol.Success:
        """Aborts a seat's session and frees the seat. The session is kept."""
        return protocol.Success.from_dict(await self._call("tenuto.seats.despawn", params, timeout))


class SessionRpc(Namespace):
    async def delete(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Success:
        """Erases a session from the store."""
        return protocol.Success.from_dict(await self._call("session.delete", params, timeout))

    async def get_metadata(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.FoundSession:
        """Describes one session."""
        return protocol.FoundSession.from_dict(await self._call("session.getMetadata", params, timeout))

    async def set_foreground(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Success:
        """Reports that there is no terminal interface to show a session in."""
        return protocol.Success.from_dict(await self._call("session.setForeground", params, timeout))

    async def send(self, params: protocol.SendParams, *, timeout: float | None = None) -> protocol.Sent:
        """Stores a message and returns at once. Its run follows."""
        return protocol.Sent.from_dict(await self._call("session.send", params, timeout))

    async def send_and_wait(
        self, params: protocol.SendParams, *, timeout: float | None = None
    ) -> protocol.SentAndEnded:
        """Sends a message and returns when its run has ended."""
        return protocol.SentAndEnded.from_dict(await self._call("session.sendAndWait", params, timeout))

    async def abort(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Success:
        """Ends the run and discards the queue."""
        return protocol.Success.from_dict(await self._call("session.abort", params, timeout))

    async def suspend(self, params: protocol.SessionRef | None = None, *, timeout: float | None = None) -> None:
        """Ends the run and holds the queue."""
        await self._call("session.suspend", params, timeout)

    @property
    def queue(self) -> SessionQueueRpc:
        return SessionQueueRpc(self._invoke)

    @property
    def options(self) -> SessionOptionsRpc:
        return SessionOptionsRpc(self._invoke)

    @property
    def model(self) -> SessionModelRpc:
        return SessionModelRpc(self._invoke)

    @property
    def metadata(self) -> SessionMetadataRpc:
        return SessionMetadataRpc(self._invoke)

    @property
    def history(self) -> SessionHistoryRpc:
        return SessionHistoryRpc(self._invoke)

    @property
    def tenuto(self) -> SessionTenutoRpc:
        return SessionTenutoRpc(self._invoke)

    @property
    def name(self) -> SessionNameRpc:
        return SessionNameRpc(self._invoke)

    async def log(self, params: protocol.LogParams, *, timeout: float | None = None) -> protocol.Logged:
        """Adds a note to the log. The model does not see it."""
        return protocol.Logged.from_dict(await self._call("session.log", params, timeout))

    async def get_messages(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.EventList:
        """Gives every stored event."""
        return protocol.EventList.from_dict(await self._call("session.getMessages", params, timeout))

    @property
    def event_log(self) -> SessionEventLogRpc:
        return SessionEventLogRpc(self._invoke)

    @property
    def tools(self) -> SessionToolsRpc:
        return SessionToolsRpc(self._invoke)

    @property
    def permissions(self) -> SessionPermissionsRpc:
        return SessionPermissionsRpc(self._invoke)

    @property
    def ui(self) -> SessionUiRpc:
        return SessionUiRpc(self._invoke)

    @property
    def mode(self) -> SessionModeRpc:
        return SessionModeRpc(self._invoke)

    @property
    def plan(self) -> SessionPlanRpc:
        return SessionPlanRpc(self._invoke)

    @property
    def workspaces(self) -> SessionWorkspacesRpc:
        return SessionWorkspacesRpc(self._invoke)

    @property
    def agent(self) -> SessionAgentRpc:
        return SessionAgentRpc(self._invoke)

    @property
    def skills(self) -> SessionSkillsRpc:
        return SessionSkillsRpc(self._invoke)

    @property
    def mcp(self) -> SessionMcpRpc:
        return SessionMcpRpc(self._invoke)

    @property
    def tasks(self) -> SessionTasksRpc:
        return SessionTasksRpc(self._invoke)

    @property
    def schedule(self) -> SessionScheduleRpc:
        return SessionScheduleRpc(self._invoke)


class SessionQueueRpc(Namespace):
    async def pending_items(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.QueueItems:
        """Lists the messages that wait."""
        return protocol.QueueItems.from_dict(await self._call("session.queue.pendingItems", params, timeout))

    async def remove_most_recent(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Removed:
        """Discards the last message that waits."""
        return protocol.Removed.from_dict(await self._call("session.queue.removeMostRecent", params, timeout))

    async def clear(self, params: protocol.SessionRef | None = None, *, timeout: float | None = None) -> None:
        """Discards every message that waits."""
        await self._call("session.queue.clear", params, timeout)


class SessionOptionsRpc(Namespace):
    async def update(
        self, params: protocol.SessionOptions | None = None, *, timeout: float | None = None
    ) -> protocol.Success:
        """Changes stored options."""
        return protocol.Success.from_dict(await self._call("session.options.update", params, timeout))


class SessionModelRpc(Namespace):
    async def switch_to(
        self, params: protocol.SwitchModelParams, *, timeout: float | None = None
    ) -> protocol.ModelSwitched:
        """Changes the model, from the next turn on."""
        return protocol.ModelSwitched.from_dict(await self._call("session.model.switchTo", params, timeout))

    async def get_current(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.CurrentModel:
        """Names the session's model."""
        return protocol.CurrentModel.from_dict(await self._call("session.model.getCurrent", params, timeout))


class SessionMetadataRpc(Namespace):
    async def activity(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Activity:
        """Says whether the session has work that an abort would end."""
        return protocol.Activity.from_dict(await self._call("session.metadata.activity", params, timeout))


class SessionHistoryRpc(Namespace):
    async def truncate(
        self, params: protocol.TruncateParams, *, timeout: float | None = None
    ) -> protocol.EventsRemoved:
        """Takes the conversation back to before an event."""
        return protocol.EventsRemoved.from_dict(await self._call("session.history.truncate", params, timeout))

    async def list_rewind_points(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.RewindPoints:
        """Lists the messages to which the session can go back."""
        return protocol.RewindPoints.from_dict(await self._call("session.history.listRewindPoints", params, timeout))

    async def preview_rewind(
        self, params: protocol.PreviewRewindParams, *, timeout: float | None = None
    ) -> protocol.RewindPreview:
        """Says what a rewind would put back, and what it could not."""
        return protocol.RewindPreview.from_dict(await self._call("session.history.previewRewind", params, timeout))

    async def rewind(self, params: protocol.RewindParams, *, timeout: float | None = None) -> protocol.Rewound:
        """Takes the conversation, and perhaps the files, back to before a message."""
        return protocol.Rewound.from_dict(await self._call("session.history.rewind", params, timeout))

    async def compact(
        self, params: protocol.CompactParams | None = None, *, timeout: float | None = None
    ) -> protocol.CompactionComplete:
        """Puts a summary in place of the context, and returns when that is done."""
        return protocol.CompactionComplete.from_dict(await self._call("session.history.compact", params, timeout))


class SessionTenutoRpc(Namespace):
    @property
    def rewind(self) -> SessionTenutoRewindRpc:
        return SessionTenutoRewindRpc(self._invoke)

    async def handoff(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Success:
        """Starts a handoff to a fresh context. `session.context_cleared` tells when it is done."""
        return protocol.Success.from_dict(await self._call("tenuto.handoff", params, timeout))

    @property
    def schedule(self) -> SessionTenutoScheduleRpc:
        return SessionTenutoScheduleRpc(self._invoke)

    async def interrupt(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Success:
        """Ends every open call and sets the marker. The run goes on."""
        return protocol.Success.from_dict(await self._call("tenuto.interrupt", params, timeout))

    async def park(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Success:
        """Detaches every client and unloads the session. Its requests stay open."""
        return protocol.Success.from_dict(await self._call("tenuto.park", params, timeout))

    async def status(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Status:
        """Says what a session is doing and what it waits on."""
        return protocol.Status.from_dict(await self._call("tenuto.status", params, timeout))

    async def transcript(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Transcript:
        """Gives a session's messages, calls and usage."""
        return protocol.Transcript.from_dict(await self._call("tenuto.transcript", params, timeout))

    @property
    def run(self) -> SessionTenutoRunRpc:
        return SessionTenutoRunRpc(self._invoke)

    @property
    def requests(self) -> SessionTenutoRequestsRpc:
        return SessionTenutoRequestsRpc(self._invoke)

    async def retry(self, params: protocol.RetryParams | None = None, *, timeout: float | None = None) -> protocol.Sent:
        """Starts a run that goes on from the session's last one, which failed, with no new prompt."""
        return protocol.Sent.from_dict(await self._call("tenuto.retry", params, timeout))

    @property
    def threads(self) -> SessionTenutoThreadsRpc:
        return SessionTenutoThreadsRpc(self._invoke)

    @property
    def seats(self) -> SessionTenutoSeatsRpc:
        return SessionTenutoSeatsRpc(self._invoke)


class SessionTenutoRewindRpc(Namespace):
    async def undo(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Rewound:
        """Gives back the files that the last rewind overwrote."""
        return protocol.Rewound.from_dict(await self._call("tenuto.rewind.undo", params, timeout))


class SessionTenutoScheduleRpc(Namespace):
    async def add(self, params: protocol.AddTimerParams, *, timeout: float | None = None) -> protocol.TimerId:
        """Stores a message that is delivered at a time, or again and again."""
        return protocol.TimerId.from_dict(await self._call("tenuto.schedule.add", params, timeout))


class SessionTenutoRunRpc(Namespace):
    async def wait(self, params: protocol.RunWaitParams, *, timeout: float | None = None) -> protocol.RunReport:
        """Waits until a run ends or needs a person."""
        return protocol.RunReport.from_dict(await self._call("tenuto.run.wait", params, timeout))


class SessionTenutoRequestsRpc(Namespace):
    async def settlement(
        self, params: protocol.RequestRef, *, timeout: float | None = None
    ) -> protocol.RequestSettlement:
        """Says how a request ended, if it has."""
        return protocol.RequestSettlement.from_dict(await self._call("tenuto.requests.settlement", params, timeout))

    async def answer(self, params: protocol.AnswerParams, *, timeout: float | None = None) -> protocol.Answered:
        """Answers any open request, whether or not its session is loaded."""
        return protocol.Answered.from_dict(await self._call("tenuto.requests.answer", params, timeout))


class SessionTenutoThreadsRpc(Namespace):
    async def offer_tools(self, params: protocol.OfferToolsParams, *, timeout: float | None = None) -> protocol.Success:
        """Gives a thread tools that last until the next such offer, which takes their place."""
        return protocol.Success.from_dict(await self._call("tenuto.threads.offerTools", params, timeout))

    async def get(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.ThreadDetail:
        """Describes a session as a thread, with its status."""
        return protocol.ThreadDetail.from_dict(await self._call("tenuto.threads.get", params, timeout))

    async def rename(self, params: protocol.RenameThreadParams, *, timeout: float | None = None) -> protocol.Thread:
        """Gives a session a new title, whether or not it is loaded."""
        return protocol.Thread.from_dict(await self._call("tenuto.threads.rename", params, timeout))


class SessionTenutoSeatsRpc(Namespace):
    async def whoami(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Identity:
        """Gives a session's seat."""
        return protocol.Identity.from_dict(await self._call("tenuto.seats.whoami", params, timeout))


class SessionNameRpc(Namespace):
    async def set(self, params: protocol.SetNameParams, *, timeout: float | None = None) -> None:
        """Names the session."""
        await self._call("session.name.set", params, timeout)


class SessionEventLogRpc(Namespace):
    async def read(
        self, params: protocol.ReadLogParams | None = None, *, timeout: float | None = None
    ) -> protocol.LogPage:
        """Reads events from a cursor, and can wait for more."""
        return protocol.LogPage.from_dict(await self._call("session.eventLog.read", params, timeout))

    async def tail(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.LogTail:
        """Gives a cursor at the end of the log."""
        return protocol.LogTail.from_dict(await self._call("session.eventLog.tail", params, timeout))

    async def register_interest(
        self, params: protocol.InterestParams, *, timeout: float | None = None
    ) -> protocol.Interest:
        """Asks for a type of event. Only `mcp.oauth_required` has to be asked for."""
        return protocol.Interest.from_dict(await self._call("session.eventLog.registerInterest", params, timeout))


class SessionToolsRpc(Namespace):
    async def handle_pending_tool_call(
        self, params: protocol.ToolAnswerParams, *, timeout: float | None = None
    ) -> protocol.Answered:
        """Gives a tool's result."""
        return protocol.Answered.from_dict(await self._call("session.tools.handlePendingToolCall", params, timeout))

    async def execute(self, params: protocol.ExecuteParams, *, timeout: float | None = None) -> protocol.ToolResult:
        """Calls a tool with no model involved."""
        return protocol.ToolResult.from_dict(await self._call("session.tools.execute", params, timeout))


class SessionPermissionsRpc(Namespace):
    async def handle_pending_permission_request(
        self, params: protocol.DecisionParams, *, timeout: float | None = None
    ) -> protocol.Answered:
        """Answers a permission request."""
        return protocol.Answered.from_dict(
            await self._call("session.permissions.handlePendingPermissionRequest", params, timeout)
        )

    async def pending_requests(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.PendingPermissions:
        """Lists a session's open permission requests."""
        return protocol.PendingPermissions.from_dict(
            await self._call("session.permissions.pendingRequests", params, timeout)
        )

    async def set_approve_all(
        self, params: protocol.ApproveAllParams, *, timeout: float | None = None
    ) -> protocol.Success:
        """Approves every later call in advance, or stops doing so."""
        return protocol.Success.from_dict(await self._call("session.permissions.setApproveAll", params, timeout))


class SessionUiRpc(Namespace):
    async def elicitation(self, params: protocol.FormParams, *, timeout: float | None = None) -> protocol.FormAnswer:
        """Asks a person to fill in a form, and returns the answer."""
        return protocol.FormAnswer.from_dict(await self._call("session.ui.elicitation", params, timeout))

    async def handle_pending_elicitation(
        self, params: protocol.FormAnswerParams, *, timeout: float | None = None
    ) -> protocol.Answered:
        """Answers a form."""
        return protocol.Answered.from_dict(await self._call("session.ui.handlePendingElicitation", params, timeout))

    async def handle_pending_exit_plan_mode(
        self, params: protocol.PlanAnswerParams, *, timeout: float | None = None
    ) -> protocol.Answered:
        """Approves or refuses a plan."""
        return protocol.Answered.from_dict(await self._call("session.ui.handlePendingExitPlanMode", params, timeout))


class SessionModeRpc(Namespace):
    async def get(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.SessionMode:
        """Gives the session's mode."""
        word: protocol.SessionMode = await self._call("session.mode.get", params, timeout)
        return word

    async def set(self, params: protocol.SetModeParams, *, timeout: float | None = None) -> protocol.ModeSet:
        """Changes the session's mode, at once."""
        return protocol.ModeSet.from_dict(await self._call("session.mode.set", params, timeout))


class SessionPlanRpc(Namespace):
    async def read(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.StoredPlan:
        """Gives the session's plan."""
        return protocol.StoredPlan.from_dict(await self._call("session.plan.read", params, timeout))

    async def update(self, params: protocol.UpdatePlanParams, *, timeout: float | None = None) -> None:
        """Writes the session's plan, and tells the model."""
        await self._call("session.plan.update", params, timeout)

    async def delete(self, params: protocol.SessionRef | None = None, *, timeout: float | None = None) -> None:
        """Deletes the session's plan."""
        await self._call("session.plan.delete", params, timeout)

    async def read_sql_todos(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.TodoRows:
        """Gives the model's to-do list."""
        return protocol.TodoRows.from_dict(await self._call("session.plan.readSqlTodos", params, timeout))

    async def read_sql_todos_with_dependencies(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.TodoRows:
        """Gives the same as `session.plan.readSqlTodos`."""
        return protocol.TodoRows.from_dict(
            await self._call("session.plan.readSqlTodosWithDependencies", params, timeout)
        )


class SessionWorkspacesRpc(Namespace):
    async def get_workspace(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.FoundWorkspace:
        """Gives a session's name, directory and times."""
        return protocol.FoundWorkspace.from_dict(await self._call("session.workspaces.getWorkspace", params, timeout))


class SessionAgentRpc(Namespace):
    async def list(
        self, params: protocol.ListAgentsParams | None = None, *, timeout: float | None = None
    ) -> protocol.AgentList:
        """Lists the custom agents."""
        return protocol.AgentList.from_dict(await self._call("session.agent.list", params, timeout))

    async def reload(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.AgentList:
        """Reads the workspace's files again, and lists the custom agents."""
        return protocol.AgentList.from_dict(await self._call("session.agent.reload", params, timeout))

    async def get_current(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.CurrentAgent:
        """Names the custom agent whose role the session has."""
        return protocol.CurrentAgent.from_dict(await self._call("session.agent.getCurrent", params, timeout))

    async def select(self, params: protocol.NameRef, *, timeout: float | None = None) -> protocol.CurrentAgent:
        """Gives the session a custom agent's role."""
        return protocol.CurrentAgent.from_dict(await self._call("session.agent.select", params, timeout))

    async def deselect(self, params: protocol.SessionRef | None = None, *, timeout: float | None = None) -> None:
        """Takes that role away."""
        await self._call("session.agent.deselect", params, timeout)


class SessionSkillsRpc(Namespace):
    async def list(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.SkillList:
        """Lists the skills."""
        return protocol.SkillList.from_dict(await self._call("session.skills.list", params, timeout))

    async def reload(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.SkillsReloaded:
        """Reads the workspace's files again."""
        return protocol.SkillsReloaded.from_dict(await self._call("session.skills.reload", params, timeout))

    async def enable(self, params: protocol.NameRef, *, timeout: float | None = None) -> None:
        """Offers a skill to the model again."""
        await self._call("session.skills.enable", params, timeout)

    async def disable(self, params: protocol.NameRef, *, timeout: float | None = None) -> None:
        """Stops offering a skill to the model."""
        await self._call("session.skills.disable", params, timeout)


class SessionMcpRpc(Namespace):
    async def list(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.McpServerList:
        """Lists the MCP servers, and how each is doing."""
        return protocol.McpServerList.from_dict(await self._call("session.mcp.list", params, timeout))

    async def list_tools(self, params: protocol.McpServerRef, *, timeout: float | None = None) -> protocol.McpToolList:
        """Lists the tools of a connected MCP server."""
        return protocol.McpToolList.from_dict(await self._call("session.mcp.listTools", params, timeout))

    async def is_server_running(
        self, params: protocol.McpServerRef, *, timeout: float | None = None
    ) -> protocol.McpRunning:
        """Says whether an MCP server is connected."""
        return protocol.McpRunning.from_dict(await self._call("session.mcp.isServerRunning", params, timeout))

    async def stop_server(self, params: protocol.McpServerRef, *, timeout: float | None = None) -> None:
        """Stops an MCP server, and withdraws its tools."""
        await self._call("session.mcp.stopServer", params, timeout)

    @property
    def resources(self) -> SessionMcpResourcesRpc:
        return SessionMcpResourcesRpc(self._invoke)

    @property
    def prompts(self) -> SessionMcpPromptsRpc:
        return SessionMcpPromptsRpc(self._invoke)

    @property
    def oauth(self) -> SessionMcpOauthRpc:
        return SessionMcpOauthRpc(self._invoke)


class SessionMcpResourcesRpc(Namespace):
    async def list(self, params: protocol.McpPageParams, *, timeout: float | None = None) -> protocol.McpResourceList:
        """Lists a page of an MCP server's resources."""
        return protocol.McpResourceList.from_dict(await self._call("session.mcp.resources.list", params, timeout))

    async def list_templates(
        self, params: protocol.McpPageParams, *, timeout: float | None = None
    ) -> protocol.McpTemplateList:
        """Lists a page of an MCP server's templates for the URIs of resources."""
        return protocol.McpTemplateList.from_dict(
            await self._call("session.mcp.resources.listTemplates", params, timeout)
        )

    async def read(
        self, params: protocol.McpResourceRef, *, timeout: float | None = None
    ) -> protocol.McpResourceContents:
        """Reads a resource of an MCP server."""
        return protocol.McpResourceContents.from_dict(await self._call("session.mcp.resources.read", params, timeout))


class SessionMcpPromptsRpc(Namespace):
    async def list(self, params: protocol.McpPageParams, *, timeout: float | None = None) -> protocol.McpPromptList:
        """Lists a page of an MCP server's prompts."""
        return protocol.McpPromptList.from_dict(await self._call("session.mcp.prompts.list", params, timeout))

    async def get(
        self, params: protocol.McpPromptParams, *, timeout: float | None = None
    ) -> protocol.McpPromptMessages:
        """Gives the messages of an MCP server's prompt."""
        return protocol.McpPromptMessages.from_dict(await self._call("session.mcp.prompts.get", params, timeout))


class SessionMcpOauthRpc(Namespace):
    async def handle_pending_request(
        self, params: protocol.McpTokenParams, *, timeout: float | None = None
    ) -> protocol.Success:
        """Answers `mcp.oauth_required` with a token, or cancels it."""
        return protocol.Success.from_dict(await self._call("session.mcp.oauth.handlePendingRequest", params, timeout))


class SessionTasksRpc(Namespace):
    async def list(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.TaskList:
        """Lists the commands and sub-agents that are at work, and the latest jobs that have ended."""
        return protocol.TaskList.from_dict(await self._call("session.tasks.list", params, timeout))

    async def refresh(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Empty:
        """Changes nothing, since the list is never stale."""
        return protocol.Empty.from_dict(await self._call("session.tasks.refresh", params, timeout))

    async def get_progress(self, params: protocol.TaskRef, *, timeout: float | None = None) -> protocol.FoundProgress:
        """Gives a command's latest output, or a sub-agent's open calls."""
        return protocol.FoundProgress.from_dict(await self._call("session.tasks.getProgress", params, timeout))

    async def wait_for_pending(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.Empty:
        """Returns when every job has ended, and so have the runs that their notices started."""
        return protocol.Empty.from_dict(await self._call("session.tasks.waitForPending", params, timeout))

    async def cancel(self, params: protocol.CancelTaskParams, *, timeout: float | None = None) -> protocol.CancelResult:
        """Ends a job."""
        return protocol.CancelResult.from_dict(await self._call("session.tasks.cancel", params, timeout))

    async def remove(self, params: protocol.TaskRef, *, timeout: float | None = None) -> protocol.Removed:
        """Forgets a job that has ended, and its output."""
        return protocol.Removed.from_dict(await self._call("session.tasks.remove", params, timeout))

    async def start_agent(
        self, params: protocol.StartAgentParams, *, timeout: float | None = None
    ) -> protocol.AgentStarted:
        """Starts a sub-agent as a job."""
        return protocol.AgentStarted.from_dict(await self._call("session.tasks.startAgent", params, timeout))

    async def send_message(self, params: protocol.TellTaskParams, *, timeout: float | None = None) -> protocol.TaskTold:
        """Gives a sub-agent a message before its next turn."""
        return protocol.TaskTold.from_dict(await self._call("session.tasks.sendMessage", params, timeout))

    async def get_current_promotable(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.FoundTask:
        """Describes the first command or sub-agent that a turn waits for."""
        return protocol.FoundTask.from_dict(await self._call("session.tasks.getCurrentPromotable", params, timeout))

    async def promote_to_background(
        self, params: protocol.TaskRef, *, timeout: float | None = None
    ) -> protocol.Promoted:
        """Makes a job of a command or a sub-agent that a turn waits for."""
        return protocol.Promoted.from_dict(await self._call("session.tasks.promoteToBackground", params, timeout))

    async def promote_current_to_background(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.FoundTask:
        """Does that to the first such one."""
        return protocol.FoundTask.from_dict(
            await self._call("session.tasks.promoteCurrentToBackground", params, timeout)
        )


class SessionScheduleRpc(Namespace):
    async def list(
        self, params: protocol.SessionRef | None = None, *, timeout: float | None = None
    ) -> protocol.TimerList:
        """Lists the timers."""
        return protocol.TimerList.from_dict(await self._call("session.schedule.list", params, timeout))

    async def stop(self, params: protocol.TimerRef, *, timeout: float | None = None) -> protocol.TimerStopped:
        """Removes a timer."""
        return protocol.TimerStopped.from_dict(await self._call("session.schedule.stop", params, timeout))
