use std::sync::Arc;
use std::time::Duration;

use async_stream::stream;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::HeaderMap;
use tenuto_engine::ModelEvent;
use tenuto_protocol::Headers;

use super::Remote;
use crate::failure::Failure;

/// One try at a model call. It ends with `Finished` or with a failure.
pub(crate) type Attempt = BoxStream<'static, Result<ModelEvent, Failure>>;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const DEFAULT_RETRIES: u32 = 3;
/// A longer wait for a busy provider is left to the session, which can try another model or be unloaded meanwhile.
const BRIEF_WAIT: Duration = Duration::from_secs(1);

impl Remote {
    /// Makes attempts until one finishes, one fails for good, or the retries are spent.
    pub fn with_retries(
        self: Arc<Self>,
        call_headers: Option<&Headers>,
        attempt: impl Fn() -> Attempt + Send + 'static,
    ) -> BoxStream<'static, ModelEvent> {
        let call_headers = call_headers.cloned().unwrap_or_default();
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
                let mut secrets = self.secrets.clone();
                secrets.add_headers(&call_headers);
                let wait = failure.retry_after.unwrap_or_else(|| backoff(retries)).min(self.deadlines.retry_wait);
                let is_spent = retries >= self.max_retries.unwrap_or(DEFAULT_RETRIES);
                let is_left_to_session =
                    failure.is_busy && self.max_retries.is_none() && (was_busy || wait >= BRIEF_WAIT);
                if !failure.transient || is_spent || is_left_to_session {
                    yield ModelEvent::Failed(failure.report(&self.subject(), &secrets, self.max_retries));
                    return;
                }
                was_busy |= failure.is_busy;
                let reason = failure.reason(&self.subject(), &secrets);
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
