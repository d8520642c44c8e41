//! One session in a host's care. Its task does one thing at a time, so it never lets go between opening and sending.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::pending;
use tenuto_protocol::methods::{GetMetadata, SendMessage};
use tenuto_protocol::{
    Error, ErrorCode, JobKind, Labels, RequestKind, Result, SendParams, Sent, SessionId, SessionRef, SessionState,
    Stall, Status, WaitKind,
};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot, watch};
use tokio::time::{Instant, timeout};

use super::{Plan, Shared, time_is_up};
use crate::attachment::Holder;
use crate::outage::{Backoff, PATIENCE, is_outage};
use crate::stalls::lack_of;
use crate::{Events, Opening, Session};

pub(super) enum Errand {
    Stall(Stall),
    Send { params: Box<SendParams>, labels: Labels, reply: oneshot::Sender<Result<Sent>> },
}

struct Hosted {
    host: Arc<Shared>,
    id: SessionId,
    errands: mpsc::UnboundedReceiver<Errand>,
    /// It waits for one of the host's places.
    stall: Option<Stall>,
    place: Option<OwnedSemaphorePermit>,
    held: Option<Held>,
}

struct Held {
    session: Session,
    events: Events,
    /// A handler or a hook can end with no stored event, so the session is also looked at after growing pauses.
    pauses: Backoff,
}

const PAUSES: Backoff = Backoff::new(Duration::from_millis(20), Duration::from_secs(2));
/// An `options` that hangs would keep one of the host's places for ever.
const TIME_FOR_OPTIONS: Duration = Duration::from_secs(60);
/// How often a send may find that the session has changed hands.
const TRIES_TO_SEND: usize = 5;

pub(super) fn spawn(
    host: Arc<Shared>,
    id: SessionId,
    deadline: watch::Receiver<Option<Instant>>,
) -> mpsc::UnboundedSender<Errand> {
    let (mailbox, errands) = mpsc::unbounded_channel();
    tokio::spawn(Hosted { host, id, errands, stall: None, place: None, held: None }.run(deadline));
    mailbox
}

impl Hosted {
    async fn run(mut self, deadline: watch::Receiver<Option<Instant>>) {
        let host = self.host.clone();
        tokio::select! {
            biased;
            _ = host.link().closed() => {}
            () = time_is_up(deadline.clone()) => {}
            () = self.serve(deadline.clone()) => return,
        }
        host.sessions.lock().remove(&self.id);
        if let Ok(session) = host.client.session(&self.id) {
            let _ = timeout(PATIENCE, session.leave(Holder::Host)).await;
        }
    }

    async fn serve(&mut self, mut deadline: watch::Receiver<Option<Instant>>) {
        while !self.retire_if_done() {
            // A stall of a session that the host has is the host's own failing, so it lets go first and pauses.
            let needs_place = self.stall.is_some() && self.held.is_none();
            tokio::select! {
                biased;
                Some(errand) = self.errands.recv() => match errand {
                    Errand::Stall(stall) => self.stall = Some(stall),
                    Errand::Send { reply, .. } if reply.is_closed() => {}
                    Errand::Send { params, labels, reply } => drop(reply.send(self.send(&params, labels).await)),
                },
                _ = deadline.changed() => self.let_go_if_due().await,
                Ok(place) = self.host.places.clone().acquire_owned(), if needs_place => {
                    self.place = Some(place);
                    self.take_up().await;
                }
                () = Held::may_have_changed(&mut self.held) => self.let_go_if_due().await,
            }
        }
    }

    fn retire_if_done(&mut self) -> bool {
        self.held.take_if(|held| held.session.has_ended());
        if self.host.is_stopping() {
            self.stall = None;
        }
        if self.held.is_some() {
            return false;
        }
        self.place = None;
        let mut sessions = self.host.sessions.lock();
        let is_done = self.stall.is_none() && self.errands.is_empty();
        if is_done {
            sessions.remove(&self.id);
        }
        is_done
    }

    async fn take_up(&mut self) {
        let Some(stall) = self.stall.take() else { return };
        if self.host.setbacks.is_paused(&self.id) {
            return;
        }
        match self.resume(stall).await {
            Err(error) if !matches!(error.code, ErrorCode::NotStalled | ErrorCode::SessionNotFound) => {
                self.set_back(&error)
            }
            _ => {}
        }
    }

