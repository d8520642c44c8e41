//! Following a run, in whichever runtime, until it ends or nothing here can move it.

mod asking;
mod leaving;

use std::future::pending;
use std::io::ErrorKind;
use std::time::Duration;

use tenuto_client::{Client, Events, Position, RunSpan};
use tenuto_protocol::{EventJson, MessageId, Payload, Result, SessionId, SessionState, Status, WaitKind, WaitOutcome};
use tokio::time::{Instant, sleep_until, timeout};

use super::conversation::Conversation;
use super::narrator::Narrator;
use super::output::Output;
use super::question::Question;
use super::report::{Exit, Report};
use crate::standing::{self, unreadable};
use crate::terminal::cannot_write;
use crate::terminal::notes::{self, Silence};
use crate::terminal::signals::Signals;

/// A commit's events come together, and one look at the status serves them all.
const AFTER_EVENT: Duration = Duration::from_millis(10);
/// A runtime that dies, or a host that leaves, causes no event.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
/// A server looks for work that was left unfinished once a second.
const TIME_TO_BE_TAKEN_UP: Duration = Duration::from_secs(3);
/// How long the last output may take after a stop, since its reader may have stalled.
pub const LAST_OUTPUT: Duration = Duration::from_secs(2);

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
    narrator: Narrator<'a>,
    span: RunSpan,
    /// A request was answered, and no model call has followed.
    was_answered: bool,
    question: Option<Question>,
    /// The person has left a request for later, and is asked no more.
    is_put_off: bool,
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
        Self {
            client: conversation.client().clone(),
            narrator: Narrator::new(output, conversation.format.is_some()),
            span: RunSpan::new(target.first.clone(), target.last.clone()),
            conversation,
            target,
            was_answered: false,
            question: None,
            is_put_off: false,
            denials: 0,
            silence: Silence::begin(),
            stalled_since: None,
        }
    }

    pub async fn follow(mut self, signals: &mut Signals) -> Report {
        let (mut result, signal) = tokio::select! {
            biased;
            signal = signals.next() => (Ok(()), Some(Exit::from(signal))),
            result = self.keep_up() => (result, None),
        };
        self.question = None;
        self.narrator.progress.release();
        self.narrator.progress.finish_lines();
        let must_stop = signal == Some(Exit::Interrupted) || self.narrator.output.failure().is_some();
        if must_stop && result.is_ok() && !self.has_ended() {
            result = notes::waiting_for("the run to stop", self.stop()).await;
        }
        let _ = timeout(LAST_OUTPUT, self.narrator.output.end_message()).await;
        if result.is_ok() && !self.has_ended() {
            result = self.say_how_to_go_on().await;
        }
        notes::erase_passing();
        self.conversation.seen = self.target.seq;
        if let Err(error) = result {
            self.narrator.report.fail(error);
        }
        match self.narrator.output.failure() {
            Some(closed) if closed.kind() == ErrorKind::BrokenPipe => self.narrator.report.exit = Exit::StdoutClosed,
            Some(cause) => self.narrator.report.fail(cannot_write(cause)),
            None => {}
        }
        Report { exit: signal.unwrap_or(self.narrator.report.exit), ..self.narrator.report }
    }

    fn has_ended(&self) -> bool {
        self.narrator.report.outcome != WaitOutcome::Waiting
    }

    async fn keep_up(&mut self) -> Result<()> {
        let mut next_look = Instant::now() + AFTER_EVENT;
        while !self.has_ended() && self.narrator.output.failure().is_none() {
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
                reply = reply => {
                    next_look = Instant::now() + AFTER_EVENT;
                    self.narrator.progress.release();
                    match reply.zip(self.question.take()) {
                        Some((reply, question)) => self.answer(&question.request, reply).await?,
                        None => {
                            self.is_put_off = true;
                            Step::Again
                        }
                    }
                }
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
        let settled = event.payload.settlement().map(|settled| settled.request);
        self.was_answered |= settled.is_some();
        if let Some(question) = self.question.take_if(|question| Some(&question.request.request_id) == settled) {
            question.withdraw();
            self.narrator.progress.release();
            self.silence = Silence::begin();
        }
        if let Payload::TurnStart(_) = event.payload {
            self.was_answered = false;
        }
        if let Position::End(ended) = self.span.locate(&encoded)? {
            self.narrator.conclude(&ended);
        }
        if self.span.has_begun() {
            self.narrator.output.json(&encoded).await;
            if self.narrator.tell(event.id, event.payload).await {
                self.silence = Silence::begin();
            }
        }
        Ok(event.seq.is_some())
    }

    async fn look(&mut self) -> Result<Step> {
        self.narrator.output.look_for_reader();
        self.narrator.progress.finish_lines();
        let status = standing::status(&self.client, &self.target.session).await?;
        // What the model said comes before the question that it led to.
        if status.seq != self.target.seq || self.question.is_some() {
            return Ok(Step::Again);
        }
        if let Some(request) = self.request_for_person(&status).await? {
            // Parking would cut off the calls that are running beside it.
            let is_at_work = status.state == SessionState::Running && !self.conversation.is_elsewhere;
            match self.raise(request).await? {
                Step::Leave if is_at_work => {}
                step => return Ok(step),
            }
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

    fn awaited(&self, status: &Status) -> String {
        // A sub-agent's own call says more than the call that started it.
        let wait = status.waiting_on.iter().min_by_key(|wait| wait.kind == WaitKind::Subagent);
        let tool = wait.and_then(|wait| wait.tool_name.as_deref()).unwrap_or_default();
        match wait.map(|wait| wait.kind) {
            None | Some(WaitKind::Resume) => "a runtime to carry the run on".into(),
            Some(WaitKind::Provider) => "a client that brings the session's provider".into(),
            _ if !self.span.has_begun() => "the run ahead of this one".into(),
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
}
