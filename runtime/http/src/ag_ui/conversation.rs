//! A thread's log as a list of AG-UI messages, and which of a client's messages the log does not have yet.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use tenuto_protocol::events::{AssistantMessage, RunEnded, ToolStart};
use tenuto_protocol::{
    CallId, Error, ErrorCode, Event, JobId, JobKind, MessageId, OpenRequest, Outcome, Payload, RequestKind, Result,
    SessionId, limits,
};
use tenuto_server::{Standing, Visitor};

use super::message::{self, ChatMessage, FOREIGN_PREFIX, Role, ShownCall};

/// A client's message is sent under an idempotency key that holds its id. That is how the log knows it again.
const KEY_PREFIX: &str = "ag-ui:";

/// The events that change the list.
const KINDS: &[&str] = &[
    "tenuto.message_queued",
    "user.message",
    "assistant.message",
    "tool.execution_start",
    "permission.completed",
    "tool.execution_complete",
    "tenuto.job_started",
    "tenuto.truncated",
    "tenuto.run_ended",
];
/// The last of these is a reply if nothing has been said since that reply.
const KINDS_AFTER_A_REPLY: &[&str] = &[
    "tenuto.message_queued",
    "user.message",
    "assistant.message",
    "tool.execution_complete",
    "tenuto.job_started",
    "tenuto.truncated",
];

/// The messages that the client has once it has read all that it was sent.
#[derive(Default)]
pub struct Conversation {
    messages: Vec<ChatMessage>,
    /// Of every message that is or has been in the list.
    ids: HashSet<String>,
    /// The calls that the list shows without a result.
    open_calls: HashSet<CallId>,
    /// A sub-agent may outlast the run, and a client takes any call that a run leaves without a result for its own. So
    /// a sub-agent's call is held back until it has a result or needs the client.
    held_calls: HashMap<CallId, ToolStart>,
    /// The ids of the messages that wait in the queue.
    queued: HashMap<MessageId, String>,
    pub last_run: Option<RunEnded>,
}

/// A client's history, set against the log.
pub struct Comparison {
    pub conversation: Conversation,
    /// The messages that follow the last one that the thread has.
    pub unsent: Vec<ChatMessage>,
    /// The ids of the client's messages, if it may lack some of the thread's or have others.
    pub stale_ids: Option<Vec<String>>,
    /// The client has changed the text of a message that the thread has.
    pub conflict: Option<Error>,
    /// The thread has had no message, so all of `conversation` came from elsewhere.
    pub is_blank: bool,
}

pub struct CallResult<'a> {
    pub call: &'a CallId,
    pub text: &'a str,
    pub error: Option<ErrorCode>,
    pub job: Option<&'a JobId>,
}

pub fn key_of(message: &ChatMessage) -> String {
    format!("{KEY_PREFIX}{}", message.id)
}

pub fn reasoning_id(reply: &MessageId) -> String {
    format!("{reply}:reasoning")
}

pub fn calls_of(reply: &AssistantMessage) -> Vec<ShownCall<'_>> {
    let requests = reply.tool_requests.iter();
    requests.map(|call| ShownCall { id: &call.call_id, name: &call.name, arguments: &call.arguments }).collect()
}

/// What the event gives a call as its result. That of a job is what the model gets, and its end comes as a notice.
pub fn result_in(payload: &Payload) -> Option<CallResult<'_>> {
    match payload {
        Payload::ToolComplete(end) => {
            let error = end.error.as_ref().map(|fault| fault.code);
            Some(CallResult { call: &end.call_id, text: end.text(), error, job: None })
        }
        // A call that waits for an answer stays open, since that answer may be the page's.
        Payload::JobStarted(job) if job.kind != JobKind::Call => {
            Some(CallResult { call: &job.call_id, text: &job.text, error: None, job: Some(&job.job_id) })
        }
        _ => None,
    }
}

