use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tenuto_engine::Answer;
use tenuto_protocol::{
    Actor, Address, Answered, ErrorCode, Handle, RequestId, Result, Seated, SessionId, Settings, Timestamp, ToolCallId,
};

use crate::Runtime;
use crate::relay::{self, Relayed};
use crate::sessions::{Live, Needs};

/// A stop, an answer or the like. It works from any connection, whichever runtime has the session, if any has.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Errand {
    pub by: Actor,
    pub action: Action,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Action {
    Answer {
        request: RequestId,
        answer: Answer,
    },
    Cancel(ToolCallId),
    Interrupt,
    Abort,
    Suspend,
    Park,
    HandOff,
    Recharter(Address, String),
    Unseat(Address),
    /// Holds a worker to what its lead may now do.
    Limit(Box<Settings>),
}

impl Errand {
    /// `success` is false if there was nothing to answer or to cancel.
    pub async fn run(self, runtime: &Arc<Runtime>, id: &SessionId) -> Result<Answered> {
        let (started, mut may_have_run) = (Timestamp::now(), false);
        let is_this_one = |it: &Answered| it.decided_by.as_ref() == Some(&self.by) && it.decided_at >= Some(started);
        loop {
            let verdict = match self.clone().run_here(runtime, id).await {
                Err(refusal) if refusal.code == ErrorCode::SessionInUse => {
                    relay::send(runtime, id, &Relayed::Errand(self.clone())).await?
                }
                verdict => Some(verdict?),
            };
            match verdict {
                // The owner stored this very answer, and died before it could say so.
                Some(late) if may_have_run && is_this_one(&late) => return Ok(done()),
                Some(verdict) => return Ok(verdict),
                None => may_have_run = true,
            }
        }
    }

    /// Fails with `session_in_use` if another runtime has the session.
    pub fn run_here(self, runtime: &Arc<Runtime>, id: &SessionId) -> impl Future<Output = Result<Answered>> + use<> {
        let needs = if matches!(self.action, Action::Park) { Needs::StoredAlone } else { Needs::Stored };
        let handle = match &self.action {
            Action::Answer { request, .. } => Some(Handle::Request(request.clone())),
            _ => None,
        };
        let shared = runtime.clone();
        runtime.ask_about(id, needs, handle, move |live| {
            if let Action::HandOff = self.action {
                shared.quotas.admit_work(live.id())?;
            }
            self.apply(live)
        })
    }

    fn apply(self, live: &mut Live) -> Result<Answered> {
        let by = &self.by;
        let session = &mut live.engine;
        match self.action {
            Action::Answer { request, answer } => return session.answer(&request, answer, by),
            Action::Cancel(call) => return Ok(Answered { success: session.cancel(&call, by), ..Answered::default() }),
            Action::Interrupt => session.interrupt(by),
            Action::Abort => session.abort(by),
            Action::Suspend => session.suspend(by),
            Action::Park => session.park(),
            Action::HandOff => session.hand_off(),
            Action::Recharter(seat, _) | Action::Unseat(seat) if session.seat() != Some(&seat) => {
                return Ok(Answered::default());
            }
            Action::Recharter(seat, text) => session.take_seat(Seated { seat, charter: Some(text), max_workers: None }),
            Action::Unseat(_) => session.leave_seat(by),
            Action::Limit(limits) => live.hold_to(&limits),
        }
        Ok(done())
    }
}

fn done() -> Answered {
    Answered { success: true, ..Answered::default() }
}
