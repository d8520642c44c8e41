use std::sync::Arc;
use std::time::{Duration, SystemTime};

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

impl Remote {
    /// Makes attempts until one finishes, one fails for good, or the retries are spent.
    pub fn with_retries(
        self: Arc<Self>,
        call_headers: Option<&Headers>,
        attempt: impl Fn() -> Attempt + Send + 'static,
    ) -> BoxStream<'static, ModelEvent> {
        let call_headers = call_headers.cloned().unwrap_or_default();
        Box::pin(stream! {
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
                if !failure.transient || retries == self.max_retries {
                    yield ModelEvent::Failed(failure.report(&self.subject(), &secrets));
                    return;
                }
                let wait = failure.retry_after.unwrap_or_else(|| backoff(retries)).min(self.deadlines.retry_wait);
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

/// The wait that a response asks for, in milliseconds, in seconds or as a date.
pub(super) fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number = |name| header(name)?.parse::<f64>().ok().filter(|number| *number >= 0.0);
    if let Some(seconds) = number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")) {
        return Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    }
    let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}
