use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_stream::stream;
use futures_util::stream::BoxStream;
use serde_json::{Value, json};
use tenuto_engine::{Entry, ModelEvent, ModelFailure, ModelReply, ModelRequest, ReplyCall};
use tenuto_protocol::{
    ErrorCode, ModelInfo, ProviderConfig, Result, ScriptedCall, ScriptedError, ScriptedReply, Usage,
};

use crate::arriving_calls::ArrivingCalls;
use crate::chat::ChatCompletions;
use crate::conversation::Memory;
use crate::failure::{Failure, leaves_a_retry};
use crate::http::Secrets;
use crate::request::{BYTES_PER_TOKEN, Format};
use crate::traits::Traits;
use crate::{bad_option, read_named_file};

/// A provider that replies from a list.
///
/// It keeps no place in the list but works that out from the history, so it carries on in any process.
pub(crate) struct Script {
    matched: Vec<ScriptedReply>,
    in_order: Vec<ScriptedReply>,
    record: Option<Arc<Path>>,
    format: Format,
    max_retries: Option<u32>,
}

const MODEL: &str = "scripted";

impl Script {
    pub fn new(config: &ProviderConfig) -> Result<Self> {
        let (option, replies) = match (&config.script, config.base_url.as_deref().filter(|path| !path.is_empty())) {
            (Some(replies), _) => ("script", replies.clone()),
            (None, Some(path)) => ("baseUrl", read_script(path)?),
            (None, None) => return Err(bad_option("script", "is missing. Give the replies, or a JSON file of them.")),
        };
        for (reply, number) in replies.iter().zip(1..) {
            let endings = [reply.tool_calls.is_some(), reply.error.is_some(), reply.hang == Some(true)];
            if endings.into_iter().filter(|&given| given).count() > 1 {
                let complaint = format!("has more than one of toolCalls, error and hang in reply {number}. Keep one.");
                return Err(bad_option(option, complaint));
            }
        }
        let record = config.record.as_deref().map(Path::new);
        if let Some(Err(error)) = record.map(open_record) {
            return Err(bad_option("record", format!("names a file that cannot be written: {error}. Check the path.")));
        }
        let (matched, in_order) = replies.into_iter().partition(|reply| reply.when.is_some());
        Ok(Self {
            matched,
            in_order,
            record: record.map(Arc::from),
            format: Format::new(config, &ChatCompletions, MODEL)?,
            max_retries: config.max_retries,
        })
    }

    pub fn model() -> ModelInfo {
        ModelInfo { id: MODEL.into(), name: MODEL.into(), capabilities: json!({ "supports": {}, "limits": {} }) }
    }

    pub fn call(
        &self,
        request: &ModelRequest<'_>,
        earlier_tries: Option<u32>,
        memory: &mut Memory,
    ) -> Result<BoxStream<'static, ModelEvent>> {
        let body = memory.encode(&self.format, request, request.model.unwrap_or(MODEL), Traits::default())?;
        let record = self.record.clone().map(|path| (path, body.pieces.concat()));
        let reply = self.choose(request.history).cloned();
        let (streamed, place) = (request.stream, request.history.len());
        let context_window = self.format.max_prompt_tokens;
        let model = request.model.unwrap_or(MODEL).to_owned();
        let may_retry = leaves_a_retry(self.max_retries, earlier_tries);
        let tries = earlier_tries.unwrap_or(0).saturating_add(1);
        let input_tokens = body.tokens;
        Ok(Box::pin(stream! {
            if let Some((path, body)) = record
                && let Err(error) = append_line(path, [&body[..], b"\n"].concat()).await
            {
                yield failed(format!("The scripted provider could not record the request: {error}. Check the file."));
                return;
            }
            let Some(reply) = reply else {
                yield failed("The scripted provider has no reply left for this message. Add one to its script.".into());
                return;
            };
            if streamed {
                for word in reply.reasoning.as_deref().unwrap_or_default().split_inclusive(' ') {
                    yield ModelEvent::Reasoning(word.into());
                }
                for word in reply.text.as_deref().unwrap_or_default().split_inclusive(' ') {
                    yield ModelEvent::Text(word.into());
                }
            }
            if reply.hang == Some(true) {
                std::future::pending::<()>().await;
            }
            if let Some(error) = reply.error {
                yield ModelEvent::Failed(ModelFailure { tries, ..imitate(error, may_retry) });
                return;
            }
            let reply = ModelReply { context_window, ..finish(reply, model, place, input_tokens) };
            if streamed {
                for piece in pieces_of(&reply.calls) {
                    yield piece;
                }
            }
            yield ModelEvent::Finished(Box::new(reply));
        }))
    }

    /// Goes through the history, using up a reply wherever one was given.
    fn choose(&self, history: &[Entry]) -> Option<&ScriptedReply> {
        let last = history.iter().rfind(|entry| !entry.is_or_was_image());
        if let Some(reply) = last.and_then(|last| self.matching(last)) {
            return Some(reply);
        }
        let history: Vec<&Entry> = history.iter().filter(|entry| !entry.is_or_was_image()).collect();
        let mut in_order = self.in_order.iter().peekable();
        for (prompt, next) in history.iter().zip(history.iter().skip(1)) {
            if matches!(prompt, Entry::Assistant(_)) || self.matching(prompt).is_some() {
                continue;
            }
            // A reply that fails or hangs may leave no entry: all that shows is that the user spoke again.
            in_order.next_if(|reply| match next {
                Entry::Assistant(_) => true,
                Entry::User { .. } => reply.error.is_some() || reply.hang == Some(true),
                Entry::ToolResult { .. } | Entry::Image(_) => false,
            });
        }
        in_order.next()
    }

    fn matching(&self, prompt: &Entry) -> Option<&ScriptedReply> {
        let (Entry::User { text } | Entry::ToolResult { text, .. }) = prompt else { return None };
        self.matched.iter().find(|reply| reply.when.as_ref().is_some_and(|when| text.contains(when)))
    }
}

