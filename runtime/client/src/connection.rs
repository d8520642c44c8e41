use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use serde::Deserialize;
use serde_json::value::RawValue;
use socket2::{SockRef, TcpKeepalive};
use tenuto_protocol::methods::{Connect, OBSERVED, SESSION_EVENT, SESSION_LIFECYCLE};
use tenuto_protocol::peer::{Handler, Peer};
use tenuto_protocol::{
    ClientHello, ConnectParams, Connected, EXTENSION_VERSION, Error, ErrorCode, EventJson, Lifecycle, LifecycleKind,
    ObservedEvent, Result, Secret, SessionId, limits,
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::fanout::Entry;
use crate::link::Link;
use crate::outage::{Backoff, PATIENCE};
use crate::{callback, pending, tls};

/// A runtime that listens on TCP.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Remote {
    /// `host:port`, which may follow `tcp://` or `http://`, or a port alone for loopback. After `tls://`, it is
    /// reached with TLS.
    pub address: String,
    pub token: Option<Secret>,
    /// How long to keep trying after the connection drops. Calls wait as long, and then the client closes. With the
    /// default, `u64::MAX`, it tries for as long as it lives, and a call waits for 5 s.
    #[serde(default = "default_reconnect_ms")]
    pub reconnect_ms: u64,
    /// Recorded with every answer that this client gives.
    pub name: Option<String>,
}

/// One connection. Dropping it closes it.
pub(crate) struct Connection {
    pub peer: Peer,
    input_ended: watch::Receiver<bool>,
}

/// Takes what the runtime sends unasked.
struct Inbound {
    link: Arc<Link>,
    input_ended: watch::Sender<bool>,
}

pub(crate) const TIME_TO_CONNECT: Duration = Duration::from_secs(30);
const TLS_SCHEME: &str = "tls://";
/// A client that only listens would otherwise never learn that the runtime's machine has gone.
const KEEPALIVE: Duration = Duration::from_secs(15);

fn default_reconnect_ms() -> u64 {
    u64::MAX
}

impl Remote {
    pub fn new(address: impl Into<String>, token: Option<Secret>) -> Self {
        Self { address: address.into(), token, reconnect_ms: default_reconnect_ms(), name: None }
    }

    pub(crate) fn time_to_reconnect(&self) -> Option<Duration> {
        (self.reconnect_ms != u64::MAX).then(|| Duration::from_millis(self.reconnect_ms))
    }

    pub(crate) async fn dial(&self, link: &Arc<Link>) -> Result<(Connection, Connected)> {
        let address = self.socket_address();
        let unreachable = |cause: std::io::Error| {
            let message = format!("Could not reach {address}: {cause}. Check the address, and that the runtime is up.");
            Error::new(ErrorCode::ConnectionLost, message)
        };
        let stream = timeout(TIME_TO_CONNECT, TcpStream::connect(&*address)).await;
        let stream = stream.unwrap_or_else(|late| Err(late.into())).map_err(unreachable)?;
        stream.set_nodelay(true).map_err(unreachable)?;
        let keepalive = TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE);
        SockRef::from(&stream).set_tcp_keepalive(&keepalive).map_err(unreachable)?;
        if self.address.trim().starts_with(TLS_SCHEME) {
            let stream = timeout(TIME_TO_CONNECT, tls::shake_hands(&address, stream)).await;
            let stream = stream.unwrap_or_else(|late| Err(late.into())).map_err(|cause| {
                let cure = "Check that the runtime has --tls-cert for this name, and that the system or SSL_CERT_FILE \
                            trusts its issuer.";
                Error::new(ErrorCode::ConnectionLost, format!("TLS with {address} failed: {cause}. {cure}"))
            })?;
            let (input, output) = tokio::io::split(stream);
            return Connection::open(link, input, output, self.token.clone(), self.name.clone()).await;
        }
        let (input, output) = stream.into_split();
        Connection::open(link, input, output, self.token.clone(), self.name.clone()).await
    }

    /// Connects again and resumes every session. The link stays down meanwhile, so nothing overtakes the resumes.
    pub(crate) async fn redial(&self, link: &Arc<Link>) -> Result<Connection> {
        let dropped = Instant::now();
        let limit = self.time_to_reconnect().unwrap_or(Duration::MAX);
        let mut cause = String::new();
        let mut backoff = Backoff::brisk();
        let mut has_warned = false;
        while dropped.elapsed() < limit {
            let Ok(dialled) = timeout(limit.saturating_sub(dropped.elapsed()), self.dial(link)).await else { break };
            let rejoined = async {
                let (connection, _) = dialled?;
                let sessions = link.attachments();
                let resumes = sessions.iter().map(|session| pending::rejoin(link, &connection.peer, session));
                join_all(resumes).await.into_iter().collect::<Result<()>>()?;
                Ok(connection)
            };
            match rejoined.await {
                Err(error) if is_final(&error) => return Err(error),
                Err(error) => cause = format!(" The last attempt: {error}"),
                Ok(connection) => {
                    if link.attachments().iter().all(|session| session.outage.lock().is_none()) {
                        let mut names = link.names.lock();
                        *names = names.pop().into_iter().collect();
                    }
                    return Ok(connection);
                }
            }
            if !has_warned && dropped.elapsed() > PATIENCE {
                has_warned = true;
                link.warn(format!("The connection to {} dropped, and the client keeps trying.{cause}", self.address));
            }
            backoff.wait().await;
        }
        let Self { address, reconnect_ms, .. } = self;
        let message = format!(
            "The connection to {address} dropped and did not come back within {reconnect_ms} ms. \
             Connect again and resume the session.{cause}"
        );
        Err(Error::new(ErrorCode::ConnectionLost, message))
    }

    fn socket_address(&self) -> Cow<'_, str> {
        let address = self.address.trim();
        let address =
            ["tcp://", "http://", TLS_SCHEME].iter().find_map(|scheme| address.strip_prefix(scheme)).unwrap_or(address);
        let address = address.trim_end_matches('/');
        match address.trim_start_matches(':').parse::<u16>() {
            Ok(port) => format!("127.0.0.1:{port}").into(),
            Err(_) => address.into(),
        }
    }
}

