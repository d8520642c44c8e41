//! What a session's log says of its rewind points, and of the calls that may have changed something.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use tenuto_engine::{Outline, SeatTool};
use tenuto_protocol::events::ToolStart;
use tenuto_protocol::*;
use tenuto_store::{Store, replay};
use tenuto_tools::Reach;

const SUMMARY_CHARS: usize = 200;

#[derive(Default)]
pub(crate) struct Survey {
    pub outline: Outline,
    points: Vec<Point>,
    changing_calls: Vec<ChangingCall>,
    open_calls: HashMap<CallId, ToolStart>,
    /// These are the clients' tools that change nothing, as the session last had them.
    harmless_tools: HashSet<String>,
}

pub(crate) struct Point {
    pub seq: u64,
    pub event_id: EventId,
    pub text: String,
    pub timestamp: Timestamp,
}

/// A call that was started, of a tool that may change something.
struct ChangingCall {
    seq: u64,
    start: ToolStart,
}

impl Survey {
    pub async fn read(store: &Store, id: &SessionId) -> Result<Self> {
        let mut survey = Self::default();
        replay(store, id, 0, |event| survey.apply(event)).await?;
        Ok(survey)
    }

    pub fn points(&self) -> impl Iterator<Item = &Point> {
        self.points.iter().filter(|point| self.outline.is_kept(point.seq))
    }

    /// `recorded` has the calls of which every change to a file is known. It parses commands, which can take long.
    pub fn irreversible_calls(self, from_seq: u64, recorded: &HashSet<&CallId>) -> Vec<IrreversibleCall> {
        let mut calls = Vec::new();
        for ChangingCall { seq, start } in self.changing_calls {
            if seq < from_seq || !self.outline.is_kept(seq) {
                continue;
            }
            let summary = summary_of(&start.arguments);
            let reason = if start.builtin {
                match (tenuto_tools::reach_of(&start.tool_name, start.arguments), recorded.contains(&start.call_id)) {
                    (Reach::Nothing, _) | (Reach::File(_), true) => continue,
                    (Reach::Anything, true) => Irreversibility::Command,
                    (_, false) => Irreversibility::Untracked,
                }
            } else {
                Irreversibility::External
            };
            calls.push(IrreversibleCall { call_id: start.call_id, tool_name: start.tool_name, summary, reason });
        }
        calls
    }

    fn apply(&mut self, event: Event) {
        self.outline.apply(&event);
        let seq = self.outline.last_seq();
        let changes = |effect| matches!(effect, Effect::Write | Effect::Transient);
        if let Some(setup) = event.payload.setup() {
            let harmless = setup.tools.iter().filter(|tool| !changes(tool.effect()));
            self.harmless_tools = harmless.map(|tool| tool.name.clone()).collect();
        }
        match event.payload {
            Payload::UserMessage(message) => {
                let is_a_persons = message.source.as_deref().is_none_or(|source| source == "user");
                if is_a_persons && message.delivery != Delivery::Steering {
                    self.points.push(Point {
                        seq,
                        event_id: event.id,
                        text: message.content,
                        timestamp: event.timestamp,
                    });
                }
            }
            Payload::ToolStart(start) => drop(self.open_calls.insert(start.call_id.clone(), start)),
            Payload::PermissionCompleted(ruled) => self.replace_arguments(&ruled.call_id, ruled.edited_arguments),
            Payload::HookEnd(end) => {
                if let Some(call) = &end.call_id {
                    self.replace_arguments(call, end.output.and_then(|output| output.modified_args));
                }
            }
            Payload::CallLaunched(launched) if changes(launched.effect) => self.note_start(&launched.call_id, seq),
            Payload::ExternalToolRequested(sent) if !self.harmless_tools.contains(&sent.tool_name) => {
                self.note_start(&sent.call_id, seq);
            }
            Payload::BuiltinStarted(started) => {
                let tool = self.open_calls.get(&started.call_id).and_then(|call| SeatTool::named(&call.tool_name));
                if !matches!(tool, Some(SeatTool::List | SeatTool::WhoAmI)) {
                    self.note_start(&started.call_id, seq);
                }
            }
            Payload::ToolComplete(complete) => drop(self.open_calls.remove(&complete.call_id)),
            _ => {}
        }
    }

    fn replace_arguments(&mut self, call: &CallId, arguments: Option<Value>) {
        if let (Some(call), Some(arguments)) = (self.open_calls.get_mut(call), arguments) {
            call.arguments = arguments;
        }
    }

    fn note_start(&mut self, call: &CallId, seq: u64) {
        if let Some(start) = self.open_calls.remove(call) {
            self.changing_calls.push(ChangingCall { seq, start });
        }
    }
}

fn summary_of(arguments: &Value) -> String {
    match arguments["command"].as_str().or(arguments["path"].as_str()) {
        Some(text) => text.chars().take(SUMMARY_CHARS).collect(),
        None => arguments.to_string().chars().take(SUMMARY_CHARS).collect(),
    }
}
