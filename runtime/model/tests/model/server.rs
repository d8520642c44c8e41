//! An HTTP server that writes exactly the bytes that it is given.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tenuto_model::Endpoint;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;

pub struct Server {
    pub url: String,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    responses: Mutex<VecDeque<Response>>,
    requests: Mutex<Vec<Request>>,
    closed: Notify,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub line: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub text: String,
    pub connection: usize,
}

#[derive(Clone)]
pub struct Response {
    bytes: Vec<u8>,
    then: Then,
}

#[derive(Clone)]
enum Then {
    Listen,
    Close,
    Repeat(Vec<u8>),
}

impl Server {
    /// The last response also answers every later request.
    pub async fn start(responses: impl IntoIterator<Item = Response>) -> Self {
        Self::start_with(None, responses).await
    }

    pub async fn start_with(tls: Option<TlsAcceptor>, responses: impl IntoIterator<Item = Response>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let state = Arc::new(State { responses: Mutex::new(responses.into_iter().collect()), ..State::default() });
        let server = Self { url, state: state.clone() };
        tokio::spawn(async move {
            for connection in 0.. {
                let (socket, state, tls) = (listener.accept().await.unwrap().0, state.clone(), tls.clone());
                socket.set_nodelay(true).unwrap();
                tokio::spawn(async move {
                    let served = match tls {
                        Some(tls) => state.serve(tls.accept(socket).await?, connection).await,
                        None => state.serve(socket, connection).await,
                    };
                    state.closed.notify_one();
                    served
                });
            }
        });
        server
    }

    pub fn endpoint(&self, mut options: Value) -> Endpoint {
        options["baseUrl"] = format!("{}/v1", self.url).into();
        crate::support::endpoint(options).unwrap()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.requests.lock().clone()
    }

    pub fn last(&self) -> Request {
        self.requests().pop().unwrap()
    }

    pub async fn connection_closed(&self) {
        tokio::time::timeout(Duration::from_secs(30), self.state.closed.notified()).await.expect("left open");
    }
}

impl State {
    async fn serve(&self, socket: impl AsyncRead + AsyncWrite + Unpin, connection: usize) -> io::Result<()> {
        let mut socket = BufReader::new(socket);
        loop {
            let mut head = String::new();
            while socket.read_line(&mut head).await? > 2 {}
            let Some((line, rest)) = head.split_once("\r\n") else { return Ok(()) };
            let headers = rest.lines().filter_map(|line| line.split_once(": "));
            let headers: BTreeMap<String, String> = headers.map(|(name, value)| (name.into(), value.into())).collect();
            let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
            socket.read_exact(&mut body).await?;
            let text = String::from_utf8(body.clone()).unwrap();
            let body = if body.is_empty() { json!(null) } else { serde_json::from_slice(&body).unwrap() };
            self.requests.lock().push(Request { line: line.into(), headers, body, text, connection });
            let response = {
                let mut responses = self.responses.lock();
                if responses.len() > 1 { responses.pop_front().unwrap() } else { responses[0].clone() }
            };
            socket.write_all(&response.bytes).await?;
            socket.flush().await?;
            match response.then {
                Then::Listen => {}
                Then::Close => return Ok(()),
                Then::Repeat(bytes) => loop {
                    socket.write_all(&bytes).await?;
                    tokio::time::sleep(Duration::from_millis(1)).await;
                },
            }
        }
    }
}

impl Response {
    pub fn raw(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), then: Then::Listen }
    }

    /// Each of `headers` ends with CRLF.
    pub fn whole(status: u16, headers: &str, body: impl ToString) -> Self {
        let body = body.to_string();
        let head = format!("HTTP/1.1 {status} X\r\ncontent-type: application/json\r\n{headers}");
        Self::raw(format!("{head}content-length: {}\r\n\r\n{body}", body.len()))
    }

    /// The head of a body that is sent in pieces. Each piece reaches the client as a read of its own.
    pub fn open(status: u16, content_type: &str) -> Self {
        Self::raw(format!("HTTP/1.1 {status} X\r\ncontent-type: {content_type}\r\ntransfer-encoding: chunked\r\n\r\n"))
    }

    pub fn stream() -> Self {
        Self::open(200, "text/event-stream")
    }

    pub fn piece(mut self, piece: impl AsRef<[u8]>) -> Self {
        self.bytes.extend(framed(piece.as_ref()));
        self
    }

    pub fn event(self, data: impl std::fmt::Display) -> Self {
        self.piece(format!("data: {data}\n\n"))
    }

    pub fn end(self) -> Self {
        self.piece("")
    }

    pub fn close(self) -> Self {
        Self { then: Then::Close, ..self }
    }

    pub fn repeat(self, piece: impl AsRef<[u8]>) -> Self {
        Self { then: Then::Repeat(framed(piece.as_ref())), ..self }
    }
}

fn framed(piece: &[u8]) -> Vec<u8> {
    [format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat()
}
