//! What a decision can come to.

use serde_json::{Map, Value};
use tenuto_protocol::{CallId, Error, ErrorCode, Fault, Image, JobId, MessageId, Result, ResultType, ToolResult};

use crate::effects::{Query, Summary};
use crate::state::AgentId;

#[expect(clippy::large_enum_variant, reason = "it is used at once, and never kept")]
pub(crate) enum Decision {
    Take(Step),
    WaitFor(Obstacle),
}

/// Why a call or an agent cannot move.
pub(crate) enum Obstacle {
    /// It waits for a command or a report, which the engine need not ask for.
    Input,
    /// The calls before it must end first.
    EarlierCalls,
    Query(Query),
    Resources,
    /// The tenant has no place for another run.
    Turn,
}

/// One thing to do. Each changes the situation so that it is not decided on again.
#[expect(clippy::large_enum_variant, reason = "it is used at once, and never kept")]
pub(crate) enum Step {
    EndCall(CallId, Ending),
    StopCall(CallId, ErrorCode),
    RefuseAtMarker(CallId),
    /// The call and its run fail with this text, because the working directory is gone.
    EndWithoutDirectory(CallId, String),
    /// Check the arguments against the tool's schema, which is known to be quick.
    CheckArguments(CallId),
    AskPermission(CallId),
    Dispatch(CallId),
    Launch(CallId),
    StartSeatCall(CallId),
    StartWait(CallId),
    AskUser(CallId),
    LoadSkill(CallId),
    AskForReview(CallId),
    UpdateTodos(CallId),
    Delegate(CallId),
    /// Have `read_bash` wait on this job, for so many milliseconds.
    WatchJob(CallId, JobId, u64),
    StopJobForModel(CallId, JobId),
    Schedule(CallId),
    /// Make jobs of the turn's open calls, so that a person's message need not wait for their answers.
    LeaveCallsWaiting,

    OpenHandoff(MessageId),
    AskForNote,
    /// Start a run with this message from the queue.
    Deliver(MessageId),
    StartTurn,
    ForgetTransform,
    StartSummary(AgentId, Summary),
    /// Store the operator's budget, which has changed.
    NoteCeiling,
    /// Tell the agent that it has repeated itself for this many turns.
    NoticeLoop(AgentId, u64),
    CallModel(AgentId),
    /// Give the model its calls' results, or whatever else it has to read.
    EndTurn(AgentId),
    /// The reply does not fit the run's `responseFormat`, for this reason.
    RefuseOutput(String),
    RefuseEmptyReply(AgentId),
    Finish(AgentId),
    Fail(AgentId, Fault),
    /// Fail the whole run, with all its calls and sub-agents.
    CutOff(Fault),
}

impl From<Step> for Decision {
    fn from(step: Step) -> Self {
        Self::Take(step)
    }
}

impl From<Obstacle> for Decision {
    fn from(obstacle: Obstacle) -> Self {
        Self::WaitFor(obstacle)
    }
}

/// How a call ends.
pub(crate) struct Ending {
    /// What the model is told.
    pub text: String,
    pub fault: Option<Fault>,
    pub images: Vec<Image>,
    pub telemetry: Option<Map<String, Value>>,
    pub ends_run: bool,
    /// What the model is told if `text` has a command's output, which a hook has to see and cannot.
    pub text_without_output: Option<String>,
    /// What a direct caller is told.
    pub reply: Result<ToolResult>,
}

impl Ending {
    /// The call gave no result, and everyone is told the same reason.
    pub fn refusal(code: ErrorCode, text: impl Into<String>) -> Self {
        let text = text.into();
        let fault = Some(Fault { code, message: text.clone() });
        let reply = Err(Error::new(code, &text));
        Self { text, fault, images: Vec::new(), telemetry: None, ends_run: false, text_without_output: None, reply }
    }

    pub fn success(text: String) -> Self {
        let result_type = Some(ResultType::Success);
        let reply = Ok(ToolResult { text_result_for_llm: text.clone(), result_type, ..ToolResult::default() });
        Self {
            text,
            fault: None,
            images: Vec::new(),
            telemetry: None,
            ends_run: false,
            text_without_output: None,
            reply,
        }
    }
}
