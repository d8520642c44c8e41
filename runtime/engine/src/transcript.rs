use std::collections::HashMap;

use tenuto_protocol::events::{AssistantMessage, ToolStart};
use tenuto_protocol::{
    CallId, Event, MessageId, Outcome, Payload, Role, Timestamp, Transcript, TranscriptCall, TranscriptMessage, Usage,
};

/// Folds a log into what a person would read.
#[derive(Default)]
pub struct TranscriptBuilder {
    transcript: Transcript,
    /// Positions in `transcript` of the runs and calls that are still open.
    open_runs: HashMap<MessageId, usize>,
    open_calls: HashMap<CallId, usize>,
    failed_runs: HashMap<MessageId, usize>,
    /// The `seq` at which each message and each call began.
    message_seqs: Vec<u64>,
    call_seqs: Vec<u64>,
}

impl TranscriptBuilder {
    pub fn apply(&mut self, event: Event) {
        let transcript = &mut self.transcript;
        transcript.seq += 1;
        if let Some(bill) = event.payload.bill() {
            transcript.usage += bill.usage;
        }
        match event.payload {
            Payload::UserMessage(sent) => {
                self.open_runs.insert(sent.message_id.clone(), transcript.messages.len());
                let said = message(sent.message_id, Role::User, sent.content, event.timestamp);
                transcript.messages.push(TranscriptMessage { mail: sent.mail, ..said });
            }
            Payload::AssistantMessage(reply) => self.replied(*reply, event.timestamp),
            // The outcome of a message is that of its last retry.
            Payload::RunRetried(retried) => {
                if let Some(index) = self.failed_runs.remove(&retried.failed_message_id) {
                    let message = &mut transcript.messages[index];
                    (message.outcome, message.error) = (None, None);
                    self.open_runs.insert(retried.message_id, index);
                }
            }
            Payload::RunEnded(ended) => {
                // In the forks of format 1, only this event says that what came before it is a copy.
                if ended.inherited {
                    transcript.usage = Usage::default();
                }
                if let Some(index) = self.open_runs.remove(&ended.message_id) {
                    let message = &mut transcript.messages[index];
                    (message.outcome, message.error) = (Some(ended.outcome), ended.error);
                    if ended.outcome == Outcome::Failed {
                        self.failed_runs.insert(ended.message_id, index);
                    }
                }
            }
            Payload::Truncated(cut) => {
                transcript.messages.truncate(self.message_seqs.partition_point(|seq| *seq < cut.from_seq));
                transcript.calls.truncate(self.call_seqs.partition_point(|seq| *seq < cut.from_seq));
                self.open_runs.clear();
                self.failed_runs.clear();
                self.open_calls.clear();
            }
            Payload::ToolStart(start) => self.call_started(start),
            Payload::PermissionCompleted(ruled) => {
                if let Some(&index) = self.open_calls.get(&ruled.call_id) {
                    let call = &mut transcript.calls[index];
                    (call.edited_arguments, call.decided_by) = (ruled.edited_arguments, ruled.decided_by);
                }
            }
            Payload::ToolComplete(complete) => {
                if let Some(index) = self.open_calls.remove(&complete.call_id) {
                    let call = &mut transcript.calls[index];
                    (call.result, call.error) = (complete.result.map(|result| result.content), complete.error);
                }
            }
            _ => {}
        }
        self.message_seqs.resize(self.transcript.messages.len(), self.transcript.seq);
        self.call_seqs.resize(self.transcript.calls.len(), self.transcript.seq);
    }

    pub fn finish(mut self) -> Transcript {
        let mut replies = self.transcript.messages.iter().rev().filter(|message| message.role == Role::Assistant);
        let last = replies.find(|reply| !reply.text.is_empty());
        self.transcript.final_assistant_text = last.map(|reply| reply.text.clone()).unwrap_or_default();
        self.transcript
    }

    fn replied(&mut self, reply: AssistantMessage, at: Timestamp) {
        self.transcript.messages.push(TranscriptMessage {
            reasoning: reply.reasoning_text,
            model: reply.model,
            usage: reply.usage,
            call_ids: reply.tool_requests.into_iter().map(|request| request.call_id).collect(),
            ..message(reply.message_id, Role::Assistant, reply.content, at)
        });
    }

    fn call_started(&mut self, start: ToolStart) {
        self.open_calls.insert(start.call_id.clone(), self.transcript.calls.len());
        self.transcript.calls.push(TranscriptCall {
            direct: start.is_direct(),
            call_id: start.call_id,
            tool_call_id: start.tool_call_id,
            tool_name: start.tool_name,
            arguments: start.arguments,
            edited_arguments: None,
            decided_by: None,
            parent_call_id: start.parent_call_id,
            result: None,
            error: None,
        });
    }
}

fn message(message_id: MessageId, role: Role, text: String, timestamp: Timestamp) -> TranscriptMessage {
    TranscriptMessage {
        message_id,
        role,
        text,
        timestamp,
        mail: None,
        reasoning: None,
        model: None,
        usage: None,
        call_ids: Vec::new(),
        outcome: None,
        error: None,
    }
}
