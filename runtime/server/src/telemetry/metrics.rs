//! What the process counts. Every label is a word of the program's own, so no caller can add a series or leak into one.

use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tenuto_protocol::{Error, ErrorCode, Outcome, Payload, RUNTIME_VERSION, Result, Usage, json, limits, methods};
use tenuto_store::{Store, StoreResult};

pub use super::instruments::Held;
use super::instruments::{Counters, Gauge, Histogram, Page};

/// `None` is success.
type Verdict = Option<ErrorCode>;

static REQUESTS: Counters<(&str, Verdict)> = Counters::new();
static RUNS: Counters<Outcome> = Counters::new();
static CALLS: Counters<Verdict> = Counters::new();
static MODEL_CALLS: Counters<Verdict> = Counters::new();
static MODEL_TOKENS: Counters<&str> = Counters::new();
static MODEL_CALL_TIME: Histogram = Histogram::new([0.1, 0.25, 0.5, 1., 2.5, 5., 10., 20., 40., 80., 160., 320.]);
static COMMITS: Counters<Verdict> = Counters::new();
static COMMIT_TIME: Histogram =
    Histogram::new([0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 5.]);
static SPANS: Counters<&str> = Counters::new();
static SESSIONS: Gauge = Gauge::new();
static CONNECTIONS: [(&str, Gauge); 3] = [("stdio", Gauge::new()), ("tcp", Gauge::new()), ("http", Gauge::new())];

/// In the order of `CONNECTIONS`.
#[derive(Clone, Copy)]
pub enum Front {
    Stdio,
    Tcp,
    Http,
}

pub fn count_connection(front: Front) -> Held {
    CONNECTIONS[front as usize].1.hold()
}

pub(super) fn count_loaded_session() -> Held {
    SESSIONS.hold()
}

pub fn count_request<T>(method: &'static str, reply: &Result<T>) {
    REQUESTS.add((method, verdict(reply)), 1);
}

/// For a method whose name a client gave.
pub(crate) fn count_when_answered<T: 'static>(
    method: &str,
    reply: BoxFuture<'static, Result<T>>,
) -> BoxFuture<'static, Result<T>> {
    let method = methods::NAMES.iter().copied().find(|known| *known == method).unwrap_or("unknown");
    reply.inspect(move |reply| count_request(method, reply)).boxed()
}

pub(crate) async fn time_commit<T>(commit: impl Future<Output = StoreResult<T>>) -> StoreResult<T> {
    let started = Instant::now();
    let committed = commit.await;
    COMMIT_TIME.observe(started.elapsed());
    COMMITS.add(committed.as_ref().err().map(|error| Error::from(error.clone()).code), 1);
    committed
}

pub(super) fn count_event(payload: &Payload) {
    match payload {
        Payload::RunEnded(ended) => RUNS.add(ended.outcome, 1),
        Payload::ToolComplete(complete) => CALLS.add(complete.error.as_ref().map(|fault| fault.code), 1),
        _ => {}
    }
}

pub(super) fn count_model_call(verdict: Verdict, duration: Duration, usage: Usage) {
    MODEL_CALLS.add(verdict, 1);
    MODEL_CALL_TIME.observe(duration);
    for (kind, tokens) in [
        ("input", usage.input_tokens),
        ("output", usage.output_tokens),
        ("cache_read", usage.cache_read_tokens),
        ("reasoning", usage.reasoning_tokens),
    ] {
        MODEL_TOKENS.add(kind, tokens.unwrap_or(0));
    }
}

pub(super) fn count_spans(were_exported: bool, spans: usize) {
    SPANS.add(if were_exported { "exported" } else { "dropped" }, spans as u64);
}

pub(crate) async fn render(store: &Store) -> String {
    let mut whole = Page::default();
    let page = &mut whole;
    page.family("tenuto_build_info", "gauge", "Always 1.");
    page.sample("tenuto_build_info", &format!("version=\"{RUNTIME_VERSION}\""), 1);
    REQUESTS.write(page, "tenuto_requests_total", "Requests answered, on every front.", |(method, verdict)| {
        format!("method=\"{method}\",{}", code(verdict))
    });
    RUNS.write(page, "tenuto_runs_total", "Runs ended.", |outcome| format!("outcome={}", json::encode(&outcome)));
    CALLS.write(page, "tenuto_calls_total", "Tool calls ended.", code);
    MODEL_CALLS.write(page, "tenuto_model_calls_total", "Model calls ended.", code);
    MODEL_CALL_TIME.write(page, "tenuto_model_call_duration_seconds", "How long model calls took, with retries.");
    MODEL_TOKENS
        .write(page, "tenuto_model_tokens_total", "Tokens, as providers counted.", |it| format!("type=\"{it}\""));
    COMMITS.write(page, "tenuto_commits_total", "Commits to sessions' logs.", code);
    COMMIT_TIME.write(page, "tenuto_commit_duration_seconds", "How long sessions waited for their commits.");
    SPANS.write(page, "tenuto_spans_total", "Spans for the collector.", |outcome| format!("outcome=\"{outcome}\""));
    page.family("tenuto_sessions_loaded", "gauge", "Sessions in memory.");
    page.sample("tenuto_sessions_loaded", "", SESSIONS.value());
    page.family("tenuto_connections", "gauge", "Open connections.");
    for (front, open) in &CONNECTIONS {
        page.sample("tenuto_connections", &format!("front=\"{front}\""), open.value());
    }
    page.family("tenuto_stalls", "gauge", "Runs on the whole store that need no person and cannot go on.");
    for need in ["host", "provider", "resume"] {
        // The other figures matter most when the store is away.
        let Ok(Ok(count)) = tokio::time::timeout(limits::READINESS, store.count_stalls(need)).await else { break };
        page.sample("tenuto_stalls", &format!("needs=\"{need}\""), count);
    }
    whole.0
}

fn verdict<T>(result: &Result<T>) -> Verdict {
    result.as_ref().err().map(|error| error.code)
}

fn code(verdict: Verdict) -> String {
    verdict.map_or_else(|| "code=\"ok\"".into(), |code| format!("code=\"{code}\""))
}
