//! Built-in tools and MCP calls at work. Each has a task of its own, which outlasts the session if it has processes to end.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Map, Value};
use tenuto_engine::Launch;
use tenuto_protocol::{CallId, Result};
use tenuto_tools::Outcome;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Live;
use super::chores::call_back;
use super::work::Progress;
use crate::Runtime;

/// A session that falls behind its commands' output loses pieces of it. The result has the whole.
const PIECES_WAITING: usize = 32;

#[derive(Default)]
pub(super) struct Launches {
    /// Dropping a guard stops its call.
    wanted: Vec<(CallId, DropGuard)>,
    reports: Option<(mpsc::Sender<Progress>, mpsc::Receiver<Progress>)>,
}

#[derive(Deserialize)]
struct McpHookReply {
    output: Option<McpHookOutput>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct McpHookOutput {
    meta_to_use: Option<Map<String, Value>>,
}

impl Launches {
    pub fn follow(&mut self, live: &mut Live, runtime: &Runtime) {
        self.wanted.retain(|(id, _)| live.engine.wants_launch(id));
        for launch in live.engine.take_launches() {
            let reports = self.reports.get_or_insert_with(|| mpsc::channel(PIECES_WAITING)).0.clone();
            let (id, stop, (said, heard)) =
                (launch.id.clone(), CancellationToken::new(), mpsc::channel(PIECES_WAITING));
            self.wanted.push((id.clone(), stop.clone().drop_guard()));
            tokio::spawn(report(id, carry_out(launch, live, runtime, said, stop), heard, reports));
        }
    }

    pub async fn next(&mut self) -> Option<Progress> {
        self.reports.as_mut()?.1.recv().await
    }
}

fn carry_out(
    Launch { name, arguments, mcp_server, hook, shown, .. }: Launch,
    live: &Live,
    runtime: &Runtime,
    said: mpsc::Sender<String>,
    stop: CancellationToken,
) -> BoxFuture<'static, Outcome> {
    let Some(server) = mcp_server else {
        let context = live.tool_context(runtime);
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

async fn report(
    id: CallId,
    work: BoxFuture<'static, Outcome>,
    mut heard: mpsc::Receiver<String>,
    reports: mpsc::Sender<Progress>,
) {
    let pass_on = async {
        while let Some(piece) = heard.recv().await {
            let _ = reports.try_send(Progress::Said(id.clone(), piece));
        }
    };
    let (outcome, ()) = tokio::join!(AssertUnwindSafe(work).catch_unwind(), pass_on);
    let outcome =
        outcome.unwrap_or_else(|_| failure("The tool hit a bug in the runtime. Its outcome is unknown.".into()));
    let _ = reports.send(Progress::Launch(id, outcome)).await;
}

fn failure(text: String) -> Outcome {
    Outcome::failure(text)
}
