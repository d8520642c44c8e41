//! What can be asked of a session from any connection, whichever runtime has it, and the one way of asking.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tenuto_engine::{Answer, AnswerCheck, CheckOrder};
use tenuto_protocol::{
    Actor, Address, Answered, CompactionComplete, Error, ErrorCode, Handle, Message, NewTimer, OfferToolsParams,
    RequestId, Result, RewindParams, Rewound, Seated, SendParams, Sent, SessionId, SessionMode, Settings, Timer,
    Timestamp, ToolCallId, limits,
};
use tokio::time::Instant;
use uuid::Uuid;

use crate::methods::messages::{retry_here, send_here};
use crate::methods::rewind::rewind_here;
use crate::schemas::SchemaChecker;
use crate::sessions::{Live, Needs, Rewinding, bug};
use crate::{Runtime, relay};

/// It can be written to the store, and so be left for the runtime that has the session.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Command {
    Send(Box<Message>),
    Retry {
        idempotency_key: Option<String>,
    },
    Answer {
        request: RequestId,
        answer: Box<Answer>,
        by: Actor,
    },
    /// Fails as the answer would, and changes nothing.
    RehearseAnswer {
        request: RequestId,
        answer: Box<Answer>,
    },
    Cancel {
        call: ToolCallId,
        by: Actor,
    },
    Interrupt {
        by: Actor,
    },
    Abort {
        by: Actor,
    },
    Suspend {
        by: Actor,
    },
    Park,
    Compact {
        instructions: Option<String>,
    },
    HandOff,
    Rewind(RewindParams),
    UndoRewind,
    SetMode(SessionMode),
    /// `None` deletes the plan.
    SetPlan(Option<String>),
    OfferTools(OfferToolsParams),
    Rename(String),
    Recharter {
        seat: Address,
        charter: String,
    },
    Unseat {
        seat: Address,
        by: Actor,
    },
    CancelTask {
        id: String,
        wakes: bool,
        by: Actor,
    },
    AddTimer(Box<NewTimer>),
    StopTimer(u64),
    /// Holds a worker to what its lead may now do.
    Limit(Box<Settings>),
    Delete,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Sent(Sent),
    Compacted(CompactionComplete),
    TimerAdded(u64),
    TimerStopped(Option<Timer>),
    Rewound(Rewound),
    /// Its `success` is false if there was nothing to answer, to cancel or to delete.
    Done(Answered),
}

/// An answer cannot be taken until a check has passed that is too slow for the sessions' thread.
struct CheckFirst {
    order: CheckOrder,
    subject: String,
}

impl CheckFirst {
    async fn run(self, schemas: SchemaChecker) -> Result<()> {
        schemas.check(self.order).await.map_err(|cause| AnswerCheck::refusal(&self.subject, &cause))
    }
}

impl Command {
    /// A message has a key, an answer finds its request settled, and a stop was not acknowledged the first time.
    pub fn is_safe_to_repeat(&self) -> bool {
        match self {
            Self::Compact { .. } | Self::HandOff | Self::Rewind(_) | Self::UndoRewind => false,
            Self::SetMode(_) | Self::SetPlan(_) => true,
            Self::Send(_) | Self::Retry { .. } | Self::Answer { .. } | Self::Delete => true,
            Self::Cancel { .. } | Self::Interrupt { .. } | Self::Abort { .. } | Self::Suspend { .. } | Self::Park => {
                true
            }
            Self::Recharter { .. } | Self::Unseat { .. } | Self::Limit(_) | Self::OfferTools(_) => true,
            Self::Rename(_) | Self::RehearseAnswer { .. } => true,
            Self::CancelTask { .. } | Self::AddTimer(_) | Self::StopTimer(_) => true,
        }
    }

    fn idempotency_key_mut(&mut self) -> Option<&mut Option<String>> {
        match self {
            Self::Send(message) => Some(&mut message.idempotency_key),
            Self::Retry { idempotency_key } => Some(idempotency_key),
            Self::AddTimer(timer) => Some(&mut timer.key),
            _ => None,
        }
    }

    fn is_stop(&self) -> bool {
        matches!(
            self,
            Self::Cancel { .. } | Self::Interrupt { .. } | Self::Abort { .. } | Self::Suspend { .. } | Self::Park
        )
    }

