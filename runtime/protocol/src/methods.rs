//! The one method table. Routing, the Rust client, `tenuto schema` and the SDKs' types all come from it.

use schemars::{Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::*;

pub trait Method: 'static {
    const NAME: &'static str;
    const SUMMARY: &'static str;
    /// What a caller needs for it.
    const SCOPE: Scope;
    const KIND: Kind;
    type Params: Serialize + DeserializeOwned + Send + 'static;
    type Result: Serialize + DeserializeOwned + Clone + Send + 'static;
}

/// What a method does to the runtime. Metering, ordering, repeating and cancelling all follow from this.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// It changes nothing, so a client asks again if the reply is lost, and cancels it if nobody waits any more.
    Read,
    /// It stays open until its caller cancels it.
    Wait,
    /// It is never cut off half done, and never repeated unasked.
    Write,
    /// It is a write that takes effect once for each `idempotencyKey`, so a client repeats it under one.
    Keyed,
    /// It only takes work away. No quota refuses it, and a collaborator may use it on any session.
    Stop,
    /// No quota refuses it, since stock SDKs send theirs once.
    Answer,
}

/// The notification whose params are a [`SessionEvent`].
pub const SESSION_EVENT: &str = "session.event";
/// The notification whose params are a [`Lifecycle`].
pub const SESSION_LIFECYCLE: &str = "session.lifecycle";
/// The notification whose params are an [`ObservedEvent`].
pub const OBSERVED: &str = "tenuto.observed";

/// The request to a client whose params are [`HookParams`], and whose result is a [`HookReply`].
pub const INVOKE_HOOK: &str = "hooks.invoke";
/// The request to a client whose params are [`QuestionParams`], and whose result is a [`UserAnswer`].
pub const REQUEST_USER_INPUT: &str = "userInput.request";
/// The request to a client whose params are [`PlanReviewParams`], and whose result is a [`PlanAnswer`].
pub const REVIEW_PLAN: &str = "exitPlanMode.request";
/// The request to a client whose params are [`TransformParams`], and whose result is [`Transformed`].
pub const TRANSFORM_SECTIONS: &str = "systemMessage.transform";
/// The request to a client whose params are [`ProviderTokenParams`], and whose result is a [`ProviderToken`].
pub const GET_PROVIDER_TOKEN: &str = "providerToken.getToken";

pub(crate) struct MethodSchema {
    pub name: &'static str,
    pub description: &'static str,
    pub params: Schema,
    pub result: Schema,
}

/// Lets `fuzz/` reach every method without a list of its own.
#[cfg(fuzzing)]
pub trait ParamsVisitor {
    fn visit<P: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug + 'static>(&mut self, method: &str);
}

