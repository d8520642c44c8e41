//! Questions and forms. Each is a request, stored and listed as a permission is.

use serde::Deserialize;
use serde_json::{Value, json};
use tenuto_protocol::events::ToolStart;
use tenuto_protocol::*;

use super::Session;
use super::reports::read_reply;
use crate::situation::Ending;
use crate::state::{Asked, Call, Stage};
use crate::{notices, tools};

impl Session {
    /// The answer comes as the result of a direct call, in JSON.
    pub fn elicit(&mut self, form: Form) -> Result<CallId> {
        tools::check_depth("`requestedSchema`", &form.requested_schema)?;
        if form.requested_schema["type"] != "object" || !form.requested_schema["properties"].is_object() {
            return Err(Error::invalid_params("`requestedSchema` needs `type: \"object\"` and `properties`."));
        }
        if !self.can_elicit() {
            let cure = "Nobody can fill in a form. Attach a client with requestElicitation, or use the inbox.";
            return Err(Error::new(ErrorCode::Unsupported, cure));
        }
        if self.state.open_calls().filter(|call| call.is_form()).count() >= limits::CALLS_AT_ONCE {
            return Err(Error::new(ErrorCode::SessionBusy, "Too many forms are open. Answer or cancel one."));
        }
        let call_id = CallId::from(self.new_id());
        let start = ToolStart::new(call_id.clone(), call_id.as_str().into(), ELICITATION.into(), json!(form));
        self.record(Payload::ToolStart(ToolStart { builtin: true, ..start }));
        let run = self.messages_in_run().next().filter(|_| form.elicitation_source.is_some()).cloned();
        let request_id = self.new_id().into();
        self.record(Payload::ElicitationRequested(ElicitationRequested {
            request_id,
            form,
            call_id: call_id.clone(),
            originating_message_id: run,
            deadline: self.deadline_after(self.state.setup.settings.permission_timeout_ms),
        }));
        Ok(call_id)
    }

    pub(super) fn ask_user(&mut self, id: &CallId) {
        #[derive(Deserialize)]
        struct Arguments {
            question: String,
            choices: Option<Vec<String>>,
            allow_freeform: Option<bool>,
        }
        let Some((call, Arguments { question, choices, allow_freeform })) = self.read_arguments(id) else { return };
        if question.trim().is_empty() {
            return self.end_call(&call.id, Ending::refusal(ErrorCode::InvalidArguments, "The question is empty."));
        }
        let choices = choices.filter(|choices| !choices.is_empty());
        let allow_freeform = choices.is_none() || allow_freeform != Some(false);
        let request_id = self.new_id().into();
        self.record(Payload::UserInputRequested(UserInputRequested {
            request_id,
            question: Question { question, choices, allow_freeform },
            tool_call_id: call.tool_call_id.clone(),
            call_id: call.id.clone(),
            originating_message_id: call.run.clone(),
            deadline: self.deadline_for_person(&call),
        }));
    }

    pub(super) fn take_clients_answer(&mut self, request: &RequestId, client: ClientId, reply: Result<Value>) {
        let Some(call) = self.state.call_awaiting(request).cloned() else { return };
        let by = Actor { client, name: None };
        if call.is_review() {
            return self.take_clients_review(&call, read_reply(reply), by);
        }
        if let Ok(answer) = read_reply(reply)
            && let Ok(answer) = checked_choice(&call, answer)
        {
            return self.answer_question(&call, answer, &by);
        }
        self.close_question(&call, ErrorCode::Failure, Some(by));
        self.end_call(&call.id, Ending::refusal(ErrorCode::Failure, notices::NO_ANSWER));
    }

    pub(super) fn answer_question(&mut self, call: &Call, given: UserAnswer, by: &Actor) {
        let Stage::Questioning { request, asked: Asked::Question(question), .. } = &call.stage else { return };
        let is_freeform = !question.choices.as_deref().unwrap_or_default().contains(&given.answer);
        self.record(Payload::UserInputCompleted(UserInputCompleted {
            request_id: request.clone(),
            answer: Some(given.answer.clone()),
            was_freeform: given.was_freeform.or(Some(is_freeform)),
            decided_by: Some(by.clone()),
            stopped: None,
        }));
        self.end_call(&call.id, Ending::success(notices::answered(&given.answer)));
    }

    pub(super) fn answer_form(&mut self, call: &Call, mut answer: FormAnswer, by: &Actor) {
        let Some(request_id) = call.request().cloned() else { return };
        if answer.action != FormAction::Accept {
            answer.content = None;
        }
        let (text, decided_by) = (json!(answer).to_string(), Some(by.clone()));
        self.record(Payload::ElicitationCompleted(ElicitationCompleted {
            request_id,
            answer,
            decided_by,
            stopped: None,
        }));
        self.end_call(&call.id, Ending::success(text));
    }

    pub(super) fn close_question(&mut self, call: &Call, reason: ErrorCode, decided_by: Option<Actor>) {
        if call.is_review() {
            return self.close_review(call, reason, decided_by);
        }
        let Some(request_id) = call.request().cloned() else { return };
        let (stopped, answer) = (Some(reason), FormAnswer { action: FormAction::Cancel, content: None });
        self.record(match call.is_form() {
            true => Payload::ElicitationCompleted(ElicitationCompleted { request_id, answer, decided_by, stopped }),
            false => {
                let (answer, was_freeform) = (None, None);
                Payload::UserInputCompleted(UserInputCompleted {
                    request_id,
                    answer,
                    was_freeform,
                    decided_by,
                    stopped,
                })
            }
        });
    }
}

/// Fails if the call's question allows only its choices, and the answer is none of them.
pub(super) fn checked_choice(call: &Call, given: UserAnswer) -> Result<UserAnswer> {
    let Stage::Questioning { asked: Asked::Question(question), .. } = &call.stage else { return Ok(given) };
    let choices = question.choices.as_deref().unwrap_or_default();
    if !question.allow_freeform && !choices.contains(&given.answer) {
        return Err(Error::invalid_params(format!("Answer with one of the choices: {}.", json!(choices))));
    }
    Ok(given)
}
