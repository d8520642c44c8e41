use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tenuto_protocol::{Error, ErrorCode, Result, Secret};
use tokio::net::TcpListener;

use super::token;
use crate::Runtime;
use crate::connection::Connection;

/// Accepting fails while the process is out of descriptors, and would fail again at once.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(200);
const KEEPALIVE: Duration = Duration::from_secs(15);

pub struct TcpServer {
    runtime: Arc<Runtime>,
    listener: TcpListener,
    address: SocketAddr,
    token: Option<Secret>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TcpAccess {
    Token,
    /// Any process on this machine. Only a loopback address allows it.
    Open,
}

impl TcpServer {
    pub async fn bind(runtime: Arc<Runtime>, host: &str, port: u16, access: TcpAccess) -> Result<Self> {
        let refuse = |message| Error::new(ErrorCode::InvalidConfig, message);
        let cannot_listen =
            |cause| refuse(format!("Cannot listen on {host}:{port}: {cause}. Choose another --host or --port."));
        let addresses: Vec<_> = tokio::net::lookup_host((host, port)).await.map_err(cannot_listen)?.collect();
        let token = match access {
            TcpAccess::Token => Some(token::find_or_make(&runtime.options.home)?),
            TcpAccess::Open if addresses.iter().all(|address| address.ip().is_loopback()) => None,
            TcpAccess::Open => {
                return Err(refuse(format!("--no-auth needs a loopback address, and {host} is not one. Use a token.")));
            }
        };
        let listener = TcpListener::bind(&*addresses).await.map_err(cannot_listen)?;
        Ok(Self { runtime, address: listener.local_addr().map_err(cannot_listen)?, listener, token })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Never returns.
    pub async fn serve(self) {
        loop {
            match self.listener.accept().await {
                Ok((socket, _)) => {
                    let _ = socket.set_nodelay(true);
                    // A client whose machine vanished would otherwise hold its sessions for ever.
                    let keepalive = socket2::TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE);
                    let _ = socket2::SockRef::from(&socket).set_tcp_keepalive(&keepalive);
                    let (input, output) = socket.into_split();
                    tokio::spawn(Connection::serve(self.runtime.clone(), self.token.clone(), input, output));
                }
                Err(cause) => {
                    tracing::warn!("cannot accept a connection: {cause}");
                    tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
                }
            }
        }
    }
}
