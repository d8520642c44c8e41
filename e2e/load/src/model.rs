//! A Chat Completions server that reads each request whole, and looks only at its last message.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use memchr::memmem;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

/// A prompt that starts with this gets a call of `tool_0`.
pub const CALL_A_TOOL: &str = "Use the tool.";
/// A prompt that starts with this gets a long reply, a word at a time and all at once.
pub const RAMBLE: &str = "Ramble on.";

pub static TURNS: AtomicU64 = AtomicU64::new(0);
pub static REQUEST_BYTES: AtomicU64 = AtomicU64::new(0);

const TEXT: &str = r#"{"content":"It is done, and here is a sentence about it."},"finish_reason":"stop""#;
const WORD: &str = "data: {\"choices\":[{\"delta\":{\"content\":\"on \"}}]}\n\n";
const CALL: &str = r#"{"tool_calls":[{"index":0,"id":"call","function":{"name":"tool_0","arguments":"{}"}}]},"finish_reason":"tool_calls""#;

pub async fn serve(listener: TcpListener) {
    while let Ok((socket, _)) = listener.accept().await {
        tokio::spawn(converse(socket));
    }
}

async fn converse(socket: TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let (mut socket, mut line, mut body) = (BufReader::new(socket), String::new(), Vec::new());
    loop {
        let mut length = 0;
        while line != "\r\n" {
            line.clear();
            if socket.read_line(&mut line).await? == 0 {
                return Ok(());
            }
            length = line.strip_prefix("content-length: ").and_then(|it| it.trim().parse().ok()).unwrap_or(length);
        }
        line.clear();
        body.resize(length, 0);
        socket.read_exact(&mut body).await?;
        let (kind, reply) = reply_to(&body);
        let head = format!("HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\r\n", reply.len());
        socket.write_all((head + &reply).as_bytes()).await?;
    }
}

fn reply_to(request: &[u8]) -> (&'static str, String) {
    let Some(last) = memmem::rfind(request, br#"{"role":""#) else {
        return ("application/json", r#"{"data":[]}"#.into());
    };
    TURNS.fetch_add(1, Ordering::Relaxed);
    REQUEST_BYTES.fetch_add(request.len() as u64, Ordering::Relaxed);
    let opening = &request[last..request.len().min(last + 64)];
    let delta = if memmem::find(opening, CALL_A_TOOL.as_bytes()).is_some() { CALL } else { TEXT };
    let words = if memmem::find(opening, RAMBLE.as_bytes()).is_some() { WORD.repeat(20_000) } else { String::new() };
    let usage = r#""usage":{"prompt_tokens":10,"completion_tokens":10}"#;
    ("text/event-stream", format!("{words}data: {{\"choices\":[{{\"delta\":{delta}}}],{usage}}}\n\ndata: [DONE]\n\n"))
}
