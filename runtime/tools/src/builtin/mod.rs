//! The six built-in tools.

mod bash;
mod call;
mod capture;
mod change;
mod files;
mod image;
mod inspect;
mod search;
mod specs;
mod text;
mod view;

use serde_json::Value;
use tenuto_protocol::PermissionRequest;
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

use self::call::Call;
use self::files::Files;
pub use self::image::image_in;
pub use self::inspect::inspect;
pub use self::specs::specs;
pub use self::text::{text_in, without_bom};
use crate::rules::Access;
use crate::{Outcome, ToolContext};

/// The error is for the model: a cause and a cure.
type Result<T> = std::result::Result<T, String>;

const STOPPED: &str = "The call was stopped.";

/// `None` unless `name` is a built-in tool.
pub fn access_of(name: &str) -> Option<Access> {
    match name {
        "view" => Some(Access::Read),
        "grep" | "glob" => Some(Access::Search),
        "create" => Some(Access::Create),
        "edit" => Some(Access::Edit),
        "bash" => Some(Access::Command),
        _ => None,
    }
}

/// Gives a call's parameters their documented names.
pub fn respell(_name: &str, arguments: Value) -> Value {
    arguments
}

/// Runs a built-in tool. After `stop` it returns once no process of the call is left, and no write is under way.
pub async fn run(
    context: ToolContext,
    name: &str,
    arguments: Value,
    _shown: Option<PermissionRequest>,
    output: Sender<String>,
    stop: CancellationToken,
) -> Outcome {
    let result = match Call::parse(name, arguments) {
        Err(cause) => Err(cause),
        Ok(Call::Bash(call)) => bash::run(context, call, output, stop).await,
        Ok(Call::View(call)) => reading(context, "view", stop, |files| view::run(files, call)).await,
        Ok(Call::Grep(call)) => reading(context, "grep", stop, |files| search::grep(files, call)).await,
        Ok(Call::Glob(call)) => reading(context, "glob", stop, |files| search::glob(files, call)).await,
        Ok(Call::Create(call)) => with_files(context, "create", stop, |files| change::create(files, call)).await,
        Ok(Call::Edit(call)) => with_files(context, "edit", stop, |files| change::edit(files, call)).await,
    };
    result.unwrap_or_else(Outcome::failure)
}

/// A stop need not wait for a read, which a dead network drive could hold for ever.
async fn reading(
    context: ToolContext,
    tool: &'static str,
    stop: CancellationToken,
    work: impl FnOnce(&Files) -> Result<Outcome> + Send + 'static,
) -> Result<Outcome> {
    let result = stop.run_until_cancelled(with_files(context, tool, stop.clone(), work)).await;
    result.unwrap_or_else(|| Err(STOPPED.into()))
}

async fn with_files(
    context: ToolContext,
    tool: &'static str,
    stop: CancellationToken,
    work: impl FnOnce(&Files) -> Result<Outcome> + Send + 'static,
) -> Result<Outcome> {
    blocking(move || work(&Files::new(context, tool, stop)?)).await?
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| format!("The tool failed: {cause}. Try another way."))
}

fn said(text: String) -> Outcome {
    Outcome { text, ..Outcome::default() }
}
