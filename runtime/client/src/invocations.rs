use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use serde_json::json;
use tenuto_protocol::events::ExternalToolRequested;
use tenuto_protocol::methods::{AnswerForm, AnswerRequest, AnswerTool, Method};
use tenuto_protocol::{
    AnswerParams, CallId, Decision, DecisionKind, Error, ErrorCode, Form, FormAction, FormAnswer, FormAnswerParams,
    FormParams, PermissionRequest, RequestId, RequestKind, ResultType, SessionId, ToolAnswer, ToolAnswerParams,
    ToolResult,
};
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;

use crate::attachment::Attachment;
use crate::callback::CallbackHandler;
use crate::handler::{PermissionHandler, ToolHandler};
use crate::link::Link;
use crate::{HandlerError, Invocation, PermissionAsk, Stop, Stopped, Verdict};

/// The handlers that are at work, by request. A call keeps its request id on every attempt.
///
/// Each lasts until its answer is acknowledged, so that a request that comes again meanwhile starts nothing.
#[derive(Default)]
pub(crate) struct Invocations {
    running: Mutex<HashMap<Key, Running>>,
    one_ended: Notify,
}

type Key = (SessionId, RequestId);
type Running = (Arc<Handling>, JoinHandle<()>);

struct Handling {
    kind: RequestKind,
    stop: watch::Sender<Option<ErrorCode>>,
    /// This client left the session while the request was still open.
    abandoned: AtomicBool,
}

const RETRY_PAUSE: Duration = Duration::from_secs(1);

impl Invocations {
    pub fn run_tool(link: &Arc<Link>, session: &Attachment, handler: ToolHandler, call: ExternalToolRequested) {
        Self::start(link, session, call.request_id.clone(), RequestKind::Tool, |link, handling| async move {
            let (session_id, request_id) = (call.session_id.clone(), call.request_id.clone());
            let invocation = Invocation {
                session_id: call.session_id,
                request_id: call.request_id,
                call_id: call.call_id,
                tool_call_id: call.tool_call_id,
                tool_name: call.tool_name,
                arguments: call.arguments,
                working_directory: call.working_directory,
                attempt: call.attempt,
                stop: handling.stop(),
            };
            let (result, error) = match handling.run(async { handler(invocation).await }).await {
                Ok(result) => (Some(result), None),
                // An error would be stored as the call's result, though nobody knows how far the handler got.
                Err(_) if handling.abandoned.load(Ordering::SeqCst) => return,
                Err(error) => (None, Some(error.to_string())),
            };
            let mut answer = ToolAnswerParams { session_id, request_id, result, error };
            if let Err(refusal) = handling.deliver::<AnswerTool>(&link, &answer).await {
                (answer.result, answer.error) = (Some(unusable(&refusal)), None);
                let _ = handling.deliver::<AnswerTool>(&link, &answer).await;
            }
        });
    }

    pub fn ask(
        link: &Arc<Link>,
        session: &Attachment,
        handler: PermissionHandler,
        request_id: RequestId,
        call_id: CallId,
        request: PermissionRequest,
    ) {
        let session_id = session.id.clone();
        Self::start(link, session, request_id.clone(), RequestKind::Permission, |link, handling| async move {
            let stop = handling.stop();
            let ask = PermissionAsk {
                session_id: session_id.clone(),
                request_id: request_id.clone(),
                call_id,
                request,
                stop,
            };
            let denial = Decision { kind: DecisionKind::UserNotAvailable, feedback: None };
            let (decision, arguments) = match handling.run(async { handler(ask).await }).await {
                _ if handling.stop().reason().is_some() => return,
                Ok(Verdict::LeaveOpen) => return,
                Ok(Verdict::Answer { decision, arguments }) => (decision, arguments),
                Err(_) => (denial.clone(), None),
            };
            let mut answer = AnswerParams { session_id, request_id, answer: json!(decision), arguments, by: None };
            if handling.deliver::<AnswerRequest>(&link, &answer).await.is_err() {
                (answer.answer, answer.arguments) = (json!(denial), None);
                let _ = handling.deliver::<AnswerRequest>(&link, &answer).await;
            }
        });
    }

    pub fn fill_in(
        link: &Arc<Link>,
        session: &Attachment,
        handler: CallbackHandler,
        request_id: RequestId,
        form: Form,
    ) {
        let session_id = session.id.clone();
        Self::start(link, session, request_id.clone(), RequestKind::Form, |link, handling| async move {
            let form = json!(FormParams { session_id: session_id.clone(), form });
            let given = handling.run(async { handler(form, handling.stop()).await }).await;
            if handling.stop().reason().is_some() {
                return;
            }
            let cancel = FormAnswer { action: FormAction::Cancel, content: None };
            let result =
                given.ok().and_then(|given| tenuto_protocol::json::decode(&given).ok()).unwrap_or(cancel.clone());
            let answer = FormAnswerParams { session_id, request_id, result };
            if handling.deliver::<AnswerForm>(&link, &answer).await.is_err() {
                let _ = handling.deliver::<AnswerForm>(&link, &FormAnswerParams { result: cancel, ..answer }).await;
            }
        });
    }

