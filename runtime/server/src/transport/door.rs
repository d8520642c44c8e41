use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tenuto_protocol::{Error, ErrorCode, Result};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::either::Either;

use super::Tls;
use crate::Keys;

/// Accepting fails while the process is out of descriptors, and would fail again at once.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(200);
const KEEPALIVE: Duration = Duration::from_secs(15);
/// Every client of a restarted server comes back at once.
const BACKLOG: i32 = 4096;

/// A listening socket, and the tokens that open it.
pub struct Door {
    listener: TcpListener,
    pub address: SocketAddr,
    pub keys: Keys,
    pub tls: Option<Tls>,
}

/// A connection that has yet to shake hands. It does that in its own task, so a slow one holds up nobody.
pub struct Arrival {
    socket: TcpStream,
    tls: Option<Tls>,
    /// The address of this machine that the client connected to.
    pub reached: IpAddr,
}

impl Arrival {
    pub async fn open(self) -> Option<impl AsyncRead + AsyncWrite + Unpin + Send + use<>> {
        let Some(tls) = self.tls else { return Some(Either::Left(self.socket)) };
        // Boxed, so that a connection without TLS does not carry room for it.
        let stream = Box::pin(tls.shake_hands(self.socket)).await;
        let stream = stream.inspect_err(|cause| tracing::debug!("a TLS handshake failed: {cause}")).ok()?;
        Some(Either::Right(Box::new(stream)))
    }
}

impl Door {
    /// Only a loopback address may have no keys.
    pub async fn bind(host: &str, port: u16, keys: Keys, tls: Option<Tls>) -> Result<Self> {
        let refuse = |message| Error::new(ErrorCode::InvalidConfig, message);
        let cannot_listen =
            |cause| refuse(format!("Cannot listen on {host}:{port}: {cause}. Choose another address or port."));
        let addresses: Vec<_> = tokio::net::lookup_host((host, port)).await.map_err(cannot_listen)?.collect();
        if !keys.are_needed() && !addresses.iter().all(|address| address.ip().is_loopback()) {
            return Err(refuse(format!("--no-auth needs a loopback address, and {host} is not one. Use a token.")));
        }
        let listener = TcpListener::bind(&*addresses).await.map_err(cannot_listen)?;
        socket2::SockRef::from(&listener).listen(BACKLOG).map_err(cannot_listen)?;
        Ok(Self { address: listener.local_addr().map_err(cannot_listen)?, listener, keys, tls })
    }

    pub async fn accept(&self) -> Arrival {
        loop {
            match self.listener.accept().await {
                Ok((socket, _)) => {
                    let _ = socket.set_nodelay(true);
                    // A client whose machine vanished would otherwise hold its sessions for ever.
                    let keepalive = socket2::TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE);
                    let _ = socket2::SockRef::from(&socket).set_tcp_keepalive(&keepalive);
                    let reached = socket.local_addr().unwrap_or(self.address).ip();
                    return Arrival { socket, tls: self.tls.clone(), reached };
                }
                Err(cause) => {
                    tracing::warn!("cannot accept a connection: {cause}");
                    tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
                }
            }
        }
    }
}
