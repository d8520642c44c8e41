//! What each event of a run adds to stdout, to stderr and to the report.

use serde_json::Value;
use tenuto_protocol::events::{AssistantMessage, RunEnded};
use tenuto_protocol::{Delivery, Error, ErrorCode, Outcome, Payload};

use super::output::Output;
use super::progress::Progress;
use super::report::Report;
use crate::terminal::{Style, escape, json_line, notes};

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
}

impl<'a> Narrator<'a> {
    pub fn new(output: &'a mut Output, has_schema_flag: bool) -> Self {
        let (progress, is_checked, candidate) = Default::default();
        Self { output, report: Report::unfinished(), progress, has_schema_flag, is_checked, candidate }
    }

    /// Returns whether the event may have shown anything.
    pub async fn tell(&mut self, payload: Payload) -> bool {
        match payload {
            Payload::UserMessage(message) if message.delivery != Delivery::Steering => {
                (self.is_checked, self.candidate) = (message.response_format.is_some(), None);
                if self.wants_value() {
                    self.report.output = Value::Null;
                }
                return false;
            }
            Payload::MessageDelta(delta) if !self.wants_value() => self.output.delta(&delta.delta_content).await,
            Payload::MessageRetracted(_) => self.output.retract().await,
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
            Payload::ToolStart(call) => self.progress.start(call),
            Payload::PartialOutput(output) => self.progress.output(output),
            Payload::ToolComplete(call) => self.progress.end(call),
            _ => return false,
        }
        true
    }

    /// A value is printed only now, since only a run that has completed vouches for it.
    pub async fn conclude(&mut self, ended: &RunEnded) {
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
                self.output.message(&json_line(&value)).await;
                self.report.output = value;
                return;
            }
        };
        self.report.fail(Error::new(ErrorCode::InvalidOutput, complaint));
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
