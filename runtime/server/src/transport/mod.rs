//! The ways in which a client reaches the runtime.

mod door;
mod stdio;
mod tls;
mod token;

use std::sync::Arc;

use tenuto_protocol::peer::{Handler, Peer};

pub use self::door::Door;
pub use self::tls::Tls;
pub(crate) use self::token::owner_token;
use crate::connection::Connection;
use crate::metrics::{self, Front};
use crate::{Keys, Node};

/// Serves the process that launched this one, until it closes stdin.
pub async fn serve_stdio(node: Arc<Node>) {
    let _counted = metrics::count_connection(Front::Stdio);
    match stdio::open() {
        Ok((input, output, _unblocked)) => Connection::serve(node, Keys::default(), input, output).await,
        Err(cause) => tracing::error!("cannot use stdin and stdout: {cause}"),
    }
}

/// As [`serve_stdio`], for a front that speaks another protocol.
pub async fn serve_peer_on_stdio(peer: &Peer, handler: &impl Handler) {
    let _counted = metrics::count_connection(Front::Stdio);
    match stdio::open() {
        Ok((input, output, _unblocked)) => peer.run(input, output, handler).await,
        Err(cause) => tracing::error!("cannot use stdin and stdout: {cause}"),
    }
}

/// Never returns.
pub async fn serve_tcp(node: Arc<Node>, door: Door) {
    loop {
        let (arrival, node, keys) = (door.accept().await, node.clone(), door.keys.clone());
        tokio::spawn(async move {
            let _counted = metrics::count_connection(Front::Tcp);
            let Some((input, output)) = arrival.open().await.map(tokio::io::split) else { return };
            Connection::serve(node, keys, input, output).await;
        });
    }
}
