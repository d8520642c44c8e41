//! One connection, which answers every call of its tools at once.

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tenuto_protocol::methods::{AnswerTool, Connect, Method};
use tenuto_protocol::peer::{Handler, Peer};
use tenuto_protocol::{Error, ErrorCode, Result, limits};
use tokio::net::TcpStream;

use crate::Fallible;

#[derive(Clone)]
pub struct Client(Peer);

struct Host {
    peer: Peer,
    /// As JSON.
    result: String,
}

impl Client {
    pub async fn connect(port: u16, token: &str, result_bytes: usize) -> Fallible<Self> {
        let (socket, peer) = (TcpStream::connect(("127.0.0.1", port)).await?, Peer::default());
        socket.set_nodelay(true)?;
        let host = Host { peer: peer.clone(), result: json!(prose(result_bytes)).to_string() };
        let (input, output) = socket.into_split();
        tokio::spawn(async move { host.peer.run(input, output, &host).await });
        let client = Self(peer);
        client.call::<Connect>(json!({ "token": token })).await?;
        Ok(client)
    }

    pub async fn call<M: Method>(&self, params: Value) -> Fallible<Value> {
        Ok(serde_json::from_str(self.0.call_raw(M::NAME, &params.to_string()).await?.get())?)
    }
}

/// With quotes and line ends, which have to be escaped as real output's do.
pub fn prose(bytes: usize) -> String {
    "fn main() { println!(\"the quick brown fox jumps over the lazy dog\"); }\n".chars().cycle().take(bytes).collect()
}

impl Handler for Host {
    fn request(&self, method: &str, _: &str) -> BoxFuture<'static, Result<Box<RawValue>>> {
        ready(Err(Error::new(ErrorCode::MethodNotFound, method))).boxed()
    }

    fn notification(&self, _: &str, params: &str) -> Option<BoxFuture<'static, ()>> {
        params[..params.floor_char_boundary(128)].find(r#""type":"external_tool.requested""#)?;
        let params: Value = serde_json::from_str(params).ok()?;
        let (session, request, result) = (&params["sessionId"], &params["event"]["data"]["requestId"], &self.result);
        let answer = format!(r#"{{"sessionId":{session},"requestId":{request},"result":{result}}}"#);
        drop(self.peer.call_raw(AnswerTool::NAME, &answer));
        None
    }

    fn frame_limit(&self) -> usize {
        limits::FRAME_BYTES_TO_CLIENT
    }
}
