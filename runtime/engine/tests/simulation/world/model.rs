//! What the model says, in a turn and recap.

use std::time::Duration;

use serde_json::{Value, json};
use tenuto_engine::{ModelEvent, ModelFailure, ModelReply, ReplyCall};
use tenuto_protocol::{ErrorCode, Usage};

use crate::schedule::{Conditions, Quirk, Utterance};

pub fn in_turn(utterance: &Utterance, serial: u64, conditions: Conditions) -> ModelEvent {
    let Conditions { window, percent_full, .. } = conditions;
    let usage = Some(Usage { input_tokens: Some(window.unwrap_or(1_000) * percent_full / 100), ..Usage::default() });
    let finished = |text, calls| {
        ModelEvent::Finished(Box::new(ModelReply { text, calls, usage, context_window: window, ..Default::default() }))
    };
    let failed = |code, message: &str| ModelEvent::Failed(ModelFailure::new(code, message));
    let call = |(index, &(name, quirk)): (usize, &(&str, Quirk))| {
        let mut arguments = arguments(name, 10 * serial + index as u64).to_string();
        if quirk == Quirk::TornArguments {
            arguments.pop();
        }
        let id = match quirk {
            Quirk::EmptyId => String::new(),
            Quirk::SharedId => "shared".into(),
            _ => format!("call {serial}.{index}"),
        };
        ReplyCall { id, name: name.into(), arguments }
    };
    match utterance {
        Utterance::Delta => ModelEvent::Text("é ".into()),
        Utterance::Retry => ModelEvent::Retrying { reason: "The stream broke.".into() },
        Utterance::Failure => failed(ErrorCode::ModelUnavailable, "Down."),
        Utterance::Busy => ModelEvent::Failed(ModelFailure {
            is_busy: true,
            retry_in: Some(Duration::from_secs(1)),
            ..ModelFailure::new(ErrorCode::ModelRateLimited, "Busy.")
        }),
        Utterance::Overflow => failed(ErrorCode::ModelContextOverflow, "Too long."),
        Utterance::Text => finished(format!("reply {serial}"), Vec::new()),
        Utterance::Json => finished(json!({ "n": serial }).to_string(), Vec::new()),
        Utterance::Nothing => finished(String::new(), Vec::new()),
        Utterance::Calls(calls) => finished(String::new(), calls.iter().enumerate().map(call).collect()),
    }
}

/// The checker follows only the session's own compactions, so a sub-agent's context never fills.
pub fn in_subagents_turn(utterance: &Utterance, serial: u64, conditions: Conditions) -> ModelEvent {
    let utterance = if *utterance == Utterance::Overflow { &Utterance::Failure } else { utterance };
    in_turn(utterance, serial, Conditions { window: None, percent_full: 1, ..conditions })
}

/// Its `Text` serves as a summary and as a note. Its `Calls` must not be made.
pub fn recap(utterance: &Utterance, serial: u64, conditions: Conditions) -> ModelEvent {
    let mut event = in_turn(utterance, serial, conditions);
    if *utterance != Utterance::Nothing
        && let ModelEvent::Finished(reply) = &mut event
    {
        reply.text = format!("summary {serial}");
    }
    event
}

pub fn arguments(tool: &str, number: u64) -> Value {
    match tool {
        "seats_send" => json!({ "message": number.to_string() }),
        "seats_list" => json!({ "workspace": number.to_string() }),
        "handoff" => json!({ "note": format!("note {number}") }),
        "ask_user" => json!({ "question": format!("question {number}") }),
        "task" => {
            let agent = if number % 7 == 3 { "explore" } else { "general-purpose" };
            json!({ "agent_type": agent, "prompt": format!("task {number}") })
        }
        "wait" => json!({ "n": number, "duration_ms": 1_000 }),
        _ => json!({ "n": number }),
    }
}
