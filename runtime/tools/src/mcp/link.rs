use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, Tool};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, serve_client_with_lifecycle_and_ct};
use rmcp::transport::IntoTransport;
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::handler::{Gauge, Handler};
use super::http::Trouble;
use super::secrets::Secrets;
use super::{content, stateless};
use crate::Outcome;

/// One initialised connection, which closes when the last call lets go of it.
pub(super) struct Link {
    peer: Peer<RoleClient>,
    pub handler: Arc<Handler>,
    calls: Gauge,
    /// Set when the connection takes no more calls.
    lost: CancellationToken,
    cause: OnceLock<String>,
    closed: CancellationToken,
}

/// Why a call has no result.
pub(super) enum Failure {
    Refused(String),
    Unknown(String),
}

/// Why there is no link.
pub(super) struct Unopened {
    pub cause: String,
    /// The server is there, and answered the handshake with an error.
    pub was_refused: bool,
}

impl From<String> for Unopened {
    fn from(cause: String) -> Self {
        Self { cause, was_refused: false }
    }
}

pub(super) const CLOSED: &str = "it closed the connection";
const TOOL_PAGES: usize = 100;

impl Link {
    /// Also gives the task that serves the connection, which ends with it.
    pub async fn open<T, E, A>(
        transport: T,
        handler: Arc<Handler>,
        handshake: ClientLifecycleMode,
    ) -> Result<(Self, JoinHandle<()>), Unopened>
    where
        T: IntoTransport<RoleClient, E, A>,
        E: std::error::Error + Send + Sync + 'static,
    {
        let closed = CancellationToken::new();
        let service = serve_client_with_lifecycle_and_ct(handler.clone(), transport, handshake, closed.clone()).await;
        let service = service.map_err(|error| match error {
            ClientInitializeError::TransportError { error, .. } => Trouble::from(&error).cause.into(),
            ClientInitializeError::ConnectionClosed(_) => CLOSED.to_owned().into(),
            ClientInitializeError::JsonRpcError(_) => Unopened { cause: error.to_string(), was_refused: true },
            other => other.to_string().into(),
        })?;
        let (peer, lost) = (service.peer().clone(), closed.child_token());
        let link = Self { peer, handler, calls: Gauge::default(), lost, cause: OnceLock::new(), closed };
        Ok((link, tokio::spawn(async { drop(service.waiting().await) })))
    }

    pub async fn tools(&self) -> Result<Vec<Tool>, String> {
        match self.peer.list_all_tools_with_max_pages(TOOL_PAGES).await {
            Ok(listed) => Ok(listed.items),
            Err(_) if self.peer.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) => Ok(Vec::new()),
            Err(error) => {
                let (Failure::Refused(cause) | Failure::Unknown(cause)) = self.judge(error);
                Err(format!("it did not list its tools: {cause}"))
            }
        }
    }

    /// Dropping the future sends `notifications/cancelled`.
    pub async fn call(
        &self,
        params: CallToolRequestParams,
        timeout: Duration,
        secrets: &Secrets,
    ) -> Result<Outcome, Failure> {
        let _call = self.calls.enter();
        let mut unanswered = Unanswered(Some(self));
        let result = tokio::select! {
            biased;
            result = stateless::call(&self.peer, &self.handler, params) => result,
            () = self.closed.cancelled() => Err(ServiceError::TransportClosed),
            () = self.expiry(timeout) => {
                return Err(Failure::Unknown(format!("it reached its `timeout` of {} ms", timeout.as_millis())));
            }
        };
        let result = result.map_err(|error| self.judge(error))?;
        unanswered.0 = None;
        Ok(content::outcome(result, secrets))
    }

    /// Has the handler told of changes to the tools, for as long as it is polled.
    pub async fn listen(&self) -> Infallible {
        stateless::listen(&self.peer, &self.handler).await
    }

    pub fn is_usable(&self) -> bool {
        !self.lost.is_cancelled() && !self.peer.is_transport_closed()
    }

    /// Waits until a call finds the connection broken, and says how.
    pub async fn lost(&self) -> String {
        self.lost.cancelled().await;
        self.cause.get().map_or(CLOSED, String::as_str).into()
    }

    /// Ends the calls and questions under way.
    pub fn close(&self) {
        self.closed.cancel();
    }

    /// The time that a person takes to answer the server does not count against it.
    async fn expiry(&self, timeout: Duration) {
        let questions = &self.handler.questions;
        while tokio::time::timeout(timeout, questions.until(|open| open > 0)).await.is_ok() {
            questions.until(|open| open == 0).await;
        }
    }

    fn judge(&self, error: ServiceError) -> Failure {
        let Trouble { cause, may_have_run, is_fatal } = match error {
            ServiceError::McpError(error) => Trouble {
                cause: format!("{} (code {})", error.message, error.code.0),
                may_have_run: false,
                is_fatal: false,
            },
            ServiceError::TransportSend(error) => Trouble::from(&error),
            ServiceError::TransportClosed => Trouble { cause: CLOSED.into(), may_have_run: true, is_fatal: true },
            ServiceError::ResponseTooLarge { max_line_length } => {
                let cause = format!("its reply was larger than {} MiB", max_line_length >> 20);
                Trouble { cause, may_have_run: true, is_fatal: false }
            }
            other => Trouble { cause: other.to_string(), may_have_run: true, is_fatal: false },
        };
        if is_fatal {
            self.cause.get_or_init(|| cause.clone());
            self.lost.cancel();
        }
        if may_have_run { Failure::Unknown(cause) } else { Failure::Refused(cause) }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.close();
    }
}

/// A question does not say which call it serves, so it is withdrawn only when the last call ends without a result.
struct Unanswered<'a>(Option<&'a Link>);

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(link) = self.0.filter(|link| link.calls.count() == 1) {
            link.handler.abandoned.notify_waiters();
        }
    }
}
