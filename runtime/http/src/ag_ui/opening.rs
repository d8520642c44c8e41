//! Handing a thread what is new in a request: the page's tools, then answers and results, and last messages.

use std::collections::HashSet;

use axum::http::HeaderMap;
use serde_json::{Value, json};
use tenuto_protocol::methods::{AnswerRequest, Cancel, GetStatus, OfferTools, SendMessage};
use tenuto_protocol::{
    AnswerParams, CallId, CancelParams, CreateThreadParams, ErrorCode, Message, MessageId, OfferToolsParams,
    OpenRequest, RequestId, RequestKind, Result, SendMode, SendParams, SessionId, SessionRef, Status, escape, limits,
};
use tenuto_server::{Observer, Standing, Visitor};

use super::conversation::{self, Comparison, Conversation};
use super::event::{AgUiEvent, Frames, WARNING};
use super::following::{Followed, Follower};
use super::input::{Resume, ResumeStatus, RunInput};
use super::interrupts::{self, Response};
use super::message::{ChatMessage, Content, Role};
use super::translator::Translator;

pub struct Opening {
    visitor: Visitor,
    input: RunInput,
    traceparent: Option<String>,
    tracestate: Option<String>,
    /// It grows by each of the client's messages that the thread takes.
    conversation: Option<Conversation>,
    /// The ids of the client's messages, if they may differ from the conversation's.
    stale_ids: Option<Vec<String>>,
    /// The first id in `resume` that the thread never gave. AG-UI asks that the run go on, with a warning.
    unknown_interrupt: Option<RequestId>,
}

/// Where the stream takes over.
pub struct Start {
    pub observer: Observer,
    /// The last stored event that the conversation takes into account.
    pub seq: u64,
    /// The last message that the request sent.
    pub sent: Option<MessageId>,
    /// The request did nothing but send messages, so events are sure to follow.
    pub only_sent: bool,
    /// The request settled one of the thread's.
    pub has_answered: bool,
    /// Given if a reply may have begun before the observer did.
    pub status: Option<Status>,
    /// The thread's tools whose results do not come from the page.
    pub backend_tools: HashSet<String>,
}

/// A user's message, with the instructions that came before it.
struct Prompt {
    messages: Vec<ChatMessage>,
    key: String,
    content: Content,
}

/// A prompt as the thread gets it, and the client's messages that it stands for.
struct Outgoing {
    params: SendParams,
    messages: Vec<ChatMessage>,
}

