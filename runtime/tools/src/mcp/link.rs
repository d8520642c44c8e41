use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::model::CallToolRequestParams;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, serve_client_with_lifecycle_and_ct};
use rmcp::transport::IntoTransport;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::catalogue::Listing;
use super::handler::{Gauge, Handler};
use super::http::Trouble;
use super::oauth::Challenge;
use super::{requests, stateless};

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

/// What a session asks of a server.
#[derive(Clone)]
pub(super) enum Request {
    Tool(CallToolRequestParams),
    /// A method that only reads, with its params.
    Query(&'static str, Value),
}

/// Why there is no link.
pub(super) struct Unopened {
    pub cause: String,
    pub reason: Reason,
}

/// What a failure says of the next thing to try.
pub(super) enum Reason {
    /// The server is there, and answered with an error.
    Refused,
    /// The address answers as one would that serves the other of the two HTTP transports.
    OtherTransport,
    Challenged(Challenge),
    Other,
}

impl From<String> for Unopened {
    fn from(cause: String) -> Self {
        Self { cause, reason: Reason::Other }
    }
}

impl From<Trouble> for Unopened {
    fn from(Trouble { cause, reason, .. }: Trouble) -> Self {
        Self { cause, reason }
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
            ClientInitializeError::TransportError { error, .. } => Trouble::from(&error).into(),
            ClientInitializeError::ConnectionClosed(_) => CLOSED.to_owned().into(),
            ClientInitializeError::JsonRpcError(_) => Unopened { cause: error.to_string(), reason: Reason::Refused },
            other => other.to_string().into(),
        })?;
        let (peer, lost) = (service.peer().clone(), closed.child_token());
        let link = Self { peer, handler, calls: Gauge::default(), lost, cause: OnceLock::new(), closed };
        Ok((link, tokio::spawn(async { drop(service.waiting().await) })))
    }

    /// A page that fails costs only itself and those after it.
    pub async fn listing(&self) -> Result<Listing, Unopened> {
        let info = self.peer.peer_info();
        let mut listing = Listing {
            has_resources: info.as_ref().is_some_and(|info| info.capabilities.resources.is_some()),
            instructions: info.as_ref().and_then(|info| info.instructions.clone()),
            ..Listing::default()
        };
        let mut cursors: Vec<String> = Vec::new();
        while cursors.len() < TOOL_PAGES {
            let params = cursors.last().map_or_else(|| json!({}), |cursor| json!({"cursor": cursor}));
            let page = match requests::send(&self.peer, requests::named("tools/list", params)).await {
                Ok(page) => page,
                Err(error) => {
                    let Trouble { cause, reason, is_fatal, .. } = self.judge(error);
                    let has_tools = info.is_none_or(|info| info.capabilities.tools.is_some());
                    if is_fatal || matches!(reason, Reason::Challenged(_)) || (has_tools && cursors.is_empty()) {
                        return Err(Unopened { cause: format!("it did not list its tools: {cause}"), reason });
                    }
                    return Ok(Listing { gap: Some(cause).filter(|_| has_tools), ..listing });
                }
            };
            listing.tools.extend(page["tools"].as_array().into_iter().flatten().cloned());
            // Servers end a list with an empty cursor too, or with the last one again.
            match page["nextCursor"].as_str() {
                Some(next) if !next.is_empty() && !cursors.iter().any(|it| it == next) => cursors.push(next.into()),
                _ => return Ok(listing),
            }
        }
        Ok(Listing { gap: Some(format!("it has more than {TOOL_PAGES} pages of them")), ..listing })
    }

    /// Dropping the future sends `notifications/cancelled`.
    pub async fn send(&self, request: Request, timeout: Duration) -> Result<Value, Trouble> {
        let _call = self.calls.enter();
        let mut unanswered = Unanswered(Some(self));
        let answer = async {
            match request {
                Request::Tool(params) => stateless::call(&self.peer, &self.handler, params).await,
                Request::Query(method, params) => requests::send(&self.peer, requests::named(method, params)).await,
            }
        };
        let result = tokio::select! {
            biased;
            result = answer => result,
            () = self.closed.cancelled() => Err(ServiceError::TransportClosed),
            () = self.expiry(timeout) => {
                return Err(Trouble::new(format!("it reached its `timeout` of {} ms", timeout.as_millis()), true, false));
            }
        };
        let result = result.map_err(|error| self.judge(error))?;
        unanswered.0 = None;
        Ok(result)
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

    fn judge(&self, error: ServiceError) -> Trouble {
        let trouble = match error {
            ServiceError::McpError(error) => {
                Trouble::new(format!("{} (code {})", error.message, error.code.0), false, false)
            }
            ServiceError::TransportSend(error) => Trouble::from(&error),
            ServiceError::TransportClosed => Trouble::new(CLOSED.into(), true, true),
            ServiceError::ResponseTooLarge { max_line_length } => {
                Trouble::new(format!("its reply was larger than {} MiB", max_line_length >> 20), true, false)
            }
            other => Trouble::new(other.to_string(), true, false),
        };
        if trouble.is_fatal {
            self.cause.get_or_init(|| trouble.cause.clone());
            self.lost.cancel();
        }
        trouble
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
