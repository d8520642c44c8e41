//! Answers to requests. The first one wins.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenuto_protocol::events::{ExternalToolCompleted, PermissionCompleted};
use tenuto_protocol::{
    Actor, Answered, Decision, DecisionKind, Error, ErrorCode, Fault, FormAction, FormAnswer, Image, Payload,
    PlanAnswer, RequestId, Result, ResultType, Ruling, RulingKind, ToolAnswer, ToolResult, UserAnswer, json,
};

use super::Session;
use super::planning::as_plan_answer;
use super::questions::checked_choice;
use crate::situation::Ending;
use crate::state::{Asked, Call, Stage};
use crate::validation::SchemaCheck;
use crate::{notices, tools};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Permission {
        decision: Decision,
        edited_arguments: Option<Value>,
    },
    Tool(ToolAnswer),
    /// The tool's handler threw this.
    Thrown(String),
    Question(UserAnswer),
    Form(FormAnswer),
    Plan(PlanAnswer),
    /// It is read as whatever the request waits for.
    Untyped(Value),
}

/// An answer of the kind that its request waits for. Giving it cannot fail.
enum Usable {
    Decision { decision: Decision, edited_arguments: Option<Value> },
    Result(Box<Ending>),
    Question(UserAnswer),
    Form(FormAnswer),
    Plan(PlanAnswer),
}

/// A schema that an answer has to fit.
pub struct AnswerCheck<'a> {
    pub check: SchemaCheck<'a>,
    /// It begins the sentence that the check's error completes.
    pub subject: String,
}

impl AnswerCheck<'_> {
    pub fn refusal(subject: &str, cause: &str) -> Error {
        Error::new(ErrorCode::InvalidArguments, format!("{subject} {cause}. The request stays open."))
    }
}

impl Session {
    /// An answer that cannot be used is an error, and leaves the request open. One that comes late is not an error.
    /// If its [check](Self::check_of_answer) is not quick, the caller must have run that.
    pub fn answer(&mut self, request: &RequestId, answer: Answer, by: &Actor) -> Result<Answered> {
        let Some(call) = self.state.call_awaiting(request).cloned() else {
            self.confirm_cleanup(request, &answer, &by.client);
            return Ok(self.too_late(request));
        };
        let answer = typed(&call, answer)?;
        if let Some(AnswerCheck { check, subject }) = self.check_of_answer(request, &answer)?
            && check.is_quick()
        {
            check.run().map_err(|cause| AnswerCheck::refusal(&subject, &cause))?;
        }
        match self.usable(&call, request, answer)? {
            Usable::Decision { decision, edited_arguments } => {
                self.decide(&call, request, decision, edited_arguments, by);
            }
            Usable::Result(ending) => self.complete(&call, request, *ending, by),
            Usable::Question(answer) => self.answer_question(&call, answer, by),
            Usable::Form(answer) => self.answer_form(&call, answer, by),
            Usable::Plan(answer) => self.answer_review(&call, answer, by),
        }
        self.wake();
        Ok(Answered { success: true, ..Answered::default() })
    }

    /// Fails if [`Self::answer`] would, for any reason but the answer's [check](Self::check_of_answer).
    pub fn rehearse_answer(&self, request: &RequestId, answer: Answer) -> Result<()> {
        let Some(call) = self.state.call_awaiting(request) else { return Ok(()) };
        self.usable(call, request, typed(call, answer)?).map(drop)
    }

    /// Gives `None` if there is nothing to check, or if the request is not open.
    pub fn check_of_answer<'a>(&'a self, request: &RequestId, answer: &'a Answer) -> Result<Option<AnswerCheck<'a>>> {
        let Some(call) = self.state.call_awaiting(request) else { return Ok(None) };
        if let (Stage::Asking { .. }, Answer::Permission { edited_arguments: Some(arguments), .. }) =
            (&call.stage, answer)
        {
            tools::check_is_object(arguments)?;
            let subject = format!("The edited arguments for '{}'", call.name);
            let Some((_, tool)) = self.tool_of(call) else {
                return Err(AnswerCheck::refusal(&subject, "cannot be checked until a client offers that tool again"));
            };
            return Ok(SchemaCheck::of_arguments(tool, arguments).map(|check| AnswerCheck { check, subject }));
        }
        if call.is_form()
            && let Answer::Form(FormAnswer { action: FormAction::Accept, content }) = typed(call, answer.clone())?
        {
            let content = Value::Object(content.unwrap_or_default());
            tools::check_depth("`content`", &content)?;
            let check = SchemaCheck::of_form(&call.arguments["requestedSchema"], content);
            return Ok(Some(AnswerCheck { check, subject: "The form's fields".into() }));
        }
        Ok(None)
    }

