use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenuto_protocol::{
    CallId, ClientId, Effect, Image, MessageId, PermissionRequest, Question, RequestId, Timestamp, ToolCallId,
};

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
    /// `None` for a direct call.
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

    pub fn is_direct(&self) -> bool {
        self.run.is_none()
    }

    pub fn has_started(&self) -> bool {
        matches!(
            self.stage,
            Stage::Dispatched(_) | Stage::Waiting { .. } | Stage::AtSeat | Stage::Launched { .. } | Stage::Delegated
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

    /// The session's own agent made it, or with `task`, that sub-agent.
    pub fn is_by(&self, task: Option<&CallId>) -> bool {
        !self.is_direct() && self.parent.as_ref() == task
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
            Stage::Waiting { until } => Some(until),
            Stage::New | Stage::Approved | Stage::AtSeat | Stage::Launched { .. } | Stage::Delegated => None,
            Stage::Ended { .. } => return None,
        };
        of_stage.into_iter().chain(self.deadline).min()
    }
}
