//! The ways in which a client reaches the runtime.

mod tcp;
mod token;

use std::sync::Arc;

pub use self::tcp::{TcpAccess, TcpServer};
use crate::Runtime;
use crate::connection::Connection;

/// Serves the process that launched this one, until it closes stdin.
pub async fn serve_stdio(runtime: Arc<Runtime>) {
    Connection::serve(runtime, None, tokio::io::stdin(), tokio::io::stdout()).await;
}
