use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenuto_protocol::{
    CallId, ClientId, Effect, ErrorCode, Image, JobId, JobKind, MessageId, PermissionRequest, Question, RequestId,
    Timestamp, ToolCallId,
};

use super::wording;
use crate::builtin::TASK;
use crate::job_tools::BASH;
use crate::tools::Source;

/// One tool invocation, by the model or by a client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub id: CallId,
    pub tool_call_id: ToolCallId,
    pub name: String,
    /// What it runs with: the approver's arguments, if `edited`.
    pub arguments: Value,
    pub edited: bool,
    /// An approver allowed it, by itself or in advance. A host's `skipPermission` speaks only for that host.
    pub approved: bool,
    /// The request that an approver allowed.
    pub shown: Option<Box<PermissionRequest>>,
    /// `None` for a direct call, and for the calls of a sub-agent that a client has started.
    pub run: Option<MessageId>,
    pub deadline: Option<Timestamp>,
    pub stage: Stage,
    /// A seat's tool counts as `Custom` here, since a client's may come to hide it.
    pub source: Source,
    /// The call of `task` whose sub-agent made it.
    pub parent: Option<CallId>,
    /// What the hook said of these arguments.
    pub vetting: Option<Vetting>,
    /// It has a result that no hook has seen.
    pub is_review_due: bool,
    /// It has ended as `outcome_unknown`.
    pub was_cut_off: bool,
    /// Present once its turn no longer waits for it.
    pub job: Option<JobRef>,
    /// It is no call of its own, but holds what a turn was told when that call became a job.
    pub stands_in_for: Option<CallId>,
    /// What the model is told if a hook has to see the result, and cannot.
    pub text_if_unseen: Option<String>,
    /// It has waited on a job, so that to repeat it is no loop.
    pub has_waited: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct JobRef {
    pub id: JobId,
    pub kind: JobKind,
    pub is_detached: bool,
    /// Why it has ended, unless it has succeeded or is still open.
    pub fault: Option<ErrorCode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Vetting {
    Seen,
    Allowed,
    MustAsk,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Asked {
    Question(Question),
    Plan(Box<tenuto_protocol::PlanReview>),
    /// It is in the call's arguments.
    Form,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stage {
    /// It has no stored approval, and nothing has run.
    New,
    Asking {
        request: RequestId,
        asked: Box<PermissionRequest>,
        deadline: Option<Timestamp>,
    },
    Approved,
    Dispatched(Dispatch),
    /// The built-in `wait` is running.
    Waiting {
        until: Timestamp,
    },
    /// `read_bash` waits for a job's output or end. It has no effect, so it simply goes on after a crash.
    Watching {
        until: Timestamp,
    },
    /// One of a seat's tools is running.
    AtSeat,
    /// A built-in tool or an MCP server has it.
    Launched {
        effect: Effect,
    },
    /// A sub-agent is at work on it.
    Delegated,
    Questioning {
        request: RequestId,
        asked: Asked,
        deadline: Option<Timestamp>,
    },
    /// Its result joins the history when the turn ends.
    Ended {
        text: String,
        images: Vec<Image>,
        is_error: bool,
        ends_run: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dispatch {
    pub request: RequestId,
    pub host: Option<ClientId>,
    pub seq: u64,
    pub attempt: u32,
    /// As the tool declared itself when this was dispatched. A later declaration cannot make it so.
    pub safe_to_repeat: bool,
    pub deadline: Option<Timestamp>,
}

impl Call {
    pub fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Ended { .. })
    }

    /// A client waits for its result.
    pub fn is_direct(&self) -> bool {
        self.run.is_none() && self.parent.is_none() && self.job.is_none()
    }

    pub fn is_builtin(&self, name: &str) -> bool {
        self.source == Source::Builtin && self.name == name
    }

    pub fn is_running_command(&self) -> bool {
        self.is_builtin(BASH) && matches!(self.stage, Stage::Launched { .. })
    }

    pub fn asks_to_detach(&self) -> bool {
        self.is_builtin(BASH) && self.arguments["detach"] == true
    }

    pub fn asks_to_be_job(&self) -> bool {
        let is_agents = self.is_builtin(TASK) && self.arguments["mode"] == "background";
        is_agents || self.asks_to_detach() || (self.is_builtin(BASH) && self.arguments["background"] == true)
    }

    /// It only runs, and needs nothing of the session until it ends.
    pub fn is_command_job(&self) -> bool {
        self.is_open() && self.job.as_ref().is_some_and(|job| job.kind == JobKind::Command)
    }

    pub fn is_detached_job(&self) -> bool {
        self.is_open() && self.job.as_ref().is_some_and(|job| job.is_detached)
    }

    pub fn has_started(&self) -> bool {
        matches!(
            self.stage,
            Stage::Dispatched(_)
                | Stage::Waiting { .. }
                | Stage::Watching { .. }
                | Stage::AtSeat
                | Stage::Launched { .. }
                | Stage::Delegated
        )
    }

    /// Its request is one that anybody may answer, and that no host is working on.
    pub fn is_with_person(&self) -> bool {
        matches!(
            self.stage,
            Stage::Asking { .. } | Stage::Questioning { .. } | Stage::Dispatched(Dispatch { host: None, .. })
        )
    }

    pub fn is_form(&self) -> bool {
        matches!(self.stage, Stage::Questioning { asked: Asked::Form, .. })
    }

    /// It waits for a person to approve a plan.
    pub fn is_review(&self) -> bool {
        matches!(self.stage, Stage::Questioning { asked: Asked::Plan(_), .. })
    }

    pub fn ends_run(&self) -> bool {
        matches!(self.stage, Stage::Ended { ends_run: true, .. })
    }

    /// It is in the current turn of the session's own agent, or with `task`, of that sub-agent.
    pub fn is_by(&self, task: Option<&CallId>) -> bool {
        !self.is_direct() && self.job.is_none() && self.parent.as_ref() == task
    }

    /// The text and images of its result, less whatever a hook had to see and has not.
    pub fn result_for_model(&self, has_hooks: bool) -> (&str, &[Image]) {
        match &self.stage {
            Stage::Ended { .. } if has_hooks && self.is_review_due => (self.text_if_withheld(), &[]),
            Stage::Ended { text, images, .. } => (text, images),
            _ => ("", &[]),
        }
    }

    /// What the model gets in place of a result that no hook has let pass.
    pub fn text_if_withheld(&self) -> &str {
        self.text_if_unseen.as_deref().unwrap_or(wording::RESULT_WITHHELD)
    }

    pub fn request(&self) -> Option<&RequestId> {
        match &self.stage {
            Stage::Asking { request, .. }
            | Stage::Questioning { request, .. }
            | Stage::Dispatched(Dispatch { request, .. }) => Some(request),
            _ => None,
        }
    }

    /// When the passing of time next changes this call.
    pub fn due(&self) -> Option<Timestamp> {
        let of_stage = match self.stage {
            Stage::Asking { deadline, .. }
            | Stage::Questioning { deadline, .. }
            | Stage::Dispatched(Dispatch { deadline, .. }) => deadline,
            Stage::Waiting { until } | Stage::Watching { until } => Some(until),
            Stage::New | Stage::Approved | Stage::AtSeat | Stage::Launched { .. } | Stage::Delegated => None,
            Stage::Ended { .. } => return None,
        };
        of_stage.into_iter().chain(self.deadline).min()
    }
}
