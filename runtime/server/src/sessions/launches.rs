//! Built-in tools and MCP calls at work. Each has a task of its own, which outlasts the session if it has processes to end.

use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt};
use serde::Deserialize;
use serde_json::{Map, Value};
use tenuto_engine::{Launch, LaunchResult, Printed, Report};
use tenuto_protocol::Result;
use tenuto_tools::jobs::{CommandFolder, CommandSetting, Piece, Progress};
use tenuto_tools::rewind::TrackedCall;
use tenuto_tools::{Outcome, ToolContext};
use tokio::sync::mpsc;
use tokio::task::JoinError;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::Live;
use super::tracking::run_watched;
use super::work::{Reports, call_back};
use crate::Runtime;

/// A session that falls behind its commands' output loses pieces of it. The result has the whole.
const PIECES_WAITING: usize = 32;
/// A line of output is often followed at once by another, or by the command's end.
const SETTLING: Duration = Duration::from_millis(150);

#[derive(Deserialize)]
struct McpHookReply {
    output: Option<McpHookOutput>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct McpHookOutput {
    meta_to_use: Option<Map<String, Value>>,
}

pub(super) fn start(launch: Launch, live: &Live, runtime: &Runtime, stop: CancellationToken) -> Reports {
    let (said, heard) = mpsc::channel(PIECES_WAITING);
    let task = tokio::spawn(carry_out(launch, live, runtime, said, stop));
    let ended = task.map(|outcome| ended(outcome.unwrap_or_else(bug)));
    ReceiverStream::new(heard).map(report_of).chain(ended.into_stream()).boxed()
}

pub(super) fn follow(folder: CommandFolder) -> Reports {
    let (said, heard) = mpsc::channel(PIECES_WAITING);
    let task = AbortOnDropHandle::new(tokio::spawn(folder.follow(said)));
    let last = task.map(|found| found.unwrap_or_else(|cause| Some(bug(cause))).map_or(Report::Found(false), ended));
    ReceiverStream::new(heard).map(report_of).chain(last.into_stream()).boxed()
}

pub(super) fn stop_detached(folder: CommandFolder) -> Reports {
    tokio::spawn(folder.stop()).map(|_| ended(Outcome::default())).into_stream().boxed()
}

/// Gives what `read_bash` reads.
pub(super) async fn read(context: Result<ToolContext>, folder: CommandFolder, from: u64, may_grow: bool) -> Report {
    if may_grow {
        tokio::time::sleep(SETTLING).await;
    }
    let unread = |text| Piece { text, end: from };
    let piece = match context {
        Ok(context) => {
            let reading = tokio::task::spawn_blocking(move || tenuto_tools::read_output(&context, &folder, from));
            reading.await.unwrap_or_else(|cause| unread(bug(cause).text))
        }
        Err(refusal) => unread(refusal.message),
    };
    Report::Read(printed(piece))
}

pub(super) fn printed(Piece { text, end }: Piece) -> Printed {
    Printed { text, end }
}

fn report_of(progress: Progress) -> Report {
    match progress {
        Progress::Printed(piece) => Report::Output(printed(piece)),
        Progress::StillRunning(piece) => Report::StillRunning(printed(piece)),
        Progress::Found => Report::Found(true),
    }
}

fn ended(Outcome { text, images, is_error, directory_is_gone, is_detached }: Outcome) -> Report {
    Report::Ended(LaunchResult { text, images, is_error, directory_is_gone, is_detached })
}

fn bug(_: JoinError) -> Outcome {
    failure("The tool hit a bug in the runtime. Its outcome is unknown.".into())
}

fn carry_out(
    Launch { call, name, arguments, mcp_server, hook, shown, outlasting }: Launch,
    live: &Live,
    runtime: &Runtime,
    progress: mpsc::Sender<Progress>,
    stop: CancellationToken,
) -> BoxFuture<'static, Outcome> {
    let Some(server) = mcp_server else {
        let is_read_only = live.engine.is_held_to_plan(&call);
        let context = live.tool_context(runtime).map(|context| ToolContext { is_read_only, ..context });
        let folder = runtime.jobs.command(live.id(), &call);
        let database_server = runtime.jobs.server.clone();
        let has_usual_timeout = outlasting.as_ref().is_some_and(|it| !it.is_direct);
        let detached_until = outlasting.filter(|it| it.may_detach).map(|it| it.ends_at);
        let tracker = if is_read_only { None } else { live.tracker(runtime) };
        let seq = live.engine.seq();
        return Box::pin(async move {
            let context = match context {
                Ok(context) => context,
                Err(refusal) => return failure(refusal.message),
            };
            let mut watch = None;
            if let Some(tracker) = tracker {
                let tracked = TrackedCall { id: call, seq, name: name.clone(), arguments: arguments.clone() };
                watch = tracker.begin(&context, tracked, &stop).await;
            }
            let run = |progress| {
                let setting =
                    CommandSetting { folder, progress, has_usual_timeout, detached_until, server: database_server };
                tenuto_tools::run(context, &name, arguments, shown, setting, stop)
            };
            run_watched(watch, progress, run).await
        });
    };
    let can_read_files = live.engine.caller_has_builtin(&call, "view");
    let context = if can_read_files { live.tool_context(runtime).ok() } else { None };
    let (servers, hook) = (live.toolbox.servers.clone(), hook.map(|hook| call_back(live, hook)));
    Box::pin(async move {
        let reply = match hook {
            Some(hook) => stop.run_until_cancelled(hook).await.and_then(Result::ok),
            None => Some(Value::Null),
        };
        match (servers, reply.map(|reply| tenuto_protocol::json::decode::<Option<McpHookReply>>(&reply))) {
            (Some(servers), Some(Ok(reply))) => {
                let meta = reply.and_then(|it| it.output?.meta_to_use);
                tenuto_tools::shorten(context, servers.call(&server, &name, arguments, meta, stop).await).await
            }
            _ => failure("The application's check of this call failed, so the call did not run.".into()),
        }
    })
}

fn failure(text: String) -> Outcome {
    Outcome::failure(text)
}
