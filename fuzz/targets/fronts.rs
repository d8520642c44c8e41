//! What clients send beside a method's plain params: AG-UI's input, an ACP prompt, and a timer's cron. Each input is
//! tried as all of them.

#![no_main]
// The included sources hold more than their parsers.
#![allow(dead_code)]

#[path = "../../runtime/http/src/ag_ui"]
mod ag_ui {
    pub mod input;
    pub mod interrupts;
    pub mod message;

    const PATH: &str = "/v1/ag-ui";
}
#[path = "../../runtime/acp/src/prompt.rs"]
mod prompt;
#[path = "../../runtime/engine/src/timing.rs"]
mod timing;

// This and `input` stand for the reading of JSON, which `wire` and `params` cover. The real ones would bring in the server.
extern crate self as tenuto_server;

fn parse_params<T: serde::de::DeserializeOwned>(_: &str, params: &str, _: &str) -> Result<T> {
    serde_json::from_str(params).map_err(input::not_json)
}

mod input {
    use tenuto_protocol::{Error, Result, json, limits};

    pub fn json_text(bytes: &[u8]) -> Result<Vec<u8>> {
        let mut text = bytes.to_vec();
        if json::repair(&mut text) < limits::JSON_DEPTH { Ok(text) } else { Err(not_json("too deep")) }
    }

    pub fn not_json(cause: impl std::fmt::Display) -> Error {
        Error::invalid_params(cause.to_string())
    }
}

use std::sync::LazyLock;

use ag_ui::input::{Resume, ResumeStatus, RunInput};
use ag_ui::interrupts::{self, Response};
use ag_ui::message::ChatMessage;
use agent_client_protocol_schema::v1::{ContentBlock, PromptRequest};
use serde_json::{Value, json};
use tenuto_fuzz::mutate;
use tenuto_protocol::{NewTimer, OpenRequest, Result, Timestamp, json};

static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| mutate::words_of(include_str!("../dictionaries/fronts.dict")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check_run(input);
    check_prompt(input);
    check_cron(input);
});
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate::json_lines(data, size, most, seed, &WORDS)
});

fn check_run(body: &[u8]) {
    let Ok(run) = RunInput::parse(body) else { return };
    assert!(run.tools().iter().all(|tool| tool.parameters != Some(json!({}))));
    assert!(run.context().map(|paragraph| paragraph.len()).sum::<usize>() <= body.len());
    let _ = run.forwarded("model");
    run.messages.iter().for_each(check_message);
    run.resume().iter().for_each(check_resume);
}

/// A message goes back to its client in a snapshot, and must mean the same when it comes again.
fn check_message(message: &ChatMessage) {
    let meaning = |message: &ChatMessage| {
        let content = message.content().map(|content| (content.text, content.attachments));
        (message.text(), content.ok(), message.tool_result().ok(), message.is_instruction(), message.call_count())
    };
    let mut again: ChatMessage = serde_json::from_str(json::encode(message).get()).unwrap();
    assert_eq!(meaning(&again), meaning(message));

    let call = "call".into();
    again.set_arguments(&call, &json!({ "edited": true }));
    assert_eq!(again.has_call(&call), message.has_call(&call));
}

/// Nothing approves a call but `approved: true`, and an approval never loses its edit.
fn check_resume(entry: &Resume) {
    for kind in ["permission", "question", "form", "tool"] {
        let request = json!({
            "sessionId": "s", "requestId": "r", "kind": kind, "callId": "call", "toolCallId": "t", "toolName": "bash",
            "arguments": {}, "openedAt": "2027-01-01T00:00:00Z", "needsPerson": true,
        });
        let request: OpenRequest = serde_json::from_value(request).unwrap();
        let Ok(Response::Answer(params)) = interrupts::response(entry, &request) else { continue };
        if params.answer["kind"].as_str().is_some_and(|kind| kind.starts_with("approve")) {
            assert!(kind == "permission" && entry.status == ResumeStatus::Resolved);
            assert_eq!(entry.payload["approved"], true);
            assert_eq!(params.arguments.unwrap_or(Value::Null), entry.payload["editedArgs"]);
            assert_eq!(params.answer["kind"] == "approve-for-session", entry.payload["forSession"] == true);
        }
    }
}

/// Each text is in the prompt, in its order, and each image or embedded resource is one attachment.
fn check_prompt(params: &[u8]) {
    let Ok(PromptRequest { prompt: blocks, .. }) = serde_json::from_slice(params) else { return };
    let Ok(sent) = prompt::read(&"s".into(), blocks.clone()) else { return };
    let mut rest = sent.message.prompt.as_str();
    let mut attachments = 0;
    for block in blocks {
        match block {
            ContentBlock::Text(block) => rest = rest.split_once(&block.text).expect("a text was lost").1,
            ContentBlock::ResourceLink(_) => {}
            _ => attachments += 1,
        }
    }
    assert_eq!(sent.attachments.unwrap_or_default().len(), attachments);
}

/// The lines are a cron, a time zone and the present. The next time is later, and is the same from every instant before
/// it. Otherwise a timer would fire at once and for ever, or a restart would move it.
fn check_cron(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let mut lines = text.lines();
    let cron = lines.next().unwrap_or_default();
    let zone = lines.next();
    let now = lines.next().and_then(|line| line.parse().ok()).unwrap_or(Timestamp::from_millis(1_800_000_000_000));
    let timer = NewTimer {
        prompt: "Go.".into(),
        cron: Some(cron.into()),
        timezone: zone.map(Into::into),
        ..NewTimer::default()
    };
    let next = match timing::first_time(&timer, now) {
        Ok(next) => next,
        Err(refusal) => return assert!(refusal.message.chars().count() < 500),
    };
    assert!(next > now, "{next} is not after {now}");
    for between in [now.millis().midpoint(next.millis()), next.millis() - 1].map(Timestamp::from_millis) {
        assert_eq!(timing::time_after(cron, zone, between), Some(next), "from {between}, and not from {now}");
    }
    assert!(timing::time_after(cron, zone, next).is_none_or(|later| later > next));
}
