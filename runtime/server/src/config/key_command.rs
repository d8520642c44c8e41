//! A provider's `api_key_command`. Only the operator's own config file can name one.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tenuto_model::{KeyFault, KeySource};
use tenuto_protocol::Secret;
use tokio::io::AsyncReadExt;
use tokio::sync::Mutex;

use super::shell::{self, Running};

const DEADLINE: Duration = Duration::from_secs(30);
/// Some providers answer an expired key with a 403, so a key is not kept until it draws a 401.
const KEY_LIFETIME: Duration = Duration::from_secs(5 * 60);
const OUTPUT_BYTES: u64 = 16 * 1024;

pub(super) struct KeyCommand {
    command: String,
    directory: PathBuf,
    deadline: Duration,
    /// The last outcome, and when it came. The lock is held during a run, so that all who wait share that run.
    last: Mutex<Option<(Result<Secret, KeyFault>, SystemTime)>>,
}

impl KeyCommand {
    pub fn new(command: &str, directory: PathBuf) -> Self {
        Self { command: command.into(), directory, deadline: DEADLINE, last: Mutex::default() }
    }

    async fn cached_or_new(&self, refused: Option<Secret>) -> Result<Secret, KeyFault> {
        let asked_at = SystemTime::now();
        let mut last = self.last.lock().await;
        if let Some((outcome, at)) = &*last {
            // The wall clock is the one that counts the time that the machine slept through.
            let is_recent = at.elapsed().is_ok_and(|age| age < KEY_LIFETIME);
            let is_good = outcome.as_ref().is_ok_and(|key| refused.as_ref() != Some(key));
            if is_recent && (is_good || *at > asked_at) {
                return outcome.clone();
            }
        }
        let ran = tokio::time::timeout(self.deadline, self.run()).await;
        let outcome = ran.unwrap_or_else(|_| Err(format!("did not end within {:?}", self.deadline)));
        let outcome = outcome.map_err(|cause| KeyFault::Failed(format!("`api_key_command` {cause}")));
        *last = Some((outcome.clone(), SystemTime::now()));
        outcome
    }

    /// Nothing that the command prints goes into the error, since any of it may be a secret.
    async fn run(&self) -> Result<Secret, String> {
        let mut command = shell::command(&self.command);
        command.current_dir(&self.directory);
        // The runtime's own input and output may be a client's connection.
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let started = tokio::task::spawn_blocking(move || Running::start(command)).await;
        let started = started.unwrap_or_else(|panic| Err(panic.into()));
        let mut running = started.map_err(|cause| format!("could not be started ({cause})"))?;

        let unreadable = |cause| format!("could not be read ({cause})");
        let mut output = Vec::new();
        if let Some(stdout) = running.take_stdout() {
            stdout.take(OUTPUT_BYTES + 1).read_to_end(&mut output).await.map_err(unreadable)?;
        }
        if output.len() as u64 > OUTPUT_BYTES {
            return Err("printed more than 16 KiB, where it should print only the key".into());
        }
        let status = running.wait().await.map_err(unreadable)?;
        if !status.success() {
            return Err(format!("failed ({status}). Run it yourself to see why"));
        }
        match String::from_utf8_lossy(&output).trim() {
            "" => Err("printed nothing".into()),
            key if key.contains('\n') => Err("printed several lines, where it should print only the key".into()),
            key => Ok(key.to_owned().into()),
        }
    }
}

impl KeySource for KeyCommand {
    fn key(&self, refused: Option<Secret>) -> BoxFuture<'_, Result<Secret, KeyFault>> {
        self.cached_or_new(refused).boxed()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn callers_share_one_run_until_its_key_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let command = KeyCommand::new("echo >> runs; echo key-$(($(wc -l < runs)))", folder.path().into());
        let (first, second) = tokio::join!(command.key(None), command.key(None));
        let first = first.unwrap();
        assert_eq!([first.expose(), second.unwrap().expose()], ["key-1", "key-1"]);
        for _ in 0..2 {
            assert_eq!(command.key(Some(first.clone())).await.unwrap().expose(), "key-2");
        }
    }

    #[tokio::test]
    async fn a_failure_names_its_cause_and_quotes_no_output() {
        for (line, deadline_ms, cause) in [
            ("echo SECRET; echo SECRET >&2; exit 3", 30_000, "exit status: 3"),
            ("true", 30_000, "printed nothing"),
            ("echo SECRET; echo SECRET", 30_000, "several lines"),
            ("yes SECRET", 30_000, "16 KiB"),
            ("echo SECRET; sleep 600", 50, "did not end"),
        ] {
            let deadline = Duration::from_millis(deadline_ms);
            let command = KeyCommand { deadline, ..KeyCommand::new(line, std::env::temp_dir()) };
            let Err(KeyFault::Failed(message)) = command.key(None).await else { panic!("{line} gave a key") };
            assert!(message.contains(cause) && !message.contains("SECRET"), "{message}");
        }
    }
}
