//! The ways in which a client reaches the runtime.

mod door;
mod token;

use std::sync::Arc;

pub use self::door::Door;
pub(crate) use self::token::owner_token;
use crate::connection::Connection;
use crate::{Keys, Runtime};

/// Serves the process that launched this one, until it closes stdin.
pub async fn serve_stdio(runtime: Arc<Runtime>) {
    Connection::serve(runtime, Keys::default(), tokio::io::stdin(), tokio::io::stdout()).await;
}

/// Never returns.
pub async fn serve_tcp(runtime: Arc<Runtime>, door: Door) {
    loop {
        let (input, output) = door.accept().await.into_split();
        tokio::spawn(Connection::serve(runtime.clone(), door.keys.clone(), input, output));
    }
}