macro_rules! methods {
    ($(#[doc = $doc:literal] $marker:ident = $name:literal ($params:ty) -> $result:ty, $scope:ident, $kind:ident;)*) => {
        $(
            #[doc = $doc]
            pub enum $marker {}

            impl Method for $marker {
                const NAME: &'static str = $name;
                const SUMMARY: &'static str = $doc;
                const SCOPE: Scope = Scope::$scope;
                const KIND: Kind = Kind::$kind;
                type Params = $params;
                type Result = $result;
            }
        )*

        pub fn kind_of(method: &str) -> Option<Kind> {
            match method {
                $($name => Some(Kind::$kind),)*
                _ => None,
            }
        }

        pub const NAMES: &[&str] = &[$($name),*];

        #[cfg(fuzzing)]
        pub fn visit_params(visitor: &mut impl ParamsVisitor) {
            $(visitor.visit::<$params>($name);)*
        }

        pub(crate) fn schemas(generator: &mut SchemaGenerator) -> Vec<MethodSchema> {
            vec![$(MethodSchema {
                name: $name,
                description: $doc.trim(),
                params: generator.subschema_for::<$params>(),
                result: generator.subschema_for::<$result>(),
            }),*]
        }
    };
}

methods! {
    /// Authenticates the connection and agrees on versions.
    Connect = "connect" (ConnectParams) -> Connected, Viewer, Write;
    /// Echoes a message.
    Ping = "ping" (PingParams) -> Pong, Viewer, Read;
    /// Gives the runtime's version.
    GetRuntimeStatus = "status.get" (Empty) -> RuntimeStatus, Viewer, Read;
    /// Says whether the runtime has a model endpoint of its own.
    GetAuthStatus = "auth.getStatus" (Empty) -> AuthStatus, Viewer, Read;
    /// Lists the models of the runtime's own endpoint.
    ListModels = "models.list" (Empty) -> ModelList, Viewer, Read;
    /// Lists the built-in tools.
    ListTools = "tools.list" (Empty) -> ToolList, Viewer, Read;
    /// Parks every session and refuses further work.
    Shutdown = "runtime.shutdown" (Empty) -> (), Owner, Write;

    /// Stores a new session and attaches the caller.
    Create = "session.create" (SessionOptions) -> SessionOpened, Collaborator, Write;
    /// Attaches the caller to a stored session.
    Resume = "session.resume" (SessionOptions) -> SessionOpened, Collaborator, Write;
    /// Detaches the caller. The session parks when its last client leaves.
    Detach = "session.detach" (SessionRef) -> Success, Viewer, Stop;
    /// The older name of `session.detach`.
    Destroy = "session.destroy" (SessionRef) -> Success, Viewer, Stop;
    /// Stores a new session with a copy of another's options and conversation.
    Fork = "sessions.fork" (ForkParams) -> Forked, Collaborator, Write;
    /// Erases a session from the store.
    Delete = "session.delete" (SessionRef) -> Success, Owner, Write;
    /// Lists every session, the last changed first.
    List = "session.list" (ListParams) -> SessionList, Viewer, Read;
    /// Describes one session.
    GetMetadata = "session.getMetadata" (SessionRef) -> FoundSession, Viewer, Read;
    /// Names the session that changed last.
    GetLastId = "session.getLastId" (Empty) -> FoundSessionId, Viewer, Read;
    /// Names the session on screen: none, as Tenuto has no terminal interface.
    GetForeground = "session.getForeground" (Empty) -> FoundSessionId, Viewer, Read;
    /// Reports that there is no terminal interface to show a session in.
    SetForeground = "session.setForeground" (SessionRef) -> Success, Collaborator, Write;

    /// Stores a message and returns at once. Its run follows.
    SendMessage = "session.send" (SendParams) -> Sent, Collaborator, Keyed;
    /// Sends a message and returns when its run has ended.
    SendAndWait = "session.sendAndWait" (SendParams) -> SentAndEnded, Collaborator, Write;
    /// Ends the run and discards the queue.
    Abort = "session.abort" (SessionRef) -> Success, Collaborator, Stop;
    /// Ends the run and holds the queue.
    Suspend = "session.suspend" (SessionRef) -> (), Collaborator, Stop;
    /// Lists the messages that wait.
    ListQueue = "session.queue.pendingItems" (SessionRef) -> QueueItems, Viewer, Read;
    /// Discards the last message that waits.
    RemoveLastQueued = "session.queue.removeMostRecent" (SessionRef) -> Removed, Collaborator, Stop;
    /// Discards every message that waits.
    ClearQueue = "session.queue.clear" (SessionRef) -> (), Collaborator, Stop;

    /// Changes stored options.
    UpdateOptions = "session.options.update" (SessionOptions) -> Success, Collaborator, Write;
    /// Changes the model, from the next turn on.
    SwitchModel = "session.model.switchTo" (SwitchModelParams) -> ModelSwitched, Collaborator, Write;
    /// Names the session's model.
    GetModel = "session.model.getCurrent" (SessionRef) -> CurrentModel, Viewer, Read;
    /// Says whether the session has work that an abort would end.
    GetActivity = "session.metadata.activity" (SessionRef) -> Activity, Viewer, Read;
    /// Takes the conversation back to before an event.
    Truncate = "session.history.truncate" (TruncateParams) -> EventsRemoved, Collaborator, Write;
    /// Lists the messages to which the session can go back.
    ListRewindPoints = "session.history.listRewindPoints" (SessionRef) -> RewindPoints, Viewer, Read;
    /// Says what a rewind would put back, and what it could not.
    PreviewRewind = "session.history.previewRewind" (PreviewRewindParams) -> RewindPreview, Viewer, Read;
    /// Takes the conversation, and perhaps the files, back to before a message.
    Rewind = "session.history.rewind" (RewindParams) -> Rewound, Collaborator, Write;
    /// Gives back the files that the last rewind overwrote.
    UndoRewind = "tenuto.rewind.undo" (SessionRef) -> Rewound, Collaborator, Write;
    /// Names the session.
    SetName = "session.name.set" (SetNameParams) -> (), Collaborator, Write;
    /// Puts a summary in place of the context, and returns when that is done.
    Compact = "session.history.compact" (CompactParams) -> CompactionComplete, Collaborator, Write;
    /// Starts a handoff to a fresh context. `session.context_cleared` tells when it is done.
    HandOff = "tenuto.handoff" (SessionRef) -> Success, Collaborator, Write;
    /// Adds a note to the log. The model does not see it.
    Log = "session.log" (LogParams) -> Logged, Collaborator, Write;

    /// Gives every stored event.
    GetMessages = "session.getMessages" (SessionRef) -> EventList, Viewer, Read;
    /// Reads events from a cursor, and can wait for more.
    ReadLog = "session.eventLog.read" (ReadLogParams) -> LogPage, Viewer, Read;
    /// Gives a cursor at the end of the log.
    TailLog = "session.eventLog.tail" (SessionRef) -> LogTail, Viewer, Read;
    /// Asks for a type of event. Only `mcp.oauth_required` has to be asked for.
    RegisterInterest = "session.eventLog.registerInterest" (InterestParams) -> Interest, Viewer, Write;
    /// Changes nothing, since an interest ends when its client detaches.
    ReleaseInterest = "session.eventLog.releaseInterest" (Interest) -> Success, Viewer, Write;

    /// Gives a tool's result.
    AnswerTool = "session.tools.handlePendingToolCall" (ToolAnswerParams) -> Answered, Collaborator, Answer;
    /// Calls a tool with no model involved.
    Execute = "session.tools.execute" (ExecuteParams) -> ToolResult, Collaborator, Write;
    /// Answers a permission request.
    AnswerPermission = "session.permissions.handlePendingPermissionRequest" (DecisionParams) -> Answered, Collaborator, Answer;
    /// Lists a session's open permission requests.
    ListPermissions = "session.permissions.pendingRequests" (SessionRef) -> PendingPermissions, Viewer, Read;
    /// Approves every later call in advance, or stops doing so.
    SetApproveAll = "session.permissions.setApproveAll" (ApproveAllParams) -> Success, Owner, Write;

    /// Asks a person to fill in a form, and returns the answer.
    Elicit = "session.ui.elicitation" (FormParams) -> FormAnswer, Collaborator, Wait;
    /// Answers a form.
    AnswerForm = "session.ui.handlePendingElicitation" (FormAnswerParams) -> Answered, Collaborator, Answer;

    /// Gives the session's mode.
    GetMode = "session.mode.get" (SessionRef) -> SessionMode, Viewer, Read;
    /// Changes the session's mode, at once.
    SetMode = "session.mode.set" (SetModeParams) -> ModeSet, Collaborator, Write;
    /// Gives the session's plan.
    ReadPlan = "session.plan.read" (SessionRef) -> StoredPlan, Viewer, Read;
    /// Writes the session's plan, and tells the model.
    UpdatePlan = "session.plan.update" (UpdatePlanParams) -> (), Collaborator, Write;
    /// Deletes the session's plan.
    DeletePlan = "session.plan.delete" (SessionRef) -> (), Collaborator, Write;
    /// Gives the model's to-do list.
    ReadTodos = "session.plan.readSqlTodos" (SessionRef) -> TodoRows, Viewer, Read;
    /// Gives the same as `session.plan.readSqlTodos`.
    ReadTodosWithDependencies = "session.plan.readSqlTodosWithDependencies" (SessionRef) -> TodoRows, Viewer, Read;
    /// Approves or refuses a plan.
    AnswerPlan = "session.ui.handlePendingExitPlanMode" (PlanAnswerParams) -> Answered, Collaborator, Answer;
    /// Gives a session's name, directory and times.
    GetWorkspace = "session.workspaces.getWorkspace" (SessionRef) -> FoundWorkspace, Viewer, Read;

    /// Lists the custom agents.
    ListAgents = "session.agent.list" (ListAgentsParams) -> AgentList, Viewer, Read;
    /// Reads the workspace's files again, and lists the custom agents.
    ReloadAgents = "session.agent.reload" (SessionRef) -> AgentList, Collaborator, Write;
    /// Names the custom agent whose role the session has.
    GetAgent = "session.agent.getCurrent" (SessionRef) -> CurrentAgent, Viewer, Read;
    /// Gives the session a custom agent's role.
    SelectAgent = "session.agent.select" (NameRef) -> CurrentAgent, Collaborator, Write;
    /// Takes that role away.
    DeselectAgent = "session.agent.deselect" (SessionRef) -> (), Collaborator, Write;
    /// Lists the skills.
    ListSkills = "session.skills.list" (SessionRef) -> SkillList, Viewer, Read;
    /// Reads the workspace's files again.
    ReloadSkills = "session.skills.reload" (SessionRef) -> SkillsReloaded, Collaborator, Write;
    /// Offers a skill to the model again.
    EnableSkill = "session.skills.enable" (NameRef) -> (), Collaborator, Write;
    /// Stops offering a skill to the model.
    DisableSkill = "session.skills.disable" (NameRef) -> (), Collaborator, Write;
    /// Lists the MCP servers, and how each is doing.
    ListMcpServers = "session.mcp.list" (SessionRef) -> McpServerList, Viewer, Read;
    /// Lists the tools of a connected MCP server.
    ListMcpTools = "session.mcp.listTools" (McpServerRef) -> McpToolList, Viewer, Read;
    /// Says whether an MCP server is connected.
    IsMcpServerRunning = "session.mcp.isServerRunning" (McpServerRef) -> McpRunning, Viewer, Read;
    /// Stops an MCP server, and withdraws its tools.
    StopMcpServer = "session.mcp.stopServer" (McpServerRef) -> (), Collaborator, Write;
    /// Lists a page of an MCP server's resources.
    ListMcpResources = "session.mcp.resources.list" (McpPageParams) -> McpResourceList, Owner, Read;
    /// Lists a page of an MCP server's templates for the URIs of resources.
    ListMcpTemplates = "session.mcp.resources.listTemplates" (McpPageParams) -> McpTemplateList, Owner, Read;
    /// Reads a resource of an MCP server.
    ReadMcpResource = "session.mcp.resources.read" (McpResourceRef) -> McpResourceContents, Owner, Read;
    /// Lists a page of an MCP server's prompts.
    ListMcpPrompts = "session.mcp.prompts.list" (McpPageParams) -> McpPromptList, Owner, Read;
    /// Gives the messages of an MCP server's prompt.
    GetMcpPrompt = "session.mcp.prompts.get" (McpPromptParams) -> McpPromptMessages, Owner, Read;
    /// Answers `mcp.oauth_required` with a token, or cancels it.
    GiveMcpToken = "session.mcp.oauth.handlePendingRequest" (McpTokenParams) -> Success, Owner, Answer;

    /// Lists the commands and sub-agents that are at work, and the latest jobs that have ended.
    ListTasks = "session.tasks.list" (SessionRef) -> TaskList, Viewer, Read;
    /// Changes nothing, since the list is never stale.
    RefreshTasks = "session.tasks.refresh" (SessionRef) -> Empty, Viewer, Read;
    /// Gives a command's latest output, or a sub-agent's open calls.
    GetTaskProgress = "session.tasks.getProgress" (TaskRef) -> FoundProgress, Viewer, Read;
    /// Returns when every job has ended, and so have the runs that their notices started.
    WaitForTasks = "session.tasks.waitForPending" (SessionRef) -> Empty, Viewer, Wait;
    /// Ends a job.
    CancelTask = "session.tasks.cancel" (CancelTaskParams) -> CancelResult, Collaborator, Stop;
    /// Forgets a job that has ended, and its output.
    RemoveTask = "session.tasks.remove" (TaskRef) -> Removed, Collaborator, Write;
    /// Starts a sub-agent as a job.
    StartAgent = "session.tasks.startAgent" (StartAgentParams) -> AgentStarted, Collaborator, Write;
    /// Gives a sub-agent a message before its next turn.
    TellTask = "session.tasks.sendMessage" (TellTaskParams) -> TaskTold, Collaborator, Write;
    /// Describes the first command or sub-agent that a turn waits for.
    GetPromotable = "session.tasks.getCurrentPromotable" (SessionRef) -> FoundTask, Viewer, Read;
    /// Makes a job of a command or a sub-agent that a turn waits for.
    PromoteTask = "session.tasks.promoteToBackground" (TaskRef) -> Promoted, Collaborator, Write;
    /// Does that to the first such one.
    PromoteFirstTask = "session.tasks.promoteCurrentToBackground" (SessionRef) -> FoundTask, Collaborator, Write;
    /// Stores a message that is delivered at a time, or again and again.
    AddTimer = "tenuto.schedule.add" (AddTimerParams) -> TimerId, Collaborator, Write;
    /// Lists the timers.
    ListTimers = "session.schedule.list" (SessionRef) -> TimerList, Viewer, Read;
    /// Removes a timer.
    StopTimer = "session.schedule.stop" (TimerRef) -> TimerStopped, Collaborator, Stop;
    /// Ends one call. The run goes on.
    Cancel = "tenuto.cancel" (CancelParams) -> CancelResult, Collaborator, Stop;
    /// Ends every open call and sets the marker. The run goes on.
    Interrupt = "tenuto.interrupt" (SessionRef) -> Success, Collaborator, Stop;
    /// Detaches every client and unloads the session. Its requests stay open.
    Park = "tenuto.park" (SessionRef) -> Success, Collaborator, Stop;
    /// Detaches the caller, unless the log has grown past `seq`. So a host never leaves a call that it has yet to see.
    Release = "tenuto.release" (ReleaseParams) -> Success, Collaborator, Stop;
    /// Says what a session is doing and what it waits on.
    GetStatus = "tenuto.status" (SessionRef) -> Status, Viewer, Read;
    /// Gives a session's messages, calls and usage.
    GetTranscript = "tenuto.transcript" (SessionRef) -> Transcript, Viewer, Read;
    /// Waits until a run ends or needs a person.
    WaitForRun = "tenuto.run.wait" (RunWaitParams) -> RunReport, Viewer, Read;
    /// Lists open requests in pages, whether or not their sessions are loaded.
    ListRequests = "tenuto.requests.list" (ListRequestsParams) -> RequestPage, Viewer, Read;
    /// Counts the open requests that need a person.
    CountRequests = "tenuto.requests.count" (Empty) -> RequestCount, Viewer, Read;
    /// Says how a request ended, if it has.
    GetSettlement = "tenuto.requests.settlement" (RequestRef) -> RequestSettlement, Viewer, Read;
    /// Answers any open request, whether or not its session is loaded.
    AnswerRequest = "tenuto.requests.answer" (AnswerParams) -> Answered, Collaborator, Answer;
    /// Lists the runs that need no person and cannot go on, in pages.
    ListStalls = "tenuto.stalls.list" (ListStallsParams) -> StallPage, Viewer, Read;
    /// Starts a run that goes on from the session's last one, which failed, with no new prompt.
    Retry = "tenuto.retry" (RetryParams) -> Sent, Collaborator, Keyed;
    /// Sums the tokens and the cost of model calls.
    GetUsage = "tenuto.usage" (UsageParams) -> UsageReport, Viewer, Read;
    /// Reads the feed of requests opened and settled and runs stalled and ended, and waits while it has nothing new.
    Watch = "tenuto.watch" (WatchParams) -> WatchPage, Viewer, Read;
    /// Lists sessions in pages, the newest first, by label and state.
    PageSessions = "tenuto.sessions.list" (PageSessionsParams) -> SessionList, Viewer, Read;
    /// Sends a session's events as `tenuto.observed`, without attaching, until the request is cancelled.
    Observe = "tenuto.observe" (ObserveParams) -> (), Viewer, Wait;

    /// Stores a session that runs detached, and its first message with it.
    CreateThread = "tenuto.threads.create" (CreateThreadParams) -> ThreadCreated, Collaborator, Keyed;
    /// Gives a thread tools that last until the next such offer, which takes their place.
    OfferTools = "tenuto.threads.offerTools" (OfferToolsParams) -> Success, Collaborator, Write;
    /// Describes a session as a thread, with its status.
    GetThread = "tenuto.threads.get" (SessionRef) -> ThreadDetail, Viewer, Read;
    /// Gives a session a new title, whether or not it is loaded.
    RenameThread = "tenuto.threads.rename" (RenameThreadParams) -> Thread, Collaborator, Write;
    /// Lists sessions as threads, in pages, by title and state.
    ListThreads = "tenuto.threads.list" (ListThreadsParams) -> ThreadPage, Viewer, Read;
    /// Lists the workspaces that can be used.
    ListWorkspaces = "tenuto.workspaces.list" (Empty) -> WorkspaceList, Viewer, Read;
    /// Says what the caller may do.
    GetAccess = "tenuto.access" (Empty) -> Grant, Viewer, Read;

    /// Lists the seats.
    ListSeats = "tenuto.seats.list" (ListSeatsParams) -> SeatList, Viewer, Read;
    /// Gives a session's seat.
    WhoAmI = "tenuto.seats.whoami" (SessionRef) -> Identity, Viewer, Read;
    /// Stores a message for a seat, and wakes it.
    SendMail = "tenuto.seats.send" (SendMailParams) -> MailSent, Collaborator, Keyed;
    /// Lists mail in pages, whatever became of it.
    ListMail = "tenuto.seats.mail" (ListMailParams) -> MailPage, Viewer, Read;
    /// Starts a worker, with no more rights than its lead.
    Spawn = "tenuto.seats.spawn" (SpawnParams) -> Seat, Collaborator, Write;
    /// Gives a worker a new charter, from its next turn on.
    Recharter = "tenuto.seats.update" (CharterParams) -> Success, Collaborator, Write;
    /// Aborts a seat's session and frees the seat. The session is kept.
    Despawn = "tenuto.seats.despawn" (Address) -> Success, Collaborator, Write;
}