    /// Queues it in this runtime at once. It fails with `session_in_use` if another runtime has the session.
    pub fn run_here(self, runtime: &Arc<Runtime>, id: &SessionId) -> BoxFuture<'static, Result<Reply>> {
        match self {
            Self::Send(message) => {
                send_here(runtime, SendParams::new(id.clone(), *message)).map(|sent| sent.map(Reply::Sent)).boxed()
            }
            Self::Retry { idempotency_key } => {
                retry_here(runtime, id, idempotency_key).map(|sent| sent.map(Reply::Sent)).boxed()
            }
            Self::Answer { request, answer, by } => answer_here(runtime, id, request, *answer, by),
            Self::RehearseAnswer { request, answer } => rehearse_answer_here(runtime, id, request, *answer),
            Self::Compact { instructions } => compact_here(runtime, id, instructions),
            Self::AddTimer(timer) => {
                let handle = timer.key.clone().map(Handle::Timer);
                let add = move |live: &mut Live| live.engine.add_timer(*timer).map(Reply::TimerAdded);
                runtime.ask_about(id, Needs::Stored, handle, add).boxed()
            }
            Self::StopTimer(timer) => runtime
                .ask(id, Needs::Stored, move |live| Ok(Reply::TimerStopped(live.engine.stop_timer(timer))))
                .boxed(),
            Self::Rewind(params) => rewind_here(runtime.clone(), params).map(|done| done.map(Reply::Rewound)).boxed(),
            Self::UndoRewind => runtime.rewind(id, Rewinding::Undo).map(|done| done.map(Reply::Rewound)).boxed(),
            Self::Delete => runtime.delete(id).map(|existed| existed.map(Reply::success)).boxed(),
            command => {
                let is_stop = command.is_stop();
                let needs = match command {
                    Self::Park => Needs::StoredAlone,
                    Self::OfferTools(_) => Needs::Recipient,
                    _ => Needs::Stored,
                };
                let shared = runtime.clone();
                let applied = runtime.ask(id, needs, move |live| command.apply(&shared, live));
                applied
                    .map(move |applied| match applied {
                        Err(error) if is_stop => Err(with_word_of_unstored_stop(error)),
                        applied => applied.map(Reply::success),
                    })
                    .boxed()
            }
        }
    }

    /// Returns whether there was anything to do it to.
    fn apply(self, runtime: &Runtime, live: &mut Live) -> Result<bool> {
        match self {
            Self::Cancel { call, by } => return Ok(live.engine.cancel(&call, &by)),
            Self::CancelTask { id, wakes, by } => return Ok(live.engine.cancel_task(&id, wakes, &by)),
            Self::Interrupt { by } => live.engine.interrupt(&by),
            Self::Abort { by } => live.engine.abort(&by),
            Self::Suspend { by } => live.engine.suspend(&by),
            Self::Park => live.engine.park(),
            Self::SetMode(mode) => live.engine.set_mode(mode),
            Self::SetPlan(content) => live.engine.set_plan(content)?,
            Self::HandOff => {
                live.admit_work(runtime)?;
                live.engine.hand_off();
            }
            Self::Recharter { seat, .. } | Self::Unseat { seat, .. } if live.engine.seat() != Some(&seat) => {
                return Ok(false);
            }
            Self::Recharter { seat, charter } => {
                live.engine.take_seat(Seated { seat, charter: Some(charter), max_workers: None });
            }
            Self::Unseat { by, .. } => live.engine.leave_seat(&by),
            Self::OfferTools(offer) => {
                let stored = live.engine.setup().settings.deferred_tools.as_deref().unwrap_or_default();
                let deferred_tools = Some(offer.applied_to(stored));
                live.engine.update(Settings { deferred_tools, ..Settings::default() });
            }
            Self::Rename(title) => live.engine.update(Settings { name: Some(title), ..Settings::default() }),
            Self::Limit(limits) => live.hold_to(&limits),
            Self::Rewind(_) | Self::UndoRewind => return Err(bug()),
            Self::Send(_) | Self::Retry { .. } | Self::Answer { .. } | Self::Compact { .. } | Self::Delete => {
                return Err(bug());
            }
            Self::RehearseAnswer { .. } | Self::AddTimer(_) | Self::StopTimer(_) => return Err(bug()),
        }
        Ok(true)
    }
}

impl Reply {
    fn success(success: bool) -> Self {
        Self::Done(Answered { success, ..Answered::default() })
    }

    pub fn done(self) -> Result<Answered> {
        if let Self::Done(answered) = self { Ok(answered) } else { Err(bug()) }
    }
}

impl Runtime {
    /// Has a command carried out, here or by the runtime that has the session. It takes its place in the session's
    /// queue before this returns, so commands run in the order in which they were submitted.
    pub(crate) fn submit(
        self: &Arc<Self>,
        id: &SessionId,
        command: Command,
    ) -> impl Future<Output = Result<Reply>> + use<> {
        let here = command.clone().run_here(self, id);
        let runtime = self.clone();
        let id = id.clone();
        async move {
            match here.await {
                Err(refusal) if refusal.code == ErrorCode::SessionInUse => {
                    relay_until_done(&runtime, &id, command).await
                }
                reply => reply,
            }
        }
    }
}

