//! Reading a reply, in whatever API.

use std::time::Duration;

use async_stream::try_stream;
use futures_util::{Stream, StreamExt};
use reqwest::Response;
use serde_json::{Map, Value};
use tenuto_engine::{ModelEvent, ModelReply, ReplyCall};
use tenuto_protocol::limits::{CALLS_IN_A_TURN, STORED_JSON_DEPTH};
use tenuto_protocol::{ProviderData, Usage, json};
use tokio::time::{Instant, timeout, timeout_at};

use crate::arriving_calls::ArrivingCalls;
use crate::ending::Ending;
use crate::failure::Failure;
use crate::http::{self, Deadlines, Incoming, REPLY_BYTES};
use crate::request::names::Aliases;

/// Makes sense of one API's payloads.
pub(crate) trait Reader: Send {
    /// Takes a whole response, or the data of one event.
    fn absorb(&mut self, payload: &str, draft: &mut Draft) -> Result<(), Failure>;

    fn calls(&self) -> usize;

    /// A call as far as it has arrived. `place` is one of the draft's `grown_calls`.
    fn arriving_call(&self, place: usize) -> Option<&ReplyCall>;

    /// The calls, and what the provider needs to see again with this reply.
    fn finish(self: Box<Self>, draft: &mut Draft) -> Result<(Vec<ReplyCall>, Option<Value>), Failure>;
}

/// What every API's reply has. Until the reader finishes, `text` and `reasoning` only grow.
#[derive(Default)]
pub(crate) struct Draft {
    pub model: String,
    pub text: String,
    pub reasoning: String,
    pub usage: Option<Usage>,
    /// In the words of Chat Completions, where it has one for it.
    pub finish_reason: Option<String>,
    pub has_message: bool,
    /// The reader's places for the calls that the last payload added to.
    pub grown_calls: Vec<usize>,
    /// The stream's last event has come.
    pub ended: bool,
    /// The size of all else that was kept, such as calls and signatures.
    pub other_bytes: usize,
    /// What the model or the provider said in declining to answer.
    pub refusal: String,
    /// The worst that the provider has said of the reply, and its word for that.
    ending: Ending,
    ending_reason: String,
}

impl Draft {
    /// Takes a reason that the provider gave for the reply's end, in its own spelling.
    pub fn note_ending(&mut self, reason: &str) {
        let ending = Ending::of(reason);
        if ending > self.ending {
            self.ending = ending;
            self.ending_reason = reason.into();
        }
    }

    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// Fails if the provider has refused, filtered or disowned the reply.
    fn check_usable(&self) -> Result<(), Failure> {
        if self.refusal.trim().is_empty() {
            return self.ending.check(&self.ending_reason);
        }
        Ending::Refused.check(&self.refusal)
    }
}

/// A reply so far.
pub(crate) struct Reply {
    reader: Box<dyn Reader>,
    draft: Draft,
    /// How much of the reasoning, and of the text, has been passed on.
    told: [usize; 2],
    arriving_calls: ArrivingCalls,
}

pub(crate) struct Finished {
    pub reply: ModelReply,
    /// The arguments that were not passed on while the reply was read.
    pub last_deltas: Vec<ModelEvent>,
    pub ending: Ending,
}

/// How long usage, or the cause of a failure, may lag behind the finish reason.
const WAIT_AFTER_FINISH: Duration = Duration::from_secs(5);
/// How long the end of the response may lag behind its last event. Only one read to its end frees its connection.
const WAIT_AFTER_END: Duration = Duration::from_millis(100);

impl Reply {
    pub fn new(reader: Box<dyn Reader>) -> Self {
        Self { reader, draft: Draft::default(), told: [0; 2], arriving_calls: ArrivingCalls::default() }
    }

    /// Gathers a response, and yields its text, reasoning and arguments as they come.
    pub fn read(
        &mut self,
        response: Response,
        deadlines: Deadlines,
    ) -> impl Stream<Item = Result<ModelEvent, Failure>> {
        try_stream! {
            let mut body = Incoming::new(response);
            if !body.is_event_stream(deadlines).await? {
                self.absorb_whole(body.read_whole(deadlines, REPLY_BYTES).await?)?;
                for delta in self.news() {
                    yield delta;
                }
                return;
            }
            let mut events = body.events(deadlines.silence);
            let mut deadline = Instant::now() + deadlines.progress;
            while !self.draft.ended {
                let next = timeout_at(deadline, events.next()).await;
                let event = match next.unwrap_or_else(|_| Some(Err(http::no_progress(deadlines.progress)))) {
                    Some(Ok(event)) => event,
                    // A refusal stands even if its stream breaks off, so that it is not asked for again.
                    _ if self.has_finished() || !self.draft.refusal.trim().is_empty() => return,
                    Some(Err(failure)) => Err(failure)?,
                    None => Err(Failure::cut_short())?,
                };
                let data = event.data.unwrap_or_default();
                match (event.event.as_deref(), data.trim()) {
                    (_, "[DONE]") if self.has_finished() || self.bytes() > 0 => break,
                    (_, "[DONE]") => Err(Failure::cut_short())?,
                    (Some("error"), _) => Err(error_event(&data))?,
                    (Some("ping"), _) | (_, "") => continue,
                    _ => {}
                }
                let before = (self.bytes(), self.has_finished());
                self.absorb(data.into_bytes())?;
                for delta in self.news() {
                    yield delta;
                }
                if (self.bytes(), self.has_finished()) != before {
                    let patience = if self.has_finished() { WAIT_AFTER_FINISH } else { deadlines.progress };
                    deadline = Instant::now() + patience.min(deadlines.progress);
                }
            }
            let _ = timeout(WAIT_AFTER_END, events.count()).await;
        }
    }

