//! Streaming a thread's events, and finding the point at which the AG-UI run ends.

use std::collections::HashSet;
use std::time::Duration;

use tenuto_protocol::events::RunEnded;
use tenuto_protocol::methods::GetStatus;
use tenuto_protocol::{
    ErrorCode, Event, Fault, MessageId, OpenRequest, Outcome, Payload, Result, SessionId, SessionRef, Stall, StallNeed,
    Status, WaitKind,
};
use tenuto_server::{Observer, Visitor};
use tokio::time::Instant;

use super::event::{AgUiEvent, RunOutcome};
use super::interrupts::{self, Interrupt};
use super::opening::Start;
use super::translator::Translator;

/// No event tells of a stall, or that the server is ending, so a silent thread is looked at this often.
const SILENCE: Duration = Duration::from_secs(2);
/// While other work goes on, an open request waits this long for those of the calls beside it.
const GATHERING: Duration = Duration::from_millis(250);

pub struct Followed {
    pub thread_id: SessionId,
    pub run_id: String,
}

pub struct Follower {
    visitor: Visitor,
    followed: Followed,
    translator: Translator,
    observer: Observer,
    /// The last stored event that was translated.
    seq: u64,
    /// The run ends with this message's run. Without one, it ends when the thread has no run left.
    sent: Option<MessageId>,
    /// That message's run has just completed, and only a request that a job has open keeps the stream going.
    has_own_run_ended: bool,
    /// A request may be open, so the thread is looked at before the run ends.
    has_met_request: bool,
    /// The client's answer may have been for a job, so the stream goes on until that has led to the end of a run.
    follows_jobs: bool,
    /// Its text that has been streamed so far is shown once `seq` has reached the status's.
    status: Option<Status>,
    backend_tools: HashSet<String>,
    /// The thread is looked at once `seq` has reached this.
    look_at: Option<u64>,
    /// When the open requests end the run, though the thread is at work.
    gathers_until: Option<Instant>,
    has_ended: bool,
}

enum Ending {
    Finished(RunOutcome),
    Failed(Fault),
}

impl Follower {
    pub fn new(visitor: Visitor, followed: Followed, start: Start, translator: Translator) -> Self {
        let Start { observer, seq, sent, only_sent, has_answered, status, backend_tools } = start;
        let look_at = if only_sent { None } else { Some(seq) };
        Self {
            visitor,
            followed,
            translator,
            observer,
            seq,
            sent,
            has_own_run_ended: false,
            has_met_request: !only_sent,
            follows_jobs: has_answered,
            status,
            backend_tools,
            look_at,
            gathers_until: None,
            has_ended: false,
        }
    }

    pub fn take_frames(&mut self) -> String {
        self.translator.frames.take()
    }

    /// The next events to write, or `None` after the run's last.
    pub async fn next(&mut self) -> Option<String> {
        while self.translator.frames.is_empty() {
            if self.has_ended {
                return None;
            }
            tokio::task::coop::consume_budget().await;
            match self.step().await {
                Ok(None) => {}
                Ok(Some(ending)) => self.end(ending),
                Err(failure) => self.end(Ending::Failed(failure.into())),
            }
        }
        Some(self.take_frames())
    }

    async fn step(&mut self) -> Result<Option<Ending>> {
        if let Some(Status { partial: Some(partial), .. }) = self.status.take_if(|status| status.seq <= self.seq) {
            self.translator.add_text(&partial.message_id, 0, &partial.text);
            return Ok(None);
        }
        if self.look_at.take_if(|seq| *seq <= self.seq).is_some() {
            return self.look().await;
        }
        let patience = match self.gathers_until {
            Some(until) if self.look_at.is_none() => until.saturating_duration_since(Instant::now()),
            _ => SILENCE,
        };
        if patience.is_zero() {
            return self.look().await;
        }
        match tokio::time::timeout(patience, self.observer.next()).await {
            Ok(observed) => Ok(self.take(&*observed?.into_event()?)),
            Err(_) => self.look().await,
        }
    }

    fn take(&mut self, event: &Event) -> Option<Ending> {
        self.seq = event.seq.unwrap_or(self.seq);
        self.translator.translate(&event.payload);
        match &event.payload {
            Payload::RunEnded(ended) => {
                self.follows_jobs = false;
                if self.sent.as_ref() == Some(&ended.message_id) {
                    if !self.has_met_request || ended.outcome != Outcome::Completed {
                        return Some(ending_of(Some(ended)));
                    }
                    self.has_own_run_ended = true;
                    self.look_at = Some(self.seq);
                }
            }
            Payload::Parked(_) => {}
            payload if payload.opened_request().is_some() => self.has_met_request = true,
            _ => return None,
        }
        self.look_at.get_or_insert(self.seq);
        None
    }

