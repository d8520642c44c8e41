//! When and whence the open run and calls began. It is part of the state, so that whichever process sees one of them
//! end can report it whole.

use serde::{Deserialize, Serialize};
use tenuto_protocol::{CallId, Delivery, Event, MessageId, Payload, Timestamp, Usage};

use super::State;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trail {
    pub run: Option<BegunRun>,
    pub calls: Vec<BegunCall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BegunRun {
    pub id: MessageId,
    pub at: Timestamp,
    pub traceparent: Option<String>,
    pub tracestate: Option<String>,
    /// Of all its model calls so far, as far as their providers counted.
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BegunCall {
    pub id: CallId,
    pub at: Timestamp,
    pub tool: String,
    pub is_direct: bool,
    /// The call of `task` whose sub-agent made it.
    pub parent: Option<CallId>,
}

/// What an event brought to its end.
pub enum Finished {
    Run(BegunRun),
    Call(BegunCall),
}

impl State {
    pub fn trail(&self) -> &Trail {
        &self.trail
    }
}

impl Trail {
    pub fn apply(&mut self, event: &Event) -> Option<Finished> {
        if let Some(run) = &mut self.run
            && let Some(bill) = event.payload.bill()
        {
            run.usage += bill.usage;
        }
        match &event.payload {
            Payload::RunRetried(retried) => {
                self.run = Some(BegunRun {
                    id: retried.message_id.clone(),
                    at: event.timestamp,
                    traceparent: None,
                    tracestate: None,
                    usage: Usage::default(),
                });
            }
            Payload::UserMessage(message) if self.run.is_none() || message.delivery != Delivery::Steering => {
                self.run = Some(BegunRun {
                    id: message.message_id.clone(),
                    at: event.timestamp,
                    traceparent: message.traceparent.clone(),
                    tracestate: message.tracestate.clone(),
                    usage: Usage::default(),
                });
            }
            Payload::ToolStart(start) => self.calls.push(BegunCall {
                id: start.call_id.clone(),
                at: event.timestamp,
                tool: start.tool_name.clone(),
                is_direct: start.is_direct(),
                parent: start.parent_call_id.clone(),
            }),
            Payload::ToolComplete(complete) => {
                let position = self.calls.iter().position(|call| call.id == complete.call_id)?;
                return Some(Finished::Call(self.calls.remove(position)));
            }
            Payload::RunEnded(ended) => return self.run.take_if(|run| run.id == ended.message_id).map(Finished::Run),
            _ => {}
        }
        None
    }
}