fn id_of_sent(message: &MessageId, key: Option<&str>) -> String {
    key.and_then(|key| key.strip_prefix(KEY_PREFIX)).map_or_else(|| format!("{FOREIGN_PREFIX}{message}"), String::from)
}

impl Comparison {
    /// For a thread that has yet to be made. Whatever the client has up to its last reply came from elsewhere.
    pub fn with_nothing(mut given: Vec<ChatMessage>) -> Self {
        let unsent = given.split_off(end_of_foreign_history(&given));
        Self { conversation: Conversation::of(given), unsent, stale_ids: None, conflict: None, is_blank: true }
    }

    /// For a blank thread: the instructions that open the client's history, and what else came before the thread.
    pub fn split_prelude(&mut self) -> (&[ChatMessage], &[ChatMessage]) {
        let leading = |messages: &[ChatMessage]| messages.iter().take_while(|it| it.is_instruction()).count();
        if self.conversation.messages.is_empty() {
            let count = leading(&self.unsent);
            self.unsent.drain(..count).for_each(|message| self.conversation.push(message));
        }
        self.conversation.messages.split_at(leading(&self.conversation.messages))
    }

    /// Reads only the end of the log if the client has all of it, so that a turn's cost does not grow with the thread.
    pub async fn with_end_of_log(
        visitor: &Visitor,
        thread: &SessionId,
        standing: &Standing,
        mut given: Vec<ChatMessage>,
    ) -> Result<Self> {
        let seq = standing.seq;
        let last = visitor.last_event(thread, KINDS_AFTER_A_REPLY, seq).await?;
        if let Some(Event { payload: Payload::AssistantMessage(reply), .. }) = last
            && let Some(position) = given.iter().rposition(|message| message.role == Role::Assistant)
            && is_whole_copy(&given[position], &reply)
            && given[position + 1..].iter().all(|message| is_surely_new(message, standing))
        {
            let unsent = given.split_off(position + 1);
            let mut conversation = Conversation::of(given);
            conversation.open_calls.extend(reply.tool_requests.into_iter().map(|call| call.call_id));
            return Ok(Self { conversation, unsent, stale_ids: None, conflict: None, is_blank: false });
        }
        Self::with_whole_log(visitor, thread, seq, given).await
    }

    pub async fn with_whole_log(
        visitor: &Visitor,
        thread: &SessionId,
        seq: u64,
        mut given: Vec<ChatMessage>,
    ) -> Result<Self> {
        let mut conversation = Conversation::default();
        let truncated = visitor.truncated(thread, seq).await?;
        let apply = |event: Event| {
            let is_cut = truncated.iter().any(|stretch| stretch.contains(&event.seq.unwrap_or_default()));
            if is_cut && let Payload::UserMessage(sent) = &event.payload {
                conversation.take_queued(&sent.message_id);
            }
            let length = conversation.messages.len();
            conversation.apply(&event.payload);
            // A message that was taken back keeps its id, so that a client which still has it does not send it again.
            if is_cut {
                conversation.messages.truncate(length);
                conversation.last_run = None;
            }
        };
        visitor.each_event(thread, KINDS, seq, apply).await?;

        let is_blank = conversation.ids.is_empty();
        let stale_ids = Some(given.iter().map(|message| message.id.clone()).collect());
        let conflict = conversation.adopt_copies(&given);
        let is_known = |message: &ChatMessage| conversation.ids.contains(&message.id);
        let end_of_known = given.iter().rposition(is_known).map(|last| last + 1);
        let unsent = given.split_off(end_of_known.unwrap_or_else(|| end_of_foreign_history(&given)));
        conversation.adopt_own(given);
        conversation.messages.drain(..conversation.start_of_snapshot());
        Ok(Self { conversation, unsent, stale_ids, conflict, is_blank })
    }
}

pub fn end_of_foreign_history(given: &[ChatMessage]) -> usize {
    given.iter().rposition(|message| matches!(message.role, Role::Assistant | Role::Tool)).map_or(0, |last| last + 1)
}

