//! Checks of JSON Schemas that could take any time or memory. Each runs in a process of its own, which can be killed.

use std::io::{self, Read, Write};
use std::process::Stdio;
use std::sync::Arc;

use tenuto_engine::CheckOrder;
use tenuto_protocol::{json, limits};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;

const CHECK_SCHEMA: &str = "--internal-check-schema";
const CHECKS_AT_ONCE: usize = 2;

/// Each tenant has one, so that its slow checks keep only its own waiting.
#[derive(Clone)]
pub(crate) struct SchemaChecker(Arc<Semaphore>);

impl Default for SchemaChecker {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(CHECKS_AT_ONCE)))
    }
}

impl SchemaChecker {
    /// The error completes the sentence "The arguments ...". Dropping the future kills the process.
    pub async fn check(self, order: CheckOrder) -> Result<(), String> {
        let _turn = self.0.acquire().await;
        match tokio::time::timeout(limits::SCHEMA_CHECK, run_elsewhere(order)).await {
            Ok(Ok(fit)) => fit,
            Ok(Err(cause)) => Err(format!("cannot be checked, as the check broke off ({cause}). Simplify the schema")),
            Err(_) => Err(format!("cannot be checked within {:?}. Simplify the schema", limits::SCHEMA_CHECK)),
        }
    }
}

async fn run_elsewhere(order: CheckOrder) -> io::Result<Result<(), String>> {
    let mut command = Command::from(tenuto_tools::process::this_executable(CHECK_SCHEMA)?);
    command.env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.kill_on_drop(true).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        input.write_all(json::encode(&order).get().as_bytes()).await?;
    }
    Ok(serde_json::from_slice(&child.wait_with_output().await?.stdout)?)
}

/// Must come early in the `main` of an executable that starts a [`Node`](crate::Node). In a process that was started
/// for a check, it does not return.
pub fn check_schema_if_asked() {
    if std::env::args_os().nth(1).is_none_or(|role| role != CHECK_SCHEMA) {
        return;
    }
    // A runtime that is killed cannot end this process.
    std::thread::spawn(|| {
        std::thread::sleep(2 * limits::SCHEMA_CHECK);
        std::process::exit(1);
    });
    let check = || {
        let mut text = String::new();
        io::stdin().read_to_string(&mut text)?;
        let fit = serde_json::from_str::<CheckOrder>(&text)?.run();
        io::stdout().write_all(json::encode(&fit).get().as_bytes())?;
        io::stdout().flush()
    };
    std::process::exit(i32::from(check().is_err()));
}