    fn usable(&self, call: &Call, request: &RequestId, answer: Answer) -> Result<Usable> {
        Ok(match (&call.stage, answer) {
            (Stage::Asking { .. }, Answer::Permission { decision, edited_arguments }) => {
                let is_refusal = matches!(decision.kind, DecisionKind::Reject | DecisionKind::UserNotAvailable);
                if is_refusal && edited_arguments.is_some() {
                    let cure = "`arguments` go only with an approval. Approve, or leave them out.";
                    return Err(Error::invalid_params(cure));
                }
                Usable::Decision { decision, edited_arguments }
            }
            (Stage::Dispatched(_), Answer::Tool(answer)) => {
                let is_terminal = self.state.tool(&call.name).is_some_and(|tool| tool.is_terminal == Some(true));
                Usable::Result(Box::new(ending_of(answer, is_terminal)?))
            }
            (Stage::Dispatched(_), Answer::Thrown(error)) => Usable::Result(Box::new(thrown(&error))),
            (Stage::Questioning { asked: Asked::Question(_), .. }, Answer::Question(answer)) => {
                Usable::Question(checked_choice(call, answer)?)
            }
            (Stage::Questioning { asked: Asked::Question(_), .. }, Answer::Tool(ToolAnswer::Text(answer))) => {
                Usable::Question(checked_choice(call, UserAnswer { answer, was_freeform: None })?)
            }
            (Stage::Questioning { asked: Asked::Form, .. }, Answer::Form(answer)) => Usable::Form(answer),
            (_, Answer::Plan(answer)) if call.is_review() => Usable::Plan(answer),
            (_, Answer::Permission { decision, edited_arguments: None }) if call.is_review() => {
                Usable::Plan(as_plan_answer(decision))
            }
            (stage, _) => {
                let cure = format!("The request {request} waits for {}. Answer with one.", wanted_by(stage));
                return Err(Error::invalid_params(cure));
            }
        })
    }

    fn too_late(&self, request: &RequestId) -> Answered {
        let Some(settled) = self.state.settled.get(request) else {
            return Answered { reason: Some("unknown_request".into()), ..Answered::default() };
        };
        Answered {
            success: false,
            reason: Some(settled.stopped.map_or("already_answered".into(), |code| code.to_string())),
            decided_by: settled.by.clone(),
            decided_at: Some(settled.at),
            stall: None,
        }
    }

    fn decide(
        &mut self,
        call: &Call,
        request: &RequestId,
        decision: Decision,
        edited_arguments: Option<Value>,
        by: &Actor,
    ) {
        let feedback = decision.feedback.filter(|feedback| !feedback.trim().is_empty());
        let parts = if let Stage::Asking { asked, .. } = &call.stage { &asked.not_allowed[..] } else { &[] };
        let denial = |text: &str| Ending::refusal(ErrorCode::Denied, notices::with_parts_not_allowed(text, parts));
        let (kind, refusal) = match (decision.kind, &feedback) {
            (DecisionKind::Reject, Some(feedback)) => {
                (RulingKind::DeniedByUser, Some(denial(&notices::rejected_with(feedback))))
            }
            (DecisionKind::Reject, None) => {
                let refusal = Ending::refusal(ErrorCode::Rejected, notices::REJECTED);
                (RulingKind::DeniedByUser, Some(Ending { ends_run: true, ..refusal }))
            }
            (DecisionKind::UserNotAvailable, _) => (RulingKind::DeniedUnanswered, Some(denial(notices::NO_APPROVER))),
            (
                DecisionKind::ApproveOnce
                | DecisionKind::ApproveForSession
                | DecisionKind::ApproveForLocation
                | DecisionKind::ApprovePermanently,
                _,
            ) => (RulingKind::Approved, None),
        };
        let edited_arguments = edited_arguments.filter(|arguments| *arguments != call.arguments);
        // The rules were made for the arguments that were shown.
        let session_rules = match (&call.stage, decision.kind, &edited_arguments) {
            (Stage::Asking { asked, .. }, DecisionKind::ApproveForSession, None) => asked.session_rules.clone(),
            _ => Vec::new(),
        };
        self.record(Payload::PermissionCompleted(PermissionCompleted {
            request_id: request.clone(),
            result: Ruling { kind, feedback, reason: None },
            tool_call_id: call.tool_call_id.clone(),
            call_id: call.id.clone(),
            decided_by: Some(by.clone()),
            stopped: None,
            edited_arguments,
            session_rules,
        }));
        if let Some(refusal) = refusal {
            self.end_call(&call.id, refusal);
        }
    }