    async fn resume(&mut self, stall: Stall) -> Result<()> {
        let mut plan = self.plan(&stall.labels).await?;
        // To open the session would keep it from a host that has the tool.
        let is_offered = |name: &&String| plan.config.tools.iter().any(|tool| tool.spec.name == **name);
        if let Some(tool) = stall.cause.tools.iter().find(|name| !is_offered(name)) {
            let message = format!("It waits for the tool `{tool}`, which its options lack. Add the tool.");
            return Err(Error::new(ErrorCode::UnknownTool, message));
        }
        plan.config.options.if_stalled = Some(true);
        self.open(Opening::Resume, plan).await
    }

    async fn send(&mut self, params: &SendParams, labels: Labels) -> Result<Sent> {
        let mut tries = 1;
        loop {
            if self.held.as_ref().is_none_or(|held| held.session.has_ended()) {
                match self.open_to_send(labels.clone()).await {
                    // The runtime passes the message on to the one that has the session.
                    Err(error) if error.code == ErrorCode::SessionInUse => {}
                    opened => opened?,
                }
            }
            match self.host.client.call::<SendMessage>(params).await {
                Err(error) if error.code == ErrorCode::SessionNotFound && tries < TRIES_TO_SEND => tries += 1,
                sent => return sent,
            }
        }
    }

    async fn open_to_send(&mut self, mut new_labels: Labels) -> Result<()> {
        let stored = self.host.client.call::<GetMetadata>(&SessionRef { session_id: self.id.clone() }).await?.session;
        for (name, value) in &self.host.labels {
            new_labels.entry(name.clone()).or_insert_with(|| value.clone());
        }
        let labels = stored.map_or(new_labels, |stored| stored.labels);
        if !self.host.is_for(&labels) {
            return Err(Error::invalid_params(format!(
                "The session {} has the labels {labels:?}, so the host for {:?} would not take it up. Use another id.",
                self.id, self.host.labels
            )));
        }
        let mut plan = self.plan(&labels).await?;
        plan.config.options.settings.labels.get_or_insert(labels);
        self.open(Opening::Open, plan).await?;
        // A person is waiting, so a host that is full does not hold the message back.
        self.place = self.place.take().or_else(|| self.host.places.clone().try_acquire_owned().ok());
        Ok(())
    }

    async fn plan(&self, labels: &Labels) -> Result<Plan> {
        let planning = AssertUnwindSafe(async { (self.host.planner)(self.id.clone(), labels.clone()).await });
        let failed = |cause: String| Error::new(ErrorCode::Failure, format!("The host's `options` {cause}"));
        let mut plan = match timeout(TIME_FOR_OPTIONS, planning.catch_unwind()).await {
            Ok(Ok(Ok(plan))) => plan,
            Ok(Ok(Err(thrown))) => return Err(failed(format!("failed: {thrown}"))),
            Ok(Err(_)) => return Err(failed("panicked.".into())),
            Err(_) => return Err(failed(format!("did not return within {TIME_FOR_OPTIONS:?}."))),
        };
        let options = &mut plan.config.options;
        options.session_id = Some(self.id.clone());
        // Labels that are given replace the stored ones, and the session must stay its hosts'.
        if let Some(given) = &mut options.settings.labels {
            *given = labels.clone().into_iter().chain(given.clone()).chain(self.host.labels.clone()).collect();
        }
        Ok(plan)
    }

    async fn open(&mut self, opening: Opening, plan: Plan) -> Result<()> {
        let opened = Session::attach(&self.host.client, opening, plan.config, Holder::Host).await;
        // An opening can fail after it has attached, and then there is still a session to let go of.
        if let Ok(session) = self.host.client.session(&self.id)
            && session.is_held_by_host().await
        {
            let events = session.events();
            events.skip_deltas();
            self.held = Some(Held { session, events, pauses: PAUSES });
        }
        let outcome = opened.as_ref().map(drop).map_err(Error::clone);
        if let Some(listener) = plan.opened {
            let _ = listener.send(opened);
        }
        outcome
    }