impl Opening {
    pub fn new(visitor: Visitor, input: RunInput, headers: &HeaderMap) -> Self {
        let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.to_owned());
        let (traceparent, tracestate) = (header("traceparent"), header("tracestate"));
        Self { visitor, input, traceparent, tracestate, conversation: None, stale_ids: None, unknown_interrupt: None }
    }

    pub fn ids(&self) -> (&SessionId, &str) {
        (&self.input.thread_id, &self.input.run_id)
    }

    pub async fn hand_over(&mut self) -> Result<Start> {
        let given = std::mem::take(&mut self.input.messages);
        match self.visitor.standing(&self.input.thread_id).await {
            Ok(standing) => self.continue_thread(standing, given).await,
            Err(absent) if absent.code == ErrorCode::SessionNotFound => self.start_thread(given).await,
            Err(failure) => Err(failure),
        }
    }

    pub fn into_follower(self, start: Start, mut frames: Frames) -> Follower {
        self.bring_up_to_date(&mut frames);
        if let Some(id) = &self.unknown_interrupt {
            let value = json!({ "warningType": "resume", "message": interrupts::unknown(id).message });
            frames.push(&AgUiEvent::Custom { name: WARNING, value });
        }
        let translator = Translator::new(self.conversation.unwrap_or_default(), frames);
        let followed = Followed { thread_id: self.input.thread_id, run_id: self.input.run_id };
        Follower::new(self.visitor, followed, start, translator)
    }

    /// A client would send a refused message again with each later one, and so never get further.
    pub fn take_back_refused_messages(&mut self, frames: &mut Frames) {
        self.stale_ids.get_or_insert_default();
        self.bring_up_to_date(frames);
    }

    fn bring_up_to_date(&self, frames: &mut Frames) {
        let (Some(conversation), Some(stale_ids)) = (&self.conversation, &self.stale_ids) else { return };
        let messages = conversation.messages();
        // A client leaves the messages that it has in their places, so those that are out of place must go first.
        let in_place = stale_ids.iter().zip(messages).take_while(|(id, message)| **id == message.id).count();
        if stale_ids[in_place..].iter().any(|id| conversation.has(id)) {
            frames.push(&AgUiEvent::MessagesSnapshot { messages: &messages[..in_place] });
        }
        frames.push(&AgUiEvent::MessagesSnapshot { messages });
    }

    async fn start_thread(&mut self, given: Vec<ChatMessage>) -> Result<Start> {
        self.visitor.count_request()?;
        self.unknown_interrupt = self.input.resume().first().map(|entry| entry.interrupt_id.clone());
        let mut comparison = Comparison::with_nothing(given);
        let (instructions, earlier) = read_prelude(&mut comparison);
        self.conversation = Some(comparison.conversation);

        let prompts = read_prompts(comparison.unsent)?;
        let observer = self.visitor.observe_after(self.input.thread_id.clone(), 0)?;
        let mut outgoing = self.address(prompts, earlier, SendMode::Enqueue);
        let mut sent = None;
        if let Some(first) = outgoing.first() {
            sent = self.create_thread(first.params.clone(), instructions).await?;
        }
        if sent.is_some() {
            self.note_taken(outgoing.remove(0).messages);
        }
        let sent = self.send(outgoing).await?.or(sent);
        let only_sent = sent.is_some();
        Ok(Start {
            observer,
            seq: 0,
            sent,
            only_sent,
            has_answered: false,
            status: None,
            backend_tools: HashSet::new(),
        })
    }

    /// Returns the first message's id, or `None` if a repeat of this request has created the thread meanwhile.
    async fn create_thread(&self, first: SendParams, instructions: Option<String>) -> Result<Option<MessageId>> {
        let title = escape::brief(&first.message.prompt, 60);
        let params = CreateThreadParams {
            title: if title.is_empty() { "Untitled".into() } else { title.chars().take(limits::TITLE_CHARS).collect() },
            workspace: self.input.forwarded("workspace")?,
            model: self.input.forwarded("model")?,
            instructions,
            tools: Some(self.offer().applied_to(&[])),
            ..CreateThreadParams::default()
        };
        self.visitor.create_thread_with(params, first).await
    }

    async fn continue_thread(&mut self, standing: Standing, given: Vec<ChatMessage>) -> Result<Start> {
        let thread = self.input.thread_id.clone();
        let open = &standing.requests;
        let results = results_for(open, &given);
        let has_answer = !results.is_empty() || self.input.resume().iter().any(|entry| find(open, entry).is_some());
        // No quota refuses an answer, on any route.
        if !has_answer {
            self.visitor.count_request()?;
        }
        let observer = self.visitor.observe_after(thread.clone(), standing.seq)?;
        let known = interrupts::known_to_client(open, &given);
        let mut comparison = if has_answer || given.last().is_some_and(|last| last.role == Role::User) {
            Comparison::with_end_of_log(&self.visitor, &thread, &standing, given).await?
        } else {
            Comparison::with_whole_log(&self.visitor, &thread, standing.seq, given).await?
        };
        let earlier = self.untold_prelude(&mut comparison, standing.seq).await?;
        comparison.conversation.show_calls_awaiting(open);
        self.conversation = Some(comparison.conversation);
        self.stale_ids = comparison.stale_ids;
        if let Some(conflict) = comparison.conflict {
            return Err(conflict);
        }
        let prompts = read_prompts(comparison.unsent)?;
        interrupts::check_all_answered(&known, self.input.resume(), !prompts.is_empty())?;
        let responses = self.read_responses(open, &results).await?;
        // Beside an interrupt that has no answer, an unknown id is that one's, misspelt.
        if let Some(id) = &self.unknown_interrupt
            && !known.iter().all(|request| interrupts::is_answered(request, self.input.resume()))
        {
            return Err(interrupts::unknown(id));
        }

        let backend_tools = self.offer_tools(standing.seq, has_answer || !prompts.is_empty()).await?;
        for response in responses {
            self.respond(response).await?;
        }
        let answered_calls: Vec<CallId> = results.iter().filter_map(|result| result.tool_call_id.clone()).collect();
        self.note_taken(results);
        // A new message says that the page will not finish its open calls. The model learns both in one turn.
        let mut abandoned = Vec::new();
        for request in open.iter().filter(|it| it.kind == RequestKind::Tool && !backend_tools.contains(&it.tool_name)) {
            if !prompts.is_empty() && !answered_calls.contains(&request.call_id) {
                abandoned.push(request.call_id.clone());
            }
        }
        let mode = if abandoned.is_empty() { SendMode::Enqueue } else { SendMode::Immediate };
        let sent = self.send(self.address(prompts, earlier, mode)).await?;
        for call in abandoned {
            self.cancel(&call).await?;
        }
        let mut status = None;
        if standing.is_running {
            status = Some(self.visitor.ask::<GetStatus>(&SessionRef { session_id: thread }).await?);
        }
        let only_sent = sent.is_some() && open.is_empty();
        Ok(Start { observer, seq: standing.seq, sent, only_sent, has_answered: has_answer, status, backend_tools })
    }

    /// A thread may exist before its first message, if a backend made it.
    async fn untold_prelude(&self, comparison: &mut Comparison, seq: u64) -> Result<Option<String>> {
        if !comparison.is_blank {
            return Ok(None);
        }
        let (instructions, earlier) = read_prelude(comparison);
        let settings = self.visitor.setup(&self.input.thread_id, seq).await?.settings;
        let own = settings.system_message.and_then(|message| message.content);
        let untold = instructions.filter(|text| Some(text) != own.as_ref());
        Ok(paragraphs(untold.into_iter().chain(earlier)))
    }

    /// Checks every answer before any is given, so that one which is refused changes nothing.
    async fn read_responses(&mut self, open: &[OpenRequest], results: &[ChatMessage]) -> Result<Vec<Response>> {
        let mut responses = Vec::new();
        interrupts::check_each_answered_once(self.input.resume())?;
        for entry in self.input.resume() {
            match find(open, entry) {
                Some(request) => responses.push(interrupts::response(entry, request)?),
                None if self.was_settled(entry).await? => {}
                None => {
                    self.unknown_interrupt.get_or_insert_with(|| entry.interrupt_id.clone());
                }
            }
        }
        for result in results {
            let request = open.iter().find(|request| Some(&request.call_id) == result.tool_call_id.as_ref());
            let answer = json!(result.tool_result()?);
            responses.extend(request.map(|request| Response::Answer(interrupts::answer_to(request, answer))));
        }
        for response in &responses {
            if let Response::Answer(answer) = response {
                self.visitor.rehearse_answer(answer.clone()).await?;
            }
        }
        Ok(responses)
    }

    /// An answer that comes late changes nothing, and its reply says what became of the request.
    async fn was_settled(&self, entry: &Resume) -> Result<bool> {
        let (session_id, request_id) = (self.input.thread_id.clone(), entry.interrupt_id.clone());
        let late = AnswerParams { session_id, request_id, answer: Value::Null, arguments: None, by: None };
        match self.visitor.ask::<AnswerRequest>(&late).await?.reason.as_deref() {
            Some("unknown_request") => Ok(false),
            Some("timeout") if entry.status == ResumeStatus::Resolved => Err(interrupts::expired(&entry.interrupt_id)),
            _ => Ok(true),
        }
    }

    /// Returns the names of the thread's tools that are not the page's. A request that only reads changes no tools.
    async fn offer_tools(&self, seq: u64, is_write: bool) -> Result<HashSet<String>> {
        let setup = self.visitor.setup(&self.input.thread_id, seq).await?;
        let stored = setup.settings.deferred_tools.unwrap_or_default();
        let offer = self.offer();
        if is_write && setup.settings.detached == Some(true) && offer.applied_to(&stored) != stored {
            self.visitor.ask::<OfferTools>(&offer).await?;
        }
        let is_pages = |name: &String| offer.tools.iter().any(|tool| tool.name == *name);
        let others = setup.tools.into_iter().filter(|tool| !tool.is_offered() && !is_pages(&tool.name));
        Ok(others.map(|tool| tool.name).collect())
    }

    fn offer(&self) -> OfferToolsParams {
        OfferToolsParams { session_id: self.input.thread_id.clone(), tools: self.input.tools() }
    }

    async fn respond(&self, response: Response) -> Result<()> {
        match response {
            Response::Answer(answer) => self.visitor.ask::<AnswerRequest>(&answer).await.map(drop),
            Response::Cancel(call) => self.cancel(&call).await,
        }
    }

    async fn cancel(&self, call: &CallId) -> Result<()> {
        let params =
            CancelParams { tool_call_id: call.as_str().into(), session_id: Some(self.input.thread_id.clone()) };
        self.visitor.ask::<Cancel>(&params).await.map(drop)
    }

    /// `earlier` goes with the first message, and the page's context with the last.
    fn address(&self, prompts: Vec<Prompt>, mut earlier: Option<String>, mode: SendMode) -> Vec<Outgoing> {
        let mut outgoing = Vec::new();
        let mut prompts = prompts.into_iter().peekable();
        while let Some(Prompt { messages, key, content }) = prompts.next() {
            let mut context: Vec<String> = earlier.take().into_iter().collect();
            context.extend(messages.iter().filter(|message| message.is_instruction()).map(ChatMessage::text));
            if prompts.peek().is_none() {
                context.extend(self.input.context());
            }
            let message = Message {
                prompt: content.text,
                context: paragraphs(context.into_iter()),
                mode: Some(mode),
                idempotency_key: Some(key),
                traceparent: self.traceparent.clone(),
                tracestate: self.tracestate.clone(),
                ..Message::default()
            };
            let attachments = Some(content.attachments);
            let params = SendParams { attachments, ..SendParams::new(self.input.thread_id.clone(), message) };
            outgoing.push(Outgoing { params, messages });
        }
        outgoing
    }

    /// Returns the id of the last.
    async fn send(&mut self, outgoing: Vec<Outgoing>) -> Result<Option<MessageId>> {
        let mut sent = None;
        for Outgoing { params, messages } in outgoing {
            sent = Some(self.visitor.ask::<SendMessage>(&params).await?.message_id);
            self.note_taken(messages);
        }
        Ok(sent)
    }

    fn note_taken(&mut self, messages: Vec<ChatMessage>) {
        for message in messages {
            self.conversation.get_or_insert_default().push(message);
        }
    }
}