    fn complete(&mut self, call: &Call, request: &RequestId, ending: Ending, by: &Actor) {
        self.record(Payload::ExternalToolCompleted(ExternalToolCompleted {
            request_id: request.clone(),
            call_id: call.id.clone(),
            decided_by: Some(by.clone()),
            stopped: None,
        }));
        self.end_call(&call.id, ending);
    }
}

fn typed(call: &Call, answer: Answer) -> Result<Answer> {
    let Answer::Untyped(given) = answer else { return Ok(answer) };
    let read = match &call.stage {
        _ if call.is_review() && given.get("approved").is_some() => json::decode(&given).map(Answer::Plan),
        Stage::Asking { .. } | Stage::Questioning { asked: Asked::Plan(_), .. } => {
            json::decode(&given).map(|decision| Answer::Permission { decision, edited_arguments: None })
        }
        Stage::Questioning { asked: Asked::Form, .. } => json::decode(&given).map(Answer::Form),
        Stage::Questioning { .. } if !given.is_string() => json::decode(&given).map(Answer::Question),
        _ => json::decode(&given).map(Answer::Tool),
    };
    read.map_err(|cause| {
        let wanted = wanted_by(&call.stage);
        Error::invalid_params(format!("`answer` is unreadable: {cause}. The request waits for {wanted}."))
    })
}

fn wanted_by(stage: &Stage) -> &'static str {
    match stage {
        Stage::Asking { .. } => "a decision",
        Stage::Questioning { asked: Asked::Plan(_), .. } => "a decision on a plan, with no `arguments`",
        Stage::Questioning { asked: Asked::Form, .. } => "a form's `action` and `content`",
        Stage::Questioning { .. } => "the text of an answer",
        _ => "a tool's result",
    }
}

fn ending_of(answer: ToolAnswer, is_terminal: bool) -> Result<Ending> {
    let mut result = match answer {
        ToolAnswer::Text(text) => ToolResult { text_result_for_llm: text, ..ToolResult::default() },
        ToolAnswer::Full(result) => result,
    };
    for value in result.tool_telemetry.iter().flat_map(|telemetry| telemetry.values()) {
        tools::check_depth("`toolTelemetry`", value)?;
    }
    let result_type = *result.result_type.get_or_insert(ResultType::Success);
    let binaries = result.binary_results_for_llm.as_deref().unwrap_or_default();
    let images: Vec<_> = binaries.iter().filter_map(image_in).collect();
    let text = match binaries.len() - images.len() {
        0 => result.text_result_for_llm.clone(),
        count => notices::binary_left_out(&result.text_result_for_llm, count),
    };
    let fault = |code, detail: Option<&String>| Some(Fault { code, message: detail.unwrap_or(&text).clone() });
    let (fault, ends_run) = match result_type {
        ResultType::Success => (None, is_terminal),
        ResultType::Failure => (fault(ErrorCode::Failure, result.error.as_ref()), false),
        ResultType::Timeout => (fault(ErrorCode::Timeout, result.error.as_ref()), false),
        ResultType::Denied => (fault(ErrorCode::Denied, None), false),
        ResultType::Rejected => (fault(ErrorCode::Rejected, None), true),
    };
    Ok(Ending {
        text,
        fault,
        images,
        telemetry: result.tool_telemetry.clone(),
        ends_run,
        text_without_output: None,
        reply: Ok(result),
    })
}

fn image_in(binary: &Value) -> Option<Image> {
    Image::deserialize(binary).ok().filter(Image::is_usable)
}

/// An exception's text may hold anything, secrets too, so only a direct caller sees it.
fn thrown(error: &str) -> Ending {
    Ending {
        text: notices::HANDLER_THREW.into(),
        reply: Err(Error::new(ErrorCode::Failure, format!("The tool's handler failed: {error}"))),
        ..Ending::refusal(ErrorCode::Failure, "Tool execution failed")
    }
}
