use std::sync::Arc;
use std::time::Duration;

use rmcp::model::ProtocolVersion;
use rmcp::service::ClientLifecycleMode;
use tenuto_protocol::McpServerConfig;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::config::Endpoint;
use super::handler::Handler;
use super::http;
use super::link::{CLOSED, Link, Unopened};
use super::secrets::Secrets;
use super::server::Surroundings;
use super::stdio::Child;

/// What one attempt to reach a server has set up, however far it got.
#[derive(Default)]
pub(super) struct Connection {
    child: Option<Child>,
    link: Option<Arc<Link>>,
    service: Option<JoinHandle<()>>,
}

/// For a server to take its leave: to see the end of its stdin, or the deletion of its HTTP session.
pub(super) const FAREWELL: Duration = Duration::from_millis(500);

impl Connection {
    pub async fn open(
        &mut self,
        config: &McpServerConfig,
        surroundings: &Surroundings,
        handler: Handler,
    ) -> Result<Arc<Link>, String> {
        let handler = Arc::new(handler);
        // Probing for the stateless revision first would cost a wait on every older server that ignores the probe.
        match self.attempt(config, surroundings, handler.clone(), ClientLifecycleMode::Initialize).await {
            Err(Unopened { cause, was_refused: true }) => {
                std::mem::take(self).close().await;
                let stateless =
                    ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
                self.attempt(config, surroundings, handler, stateless).await.map_err(|_| cause)
            }
            opened => opened.map_err(|unopened| unopened.cause),
        }
    }

    async fn attempt(
        &mut self,
        config: &McpServerConfig,
        surroundings: &Surroundings,
        handler: Arc<Handler>,
        handshake: ClientLifecycleMode,
    ) -> Result<Arc<Link>, Unopened> {
        let (link, service) = match Endpoint::of(config).map_err(|complaint| format!("it {complaint}"))? {
            Endpoint::Stdio { command } => {
                let (child, transport) = Child::spawn(command, config, surroundings)?;
                self.child = Some(child);
                Link::open(transport, handler, handshake).await?
            }
            Endpoint::Http { url, headers } => {
                Link::open(http::transport(url, headers).await?, handler, handshake).await?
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

/// Cancel safe, and may be called again.
async fn finished(service: &mut Option<JoinHandle<()>>) {
    if let Some(task) = service {
        let _ = task.await;
        *service = None;
    }
}