    fn start<F: Future<Output = ()> + Send + 'static>(
        link: &Arc<Link>,
        session: &Attachment,
        request: RequestId,
        kind: RequestKind,
        work: impl FnOnce(Arc<Link>, Arc<Handling>) -> F,
    ) {
        let key = (session.id.clone(), request);
        let mut invocations = link.invocations.running.lock();
        let is_in_hand = invocations.get(&key).is_some_and(|(handling, _)| handling.stop().reason().is_none());
        if is_in_hand || session.fanout.why_ended().is_some() {
            return;
        }
        // Two attempts at one call never overlap.
        let cleaning_up = invocations.remove(&key).filter(|_| kind == RequestKind::Tool).map(|(_, task)| task);
        let handling = Arc::new(Handling { kind, stop: watch::Sender::default(), abandoned: AtomicBool::new(false) });
        let work = work(link.clone(), handling.clone());
        let task = tokio::spawn({
            let (link, key, handling) = (link.clone(), key.clone(), handling.clone());
            async move {
                if let Some(earlier) = cleaning_up {
                    let _ = earlier.await;
                }
                work.await;
                let mut invocations = link.invocations.running.lock();
                if invocations.get(&key).is_some_and(|(latest, _)| Arc::ptr_eq(latest, &handling)) {
                    invocations.remove(&key);
                }
                link.invocations.one_ended.notify_waiters();
            }
        });
        invocations.insert(key, (handling, task));
    }

    /// The request has ended.
    pub fn settle(&self, session: &SessionId, request: &RequestId, reason: Option<ErrorCode>) {
        if let Some((handling, _)) = self.running.lock().get(&(session.clone(), request.clone())) {
            handling.signal(reason.unwrap_or(ErrorCode::Cancelled));
        }
    }

    /// This client has left the session, whose requests stay open.
    pub fn abandon(&self, session: &SessionId, reason: ErrorCode) {
        for (_, (handling, _)) in self.running.lock().iter().filter(|((owner, _), _)| owner == session) {
            if handling.stop().reason().is_none() {
                handling.abandoned.store(true, Ordering::SeqCst);
                handling.signal(reason);
            }
        }
    }

    /// Whether a handler has the request, and has not been told to stop.
    pub fn is_working_on(&self, session: &SessionId, request: &RequestId) -> bool {
        let invocations = self.running.lock();
        invocations
            .get(&(session.clone(), request.clone()))
            .is_some_and(|(handling, _)| handling.stop().reason().is_none())
    }

    /// Whether a handler of one of these kinds is at work for the session, or has an answer on its way.
    pub fn has_any(&self, session: &SessionId, counts: impl Fn(RequestKind) -> bool) -> bool {
        self.running.lock().iter().any(|((owner, _), (handling, _))| owner == session && counts(handling.kind))
    }

    pub async fn tools_finished(&self) {
        loop {
            let ended = self.one_ended.notified();
            if self.running.lock().values().all(|(handling, _)| handling.kind != RequestKind::Tool) {
                return;
            }
            ended.await;
        }
    }
}

impl Handling {
    fn stop(&self) -> Stop {
        Stop(self.stop.subscribe())
    }

    fn signal(&self, reason: ErrorCode) {
        self.stop.send_modify(|first| *first = first.or(Some(reason)));
    }

    async fn run<T>(&self, handler: impl Future<Output = Result<T, HandlerError>>) -> Result<T, HandlerError> {
        if let Some(reason) = self.stop().reason() {
            return Err(Stopped(reason).into());
        }
        AssertUnwindSafe(handler).catch_unwind().await.unwrap_or_else(|_| Err("The handler panicked.".into()))
    }

    /// Fails only if the answer itself is at fault. While the store or the session's owner is, it keeps trying.
    async fn deliver<M: Method>(&self, link: &Link, answer: &M::Params) -> Result<(), Error> {
        use ErrorCode::{FrameTooLarge, InvalidArguments, InvalidParams, TooDeep};
        while let Err(refusal) = link.call_until_answered::<M>(answer).await {
            if matches!(refusal.code, InvalidParams | InvalidArguments | FrameTooLarge | TooDeep) {
                return Err(refusal);
            }
            if self.stop().or(tokio::time::sleep(RETRY_PAUSE)).await.is_err() {
                break;
            }
        }
        Ok(())
    }
}

/// The model must not take the call for one that had no effect.
fn unusable(refusal: &Error) -> ToolAnswer {
    ToolAnswer::Full(ToolResult {
        text_result_for_llm: "The tool ran, but its result could not be used. Check before you repeat it.".into(),
        result_type: Some(ResultType::Failure),
        error: Some(format!("The handler's result was refused: {refusal}")),
        ..ToolResult::default()
    })
}
