//! The ways in which a client reaches the runtime.

mod door;
mod token;

use std::sync::Arc;

pub use self::door::Door;
pub(crate) use self::token::owner_token;
use crate::connection::Connection;
use crate::{Keys, Node};

/// Serves the process that launched this one, until it closes stdin.
pub async fn serve_stdio(node: Arc<Node>) {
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
        let (input, output) = door.accept().await.into_split();
        tokio::spawn(Connection::serve(node.clone(), door.keys.clone(), input, output));
    }
}