    /// `asked` is the model that the request named.
    pub fn finish(self, asked: &str, origin: String, aliases: &Aliases) -> Result<Finished, Failure> {
        let Self { reader, mut draft, arriving_calls, .. } = self;
        draft.check_usable()?;
        let (mut calls, data) = reader.finish(&mut draft)?;
        let last_deltas = arriving_calls.rest(&calls);
        calls.iter_mut().for_each(|call| aliases.resolve(&mut call.name));
        // Arguments that a limit cut off before they began must not pass for an empty object.
        if let Some(last) = calls.last_mut()
            && last.arguments.trim().is_empty()
            && draft.ending.is_at_limit()
        {
            last.arguments = "{".into();
        }
        // The results of its calls carry a paused turn on.
        let goes_on = draft.ending == Ending::Paused && !calls.is_empty();
        let ending = if goes_on { Ending::Complete } else { draft.ending };
        let reply = ModelReply {
            model: if draft.model.is_empty() { asked.into() } else { draft.model },
            text: draft.text,
            reasoning: Some(draft.reasoning).filter(|reasoning| !reasoning.is_empty()),
            calls,
            provider_data: data.map(|data| ProviderData { origin, data }),
            usage: draft.usage.filter(|usage| *usage != Usage::default()),
            finish_reason: draft.finish_reason,
            is_cut_off: ending != Ending::Complete,
            context_window: None,
        };
        Ok(Finished { reply, last_deltas, ending })
    }

    /// What the reply has cost so far, if the provider has said, for when it turns out to be of no use.
    pub fn bill(&self, asked: &str) -> Option<ModelEvent> {
        let usage = self.draft.usage.filter(|usage| *usage != Usage::default())?;
        let model = if self.draft.model.is_empty() { asked } else { &self.draft.model };
        Some(ModelEvent::Discarded(Box::new(ModelReply {
            model: model.into(),
            usage: Some(usage),
            ..ModelReply::default()
        })))
    }

    fn has_finished(&self) -> bool {
        self.draft.finish_reason.is_some()
    }

    fn bytes(&self) -> usize {
        self.draft.text.len() + self.draft.reasoning.len() + self.draft.refusal.len() + self.draft.other_bytes
    }

    fn absorb_whole(&mut self, body: Vec<u8>) -> Result<(), Failure> {
        // Blank lines are keep-alives, and a body of nothing else was given up on.
        if body.trim_ascii().is_empty() {
            return Err(Failure::cut_short());
        }
        self.absorb(body)?;
        if !self.draft.has_message && !self.has_finished() {
            return Err(Failure::invalid("sent a reply with no message in it"));
        }
        Ok(())
    }

    fn absorb(&mut self, mut payload: Vec<u8>) -> Result<(), Failure> {
        if json::repair(&mut payload) > STORED_JSON_DEPTH {
            return Err(Failure::invalid(format!("sent JSON nested more than {STORED_JSON_DEPTH} deep")));
        }
        self.reader.absorb(&String::from_utf8_lossy(&payload), &mut self.draft)?;
        if self.reader.calls() > CALLS_IN_A_TURN {
            return Err(Failure::invalid(format!("asked for more than {CALLS_IN_A_TURN} tool calls at once")));
        }
        if self.bytes() > REPLY_BYTES {
            return Err(Failure::too_large(REPLY_BYTES));
        }
        Ok(())
    }

    fn news(&mut self) -> impl Iterator<Item = ModelEvent> + use<> {
        let untold = |all: &str, told: &mut usize| {
            Some(all[std::mem::replace(told, all.len())..].to_owned()).filter(|news| !news.is_empty())
        };
        let reasoning = untold(&self.draft.reasoning, &mut self.told[0]).map(ModelEvent::Reasoning);
        let text = untold(&self.draft.text, &mut self.told[1]).map(ModelEvent::Text);
        let mut arguments = Vec::new();
        for place in self.draft.grown_calls.drain(..) {
            let call = self.reader.arriving_call(place);
            arguments.extend(call.and_then(|call| self.arriving_calls.news(place, call)));
        }
        reasoning.into_iter().chain(text).chain(arguments)
    }
}

/// Reads a payload that is to be an object, and fails if it reports an error.
pub(crate) fn parse_object(payload: &str) -> Result<Value, Failure> {
    let object: Value = serde_json::from_str::<Map<_, _>>(payload).map_err(|_| malformed(payload))?.into();
    check_error(object.get("error"))?;
    if object["type"] == "error" { Err(Failure::from_payload(&object)) } else { Ok(object) }
}

/// Servers that write out every field give a blank `error` when there is none.
pub(crate) fn check_error(error: Option<&Value>) -> Result<(), Failure> {
    let blank = |error: &Value| error.is_null() || error == false || error == "" || *error == Value::Object(Map::new());
    error.filter(|error| !blank(error)).map_or(Ok(()), |error| Err(Failure::from_payload(error)))
}

pub(crate) fn malformed(payload: &str) -> Failure {
    Failure::invalid("sent something other than a model's reply").quoting(payload)
}

/// The text of a field that may be missing.
pub(crate) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The elements of a list that may be missing.
pub(crate) fn list_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A call's arguments, which come as JSON text or as the object itself.
pub(crate) fn arguments_of(value: &Value) -> String {
    if value.is_string() || value.is_null() { text_of(value).into() } else { value.to_string() }
}

/// Reads the data of an event whose type is `error`.
fn error_event(data: &str) -> Failure {
    let mut bytes = data.as_bytes().to_vec();
    json::repair(&mut bytes);
    let payload: Value = serde_json::from_slice(&bytes).unwrap_or_else(|_| data.into());
    Failure::from_payload(payload.get("error").unwrap_or(&payload))
}
