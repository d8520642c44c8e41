use std::sync::Arc;
use std::time::Duration;

use rmcp::model::ProtocolVersion;
use rmcp::service::ClientLifecycleMode;
use tenuto_protocol::McpServerConfig;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::config::{Endpoint, HttpTransport};
use super::handler::Handler;
use super::http::{self, Trouble};
use super::http_client::HttpClient;
use super::link::{CLOSED, Link, Reason, Unopened};
use super::oauth::{Authorizer, Challenge};
use super::secrets::Secrets;
use super::server::Surroundings;
use super::sse::SseTransport;
use super::stdio::Child;

/// What one attempt to reach a server has set up, however far it got.
#[derive(Default)]
pub(super) struct Connection {
    child: Option<Child>,
    link: Option<Arc<Link>>,
    service: Option<JoinHandle<()>>,
}

struct Attempt<'a> {
    config: &'a McpServerConfig,
    surroundings: &'a Surroundings,
    endpoint: Endpoint<'a>,
    handler: Arc<Handler>,
    authorizer: Option<Arc<Authorizer>>,
}

/// For a server to take its leave: to see the end of its stdin, or the deletion of its HTTP session.
pub(super) const FAREWELL: Duration = Duration::from_millis(500);
const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

impl Connection {
    pub async fn open(
        &mut self,
        config: &McpServerConfig,
        surroundings: &Surroundings,
        handler: Handler,
        authorizer: Option<Arc<Authorizer>>,
    ) -> Result<Arc<Link>, Unopened> {
        let mut attempt = Attempt {
            config,
            surroundings,
            authorizer,
            handler: Arc::new(handler),
            endpoint: Endpoint::of(config).map_err(|complaint| format!("it {complaint}"))?,
        };
        // Probing for the stateless revision first would cost a wait on every older server that ignores the probe.
        let first = match self.attempt(&attempt, ClientLifecycleMode::Initialize).await {
            Ok(link) => return Ok(link),
            Err(first) => first,
        };
        let handshake = match (&first.reason, &mut attempt.endpoint) {
            (Reason::Refused, _) => {
                ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
            }
            // Many configs give only a URL, or the transport that their server had before.
            (Reason::OtherTransport, Endpoint::Http { transport, .. }) => {
                *transport = match transport {
                    HttpTransport::Streamable => HttpTransport::Sse,
                    HttpTransport::Sse => HttpTransport::Streamable,
                };
                ClientLifecycleMode::Initialize
            }
            _ => return Err(first),
        };
        std::mem::take(self).close().await;
        let second = self.attempt(&attempt, handshake).await;
        second.map_err(|second| if matches!(second.reason, Reason::Challenged(_)) { second } else { first })
    }

    async fn attempt(&mut self, attempt: &Attempt<'_>, handshake: ClientLifecycleMode) -> Result<Arc<Link>, Unopened> {
        let handler = attempt.handler.clone();
        let (link, service) = match &attempt.endpoint {
            Endpoint::Stdio { command } => {
                let (child, transport) = Child::spawn(command, attempt.config, attempt.surroundings)?;
                self.child = Some(child);
                Link::open(transport, handler, handshake).await?
            }
            Endpoint::Http { url, headers, transport } => {
                let client = HttpClient::new(http::client(url.clone()).await?, attempt.authorizer.clone());
                if *transport == HttpTransport::Sse {
                    let stream = SseTransport::open(client, url, headers.clone()).await;
                    Link::open(stream.map_err(|error| Trouble::from(&error))?, handler, handshake).await?
                } else {
                    Link::open(http::transport(client, url, headers.clone()), handler, handshake).await?
                }
            }
        };
        self.service = Some(service);
        Ok(self.link.insert(Arc::new(link)).clone())
    }

    /// Waits until the connection breaks, and says how.
    pub async fn ended(&mut self, link: &Link) -> String {
        let Self { child, service, .. } = self;
        tokio::select! {
            cause = link.lost() => cause,
            () = finished(service) => CLOSED.into(),
            Some(()) = async { child.as_mut()?.exited().await; Some(()) } => CLOSED.into(),
        }
    }

    /// Gives up a broken connection, and gives what its process left to explain that.
    pub async fn retire(mut self, secrets: &Secrets, halt: &CancellationToken) -> String {
        let Some(child) = self.child.take() else {
            // Other calls over HTTP have streams of their own, and may yet be answered.
            if let Some(link) = self.link.take().as_ref().map(Arc::downgrade) {
                let halt = halt.clone();
                tokio::spawn(async move {
                    halt.run_until_cancelled(finished(&mut self.service)).await;
                    link.upgrade().inspect(|link| link.close());
                });
            }
            return String::new();
        };
        // The replies that a process wrote before it exited are still to be read.
        let _ = timeout(FAREWELL, finished(&mut self.service)).await;
        self.link.inspect(|link| link.close());
        child.end().await.describe(secrets)
    }

    pub async fn close(mut self) {
        self.link.inspect(|link| link.close());
        match self.child {
            Some(child) => drop(child.end().await),
            None => drop(timeout(FAREWELL, finished(&mut self.service)).await),
        }
    }
}

/// What a server says to a client without a token. Gives `None` if it lists its tools to anybody.
pub(super) async fn challenge_of(config: &McpServerConfig) -> Result<Option<Challenge>, String> {
    let surroundings = Surroundings::default();
    let mut connection = Connection::default();
    let probe = async {
        let handler = Handler::new(String::new(), surroundings.elicit.clone());
        connection.open(config, &surroundings, handler, None).await?.listing().await
    };
    let probed = timeout(PROBE_TIMEOUT, probe).await;
    connection.close().await;
    match probed {
        Ok(Ok(_)) => Ok(None),
        Ok(Err(Unopened { reason: Reason::Challenged(challenge), .. })) => Ok(Some(challenge)),
        Ok(Err(Unopened { cause, .. })) => Err(Secrets::of(config).hide(&cause)),
        Err(_) => Err(format!("it gave no answer in {} s", PROBE_TIMEOUT.as_secs())),
    }
}

/// Cancel safe, and may be called again.
async fn finished(service: &mut Option<JoinHandle<()>>) {
    if let Some(task) = service {
        let _ = task.await;
        *service = None;
    }
}
