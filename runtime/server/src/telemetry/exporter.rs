//! Sends spans as OTLP: to a collector over HTTP, or to a file.

use std::collections::VecDeque;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tenuto_protocol::RUNTIME_VERSION;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::settings::{Collector, Destination, Settings};
use super::span::attribute;
use super::{metrics, protobuf};

const QUEUE_BYTES: usize = 8 << 20;
/// A request ends after the span that takes it past this size.
const REQUEST_BYTES: usize = 512 << 10;
const REQUEST_TIME: Duration = Duration::from_secs(10);
const PAUSES_BEFORE_RETRIES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
const LAST_EXPORT: Duration = Duration::from_secs(1);

static EXPORTER: OnceLock<Exporter> = OnceLock::new();

/// The export of this process's spans, if the environment asks for it.
pub struct Traces(Option<JoinHandle<()>>);

pub(super) struct Exporter {
    pub settings: Settings,
    queue: Mutex<Queue>,
    filled: Notify,
    ending: CancellationToken,
}

#[derive(Default)]
struct Queue {
    spans: VecDeque<Box<RawValue>>,
    bytes: usize,
}

struct Failure {
    cause: String,
    may_pass: bool,
}

impl Traces {
    /// A faulty setting stops only the traces: a sidecar inherits variables that were meant for its application.
    pub fn start() -> Self {
        let settings = Settings::read().inspect_err(|complaint| tracing::warn!("traces are off: {complaint}"));
        Self(settings.ok().flatten().map(|settings| {
            let (queue, filled, ending) = Default::default();
            tokio::spawn(EXPORTER.get_or_init(|| Exporter { settings, queue, filled, ending }).run())
        }))
    }

    /// Gives the spans that wait a moment to get out.
    pub async fn finish(self) {
        if let Some((exporter, task)) = Exporter::get().zip(self.0) {
            exporter.ending.cancel();
            let _ = tokio::time::timeout(LAST_EXPORT, task).await;
        }
    }
}

impl Exporter {
    pub fn get() -> Option<&'static Self> {
        EXPORTER.get()
    }

    pub fn offer(&self, span: Box<RawValue>) {
        let mut queue = self.queue.lock();
        if queue.bytes + span.get().len() > QUEUE_BYTES {
            return metrics::count_spans(false, 1);
        }
        queue.bytes += span.get().len();
        queue.spans.push_back(span);
        self.filled.notify_one();
    }

    async fn run(&self) {
        let mut was_failing = false;
        loop {
            let due = async {
                self.filled.notified().await;
                tokio::time::sleep(self.settings.delay).await;
            };
            let is_last = self.ending.run_until_cancelled(due).await.is_none();
            while let Some(spans) = self.take_some() {
                let sent = self.send(self.envelop(&spans)).await;
                metrics::count_spans(sent.is_ok(), spans.len());
                if let (Err(Failure { cause, .. }), false) = (&sent, was_failing) {
                    tracing::warn!("dropping spans: {cause}. {}", self.cure());
                }
                was_failing = sent.is_err();
            }
            if is_last {
                return;
            }
        }
    }

    fn take_some(&self) -> Option<Vec<Box<RawValue>>> {
        let (mut queue, mut spans, mut bytes) = (self.queue.lock(), Vec::new(), 0);
        while bytes < REQUEST_BYTES
            && let Some(span) = queue.spans.pop_front()
        {
            bytes += span.get().len();
            spans.push(span);
        }
        queue.bytes -= bytes;
        Some(spans).filter(|spans| !spans.is_empty())
    }

    fn envelop(&self, spans: &[Box<RawValue>]) -> String {
        let attributes: Value = self.settings.resource.iter().map(|(key, value)| attribute(key, &**value)).collect();
        let (resource, scope) =
            (json!({ "attributes": attributes }), json!({ "name": "tenuto", "version": RUNTIME_VERSION }));
        let spans = tenuto_protocol::json::encode(&spans);
        format!(r#"{{"resourceSpans":[{{"resource":{resource},"scopeSpans":[{{"scope":{scope},"spans":{spans}}}]}}]}}"#)
    }

    fn cure(&self) -> &'static str {
        match self.settings.destination {
            Destination::Collector(_) => "Check the collector, and the OTEL_EXPORTER_OTLP variables",
            Destination::File(_) => "Check the path in COPILOT_OTEL_FILE_EXPORTER_PATH",
        }
    }

    async fn send(&self, json: String) -> Result<(), Failure> {
        let collector = match &self.settings.destination {
            Destination::Collector(collector) => collector,
            Destination::File(path) => return append(path.clone(), json).await,
        };
        let body = if collector.wants_protobuf { in_protobuf(json).await? } else { json.into_bytes() };
        for pause in PAUSES_BEFORE_RETRIES {
            match post(collector, body.clone()).await {
                Err(failure) if failure.may_pass => self.ending.run_until_cancelled(tokio::time::sleep(pause)).await,
                sent => return sent,
            };
        }
        post(collector, body).await
    }
}

async fn in_protobuf(json: String) -> Result<Vec<u8>, Failure> {
    let encode = move || Ok(protobuf::encode(&serde_json::from_str(&json)?));
    apart("they cannot be encoded", encode).await
}

async fn append(path: PathBuf, json: String) -> Result<(), Failure> {
    // One write keeps the lines of several processes apart.
    apart("their file cannot be written", move || open(&path)?.write_all((json + "\n").as_bytes())).await
}

fn open(path: &Path) -> io::Result<std::fs::File> {
    // Opening a pipe could block for ever.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut options = OpenOptions::new();
    // Spans may hold prompts.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path)
}

/// Keeps `work` off the sessions' thread.
async fn apart<T: Send + 'static>(
    complaint: &str,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, Failure> {
    let done = tokio::task::spawn_blocking(work).await.unwrap_or_else(|cause| Err(cause.into()));
    done.map_err(|cause| Failure { cause: format!("{complaint} ({cause})"), may_pass: false })
}

/// Neither the URL nor the reply is quoted, since either may hold a secret.
async fn post(Collector { url, headers, .. }: &Collector, body: Vec<u8>) -> Result<(), Failure> {
    let no_tls = || Failure { cause: "the system's CA certificates cannot be read".into(), may_pass: false };
    let client = tenuto_model::shared_client(url).await.ok_or_else(no_tls)?;
    match client.post(url.clone()).headers(headers.clone()).timeout(REQUEST_TIME).body(body).send().await {
        Ok(reply) if reply.status().is_success() => Ok(()),
        Ok(reply) => Err(Failure {
            cause: format!("the collector answers {}", reply.status()),
            may_pass: matches!(reply.status().as_u16(), 429 | 502..=504),
        }),
        Err(error) => {
            let cause = format!("the collector cannot be reached ({})", tenuto_model::root_cause(error));
            Err(Failure { cause, may_pass: true })
        }
    }
}
