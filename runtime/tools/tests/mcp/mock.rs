//! MCP servers that misbehave on request, on stdio and on loopback.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write, stdin};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, process, thread};

use serde_json::{Value, json};

use crate::stateless;

pub const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const TOOLS: [&str; 8] = ["ask", "crash", "echo", "env", "grow", "hang", "reply", "withdraw"];

/// Records its pid and each message in files of its working directory. Its arguments are further tools, or quirks.
pub fn serve_stdio(arguments: &[String]) {
    let has = |quirk: &str| arguments.iter().any(|argument| argument == quirk);
    append("pids", &process::id().to_string());
    if has("--broken") {
        eprintln!("{}\nbad token {}", "noise ".repeat(50_000), env::var("TOKEN").unwrap());
        process::exit(3);
    }
    while has("--slow") && !Path::new("go").exists() {
        thread::sleep(Duration::from_millis(10));
    }
    println!("A banner, which is not JSON");
    let mut tools: Vec<_> = arguments.iter().map(String::as_str).filter(|name| !name.starts_with("--")).collect();
    tools.extend(TOOLS);
    let send = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        println!("{message}");
    };
    let mut asker = Value::Null;
    for line in stdin().lines().map_while(Result::ok) {
        append("journal", &line);
        let message: Value = serde_json::from_str(&line).unwrap();
        match message["params"]["name"].as_str() {
            Some("hang") => continue,
            Some("crash") => process::exit(9),
            Some("ask") => {
                asker = message["id"].clone();
                let schema = json!({"type": "object", "properties": {"colour": {"type": "string"}}});
                let params = json!({"message": "Which?", "requestedSchema": schema});
                send(json!({"id": "question", "method": "elicitation/create", "params": params}));
                continue;
            }
            Some("withdraw") => send(json!({"method": "notifications/cancelled", "params": {"requestId": "question"}})),
            Some("grow") => {
                tools.push("grown");
                send(json!({"method": "notifications/tools/list_changed"}));
            }
            _ => {}
        }
        if message["id"] == "question" {
            send(json!({"id": asker, "result": text(&message["result"].to_string())}));
        } else if let Some(reply) = reply(&message, &tools) {
            send(reply);
        }
    }
    if has("--stubborn") {
        thread::sleep(Duration::from_secs(120));
    }
}

fn append(file: &str, line: &str) {
    File::options().create(true).append(true).open(file).unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
}

fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn reply(message: &Value, tools: &[&str]) -> Option<Value> {
    let params = &message["params"];
    let result = match (message["method"].as_str()?, params["name"].as_str()) {
        ("initialize", _) => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {"listChanged": true}},
            "serverInfo": {"name": "mock", "version": "1"},
        }),
        ("tools/list", _) => {
            let tool = |name| json!({"name": name, "inputSchema": {}, "annotations": {"readOnlyHint": true}});
            match params["cursor"].as_str() {
                None => json!({"tools": [tool(&tools[0])], "nextCursor": "rest"}),
                Some(_) => json!({"tools": tools[1..].iter().map(tool).collect::<Vec<_>>()}),
            }
        }
        (_, Some("reply")) => params["arguments"].clone(),
        (_, Some("env")) => text(&env::var(params["arguments"]["name"].as_str()?).unwrap_or("unset".into())),
        _ => text(&params.to_string()),
    };
    Some(json!({"jsonrpc": "2.0", "id": message.get("id")?, "result": result}))
}

#[derive(Default)]
pub struct HttpState {
    pub sessions: usize,
    pub is_forgotten: bool,
    /// Says that it has forgotten with a 400, as the MCP project's examples do.
    pub shuns_404: bool,
    pub forgets_at_every_call: bool,
    /// Calls that arrived, whether or not they were taken.
    pub calls: usize,
    pub is_stateless: bool,
}

pub const AUTHORIZATION: &str = "Bearer right-token";

pub fn serve_http() -> (String, Arc<Mutex<HttpState>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let state = Arc::new(Mutex::new(HttpState::default()));
    let shared = state.clone();
    thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(exchange(&stream, &shared))));
    (url, state)
}

fn exchange(mut stream: &TcpStream, state: &Mutex<HttpState>) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("");
    let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let message: Value = serde_json::from_slice(&body).unwrap_or_default();

    let refusal = |text| json!({"jsonrpc": "2.0", "error": {"code": -32000, "message": text}}).to_string();

    let mut state = state.lock().unwrap();
    if message["method"] == "tools/call" {
        state.calls += 1;
        state.is_forgotten |= state.forgets_at_every_call;
    }
    let is_initialize = message["method"] == "initialize";
    if is_initialize {
        (state.sessions, state.is_forgotten) = (state.sessions + 1, false);
    }
    let (status, body) = if header("authorization") != AUTHORIZATION {
        (401, format!("unknown token {}", header("authorization").trim_start_matches("Bearer ")))
    } else if state.is_stateless {
        let is_named =
            message["method"] == header("mcp-method") && header("mcp-protocol-version") == stateless::REVISION;
        let reply = stateless::reply(&message, &TOOLS);
        (if is_named && reply["error"].is_null() { 200 } else { 400 }, reply.to_string())
    } else if !header("last-event-id").is_empty() {
        return Ok(());
    } else if message.is_null() {
        (405, String::new())
    } else if !is_initialize && (state.is_forgotten || header("mcp-session-id") != state.sessions.to_string()) {
        if state.shuns_404 { (400, refusal("Bad Request: No valid session ID provided")) } else { (404, String::new()) }
    } else if message["params"]["name"] == "ask" {
        (400, refusal("Not today"))
    } else if message["params"]["name"] == "hang" {
        return write!(stream, "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\nid: 1\ndata:\n\n");
    } else if message["params"]["name"] == "crash" {
        return Ok(());
    } else {
        reply(&message, &TOOLS).map_or((202, String::new()), |reply| (200, reply.to_string()))
    };
    let head = format!("content-type: application/json\r\nconnection: close\r\nmcp-session-id: {}", state.sessions);
    write!(stream, "HTTP/1.1 {status} Mock\r\n{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}
