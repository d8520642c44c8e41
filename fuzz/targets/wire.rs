//! Framing, the JSON-RPC envelope and the repair of JSON, through a real peer.
//!
//! The input is read once as a connection's bytes, once as the body of a sound frame, and once as ACP's lines.

#![no_main]

use std::collections::{HashMap, VecDeque};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, pending, ready};
use serde_json::Value;
use serde_json::value::RawValue;
use tenuto_fuzz::{block_on, pieces};
use tenuto_protocol::peer::{Dialect, Handler, Peer};
use tenuto_protocol::{Error, json, limits};
use tokio::io::{AsyncRead, ReadBuf};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check_repair(input);
    assert_eq!(replies(vec![input]), replies(pieces(input)), "the cuts changed the replies");
    check_body(input);
    check_lines(input);
});

const LAST_REQUEST: &[u8] = br#"{"jsonrpc":"2.0","id":"the last","method":"echo","params":0}"#;
const LAST_REPLY: &str = r#"{"jsonrpc":"2.0","id":"the last","result":0}"#;

type Fields = HashMap<String, Box<RawValue>>;

fn check_repair(input: &[u8]) {
    let mut once = input.to_vec();
    let depth = json::repair(&mut once);
    let mut twice = once.clone();
    assert_eq!((json::repair(&mut twice), &twice), (depth, &once));
    if let Ok(value) = serde_json::from_slice::<Value>(input) {
        assert_eq!(once, input, "sound JSON was changed");
        // A repeated key may have hidden a deeper value.
        assert!(depth >= json::depth(&value));
        assert_eq!(json::repair(&mut value.to_string().into_bytes()), json::depth(&value));
    }
}

fn check_body(body: &[u8]) {
    let frame = |body: &[u8]| [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat();
    let mut replies = replies(vec![&frame(body), &frame(LAST_REQUEST)]);
    let last = replies.iter().position(|reply| reply == LAST_REPLY).expect("a body ended the connection");
    replies.remove(last);
    assert!(replies.len() <= 1, "one frame drew {replies:?}");

    let Ok(request) = serde_json::from_slice::<Value>(body) else { return };
    let Ok(written) = serde_json::from_slice::<Fields>(body) else { return };
    let is_request = request["jsonrpc"] == "2.0" && request["method"] == "echo";
    // What a repeated key means is left open, and encoding again drops one.
    let is_canonical = request.to_string().as_bytes() == body;
    if is_request && is_canonical && (request["id"].is_string() || request["id"].is_number()) {
        let params = written.get("params").map(|it| it.get()).filter(|it| *it != "null").unwrap_or("{}");
        assert_eq!(replies, [format!(r#"{{"jsonrpc":"2.0","id":{},"result":{params}}}"#, written["id"])]);
    }
}

/// No line ends the connection, and each reply is one line.
fn check_lines(input: &[u8]) {
    let input = [input, b"\n", LAST_REQUEST].concat();
    let mut output = Vec::new();
    block_on(Peer::new(Dialect::Acp).run(Pieces(pieces(&input).into()), &mut output, &Echo));
    let replies: Vec<&str> = str::from_utf8(&output).unwrap().split_terminator('\n').collect();
    assert!(replies.contains(&LAST_REPLY), "a line ended the connection");
    replies.into_iter().for_each(check_reply);
}

/// The bodies that a peer writes, each of which must be a response or a batch of them.
fn replies(input: Vec<&[u8]>) -> Vec<String> {
    let sent: usize = input.iter().map(|piece| piece.len()).sum();
    let mut output = Vec::new();
    block_on(Peer::default().run(Pieces(input.into()), &mut output, &Echo));
    // The worst is a batch of digits, each of which draws an error.
    assert!(output.len() <= 512 + 160 * sent, "{sent} bytes drew {}", output.len());

    let (mut rest, mut bodies) = (str::from_utf8(&output).unwrap(), Vec::new());
    while !rest.is_empty() {
        let (length, after) = rest.strip_prefix("Content-Length: ").unwrap().split_once("\r\n\r\n").unwrap();
        let (body, after) = after.split_at(length.parse().unwrap());
        check_reply(body);
        bodies.push(body.into());
        rest = after;
    }
    bodies
}

fn check_reply(body: &str) {
    let batch = if body.starts_with('[') { body.into() } else { format!("[{body}]") };
    serde_json::from_str::<Vec<Fields>>(&batch).unwrap().iter().for_each(check_response);
}

fn check_response(response: &Fields) {
    assert_eq!((response.len(), response["jsonrpc"].get()), (3, r#""2.0""#));
    assert!(!response["id"].get().starts_with(['{', '[', 't', 'f']));
    if !response.contains_key("result") {
        serde_json::from_str::<Error>(response["error"].get()).unwrap();
    }
}

struct Echo;

impl Handler for Echo {
    fn request(&self, method: &str, params: &str) -> BoxFuture<'static, Result<Box<RawValue>, Error>> {
        check_params(params);
        match method {
            "echo" => ready(Ok(RawValue::from_string(params.into()).unwrap())).boxed(),
            "wait" => pending().boxed(),
            _ => ready(Err(Error::invalid_params(method))).boxed(),
        }
    }

    fn notification(&self, _: &str, params: &str) -> Option<BoxFuture<'static, ()>> {
        check_params(params);
        None
    }

    fn frame_limit(&self) -> usize {
        limits::FRAME_BYTES_BEFORE_AUTH
    }

    fn pushes_back(&self) -> bool {
        true
    }
}

/// No method has to fear depth or half a surrogate pair.
fn check_params(params: &str) {
    if let Err(cause) = serde_json::from_str::<Value>(params) {
        assert!(cause.to_string().starts_with("number out of range"), "{cause}");
    }
}

struct Pieces<'a>(VecDeque<&'a [u8]>);

impl AsyncRead for Pieces<'_> {
    fn poll_read(mut self: Pin<&mut Self>, _: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if let Some(piece) = self.0.pop_front() {
            let (now, later) = piece.split_at(piece.len().min(buffer.remaining()));
            buffer.put_slice(now);
            if !later.is_empty() {
                self.0.push_front(later);
            }
        }
        Poll::Ready(Ok(()))
    }
}
