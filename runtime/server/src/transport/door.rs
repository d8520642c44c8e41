use std::net::SocketAddr;
use std::time::Duration;

use tenuto_protocol::{Error, ErrorCode, Result};
use tokio::net::{TcpListener, TcpStream};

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
}

impl Door {
    /// Only a loopback address may have no keys.
    pub async fn bind(host: &str, port: u16, keys: Keys) -> Result<Self> {
        let refuse = |message| Error::new(ErrorCode::InvalidConfig, message);
        let cannot_listen =
            |cause| refuse(format!("Cannot listen on {host}:{port}: {cause}. Choose another address or port."));
        let addresses: Vec<_> = tokio::net::lookup_host((host, port)).await.map_err(cannot_listen)?.collect();
        if !keys.are_needed() && !addresses.iter().all(|address| address.ip().is_loopback()) {
            return Err(refuse(format!("--no-auth needs a loopback address, and {host} is not one. Use a token.")));
        }
        let listener = TcpListener::bind(&*addresses).await.map_err(cannot_listen)?;
        socket2::SockRef::from(&listener).listen(BACKLOG).map_err(cannot_listen)?;
        Ok(Self { address: listener.local_addr().map_err(cannot_listen)?, listener, keys })
    }

    pub async fn accept(&self) -> TcpStream {
        loop {
            match self.listener.accept().await {
                Ok((socket, _)) => {
                    let _ = socket.set_nodelay(true);
                    // A client whose machine vanished would otherwise hold its sessions for ever.
                    let keepalive = socket2::TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE);
                    let _ = socket2::SockRef::from(&socket).set_tcp_keepalive(&keepalive);
                    return socket;
                }
                Err(cause) => {
                    tracing::warn!("cannot accept a connection: {cause}");
                    tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
                }
            }
        }
    }
}