    /// Ends the run if the thread has no run, needs the client, or has stalled.
    async fn look(&mut self) -> Result<Option<Ending>> {
        let thread = &self.followed.thread_id;
        let standing = match self.visitor.standing(thread).await {
            // A page that has only just opened asks for the messages of a thread that nobody has written to.
            Err(absent) if absent.code == ErrorCode::SessionNotFound && self.seq == 0 => {
                return Ok(Some(ending_of(None)));
            }
            standing => standing?,
        };
        let mut requests = standing.requests;
        requests
            .retain(|request| interrupts::is_interrupt(request) || !self.backend_tools.contains(&request.tool_name));
        if std::mem::take(&mut self.has_own_run_ended) && requests.is_empty() {
            return Ok(Some(ending_of(None)));
        }
        if standing.seq > self.seq {
            self.look_at = Some(standing.seq);
            return Ok(None);
        }
        if !requests.is_empty() {
            let until = *self.gathers_until.get_or_insert_with(|| Instant::now() + GATHERING);
            if standing.is_running && Instant::now() < until {
                return Ok(None);
            }
            // A job's request does not cut off the reply that the thread's own agent is writing.
            if standing.is_running && self.is_reply_coming().await? {
                self.gathers_until = Some(Instant::now() + GATHERING);
                return Ok(None);
            }
            return Ok(Some(self.ask_client(&requests)));
        }
        self.gathers_until = None;
        let mut is_over = !standing.has_work;
        if !is_over && !self.follows_jobs {
            let status = self.status_now().await?;
            is_over = status.message_id.is_none() && status.queued.is_empty();
            if is_over && status.seq > self.seq {
                self.look_at = Some(status.seq);
                return Ok(None);
            }
        }
        if is_over {
            return Ok(Some(ending_of(self.translator.conversation.last_run.as_ref())));
        }
        if standing.is_running {
            return Ok(None);
        }
        Ok(self.visitor.stall(thread).await?.map(|stall| Ending::Failed(fault_of(&stall))))
    }

    /// It may have come already, in events that have yet to be translated.
    fn is_reply_coming(&self) -> impl Future<Output = Result<bool>> + use<> {
        let (status, seq) = (self.status_now(), self.seq);
        async move {
            let status = status.await?;
            Ok(status.seq > seq || status.waiting_on.iter().any(|wait| wait.kind == WaitKind::Model))
        }
    }

    fn status_now(&self) -> impl Future<Output = Result<Status>> + use<> {
        self.visitor.ask::<GetStatus>(&SessionRef { session_id: self.followed.thread_id.clone() })
    }

    /// An outcome has interrupts or pending calls, and not both. The calls are given when no interrupt is left.
    fn ask_client(&mut self, requests: &[OpenRequest]) -> Ending {
        self.translator.retract_reply();
        self.translator.conversation.show_calls_awaiting(requests);
        let asked = requests.iter().filter(|request| interrupts::is_interrupt(request));
        let interrupts: Vec<Interrupt> = asked.map(Interrupt::new).collect();
        if !interrupts.is_empty() {
            self.translator.send_snapshot();
            return Ending::Finished(RunOutcome::Interrupt { interrupts });
        }
        requests.iter().for_each(|request| self.translator.show_pending_call(request));
        let pending_tool_call_ids = requests.iter().map(|request| request.call_id.clone()).collect();
        Ending::Finished(RunOutcome::Success { pending_tool_call_ids })
    }

    fn end(&mut self, ending: Ending) {
        self.has_ended = true;
        self.translator.retract_reply();
        let Followed { thread_id, run_id } = &self.followed;
        let usage = &self.translator.usage();
        self.translator.frames.push(&match ending {
            Ending::Finished(outcome) => AgUiEvent::RunFinished { thread_id, run_id, outcome, usage },
            Ending::Failed(fault) => AgUiEvent::error(fault, usage),
        });
    }
}

fn ending_of(run: Option<&RunEnded>) -> Ending {
    match run {
        Some(RunEnded { error: Some(fault), outcome: Outcome::Failed, .. }) => Ending::Failed(fault.clone()),
        Some(RunEnded { outcome: Outcome::Aborted | Outcome::Suspended | Outcome::Discarded, .. }) => {
            Ending::Finished(RunOutcome::Cancelled)
        }
        _ => Ending::Finished(RunOutcome::Success { pending_tool_call_ids: Vec::new() }),
    }
}

fn fault_of(stall: &Stall) -> Fault {
    let lack = match stall.cause.needs {
        StallNeed::Host => format!("a client that hosts {}", stall.cause.tools.join(", ")),
        StallNeed::Provider => "the provider that it was held with".into(),
        StallNeed::Resume => "a runtime to carry it on".into(),
    };
    let message =
        format!("The thread's work is kept, but it lacks {lack}. Resume it in its application, and run again.");
    Fault { code: ErrorCode::SessionParked, message }
}