/// A message that was queued while a reply streamed comes before that reply in the log, and after it on the page.
fn is_surely_new(message: &ChatMessage, standing: &Standing) -> bool {
    message.role == Role::Tool || !(standing.has_work || message.is_foreign())
}

fn is_whole_copy(message: &ChatMessage, reply: &AssistantMessage) -> bool {
    message.id == reply.message_id.as_str()
        && message.call_count() == reply.tool_requests.len()
        && message.text() == reply.content
}

impl Conversation {
    fn of(messages: Vec<ChatMessage>) -> Self {
        Self { ids: messages.iter().map(|message| message.id.clone()).collect(), messages, ..Self::default() }
    }

    /// The latest messages, as many as a snapshot holds.
    pub fn messages(&self) -> &[ChatMessage] {
        &self.messages[self.start_of_snapshot()..]
    }

    /// A client sends a snapshot back with its next run, so one takes up at most half of what a request may.
    fn start_of_snapshot(&self) -> usize {
        let mut bytes = 0;
        let mut containers = 0;
        for (position, message) in self.messages.iter().enumerate().rev() {
            bytes += message.bytes();
            containers += 2 + 2 * message.call_count();
            if bytes > limits::AG_UI_BODY_BYTES / 2 || containers > limits::JSON_CONTAINERS / 2 {
                // The last message stays in any case, since it tells which of the client's next ones are new.
                return (position + 1).min(self.messages.len() - 1);
            }
        }
        0
    }

