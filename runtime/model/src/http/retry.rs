use std::sync::Arc;
use std::time::Duration;

use async_stream::stream;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use reqwest::header::HeaderMap;
use tenuto_engine::{ModelEvent, ModelFailure};
use tenuto_protocol::ErrorCode;

use super::{CallHeaders, Remote};
use crate::failure::{Failure, leaves_a_retry};

/// One try at a model call. It ends with `Finished` or with a failure.
pub(crate) type Attempt = BoxStream<'static, Result<ModelEvent, Failure>>;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const DEFAULT_RETRIES: u32 = 3;
/// A longer wait for a busy provider is left to the session, which can try another model or be unloaded meanwhile.
const BRIEF_WAIT: Duration = Duration::from_secs(1);

impl Remote {
    /// Makes attempts until one finishes, one fails for good, or the retries are spent. The last failure then goes through
    /// `diagnose`, which may find a better cause for it.
    pub fn with_retries(
        self: Arc<Self>,
        headers: Arc<CallHeaders>,
        earlier_tries: Option<u32>,
        attempt: impl Fn() -> Attempt + Send + 'static,
        diagnose: impl Fn(Failure) -> BoxFuture<'static, (Failure, Vec<ModelEvent>)> + Send + 'static,
    ) -> BoxStream<'static, ModelEvent> {
        Box::pin(stream! {
            let mut was_busy = false;
            for retries in 0.. {
                let mut events = attempt();
                let failure = loop {
                    match events.next().await {
                        Some(Ok(event)) => yield event,
                        Some(Err(failure)) => break failure,
                        None => return,
                    }
                };
                drop(events);
                let wait = failure.retry_after.unwrap_or_else(|| backoff(retries)).min(self.deadlines.retry_wait);
                let tries_before = earlier_tries.unwrap_or(0).saturating_add(retries);
                let is_spent = match self.max_retries {
                    Some(most) => tries_before >= most,
                    None => retries >= DEFAULT_RETRIES,
                };
                let session_may_retry = leaves_a_retry(self.max_retries, earlier_tries.and(Some(tries_before)));
                // The session that comes back after a wait of its own has no use for a brief one.
                let has_waited = was_busy || earlier_tries.is_some_and(|tries| tries > 0);
                let is_left_to_session = failure.is_busy && session_may_retry && (has_waited || wait >= BRIEF_WAIT);
                if failure.code == ErrorCode::ConnectionLost {
                    yield ModelEvent::ProviderLost;
                    return;
                }
                if !failure.transient || is_spent || is_left_to_session {
                    let (mut failure, bills) = diagnose(failure).await;
                    for bill in bills {
                        yield bill;
                    }
                    if self.has_own_retry_wait && failure.retry_after.is_some() {
                        failure.retry_after = Some(wait);
                    }
                    let report = failure.report(&self.subject(), &self.secrets_of(&headers), session_may_retry);
                    yield ModelEvent::Failed(ModelFailure { tries: tries_before.saturating_add(1), ..report });
                    return;
                }
                was_busy |= failure.is_busy;
                let reason = failure.reason(&self.subject(), &self.secrets_of(&headers));
                yield ModelEvent::Retrying { reason: format!("{reason} Trying again in {:.1} s.", wait.as_secs_f64()) };
                tokio::time::sleep(wait).await;
            }
        })
    }
}

/// The jitter keeps sessions that failed together from coming back together.
fn backoff(retries: u32) -> Duration {
    (FIRST_WAIT * 3u32.saturating_pow(retries)).mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// Whether a response says that another attempt is worth making. OpenAI's and Anthropic's may, whatever the status.
pub(super) fn advice(headers: &HeaderMap) -> Option<bool> {
    headers.get("x-should-retry")?.to_str().ok()?.parse().ok()
}
