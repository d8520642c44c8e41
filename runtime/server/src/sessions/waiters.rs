use tenuto_protocol::events::{RunEnded, SessionError};
use tenuto_protocol::{
    CallId, CompactionComplete, Delivery, Error, Event, EventId, EventJson, Fault, MessageId, Outcome, Payload, Result,
    SentAndEnded, ToolResult,
};
use tenuto_tools::mcp::Servers;
use tokio::sync::oneshot;

/// Callers whose reply comes when something in the session has ended.
#[derive(Default)]
pub(crate) struct Waiters {
    runs: Vec<RunWaiter>,
    calls: Vec<(CallId, oneshot::Sender<Result<ToolResult>>)>,
    compactions: Vec<oneshot::Sender<Result<CompactionComplete>>>,
    stops: Vec<oneshot::Sender<()>>,
    servers: Vec<oneshot::Sender<Option<Servers>>>,
    /// The current run's last `assistant.message`, while somebody waits for a run.
    response: Option<EventJson>,
}

struct RunWaiter {
    message_id: MessageId,
    /// A stock SDK waits until it has seen the event that the reply names, so only a listener is given one.
    gets_events: bool,
    reply: oneshot::Sender<Result<SentAndEnded>>,
}

impl Waiters {
    pub fn for_run(&mut self, message_id: MessageId, gets_events: bool) -> oneshot::Receiver<Result<SentAndEnded>> {
        let (reply, replied) = oneshot::channel();
        self.runs.push(RunWaiter { message_id, gets_events, reply });
        replied
    }

    pub fn for_call(&mut self, call: CallId) -> oneshot::Receiver<Result<ToolResult>> {
        let (reply, replied) = oneshot::channel();
        self.calls.push((call, reply));
        replied
    }

    pub fn for_compaction(&mut self) -> oneshot::Receiver<Result<CompactionComplete>> {
        let (reply, replied) = oneshot::channel();
        self.compactions.push(reply);
        replied
    }

    /// Until the processes that a stop covers are gone.
    pub fn for_stop(&mut self) -> oneshot::Receiver<()> {
        let (reply, replied) = oneshot::channel();
        self.stops.push(reply);
        replied
    }

    /// Until the workspace has been read, which may name more servers.
    pub fn for_servers(&mut self) -> oneshot::Receiver<Option<Servers>> {
        let (reply, replied) = oneshot::channel();
        self.servers.push(reply);
        replied
    }

    pub(super) fn stopped(&mut self) {
        self.stops.clear();
    }

    pub(super) fn servers_started(&mut self, servers: &Option<Servers>) {
        self.servers.drain(..).for_each(|reply| drop(reply.send(servers.clone())));
    }

    pub(super) fn are_none(&mut self) -> bool {
        self.runs.retain(|waiter| !waiter.reply.is_closed());
        self.calls.retain(|(_, reply)| !reply.is_closed());
        self.runs.is_empty() && self.calls.is_empty()
    }

    pub(super) fn call_ended(&mut self, id: &CallId, result: Result<ToolResult>) {
        if let Some((_, reply)) = self.calls.extract_if(.., |(call, _)| call == id).next() {
            let _ = reply.send(result);
        }
    }

    /// Takes the events of one commit, after they have been sent.
    pub(super) fn observe<'a>(&mut self, events: impl Iterator<Item = (&'a Event, &'a EventJson)> + Clone) {
        for (event, _) in events.clone() {
            if let Payload::CompactionComplete(complete) = &event.payload
                && complete.agent_id.is_none()
            {
                self.compactions.drain(..).for_each(|reply| drop(reply.send(Ok(complete.clone()))));
            }
        }
        if self.runs.is_empty() {
            self.response = None;
            return;
        }
        let last_idle = events.clone().filter(|(event, _)| matches!(event.payload, Payload::SessionIdle(_))).last();
        let mut last_error = None;
        for (event, json) in events {
            match &event.payload {
                Payload::UserMessage(message) if message.delivery != Delivery::Steering => self.response = None,
                Payload::RunRetried(_) => self.response = None,
                Payload::AssistantMessage(_) => self.response = Some(json.clone()),
                Payload::SessionError(error) if event.seq.is_none() => self.store_failed(error, event.id),
                Payload::SessionError(_) => last_error = Some(event.id),
                Payload::RunEnded(ended) if ended.error.is_some() => self.run_ended(ended, last_error),
                Payload::RunEnded(ended) => self.run_ended(ended, last_idle.map(|(idle, _)| idle.id)),
                _ => {}
            }
        }
    }

    pub(super) fn fail_all(&mut self, error: &Error) {
        self.runs
            .drain(..)
            .for_each(|waiter| drop(waiter.reply.send(Err(error.clone().with("messageId", waiter.message_id)))));
        self.compactions.drain(..).for_each(|reply| drop(reply.send(Err(error.clone()))));
        self.calls.drain(..).for_each(|(_, reply)| drop(reply.send(Err(error.clone()))));
    }

    /// The run cannot move, and that could not be stored.
    fn store_failed(&mut self, error: &SessionError, event: EventId) {
        if let (Some(message_id), Some(code)) = (error.originating_message_id.clone(), error.error_code) {
            let error = Some(Fault { code, message: error.message.clone() });
            self.run_ended(&RunEnded { error, ..RunEnded::new(message_id, Outcome::Failed) }, Some(event));
        }
    }

    fn run_ended(&mut self, ended: &RunEnded, completion: Option<EventId>) {
        let response = self.response.clone().filter(|_| ended.outcome != Outcome::Discarded);
        for waiter in self.runs.extract_if(.., |waiter| waiter.message_id == ended.message_id) {
            let completion = completion.filter(|_| waiter.gets_events);
            let reply = run_reply(waiter.message_id, ended.outcome, ended.error.clone(), response.clone(), completion);
            let _ = waiter.reply.send(reply);
        }
    }
}

/// What `session.sendAndWait` answers.
pub(crate) fn run_reply(
    message_id: MessageId,
    outcome: Outcome,
    error: Option<Fault>,
    response: Option<EventJson>,
    completion_event_id: Option<EventId>,
) -> Result<SentAndEnded> {
    if let Some(Fault { code, message }) = error {
        let error = Error::new(code, message).with("messageId", message_id);
        return Err(completion_event_id.into_iter().fold(error, |error, id| error.with("completionEventId", id)));
    }
    Ok(SentAndEnded { message_id, aborted: outcome != Outcome::Completed, outcome, response, completion_event_id })
}