    pub fn has(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    pub fn push(&mut self, message: ChatMessage) {
        if let Some(call) = &message.tool_call_id {
            self.open_calls.remove(call);
        }
        self.ids.insert(message.id.clone());
        self.messages.push(message);
    }

    /// Makes sure that the list has the calls that these requests are about.
    pub fn show_calls_awaiting(&mut self, requests: &[OpenRequest]) {
        let mut missing = message::missing_calls(requests, &self.messages);
        for call in requests.iter().filter(|request| request.kind != RequestKind::Form).map(ShownCall::awaiting) {
            self.held_calls.remove(call.id);
            self.open_calls.insert(call.id.clone());
            if missing.remove(call.id) {
                self.add_reply(call.own_message_id(), "", &[call]);
            }
        }
    }

    /// Adds the call to the list and returns it, if it was held back.
    pub fn release_call(&mut self, id: &CallId) -> Option<ToolStart> {
        let start = self.held_calls.remove(id)?;
        let call = ShownCall::started_by(&start);
        self.add_reply(call.own_message_id(), "", &[call]);
        Some(start)
    }

    /// Returns the last message that the event added, if it added any.
    pub fn apply(&mut self, payload: &Payload) -> Option<&ChatMessage> {
        let length = self.messages.len();
        if let Some(CallResult { call, text, error, .. }) = result_in(payload) {
            self.release_call(call);
            if self.open_calls.contains(call) {
                self.push(ChatMessage::result(format!("{call}:result"), call.clone(), text, error));
            }
        }
        match payload {
            Payload::MessageQueued(queued) => {
                let message = &queued.message;
                let id = id_of_sent(&queued.message_id, message.idempotency_key.as_deref());
                self.queued.insert(queued.message_id.clone(), id.clone());
                let text = message.display_prompt.as_ref().unwrap_or(&message.prompt);
                self.add_sent(id, queued.is_from_person(), text);
            }
            Payload::UserMessage(sent) => match self.take_queued(&sent.message_id) {
                // The model reads it after whatever was said while it waited.
                Some(message) => self.messages.push(message),
                None => {
                    let id = id_of_sent(&sent.message_id, sent.idempotency_key.as_deref());
                    self.add_sent(id, sent.is_from_person(), &sent.content);
                }
            },
            Payload::AssistantMessage(reply) => {
                if let Some(reasoning) = &reply.reasoning_text {
                    self.push(ChatMessage::new(reasoning_id(&reply.message_id), Role::Reasoning, reasoning));
                }
                self.add_reply(reply.message_id.to_string(), &reply.content, &calls_of(reply));
            }
            Payload::ToolStart(start) if start.parent_call_id.is_some() => {
                self.held_calls.insert(start.call_id.clone(), ToolStart::clone(start));
            }
            Payload::PermissionCompleted(ruling) => {
                if let Some(arguments) = &ruling.edited_arguments {
                    self.edit_call(&ruling.call_id, arguments);
                }
            }
            Payload::RunEnded(ended) => {
                if ended.outcome == Outcome::Discarded {
                    self.take_queued(&ended.message_id);
                }
                self.last_run = Some(ended.clone());
            }
            _ => {}
        }
        self.messages.get(length..)?.last()
    }

    /// A call is shown with the arguments that it runs with, which may be its approver's.
    fn edit_call(&mut self, id: &CallId, arguments: &Value) {
        if let Some(start) = self.held_calls.get_mut(id) {
            start.arguments.clone_from(arguments);
        } else if let Some(message) = self.messages.iter_mut().rfind(|message| message.has_call(id)) {
            message.set_arguments(id, arguments);
        }
    }

    fn add_sent(&mut self, id: String, is_from_person: bool, text: &str) {
        if !self.has(&id) {
            self.push(ChatMessage::new(id, if is_from_person { Role::User } else { Role::System }, text));
        }
    }

    fn add_reply(&mut self, id: String, text: &str, calls: &[ShownCall]) {
        if !text.is_empty() || !calls.is_empty() {
            self.open_calls.extend(calls.iter().map(|call| call.id.clone()));
            self.push(ChatMessage::reply(id, text, calls));
        }
    }

    fn take_queued(&mut self, message: &MessageId) -> Option<ChatMessage> {
        let id = self.queued.remove(message)?;
        let position = self.messages.iter().rposition(|message| message.id == id)?;
        Some(self.messages.remove(position))
    }

    /// The client keeps what the log never has: its instructions, and what came before the thread. Each goes before the
    /// message of the thread's that follows it in `given`.
    fn adopt_own(&mut self, given: Vec<ChatMessage>) {
        let mut first = Vec::new();
        let mut waiting = Vec::new();
        let mut before: HashMap<String, Vec<ChatMessage>> = HashMap::new();
        let mut has_thread_begun = false;
        for message in given {
            if self.has(&message.id) {
                has_thread_begun = true;
                before.insert(message.id, std::mem::take(&mut waiting));
            } else if !has_thread_begun {
                first.push(message);
            } else if message.is_instruction() {
                waiting.push(message);
            }
        }
        for message in std::mem::replace(&mut self.messages, first) {
            self.messages.extend(before.remove(&message.id).unwrap_or_default());
            self.messages.push(message);
        }
    }

    /// A client's copy of its own message has its images, and its own id for a tool's result. Returns an error if its
    /// last message has the id of another.
    fn adopt_copies(&mut self, given: &[ChatMessage]) -> Option<Error> {
        let by_id: HashMap<&str, &ChatMessage> = given.iter().map(|message| (message.id.as_str(), message)).collect();
        let by_call: HashMap<&CallId, &String> =
            given.iter().filter_map(|message| Some((message.tool_call_id.as_ref()?, &message.id))).collect();
        let mut conflict = None;
        for message in &mut self.messages {
            if let Some(id) = message.tool_call_id.as_ref().and_then(|call| by_call.get(call)) {
                message.id.clone_from(id);
                self.ids.insert(message.id.clone());
            }
            let Some(&copy) = by_id.get(message.id.as_str()).filter(|copy| copy.role == Role::User) else { continue };
            if message.role == Role::User && copy.text() == message.text() {
                *message = copy.clone();
            } else if given.last().is_some_and(|last| last.id == copy.id) {
                let cause = copy.fault("has the id of one that the thread has. Give each message its own id");
                conflict = Some(Error::new(ErrorCode::IdempotencyConflict, cause.message));
            }
        }
        conflict
    }
}