/// The calls' arguments, word by word.
fn pieces_of(calls: &[ReplyCall]) -> Vec<ModelEvent> {
    let (mut arriving, mut pieces) = (ArrivingCalls::default(), Vec::new());
    for (place, call) in calls.iter().enumerate() {
        let mut so_far = ReplyCall { id: call.id.clone(), name: call.name.clone(), arguments: String::new() };
        for word in call.arguments.split_inclusive([' ', ',']) {
            so_far.arguments += word;
            pieces.extend(arriving.news(place, &so_far));
        }
    }
    pieces
}

fn imitate(error: ScriptedError, may_retry: bool) -> ModelFailure {
    let body = json!({ "message": error.message }).to_string().into_bytes();
    let mut failure = Failure::from_status(error.status.unwrap_or(500), Some(body));
    failure.retry_after = error.retry_after_ms.map(Duration::from_millis).or(failure.retry_after);
    failure.report("The scripted provider", &Secrets::default(), may_retry)
}

/// `place` is the length of the history, which makes the ids of calls unique.
fn finish(reply: ScriptedReply, model: String, place: usize, input_tokens: u64) -> ModelReply {
    let call = |(call, number): (ScriptedCall, usize)| ReplyCall {
        id: call.id.unwrap_or_else(|| format!("call_{place}_{number}")),
        name: call.name,
        arguments: match call.arguments {
            Some(Value::String(text)) => text,
            arguments => arguments.unwrap_or(json!({})).to_string(),
        },
    };
    let calls: Vec<ReplyCall> = reply.tool_calls.into_iter().flatten().zip(1..).map(call).collect();
    let text = reply.text.unwrap_or_default();
    let call_bytes: usize = calls.iter().map(|call| call.name.len() + call.arguments.len()).sum();
    let output_bytes = text.len() + reply.reasoning.as_ref().map_or(0, String::len) + call_bytes;
    let output_tokens = output_bytes.div_ceil(BYTES_PER_TOKEN) as u64;
    let estimate = Usage { input_tokens: Some(input_tokens), output_tokens: Some(output_tokens), ..Usage::default() };
    ModelReply {
        model,
        text,
        reasoning: reply.reasoning,
        finish_reason: Some(if calls.is_empty() { "stop" } else { "tool_calls" }.into()),
        calls,
        usage: Some(reply.usage.unwrap_or(estimate)),
        ..ModelReply::default()
    }
}

fn failed(message: String) -> ModelEvent {
    ModelEvent::Failed(ModelFailure::new(ErrorCode::ModelRejected, message))
}

fn read_script(path: &str) -> Result<Vec<ScriptedReply>> {
    let mut text = read_named_file("baseUrl", path)?;
    tenuto_protocol::json::repair(&mut text);
    serde_json::from_slice(&text)
        .map_err(|error| bad_option("baseUrl", format!("must name a UTF-8 file with a JSON list of replies: {error}.")))
}

fn open_record(path: &Path) -> io::Result<File> {
    // Opening a pipe could block for ever.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    OpenOptions::new().create(true).append(true).open(path)
}

/// One write keeps the lines of concurrent sessions apart.
async fn append_line(path: Arc<Path>, line: Vec<u8>) -> io::Result<()> {
    tokio::task::spawn_blocking(move || open_record(&path)?.write_all(&line)).await?
}
