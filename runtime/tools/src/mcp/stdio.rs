//! A server that is a child process.

use std::fmt::Write;

use rmcp::RoleClient;
use rmcp::transport::async_rw::AsyncRwTransport;
use tenuto_protocol::McpServerConfig;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::MESSAGE_BYTES;
use super::connection::FAREWELL;
use super::secrets::Secrets;
use super::server::Surroundings;
use crate::process::{self, Launch, Process};

pub(super) struct Child {
    process: Process,
    stderr: JoinHandle<Vec<u8>>,
}

/// What an ended process leaves.
pub(super) struct Remains {
    /// Absent if it had to be stopped.
    exit_code: Option<i32>,
    stderr: Vec<u8>,
}

type Transport = AsyncRwTransport<RoleClient, ChildStdout, ChildStdin>;

/// More is kept than shown, so that a secret is hidden before the cut that would leave half of it.
const KEPT_BYTES: usize = 16 << 10;
const SHOWN_BYTES: usize = 2 << 10;

impl Child {
    pub fn spawn(
        command: &str,
        config: &McpServerConfig,
        surroundings: &Surroundings,
    ) -> Result<(Self, Transport), String> {
        let mut directory = surroundings.directory.clone();
        directory.extend(&config.cwd);
        let variables = config.env.iter().flatten().map(|(name, value)| (name.clone(), value.expose().into()));
        let mut process = process::spawn(Launch {
            program: command.into(),
            arguments: config.args.clone().unwrap_or_default(),
            directory: directory.clone(),
            secret_variables: surroundings.secret_variables.clone(),
            variables: variables.collect(),
            confinement: None,
            keeps_leftovers: false,
        })
        .map_err(|error| format!("it cannot run in {}: {error}. Check its `cwd`", directory.display()))?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (process.stdin.take(), process.stdout.take(), process.stderr.take())
        else {
            return Err("its pipes could not be opened".into());
        };
        let transport = Transport::new_client(stdout, stdin).with_max_line_length(MESSAGE_BYTES);
        Ok((Self { process, stderr: tokio::spawn(tail(stderr)) }, transport))
    }

    pub async fn exited(&mut self) {
        let _ = self.process.wait().await;
    }

    /// Lets the process notice that its stdin has closed, and then stops it and all that it started.
    pub async fn end(mut self) -> Remains {
        let exit_code = timeout(FAREWELL, self.process.wait()).await.ok().and_then(Result::ok);
        let _ = self.process.stop().await;
        let stderr = timeout(FAREWELL, &mut self.stderr).await.ok().and_then(Result::ok).unwrap_or_default();
        self.stderr.abort();
        Remains { exit_code, stderr }
    }
}

impl Remains {
    /// Sentences to follow another.
    pub fn describe(&self, secrets: &Secrets) -> String {
        let mut text = self.exit_code.map(|code| format!(" It exited with code {code}.")).unwrap_or_default();
        let stderr = secrets.hide(String::from_utf8_lossy(&self.stderr).trim());
        if !stderr.is_empty() {
            let start = stderr.ceil_char_boundary(stderr.len().saturating_sub(SHOWN_BYTES));
            let _ = write!(text, " Its stderr ended with:\n{}", &stderr[start..]);
        }
        text
    }
}

/// Reads to the end, since a server blocks when the pipe is full.
async fn tail(mut stderr: ChildStderr) -> Vec<u8> {
    let mut kept = Vec::new();
    loop {
        kept.reserve(SHOWN_BYTES);
        if !matches!(stderr.read_buf(&mut kept).await, Ok(1..)) {
            return kept;
        }
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
}
