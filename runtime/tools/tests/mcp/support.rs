use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;
use tenuto_protocol::McpStatus;
use tenuto_tools::Outcome;
use tenuto_tools::mcp::{Elicit, Servers, TokenSources};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

pub struct Session {
    pub servers: Servers,
    pub directory: TempDir,
}

pub type Question = (Value, oneshot::Sender<Value>);

impl Session {
    pub fn start(configs: Value) -> Self {
        Self::asking(configs).0
    }

    pub fn asking(configs: Value) -> (Self, mpsc::UnboundedReceiver<Question>) {
        let directory = TempDir::new().unwrap();
        let (servers, questions) = start_in(directory.path(), configs);
        (Self { servers, directory }, questions)
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Outcome {
        self.servers.call("mock", tool, arguments, None, CancellationToken::new()).await
    }

    pub async fn until(&self, server: &str, status: McpStatus) {
        let mut servers = self.servers.clone();
        while !servers.statuses().iter().any(|each| each.name == server && each.status == status) {
            servers.changed().await;
        }
    }

    /// How many messages that the servers received contain `text`.
    pub fn received(&self, text: &str) -> usize {
        lines(&self.directory.path().join("journal")).iter().filter(|line| line.contains(text)).count()
    }

    pub fn names(&self) -> Vec<String> {
        self.servers.tools().into_iter().map(|tool| tool.spec.name).collect()
    }
}

/// The server `off` is disabled, and `HOME` stands for a secret of the runtime.
pub fn start_in(directory: &Path, configs: Value) -> (Servers, mpsc::UnboundedReceiver<Question>) {
    let (ask, questions) = mpsc::unbounded_channel();
    let elicit: Elicit = Arc::new(move |server, message, schema| {
        let (answer, answered) = oneshot::channel();
        ask.send((json!([server, message, schema]), answer)).unwrap();
        Box::pin(async { answered.await.unwrap_or_default() })
    });
    let configs = serde_json::from_value(configs).unwrap();
    (Servers::start(configs, &["off".into()], directory, &["HOME".into()], elicit, TokenSources::default()), questions)
}

pub fn stdio(arguments: &[&str]) -> Value {
    json!({"command": env::current_exe().unwrap(), "args": ([&["--mock"], arguments].concat())})
}

/// Neither the wrapper nor its server heeds SIGTERM or the end of stdin.
pub fn stubborn() -> Value {
    let script = r#"trap "" TERM; echo $$ >> pids; "$0" --mock --stubborn; exit"#;
    json!({"command": "sh", "args": ["-c", script, env::current_exe().unwrap()]})
}

pub fn lines(file: &Path) -> Vec<String> {
    fs::read_to_string(file).unwrap_or_default().lines().map(String::from).collect()
}

/// How many of the processes that were started in a directory still exist.
pub fn alive(directory: &Path) -> usize {
    let exists = |pid: &&String| {
        let pid = rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap();
        rustix::process::getpgid(Some(pid)).is_ok()
    };
    lines(&directory.join("pids")).iter().filter(exists).count()
}

/// For what another process does, and announces to nobody.
pub async fn eventually(holds: impl Fn() -> bool) {
    while !holds() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[track_caller]
pub fn assert_failed(outcome: &Outcome, words: &str) {
    assert!(outcome.is_error && outcome.text.contains(words), "{outcome:?}");
}
