//! The built-in tools.

mod bash;
mod call;
mod capture;
mod change;
mod fetch;
mod files;
mod image;
mod inspect;
mod long_result;
mod near_miss;
mod parameters;
mod reach;
mod save;
mod screen;
mod search;
mod shown;
mod specs;
mod table;
mod text;
mod values;
mod view;
mod watched;

use serde_json::Value;
use tenuto_protocol::PermissionRequest;
use tokio_util::sync::CancellationToken;

use self::call::Call;
use self::files::Files;
pub use self::files::options as open_options;
pub use self::image::image_in;
pub use self::inspect::inspect;
pub use self::long_result::shorten;
pub use self::parameters::respell;
pub use self::reach::{Reach, may_write, reach_of};
use self::shown::Shown;
use self::table::Tool;
pub use self::table::{meant_tool, specs, specs_without_network};
pub use self::text::{text_in, without_bom};
pub use self::watched::{as_shown, read_output};
use crate::jobs::CommandSetting;
use crate::rules::{Access, Target};
use crate::{Outcome, ToolContext};

/// The error is for the model: a cause and a cure.
type Result<T> = std::result::Result<T, String>;

const STOPPED: &str = "The call was stopped.";

/// `None` unless `name` is a built-in tool.
pub fn access_of(name: &str) -> Option<Access> {
    Tool::named(name).map(|tool| tool.access)
}

/// Whether the tool writes the one file that it is given.
pub fn is_file_writer(name: &str) -> bool {
    matches!(access_of(name), Some(Access::Create | Access::Edit))
}

/// Runs a built-in tool. After `stop` it returns once no process of the call is left, and no write is under way.
/// `shown` is the request that an approver allowed, if one was asked.
pub async fn run(
    context: ToolContext,
    name: &str,
    arguments: Value,
    shown: Option<PermissionRequest>,
    setting: CommandSetting,
    stop: CancellationToken,
) -> Outcome {
    let shown = Shown::new(shown, &arguments);
    let parsing = blocking({
        let (context, name) = (context.clone(), name.to_owned());
        move || context.check_directory().map(|()| Call::parse(&name, arguments))
    });
    let call = match stop.run_until_cancelled(parsing).await {
        Some(Ok(Ok(Ok(call)))) => call,
        Some(Ok(Err(gone))) => return Outcome { directory_is_gone: true, ..Outcome::failure(gone) },
        Some(Ok(Ok(Err(cause))) | Err(cause)) => return Outcome::failure(cause),
        None => return Outcome::failure(STOPPED.into()),
    };
    let result = match call {
        Call::Bash(call) => bash::run(context, call, shown, setting, stop).await,
        Call::WebFetch(call) => {
            stop.run_until_cancelled(fetch::run(context, call)).await.unwrap_or_else(|| Err(STOPPED.into()))
        }
        call if call.writes() => on_files(context, name.into(), call, shown, stop).await,
        // A stop need not wait for a read, which a dead network drive could hold for ever.
        call => {
            let reading = on_files(context, name.into(), call, shown, stop.clone());
            stop.run_until_cancelled(reading).await.unwrap_or_else(|| Err(STOPPED.into()))
        }
    };
    result.unwrap_or_else(Outcome::failure)
}

async fn on_files(
    context: ToolContext,
    tool: String,
    call: Call,
    shown: Shown,
    stop: CancellationToken,
) -> Result<Outcome> {
    let work = move || {
        shown.check_place(&Target::list(&call.targets(&context)?))?;
        let files = Files::new(context, &tool, stop)?;
        match call {
            Call::View(call) => view::run(&files, call),
            Call::Grep(call) => search::grep(&files, call),
            Call::Glob(call) => search::glob(&files, call),
            Call::Create(call) => change::create(&files, call, &shown),
            Call::Edit(call) => change::edit(&files, call, &shown),
            Call::Bash(_) | Call::WebFetch(_) => Err("That is not a file tool.".into()),
        }
    };
    blocking(work).await?
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| format!("The tool failed: {cause}. Try another way."))
}
