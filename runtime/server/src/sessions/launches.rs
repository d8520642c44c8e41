//! Built-in tools and MCP calls at work. Each has a task of its own, which outlasts the session if it has processes to end.

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt};
use serde::Deserialize;
use serde_json::{Map, Value};
use tenuto_engine::{Launch, LaunchResult, Report};
use tenuto_protocol::Result;
use tenuto_tools::{Outcome, ToolContext};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;

use super::Live;
use super::work::{Reports, call_back};
use crate::Runtime;

/// A session that falls behind its commands' output loses pieces of it. The result has the whole.
const PIECES_WAITING: usize = 32;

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
    let ended = async move {
        let bug = |_| failure("The tool hit a bug in the runtime. Its outcome is unknown.".into());
        let Outcome { text, images, is_error, directory_is_gone } = task.await.unwrap_or_else(bug);
        Report::Ended(LaunchResult { text, images, is_error, directory_is_gone })
    };
    ReceiverStream::new(heard).map(Report::Output).chain(ended.into_stream()).boxed()
}

fn carry_out(
    Launch { call, name, arguments, mcp_server, hook, shown }: Launch,
    live: &Live,
    runtime: &Runtime,
    said: mpsc::Sender<String>,
    stop: CancellationToken,
) -> BoxFuture<'static, Outcome> {
    let Some(server) = mcp_server else {
        let is_read_only = live.engine.is_held_to_plan(&call);
        let context = live.tool_context(runtime).map(|context| ToolContext { is_read_only, ..context });
        return Box::pin(async move {
            match context {
                Ok(context) => tenuto_tools::run(context, &name, arguments, shown, said, stop).await,
                Err(refusal) => failure(refusal.message),
            }
        });
    };
    let (servers, hook) = (live.toolbox.servers.clone(), hook.map(|hook| call_back(live, hook)));
    Box::pin(async move {
        let reply = match hook {
            Some(hook) => stop.run_until_cancelled(hook).await.and_then(Result::ok),
            None => Some(Value::Null),
        };
        match (servers, reply.map(|reply| tenuto_protocol::json::decode::<Option<McpHookReply>>(&reply))) {
            (Some(servers), Some(Ok(reply))) => {
                servers.call(&server, &name, arguments, reply.and_then(|it| it.output?.meta_to_use), stop).await
            }
            _ => failure("The application's check of this call failed, so the call did not run.".into()),
        }
    })
}

fn failure(text: String) -> Outcome {
    Outcome::failure(text)
}
