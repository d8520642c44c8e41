use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use tenuto_protocol::{Error, ErrorCode, Result, Secret};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::child::{Stdin, spawn};

/// How to start a runtime as a child process. The child ends when the application does, however that happens.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Launch {
    pub executable: PathBuf,
    /// These come before the transport's own flags.
    pub args: Vec<String>,
    /// Variables to set, or with `None` to remove.
    pub env: BTreeMap<String, Option<String>>,
    /// Start from an empty environment, not from the application's.
    pub clear_env: bool,
    pub cwd: Option<PathBuf>,
    /// The state folder.
    pub home: Option<PathBuf>,
    pub transport: Transport,
    /// Recorded with every answer that this client gives.
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", deny_unknown_fields)]
pub enum Transport {
    #[default]
    Stdio,
    /// Listens on loopback, so that other clients can join. Port 0 is any free one, and an absent token is generated.
    Tcp {
        #[serde(default)]
        port: u16,
        token: Option<Secret>,
    },
}

/// A running child. Dropping it kills the child.
pub(crate) struct Sidecar {
    pub pid: Option<u32>,
    kill: watch::Sender<bool>,
    /// How the child ended and what it wrote last, once it has been reaped.
    epitaph: watch::Receiver<Option<String>>,
}

const TOKEN_VARIABLES: [&str; 2] = ["TENUTO_TOKEN", "COPILOT_CONNECTION_TOKEN"];
const BYTES_BEFORE_PORT: u64 = 64 * 1024;
const STDERR_TAIL_BYTES: usize = 8 * 1024;
/// A grandchild may hold stderr open after the child has gone.
const LAST_WORDS: Duration = Duration::from_millis(200);

impl Launch {
    pub fn new(executable: impl Into<PathBuf>) -> Self {
        Self { executable: executable.into(), ..Self::default() }
    }

    pub(crate) fn spawn(&self, token: Option<&Secret>) -> Result<(Sidecar, Stdin, ChildStdout)> {
        let (mut child, stdin) = spawn(self.command(token)).map_err(|cause| {
            let place = self.cwd.as_ref().map(|cwd| format!(" in {}", cwd.display())).unwrap_or_default();
            let executable = self.executable.display();
            let message =
                format!("Could not start `{executable}`{place}: {cause}. Check the path and its permissions.");
            Error::new(ErrorCode::LaunchFailed, message)
        })?;
        let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else {
            unreachable!("both streams are piped")
        };
        let (kill, killed) = watch::channel(false);
        let (ended, epitaph) = watch::channel(None);
        let sidecar = Sidecar { pid: child.id(), kill, epitaph };
        tokio::spawn(async move { ended.send_replace(Some(reap(child, stderr, killed).await)) });
        Ok((sidecar, stdin, stdout))
    }

    fn command(&self, token: Option<&Secret>) -> Command {
        let mut command = Command::new(&self.executable);
        command.args(&self.args).stdout(Stdio::piped()).stderr(Stdio::piped());
        match self.transport {
            Transport::Stdio => command.arg("--stdio"),
            Transport::Tcp { port, .. } => {
                command.args(["--headless", "--exit-with-stdin", "--port", &port.to_string()])
            }
        };
        if self.clear_env {
            command.env_clear();
        }
        let given = self.env.iter().map(|(name, value)| (name.as_str(), value.as_deref()));
        for (name, value) in given.chain(TOKEN_VARIABLES.map(|name| (name, token.map(Secret::expose)))) {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.envs(self.home.iter().map(|home| ("TENUTO_HOME", home)));
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        command
    }
}

impl Sidecar {
    pub fn kill(&self) {
        self.kill.send_replace(true);
    }

    /// Waits until the child has been reaped, and says how it ended.
    pub async fn ended(&self) -> String {
        let mut epitaph = self.epitaph.clone();
        epitaph.wait_for(Option::is_some).await.ok().and_then(|text| text.clone()).unwrap_or_default()
    }

    pub async fn end_within(&self, patience: Duration) -> String {
        if timeout(patience, self.ended()).await.is_err() {
            self.kill();
        }
        self.ended().await
    }
}

pub(crate) async fn announced_port(stdout: ChildStdout) -> Result<u16> {
    let mut lines = BufReader::new(stdout.take(BYTES_BEFORE_PORT)).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        if let Some(port) = line.split_once("listening on port ").and_then(|(_, port)| port.trim().parse().ok()) {
            let mut stdout = lines.into_inner().into_inner().into_inner();
            tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
            return Ok(port);
        }
    }
    Err(Error::new(ErrorCode::ConnectionLost, "It announced no port."))
}

async fn reap(mut child: Child, stderr: ChildStderr, mut killed: watch::Receiver<bool>) -> String {
    let tail = Arc::default();
    let reader = tokio::spawn(keep_tail(stderr, Arc::clone(&tail)));
    tokio::select! {
        _ = child.wait() => {}
        _ = killed.changed() => drop(child.start_kill()),
    }
    let status = child.wait().await.map_or_else(|cause| cause.to_string(), |status| status.to_string());
    let _ = timeout(LAST_WORDS, reader).await;
    match String::from_utf8_lossy(tail.lock().make_contiguous()).trim() {
        "" => format!("It ended with {status}, and wrote nothing to stderr."),
        text => format!("It ended with {status}. The end of its stderr:\n{text}"),
    }
}

async fn keep_tail(mut stderr: ChildStderr, tail: Arc<Mutex<VecDeque<u8>>>) {
    let mut piece = [0; 4096];
    while let Ok(length @ 1..) = stderr.read(&mut piece).await {
        let mut tail = tail.lock();
        tail.extend(&piece[..length]);
        let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
        tail.drain(..excess);
    }
}