fn find<'a>(open: &'a [OpenRequest], entry: &Resume) -> Option<&'a OpenRequest> {
    open.iter().find(|request| request.request_id == entry.interrupt_id)
}

/// The client's results for calls that still wait for one.
fn results_for(open: &[OpenRequest], given: &[ChatMessage]) -> Vec<ChatMessage> {
    let waiting = open.iter().filter(|request| request.kind == RequestKind::Tool);
    let result_of = |request: &OpenRequest| {
        given
            .iter()
            .rfind(|message| message.role == Role::Tool && message.tool_call_id.as_ref() == Some(&request.call_id))
    };
    waiting.filter_map(result_of).cloned().collect()
}

fn read_prompts(unsent: Vec<ChatMessage>) -> Result<Vec<Prompt>> {
    let mut prompts = Vec::new();
    let mut instructions = Vec::new();
    for message in unsent {
        if message.is_instruction() {
            instructions.push(message);
        } else if message.role == Role::User && !message.is_foreign() {
            if !(1..=limits::SESSION_ID_BYTES).contains(&message.id.len()) {
                return Err(
                    message.fault(&format!("has no usable `id`. Give it 1 to {} bytes", limits::SESSION_ID_BYTES))
                );
            }
            let content = message.content()?;
            if content.text.trim().is_empty() && content.attachments.is_empty() {
                return Err(message.fault("is empty. Give it some text"));
            }
            let key = conversation::key_of(&message);
            let mut messages = std::mem::take(&mut instructions);
            messages.push(message);
            prompts.push(Prompt { messages, key, content });
        }
    }
    Ok(prompts)
}

/// The instructions that open the client's history, and the rest of what came before the thread.
fn read_prelude(comparison: &mut Comparison) -> (Option<String>, Option<String>) {
    let (instructions, earlier) = comparison.split_prelude();
    (paragraphs(instructions.iter().map(ChatMessage::text)), retell(earlier))
}

/// What was said before the thread existed is told to the model once. None of it is run again.
fn retell(earlier: &[ChatMessage]) -> Option<String> {
    let said = earlier.iter().filter(|message| !matches!(message.role, Role::Reasoning | Role::Activity));
    let lines: Vec<String> = said.map(|it| json!({ "role": it.role, "text": it.text() }).to_string()).collect();
    if lines.is_empty() { None } else { Some(format!("The conversation so far:\n{}", lines.join("\n"))) }
}

fn paragraphs(texts: impl Iterator<Item = String>) -> Option<String> {
    let texts: Vec<String> = texts.filter(|text| !text.trim().is_empty()).collect();
    if texts.is_empty() { None } else { Some(texts.join("\n\n")) }
}
