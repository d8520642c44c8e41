//! Following a run, in whichever runtime, until it ends or nothing here can move it.

use std::future::pending;
use std::io::ErrorKind;
use std::time::Duration;

use tenuto_client::{Client, Events};
use tenuto_protocol::methods::{Abort, RemoveLastQueued, Suspend};
use tenuto_protocol::{
    Error, EventJson, MessageId, OpenRequest, Outcome, Payload, Result, SessionId, SessionRef, SessionState, Status,
    WaitKind, WaitOutcome,
};
use tokio::time::{Instant, sleep_until, timeout};

use super::conversation::Conversation;
use super::output::Output;
use super::question::Question;
use super::report::{Exit, Report};
use crate::flags::OnAsk;
use crate::lookup;
use crate::requests::{Reply, too_late};
use crate::standing::{self, Standing, exact_call, unreadable};
use crate::terminal::notes::{self, Silence};
use crate::terminal::signals::Signals;
use crate::terminal::tty::Tty;
use crate::terminal::{Style, cannot_write, escape};

/// A commit's events come together, and one look at the status serves them all.
const AFTER_EVENT: Duration = Duration::from_millis(10);
/// A runtime that dies, or a host that leaves, causes no event.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
/// A server looks for work that was left unfinished once a second.
const TIME_TO_BE_TAKEN_UP: Duration = Duration::from_secs(3);
/// How long the last output may take after a stop, since its reader may have stalled.
pub const LAST_OUTPUT: Duration = Duration::from_secs(2);
/// A model that is still asking after this many refusals would go on for ever.
const MOST_DENIALS: usize = 10;
const CALL_LENGTH: usize = 100;

/// The runs from that of the message `first` to that of `last`.
pub struct Target {
    pub session: SessionId,
    pub first: MessageId,
    pub last: MessageId,
    pub events: Events,
    /// The last stored event that has been read.
    pub seq: u64,
    /// This command started the run, or carries it on. Otherwise it only watches.
    pub may_stop: bool,
}

pub struct Follower<'a> {
    conversation: &'a mut Conversation,
    client: Client,
    target: Target,
    output: &'a mut Output,
    report: Report,
    /// Until then, the events are those of a run that is ahead in the queue.
    has_begun: bool,
    /// A request was answered, and no model call has followed.
    was_answered: bool,
    question: Option<Question>,
    denials: usize,
    silence: Silence,
    stalled_since: Option<Instant>,
}

enum Step {
    Again,
    Leave,
}

impl<'a> Follower<'a> {
    pub fn new(conversation: &'a mut Conversation, target: Target, output: &'a mut Output) -> Self {
        let (client, report, silence) = (conversation.client().clone(), Report::unfinished(), Silence::begin());
        let (has_begun, was_answered, question, denials, stalled_since) = Default::default();
        Self {
            conversation,
            client,
            target,
            output,
            report,
            has_begun,
            was_answered,
            question,
            denials,
            silence,
            stalled_since,
        }
    }

    pub async fn follow(mut self, signals: &mut Signals) -> Report {
        let (mut result, signal) = tokio::select! {
            biased;
            signal = signals.next() => (Ok(()), Some(Exit::from(signal))),
            result = self.keep_up() => (result, None),
        };
        self.question = None;
        let must_stop = signal == Some(Exit::Interrupted) || self.output.failure().is_some();
        if must_stop && result.is_ok() && !self.has_ended() {
            result = notes::waiting_for("the run to stop", self.stop()).await;
        }
        let _ = timeout(LAST_OUTPUT, self.output.end_message()).await;
        if result.is_ok() && !self.has_ended() {
            result = self.say_how_to_go_on().await;
        }
        notes::erase_passing();
        if let Err(error) = result {
            self.report.fail(error);
        }
        match self.output.failure() {
            Some(closed) if closed.kind() == ErrorKind::BrokenPipe => self.report.exit = Exit::StdoutClosed,
            Some(cause) => self.report.fail(cannot_write(cause)),
            None => {}
        }
        Report { exit: signal.unwrap_or(self.report.exit), ..self.report }
    }

    fn has_ended(&self) -> bool {
        self.report.outcome != WaitOutcome::Waiting
    }

