//! What each event of a run adds to stdout, to stderr and to the report.

use serde_json::Value;
use tenuto_protocol::events::{AssistantMessage, RunEnded, ToolComplete, UserMessage};
use tenuto_protocol::{Delivery, Error, ErrorCode, EventId, JobState, MessageId, Outcome, Payload};

use super::aftermath::RefusedCall;
use super::output::Output;
use super::progress::Progress;
use super::report::Report;
use crate::terminal::{Style, escape, notes};

const REASON_LENGTH: usize = 200;

pub struct Narrator<'a> {
    pub output: &'a mut Output,
    pub report: Report,
    pub progress: Progress,
    has_schema_flag: bool,
    /// The run's message has a schema, which the runtime checks its last reply against.
    is_checked: bool,
    /// The last reply, if it could be the run's last.
    candidate: Option<Value>,
    /// The last reply of the session's own agent that has streamed. A retraction does not say whose its reply is.
    streaming: Option<MessageId>,
}

impl<'a> Narrator<'a> {
    pub fn new(output: &'a mut Output, has_schema_flag: bool) -> Self {
        let (progress, is_checked, candidate, streaming) = Default::default();
        Self { output, report: Report::unfinished(), progress, has_schema_flag, is_checked, candidate, streaming }
    }

    /// Returns whether the event may have shown anything.
    pub async fn tell(&mut self, event: EventId, payload: Payload) -> bool {
        match payload {
            Payload::UserMessage(message) if message.delivery != Delivery::Steering => {
                self.begin(event, &message);
                return false;
            }
            Payload::MessageDelta(delta) if delta.agent_id.is_none() && !self.wants_value() => {
                self.output.delta(&delta.delta_content).await;
                self.streaming = Some(delta.message_id);
            }
            Payload::MessageRetracted(reply) if Some(&reply.message_id) == self.streaming.as_ref() => {
                self.output.retract().await;
            }
            Payload::AssistantMessage(message) => self.reply(*message).await,
            Payload::SubagentReplied(reply) => {
                self.report.count(reply.usage.unwrap_or_default());
                return false;
            }
            Payload::OutputRefused(refused) => {
                self.candidate = None;
                notes::say(Style::Yellow, &format!("Asking again: {}", escape::brief(&refused.reason, REASON_LENGTH)));
            }
            Payload::TurnRetry(retry) => notes::say(Style::Yellow, &format!("Trying again: {}", retry.reason)),
            Payload::SessionWarning(warning) if warning.warning_type == "workspace" => {
                notes::warn_once(&warning.message)
            }
            Payload::SessionWarning(warning) => notes::say(Style::Yellow, &warning.message),
            Payload::ToolStart(call) => {
                self.report.may_have_written |= call.builtin && tenuto_tools::may_write(&call.tool_name);
                self.progress.start(call);
            }
            Payload::PermissionRequested(asked) => {
                self.progress.note_request(&asked.call_id);
                return false;
            }
            Payload::PartialOutput(output) => self.progress.output(output),
            Payload::ToolComplete(call) => self.end_call(call),
            Payload::JobStarted(job) => self.progress.start_job(job),
            Payload::JobEnded(job) => {
                self.progress.end_job(&job);
                if job.state == JobState::Cancelled {
                    self.report.last_stopped_job = Some(job.job_id);
                }
            }
            Payload::TodosUpdated(list) => self.progress.show_todos(&list.todos),
            _ => return false,
        }
        true
    }

    /// A reply becomes the value only now, since a later one could still have taken its place.
    pub fn conclude(&mut self, ended: &RunEnded) {
        self.report.end(ended.outcome, ended.error.clone());
        if let Some(refusal) = &ended.refusal {
            return self.report.end_at(refusal.clone());
        }
        if ended.outcome != Outcome::Completed || !self.wants_value() {
            return;
        }
        let complaint = match self.candidate.take() {
            _ if !self.is_checked => "That run was started without --schema. Give a prompt, to start one with it.",
            None => "The run ended before the model gave a value. Send another message.",
            Some(value) => {
                (self.report.output, self.report.has_value) = (value, true);
                return;
            }
        };
        self.report.fail(Error::new(ErrorCode::InvalidOutput, complaint));
    }

    fn begin(&mut self, event: EventId, message: &UserMessage) {
        self.report.first_event.get_or_insert(event);
        (self.is_checked, self.candidate) = (message.response_format.is_some(), None);
        if self.wants_value() {
            self.report.output = Value::Null;
        }
        let Some(mail) = message.mail.as_ref().filter(|mail| mail.is_wake_up()) else { return };
        let text = escape::brief(message.content.lines().next().unwrap_or_default(), REASON_LENGTH);
        match mail.timer_id {
            Some(id) => notes::say(Style::Yellow, &format!("timer-{id} has fallen due: {text}")),
            None => notes::say(Style::Yellow, &text),
        }
    }

    fn end_call(&mut self, call: ToolComplete) {
        let refusal = call.error.as_ref().filter(|fault| matches!(fault.code, ErrorCode::Denied | ErrorCode::Rejected));
        let reason = refusal.map(|fault| fault.message.clone());
        if let (Some(start), Some(reason)) = (self.progress.end(call), reason) {
            let (call_id, tool_name, arguments) = (start.call_id, start.tool_name, start.arguments);
            self.report.refused_calls.push(RefusedCall { call_id, tool_name, arguments, reason });
        }
    }

    async fn reply(&mut self, message: AssistantMessage) {
        self.report.count(message.usage.unwrap_or_default());
        if self.wants_value() {
            self.candidate = serde_json::from_str(&message.content).ok().filter(|_| message.tool_requests.is_empty());
            return;
        }
        self.output.message(&message.content).await;
        if !message.content.is_empty() {
            self.report.output = message.content.into();
        }
    }

    fn wants_value(&self) -> bool {
        self.has_schema_flag || self.is_checked
    }
}