/// The session may change hands at any moment, so the command follows it until its deadline.
async fn relay_until_done(runtime: &Arc<Runtime>, id: &SessionId, mut command: Command) -> Result<Reply> {
    let started = Timestamp::now();
    let deadline = Instant::now() + limits::OWNER_VERDICT + runtime.store.lease();
    // The owner may store a message, and die before it can say so.
    let mut has_own_key = false;
    if let Some(key) = command.idempotency_key_mut()
        && key.is_none()
    {
        *key = Some(Uuid::new_v4().to_string());
        has_own_key = true;
    }
    let reply = loop {
        // A thread is any node's to delete. A session that a client has open elsewhere is not.
        if matches!(command, Command::Delete)
            && runtime.store.session(id).await?.is_some_and(|it| it.is_loaded_elsewhere && !it.is_detached)
        {
            return Err(Error::session_in_use(id));
        }
        if let Some(reply) = relay::send(runtime, id, &command).await? {
            break reply;
        }
        match command.clone().run_here(runtime, id).await {
            Err(refusal) if refusal.code == ErrorCode::SessionInUse && Instant::now() < deadline => {}
            Err(refusal) if refusal.code == ErrorCode::SessionInUse => {
                let message = format!("The session {id} kept changing hands between runtimes. Try again in a moment.");
                return Err(Error::new(ErrorCode::SessionInUse, message).with("retryable", true));
            }
            reply => break reply?,
        }
    };
    // A repeat finds done what the first try did. To the caller, that is no repeat.
    Ok(match (command, reply) {
        (Command::Delete, _) => Reply::success(true),
        (_, Reply::Sent(sent)) if has_own_key => Reply::Sent(Sent { already_present: false, ..sent }),
        (Command::Answer { by, .. }, Reply::Done(late))
            if late.decided_by.as_ref() == Some(&by) && late.decided_at >= Some(started) =>
        {
            Reply::success(true)
        }
        (_, reply) => reply,
    })
}

fn answer_here(
    runtime: &Arc<Runtime>,
    id: &SessionId,
    request: RequestId,
    answer: Answer,
    by: Actor,
) -> BoxFuture<'static, Result<Reply>> {
    let give = {
        let runtime = runtime.clone();
        let id = id.clone();
        move |is_checked: bool| {
            let (request, answer, by) = (request.clone(), answer.clone(), by.clone());
            runtime.ask_about(&id, Needs::Stored, Some(Handle::Request(request.clone())), move |live| {
                if !is_checked
                    && let Some(AnswerCheck { check, subject }) = live.engine.check_of_answer(&request, &answer)?
                    && !check.is_quick()
                {
                    return Ok(Err(CheckFirst { order: check.to_order(), subject }));
                }
                live.engine.answer(&request, answer, &by).map(Ok)
            })
        }
    };
    let first = give(false);
    let schemas = runtime.schemas.clone();
    Box::pin(async move {
        match first.await? {
            Ok(answered) => return Ok(Reply::Done(answered)),
            Err(slow) => slow.run(schemas).await?,
        }
        give(true).await?.map(Reply::Done).map_err(|_| bug())
    })
}

fn rehearse_answer_here(
    runtime: &Arc<Runtime>,
    id: &SessionId,
    request: RequestId,
    answer: Answer,
) -> BoxFuture<'static, Result<Reply>> {
    let rehearsed = runtime.ask(id, Needs::Stored, move |live| {
        live.engine.rehearse_answer(&request, answer.clone())?;
        let Some(AnswerCheck { check, subject }) = live.engine.check_of_answer(&request, &answer)? else {
            return Ok(None);
        };
        if !check.is_quick() {
            return Ok(Some(CheckFirst { order: check.to_order(), subject }));
        }
        check.run().map_err(|cause| AnswerCheck::refusal(&subject, &cause))?;
        Ok(None)
    });
    let schemas = runtime.schemas.clone();
    Box::pin(async move {
        if let Some(slow) = rehearsed.await? {
            slow.run(schemas).await?;
        }
        Ok(Reply::success(true))
    })
}

fn compact_here(
    runtime: &Arc<Runtime>,
    id: &SessionId,
    instructions: Option<String>,
) -> BoxFuture<'static, Result<Reply>> {
    let shared = runtime.clone();
    let started = runtime.ask(id, Needs::Recipient, move |live| {
        live.admit_work(&shared)?;
        Ok(if live.engine.compact(instructions)? { Some(live.waiters.for_compaction()) } else { None })
    });
    let parked = Error::session_parked(id);
    Box::pin(async move {
        Ok(Reply::Compacted(match started.await? {
            Some(ended) => ended.await.map_err(|_| parked)??,
            None => CompactionComplete { success: true, ..CompactionComplete::default() },
        }))
    })
}

fn with_word_of_unstored_stop(mut error: Error) -> Error {
    match error.code {
        ErrorCode::StoreFull => error.message += " The work has ended all the same, but the stop was not stored.",
        ErrorCode::StoreUnavailable => error.message += " The stop may not be stored, so repeat it.",
        _ => {}
    }
    error
}