/// Whether the runtime has turned this client away, as it would again.
fn is_final(error: &Error) -> bool {
    use ErrorCode::{AuthenticationFailed, AuthenticationNotConfigured, AuthenticationRequired, VersionTooOld};
    matches!(error.code, AuthenticationFailed | AuthenticationNotConfigured | AuthenticationRequired | VersionTooOld)
}

/// Whether another connection may fare better.
pub(crate) fn is_passing(error: &Error) -> bool {
    matches!(error.code, ErrorCode::ConnectionLost | ErrorCode::ShuttingDown)
}

impl Connection {
    pub async fn open(
        link: &Arc<Link>,
        input: impl AsyncRead + Unpin + Send + 'static,
        output: impl AsyncWrite + Unpin + Send + 'static,
        token: Option<Secret>,
        name: Option<String>,
    ) -> Result<(Self, Connected)> {
        let (ended, input_ended) = watch::channel(false);
        let connection = Self { peer: Peer::default(), input_ended };
        let (peer, inbound) = (connection.peer.clone(), Inbound { link: link.clone(), input_ended: ended });
        tokio::spawn(async move { peer.run(input, output, &inbound).await });

        let hello = ClientHello { version: EXTENSION_VERSION.into(), min_version: None, name };
        let reply = connection.peer.call::<Connect>(&ConnectParams { token, tenuto: Some(hello) });
        let silent = |_| Error::new(ErrorCode::Timeout, "The handshake got no answer. Is the other end Tenuto?");
        let connected = timeout(TIME_TO_CONNECT, reply).await.map_err(silent)??;
        link.names.lock().push(connected.tenuto.client.clone());
        Ok((connection, connected))
    }

    /// Waits until nothing more will arrive.
    pub async fn dropped(&mut self) {
        let _ = self.input_ended.wait_for(|ended| *ended).await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.peer.close();
    }
}

impl Inbound {
    fn take_event(&self, params: &str) -> Option<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            session_id: SessionId,
            event: Box<RawValue>,
        }
        let Params { session_id, event } = serde_json::from_str(params).ok()?;
        self.link.attachment(&session_id)?.take(&self.link, EventJson::from(event));
        Some(())
    }

    fn take_observed(&self, params: &str) -> Option<()> {
        let ObservedEvent { observer_id, event } = serde_json::from_str(params).ok()?;
        self.link.observers.lock().get(&observer_id)?.publish(Entry::new(event).ok()?);
        Some(())
    }

    fn take_lifecycle(&self, params: &str) -> Option<()> {
        let change: Lifecycle = serde_json::from_str(params).ok()?;
        if change.kind == LifecycleKind::Deleted
            && let Some(session) = self.link.attachment(&change.session_id).filter(|it| it.fanout.is_live())
        {
            self.link.detach(&session, Error::session_not_found(&session.id, "It was deleted. Create another."));
        }
        self.link.lifecycle.send(change).ok().map(drop)
    }
}

impl Handler for Inbound {
    fn request(&self, method: &str, params: &str) -> BoxFuture<'static, Result<Box<RawValue>>> {
        callback::serve(&self.link, method, params).boxed()
    }

    fn notification(&self, method: &str, params: &str) -> Option<BoxFuture<'static, ()>> {
        match method {
            SESSION_EVENT => self.take_event(params),
            OBSERVED => self.take_observed(params),
            SESSION_LIFECYCLE => self.take_lifecycle(params),
            _ => None,
        };
        None
    }

    fn frame_limit(&self) -> usize {
        limits::FRAME_BYTES_TO_CLIENT
    }

    fn input_ended(&self) {
        self.input_ended.send_replace(true);
    }
}
