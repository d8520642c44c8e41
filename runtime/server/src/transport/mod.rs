//! The ways in which a client reaches the runtime.

mod door;
mod tls;
mod token;

use std::sync::Arc;

pub use self::door::Door;
pub use self::tls::Tls;
pub(crate) use self::token::owner_token;
use crate::connection::Connection;
use crate::metrics::{self, Front};
use crate::{Keys, Node};

/// Serves the process that launched this one, until it closes stdin.
pub async fn serve_stdio(node: Arc<Node>) {
    let _counted = metrics::count_connection(Front::Stdio);
    match unbuffered_stdout() {
        Ok(output) => Connection::serve(node, Keys::default(), tokio::io::stdin(), output).await,
        Err(cause) => tracing::error!("cannot use stdout: {cause}"),
    }
}

/// The usual handle flushes at each newline, and so would wake the client for a frame's header alone.
fn unbuffered_stdout() -> std::io::Result<tokio::fs::File> {
    let stdout = std::io::stdout();
    let borrowed = std::cfg_select! {
        unix => std::os::fd::AsFd::as_fd(&stdout),
        _ => std::os::windows::io::AsHandle::as_handle(&stdout),
    };
    Ok(std::fs::File::from(borrowed.try_clone_to_owned()?).into())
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