    /// If this fails, it is tried again after the next pause.
    async fn let_go_if_due(&mut self) {
        let Some(session) = self.held.as_ref().map(|held| held.session.clone()) else { return };
        match self.try_to_let_go(&session).await {
            Ok(true) => self.held = None,
            Err(gone) if gone.code == ErrorCode::SessionNotFound => self.host.link().detach(session.attachment(), gone),
            Ok(false) | Err(_) => {}
        }
    }

    async fn try_to_let_go(&self, session: &Session) -> Result<bool> {
        if self.has_handler_at_work() {
            return Ok(false);
        }
        let status = session.status().await?;
        let is_running = status.state == SessionState::Running;
        let message = status.message_id.as_ref().or(status.queued.first());
        let stall = match message {
            Some(message) if !is_running => self.host.link().stall_of(&self.id, message).await?,
            _ => None,
        };
        let is_due = if self.host.is_stopping() {
            !is_running || !waits_for(&status, &[WaitKind::Tool, WaitKind::Cleanup])
        } else {
            let is_at_rest = message.is_none() || stall.is_some() || waits_for_others(session, &status);
            !is_running && is_at_rest && !has_attached_command(&status)
        };
        let was_attached = session.attachment().fanout.is_live();
        // Every event up to the status has reached the handlers, and the runtime refuses if there has been another.
        if !is_due || self.has_handler_at_work() || !session.release(status.seq).await? {
            return Ok(false);
        }
        match stall {
            Some(_) if !was_attached => {
                self.host.setbacks.add(&self.id);
            }
            Some(stall) if !stall.cause.held && !self.host.is_stopping() => {
                let message = format!("It still waits for {}. Check the host's options.", lack_of(&stall));
                self.set_back(&Error::new(ErrorCode::Failure, message));
            }
            _ => self.host.setbacks.forget(&self.id),
        }
        Ok(true)
    }

    /// A host that stops waits only for tools. Whatever else it was asked, the next host is asked again.
    fn has_handler_at_work(&self) -> bool {
        let is_stopping = self.host.is_stopping();
        self.host.link().invocations.has_any(&self.id, |kind| kind == RequestKind::Tool || !is_stopping)
    }

    fn set_back(&self, error: &Error) {
        let pause = self.host.setbacks.add(&self.id);
        // To lose a race or to meet a restart is routine, unless it goes on.
        let is_routine = error.code == ErrorCode::SessionInUse || is_outage(error);
        if !is_routine || pause > PATIENCE * 2 {
            let id = &self.id;
            self.host.link().warn(format!("The session {id} is stalled, and is tried again in {pause:.1?}. {error}"));
        }
    }
}

impl Held {
    async fn may_have_changed(held: &mut Option<Self>) {
        let Some(Self { events, pauses, .. }) = held else { return pending().await };
        let stored_event = async { while events.next_entry().await.is_ok_and(|entry| entry.seq.is_none()) {} };
        if timeout(pauses.next(), stored_event).await.is_ok() {
            *pauses = PAUSES;
            // One look covers all the events that have come.
            while let Some(Ok(_)) = events.next_entry().now_or_never() {}
        }
    }
}

/// Whether a session in which nothing runs waits for an answer that this client will not give.
fn waits_for_others(session: &Session, status: &Status) -> bool {
    let config = session.attachment().config();
    let is_served = |wait: &tenuto_protocol::Wait| match wait.tool_name.as_deref() {
        Some(tenuto_protocol::EXIT_PLAN_MODE) => config.options.request_exit_plan_mode == Some(true),
        _ => config.options.request_user_input == Some(true),
    };
    if waits_for(status, &[WaitKind::Question]) {
        return !status.waiting_on.iter().filter(|wait| wait.kind == WaitKind::Question).all(is_served);
    }
    // That includes a call which another host has lost. Once this one has left, it is a stall, and so comes to an end.
    waits_for(status, &[WaitKind::Permission, WaitKind::Tool])
}

/// To let go of the session would park it, and a park ends such a command.
fn has_attached_command(status: &Status) -> bool {
    status.jobs.iter().any(|job| job.kind == JobKind::Command && !job.detached)
}

fn waits_for(status: &Status, kinds: &[WaitKind]) -> bool {
    status.waiting_on.iter().any(|wait| kinds.contains(&wait.kind))
}