    async fn keep_up(&mut self) -> Result<()> {
        let mut next_look = Instant::now() + AFTER_EVENT;
        while !self.has_ended() && self.output.failure().is_none() {
            let reply = async {
                match &mut self.question {
                    Some(question) => question.reply().await,
                    None => pending().await,
                }
            };
            let step = tokio::select! {
                event = self.target.events.next_json() => {
                    if self.take(event?).await? {
                        next_look = Instant::now() + AFTER_EVENT;
                    }
                    Step::Again
                }
                reply = reply => match reply.zip(self.question.take()) {
                    Some((reply, question)) => self.answer(&question.request, reply).await?,
                    None => Step::Leave,
                },
                () = sleep_until(next_look) => {
                    let step = self.look().await?;
                    next_look = Instant::now() + LOOK_AGAIN;
                    step
                }
            };
            if let Step::Leave = step {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether the event is a stored one, after which the status may have changed.
    async fn take(&mut self, encoded: EventJson) -> Result<bool> {
        let event = encoded.decode().map_err(unreadable)?;
        if let Some(seq) = event.seq {
            (self.target.seq, self.stalled_since) = (seq, None);
        }
        let settled = match &event.payload {
            Payload::PermissionCompleted(completed) => Some(&completed.request_id),
            Payload::ExternalToolCompleted(completed) => Some(&completed.request_id),
            _ => None,
        };
        self.was_answered |= settled.is_some();
        if let Some(question) = self.question.take_if(|question| Some(&question.request.request_id) == settled) {
            question.withdraw();
            self.silence = Silence::begin();
        }
        match &event.payload {
            Payload::UserMessage(message) => self.has_begun |= message.message_id == self.target.first,
            Payload::TurnStart(_) => self.was_answered = false,
            Payload::RunEnded(ended) if ended.message_id == self.target.last => {
                self.report.end(ended.outcome, ended.error.clone());
            }
            // The store cannot be written, so no stored event will end the run.
            Payload::SessionError(fault) if event.seq.is_none() => {
                fault.error_code.map_or(Ok(()), |code| Err(Error::new(code, &fault.message)))?;
            }
            _ => {}
        }
        if self.has_begun {
            self.output.json(&encoded).await;
            self.show(event.payload).await;
        }
        Ok(event.seq.is_some())
    }

    async fn show(&mut self, payload: Payload) {
        match payload {
            Payload::MessageDelta(delta) => self.output.delta(&delta.delta_content).await,
            Payload::MessageRetracted(_) => self.output.retract().await,
            Payload::AssistantMessage(message) => {
                self.report.count(message.usage.unwrap_or_default());
                if !message.content.is_empty() {
                    self.report.output.clone_from(&message.content);
                }
                self.output.message(&message.content).await;
            }
            Payload::TurnRetry(retry) => notes::say(Style::Yellow, &format!("Trying again: {}", retry.reason)),
            Payload::SessionWarning(warning) => notes::say(Style::Yellow, &warning.message),
            Payload::ToolStart(call) => {
                let call = escape::brief(&exact_call(&call.tool_name, &call.arguments), CALL_LENGTH);
                notes::say(Style::Dim, &format!("call {call}"));
            }
            Payload::ToolComplete(call) => {
                if let Some(fault) = call.error {
                    notes::say(Style::Dim, &format!("{}: {}", fault.code, escape::brief(&fault.message, CALL_LENGTH)));
                }
            }
            _ => return,
        }
        self.silence = Silence::begin();
    }

    async fn look(&mut self) -> Result<Step> {
        self.output.look_for_reader();
        let status = standing::status(&self.client, &self.target.session).await?;
        // What the model said comes before the question that it led to.
        if status.seq != self.target.seq || self.question.is_some() {
            return Ok(Step::Again);
        }
        if let Some(request) = self.request_for_person(&status).await? {
            return self.raise(request).await;
        }
        // Whoever answered may have left the model call to others. A run that was parked on purpose stays parked.
        if status.state == SessionState::Parked && std::mem::take(&mut self.was_answered) {
            self.conversation.wake(&self.target.session).await?;
        }
        if status.state == SessionState::Running {
            self.stalled_since = None;
        } else if self.stalled_since.get_or_insert_with(Instant::now).elapsed() >= TIME_TO_BE_TAKEN_UP {
            return Ok(Step::Leave);
        }
        self.silence.explain(&self.awaited(&status));
        Ok(Step::Again)
    }

    async fn request_for_person(&self, status: &Status) -> Result<Option<OpenRequest>> {
        if status.waiting_on.iter().all(|wait| wait.request_id.is_none()) {
            return Ok(None);
        }
        let is_known = |id| status.waiting_on.iter().any(|wait| wait.request_id.as_ref() == Some(id));
        let open = lookup::open_requests(&self.client, Some(self.target.session.clone())).await?;
        // A direct call holds up no run.
        Ok(open.iter().find(|it| it.needs_person && it.message_id.is_some() && is_known(&it.request_id)).cloned())
    }

    async fn raise(&mut self, request: OpenRequest) -> Result<Step> {
        match (self.conversation.on_ask, Tty::open()) {
            (OnAsk::Ask, Some(tty)) => {
                self.question = Some(Question::ask(tty, request));
                Ok(Step::Again)
            }
            // A request of the run ahead is somebody else's to refuse.
            (OnAsk::Deny, _) if self.has_begun && self.denials < MOST_DENIALS => {
                self.denials += 1;
                let reason = Some("Nobody is here to answer requests. Go on without this call.".into());
                self.answer(&request, Reply::Deny { reason }).await
            }
            _ => Ok(Step::Leave),
        }
    }

    async fn answer(&mut self, request: &OpenRequest, reply: Reply) -> Result<Step> {
        let answered = reply.give(&self.client, request).await?;
        if !answered.success {
            notes::say(Style::Yellow, &too_late(answered.decided_by, answered.decided_at).message);
        }
        self.silence = Silence::begin();
        Ok(Step::Again)
    }

    fn awaited(&self, status: &Status) -> String {
        let wait = status.waiting_on.first();
        let tool = wait.and_then(|wait| wait.tool_name.as_deref()).unwrap_or_default();
        match wait.map(|wait| wait.kind) {
            None | Some(WaitKind::Resume) => "a runtime to carry the run on".into(),
            _ if !self.has_begun => "the run ahead of this one".into(),
            Some(WaitKind::Model) => "the model".into(),
            Some(WaitKind::Permission) => format!("approval of {tool}"),
            Some(WaitKind::Host) => format!("an application that hosts {tool}"),
            Some(WaitKind::Tool) => format!("the tool {tool}"),
            Some(WaitKind::Cleanup) => format!("{tool} to clean up"),
            Some(WaitKind::Compaction) => "a summary of the context".into(),
            Some(WaitKind::Question) => "an answer".into(),
            Some(WaitKind::Hook) => "an application's hook".into(),
            Some(WaitKind::Subagent) => "a sub-agent".into(),
            Some(WaitKind::Setup) if tool.is_empty() => "the workspace's files".into(),
            Some(WaitKind::Setup) => format!("the MCP server {tool}"),
            Some(WaitKind::Handoff) => "a handoff to a fresh context".into(),
        }
    }

    /// Stops this command's own run, and leaves the runs and messages of others as they are.
    async fn stop(&mut self) -> Result<()> {
        if !self.target.may_stop {
            return Ok(());
        }
        let session = SessionRef { session_id: self.target.session.clone() };
        let status = standing::status(&self.client, &session.session_id).await?;
        let is_ours = |id: &MessageId| *id == self.target.first || *id == self.target.last;
        let outcome = match (status.message_id.as_ref().is_some_and(is_ours), status.queued.last()) {
            (true, None) => self.client.call::<Abort>(&session).await.map(|_| Some(Outcome::Aborted))?,
            (true, Some(_)) => self.client.call::<Suspend>(&session).await.map(|()| Some(Outcome::Suspended))?,
            (false, _) if !status.queued.contains(&self.target.last) => None,
            // Only a client of the session's own runtime can take a message back.
            (false, Some(last)) if is_ours(last) && self.client.session(&session.session_id).is_ok() => {
                self.client.call::<RemoveLastQueued>(&session).await.map(|_| Some(Outcome::Discarded))?
            }
            (false, _) => return Ok(()),
        };
        let read_to_end = async {
            while !self.has_ended() {
                let event = self.target.events.next_json().await?;
                self.take(event).await?;
            }
            Ok(())
        };
        let read: Result<()> = timeout(LAST_OUTPUT, read_to_end).await.unwrap_or(Ok(()));
        if let Some(outcome) = outcome.filter(|_| !self.has_ended()) {
            self.report.end(outcome, None);
        }
        read
    }

    async fn say_how_to_go_on(&self) -> Result<()> {
        let (id, standing) = (&self.target.session, Standing::read(&self.client, &self.target.session).await?);
        if standing.status.queued.contains(&self.target.last) {
            notes::say(Style::Yellow, "The message is stored, and stays in the session's queue.");
        }
        let advice = Some(standing.advice(&self.client).await?).filter(|advice| !advice.is_empty());
        let follow = || format!("To follow the run again:\n  {}", standing.resume_command());
        notes::say(Style::Yellow, &format!("The run is not finished, and the session {id} keeps it."));
        notes::say(Style::Plain, &advice.unwrap_or_else(follow));
        Ok(())
    }
}
