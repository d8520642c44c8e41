//! The one method table. Routing, the Rust client, `tenuto schema` and the SDKs' types all come from it.

use schemars::{Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::*;

pub trait Method: 'static {
    const NAME: &'static str;
    const SUMMARY: &'static str;
    type Params: Serialize + DeserializeOwned + Send + 'static;
    type Result: Serialize + DeserializeOwned + Clone + Send + 'static;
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
/// The request to a client whose params are [`TransformParams`], and whose result is [`Transformed`].
pub const TRANSFORM_SECTIONS: &str = "systemMessage.transform";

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
    ($(#[doc = $doc:literal] $marker:ident = $name:literal ($params:ty) -> $result:ty;)*) => {
        $(
            #[doc = $doc]
            pub enum $marker {}

            impl Method for $marker {
                const NAME: &'static str = $name;
                const SUMMARY: &'static str = $doc;
                type Params = $params;
                type Result = $result;
            }
        )*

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
    Connect = "connect" (ConnectParams) -> Connected;
    /// Echoes a message.
    Ping = "ping" (PingParams) -> Pong;
    /// Gives the runtime's version.
    GetRuntimeStatus = "status.get" (Empty) -> RuntimeStatus;
    /// Says whether the runtime has a model endpoint of its own.
    GetAuthStatus = "auth.getStatus" (Empty) -> AuthStatus;
    /// Lists the models of the runtime's own endpoint.
    ListModels = "models.list" (Empty) -> ModelList;
    /// Lists the built-in tools.
    ListTools = "tools.list" (Empty) -> ToolList;
    /// Parks every session and refuses further work.
    Shutdown = "runtime.shutdown" (Empty) -> ();

    /// Stores a new session and attaches the caller.
    Create = "session.create" (SessionOptions) -> SessionOpened;
    /// Attaches the caller to a stored session.
    Resume = "session.resume" (SessionOptions) -> SessionOpened;
    /// Detaches the caller. The session parks when its last client leaves.
    Detach = "session.detach" (SessionRef) -> Success;
    /// The older name of `session.detach`.
    Destroy = "session.destroy" (SessionRef) -> Success;
    /// Stores a new session with a copy of another's options and conversation.
    Fork = "sessions.fork" (ForkParams) -> Forked;
    /// Erases a session from the store.
    Delete = "session.delete" (SessionRef) -> Success;
    /// Lists every session, the last changed first.
    List = "session.list" (ListParams) -> SessionList;
    /// Describes one session.
    GetMetadata = "session.getMetadata" (SessionRef) -> FoundSession;
    /// Names the session that changed last.
    GetLastId = "session.getLastId" (Empty) -> FoundSessionId;
    /// Names the session on screen: none, as Tenuto has no terminal interface.
    GetForeground = "session.getForeground" (Empty) -> FoundSessionId;
    /// Reports that there is no terminal interface to show a session in.
    SetForeground = "session.setForeground" (SessionRef) -> Success;

    /// Stores a message and returns at once. Its run follows.
    SendMessage = "session.send" (SendParams) -> Sent;
    /// Sends a message and returns when its run has ended.
    SendAndWait = "session.sendAndWait" (SendParams) -> SentAndEnded;
    /// Ends the run and discards the queue.
    Abort = "session.abort" (SessionRef) -> Success;
    /// Ends the run and holds the queue.
    Suspend = "session.suspend" (SessionRef) -> ();
    /// Lists the messages that wait.
    ListQueue = "session.queue.pendingItems" (SessionRef) -> QueueItems;
    /// Discards the last message that waits.
    RemoveLastQueued = "session.queue.removeMostRecent" (SessionRef) -> Removed;
    /// Discards every message that waits.
    ClearQueue = "session.queue.clear" (SessionRef) -> ();

    /// Changes stored options.
    UpdateOptions = "session.options.update" (SessionOptions) -> Success;
    /// Changes the model, from the next turn on.
    SwitchModel = "session.model.switchTo" (SwitchModelParams) -> ModelSwitched;
    /// Names the session's model.
    GetModel = "session.model.getCurrent" (SessionRef) -> CurrentModel;
    /// Says whether the session has work that an abort would end.
    GetActivity = "session.metadata.activity" (SessionRef) -> Activity;
    /// Takes the conversation back to before an event.
    Truncate = "session.history.truncate" (TruncateParams) -> EventsRemoved;
    /// Names the session.
    SetName = "session.name.set" (SetNameParams) -> ();
    /// Puts a summary in place of the context, and returns when that is done.
    Compact = "session.history.compact" (CompactParams) -> CompactionComplete;
    /// Starts a handoff to a fresh context. `session.context_cleared` tells when it is done.
    HandOff = "tenuto.handoff" (SessionRef) -> Success;
    /// Adds a note to the log. The model does not see it.
    Log = "session.log" (LogParams) -> Logged;

    /// Gives every stored event.
    GetMessages = "session.getMessages" (SessionRef) -> EventList;
    /// Reads events from a cursor, and can wait for more.
    ReadLog = "session.eventLog.read" (ReadLogParams) -> LogPage;
    /// Gives a cursor at the end of the log.
    TailLog = "session.eventLog.tail" (SessionRef) -> LogTail;
    /// Asks for a type of event. Tenuto sends every type in any case.
    RegisterInterest = "session.eventLog.registerInterest" (InterestParams) -> Interest;
    /// Takes that back.
    ReleaseInterest = "session.eventLog.releaseInterest" (Interest) -> Success;

    /// Gives a tool's result.
    AnswerTool = "session.tools.handlePendingToolCall" (ToolAnswerParams) -> Answered;
    /// Calls a tool with no model involved.
    Execute = "session.tools.execute" (ExecuteParams) -> ToolResult;
    /// Answers a permission request.
    AnswerPermission = "session.permissions.handlePendingPermissionRequest" (DecisionParams) -> Answered;
    /// Lists a session's open permission requests.
    ListPermissions = "session.permissions.pendingRequests" (SessionRef) -> PendingPermissions;
    /// Approves every later call in advance, or stops doing so.
    SetApproveAll = "session.permissions.setApproveAll" (ApproveAllParams) -> Success;

    /// Asks a person to fill in a form, and returns the answer.
    Elicit = "session.ui.elicitation" (FormParams) -> FormAnswer;
    /// Answers a form.
    AnswerForm = "session.ui.handlePendingElicitation" (FormAnswerParams) -> Answered;

    /// Lists the custom agents.
    ListAgents = "session.agent.list" (ListAgentsParams) -> AgentList;
    /// Reads the workspace's files again, and lists the custom agents.
    ReloadAgents = "session.agent.reload" (SessionRef) -> AgentList;
    /// Names the custom agent whose role the session has.
    GetAgent = "session.agent.getCurrent" (SessionRef) -> CurrentAgent;
    /// Gives the session a custom agent's role.
    SelectAgent = "session.agent.select" (NameRef) -> CurrentAgent;
    /// Takes that role away.
    DeselectAgent = "session.agent.deselect" (SessionRef) -> ();
    /// Lists the skills.
    ListSkills = "session.skills.list" (SessionRef) -> SkillList;
    /// Reads the workspace's files again.
    ReloadSkills = "session.skills.reload" (SessionRef) -> SkillsReloaded;
    /// Offers a skill to the model again.
    EnableSkill = "session.skills.enable" (NameRef) -> ();
    /// Stops offering a skill to the model.
    DisableSkill = "session.skills.disable" (NameRef) -> ();
    /// Lists the MCP servers, and how each is doing.
    ListMcpServers = "session.mcp.list" (SessionRef) -> McpServerList;
    /// Lists the tools of a connected MCP server.
    ListMcpTools = "session.mcp.listTools" (McpServerRef) -> McpToolList;
    /// Says whether an MCP server is connected.
    IsMcpServerRunning = "session.mcp.isServerRunning" (McpServerRef) -> McpRunning;
    /// Stops an MCP server, and withdraws its tools.
    StopMcpServer = "session.mcp.stopServer" (McpServerRef) -> ();

    /// Ends one call. The run goes on.
    Cancel = "tenuto.cancel" (CancelParams) -> CancelResult;
    /// Ends every open call and sets the marker. The run goes on.
    Interrupt = "tenuto.interrupt" (SessionRef) -> Success;
    /// Detaches every client and unloads the session. Its requests stay open.
    Park = "tenuto.park" (SessionRef) -> Success;
    /// Says what a session is doing and what it waits on.
    GetStatus = "tenuto.status" (SessionRef) -> Status;
    /// Gives a session's messages, calls and usage.
    GetTranscript = "tenuto.transcript" (SessionRef) -> Transcript;
    /// Waits until a run ends or needs a person.
    WaitForRun = "tenuto.run.wait" (RunWaitParams) -> RunReport;
    /// Lists open requests in pages, whether or not their sessions are loaded.
    ListRequests = "tenuto.requests.list" (ListRequestsParams) -> RequestPage;
    /// Answers any open request, whether or not its session is loaded.
    AnswerRequest = "tenuto.requests.answer" (AnswerParams) -> Answered;
    /// Reads the feed of requests opened and settled and runs ended, and waits while it has nothing new.
    Watch = "tenuto.watch" (WatchParams) -> WatchPage;
    /// Lists sessions in pages, the newest first, by label and state.
    PageSessions = "tenuto.sessions.list" (PageSessionsParams) -> SessionList;
    /// Sends a session's events as `tenuto.observed`, without attaching, until the request is cancelled.
    Observe = "tenuto.observe" (ObserveParams) -> ();

    /// Stores a session that runs detached, and its first message with it.
    CreateThread = "tenuto.threads.create" (CreateThreadParams) -> ThreadCreated;
    /// Describes a session as a thread, with its status.
    GetThread = "tenuto.threads.get" (SessionRef) -> ThreadDetail;
    /// Lists sessions as threads, in pages, the newest first.
    ListThreads = "tenuto.threads.list" (ListThreadsParams) -> ThreadPage;
    /// Lists the workspaces that can be used.
    ListWorkspaces = "tenuto.workspaces.list" (Empty) -> WorkspaceList;
    /// Says what the caller may do.
    GetAccess = "tenuto.access" (Empty) -> Grant;

    /// Lists the seats.
    ListSeats = "tenuto.seats.list" (ListSeatsParams) -> SeatList;
    /// Gives a session's seat.
    WhoAmI = "tenuto.seats.whoami" (SessionRef) -> Identity;
    /// Stores a message for a seat, and wakes it.
    SendMail = "tenuto.seats.send" (SendMailParams) -> MailSent;
    /// Lists mail in pages, whatever became of it.
    ListMail = "tenuto.seats.mail" (ListMailParams) -> MailPage;
    /// Starts a worker, with no more rights than its lead.
    Spawn = "tenuto.seats.spawn" (SpawnParams) -> Seat;
    /// Gives a worker a new charter, from its next turn on.
    Recharter = "tenuto.seats.update" (CharterParams) -> Success;
    /// Aborts a seat's session and frees the seat. The session is kept.
    Despawn = "tenuto.seats.despawn" (Address) -> Success;
}
