//! The engine's chores, as futures that the session's own task polls.

use std::future::poll_fn;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use serde_json::Value;
use tenuto_engine::{Callback, Chore, ChoreId, Finding};
use tenuto_protocol::{Error, ErrorCode, Inspection, Result, Verdict, json};

use super::Live;
use crate::Runtime;

#[derive(Default)]
pub(super) struct Chores(Vec<(ChoreId, BoxFuture<'static, Finding>)>);

impl Chores {
    pub fn follow(&mut self, live: &Live, runtime: &Runtime) {
        self.0.retain(|(id, _)| live.engine.chores().any(|(wanted, _)| wanted == *id));
        for (id, chore) in live.engine.chores() {
            if self.0.iter().all(|(started, _)| *started != id) {
                self.0.push((id, start(chore.clone(), live, runtime)));
            }
        }
    }

    pub async fn next(&mut self) -> (ChoreId, Finding) {
        poll_fn(|context| {
            for index in 0..self.0.len() {
                if let Poll::Ready(finding) = self.0[index].1.poll_unpin(context) {
                    return Poll::Ready((self.0.remove(index).0, finding));
                }
            }
            Poll::Pending
        })
        .await
    }
}

fn start(chore: Chore, live: &Live, runtime: &Runtime) -> BoxFuture<'static, Finding> {
    match chore {
        Chore::Callback(callback) => {
            let asked = call_back(live, callback);
            Box::pin(async move {
                match asked.await {
                    // The client's leaving follows, and a session that it leaves keeps its work.
                    Err(lost) if lost.code == ErrorCode::ConnectionLost => std::future::pending().await,
                    reply => Finding::Reply(reply),
                }
            })
        }
        Chore::Inspect { name, arguments, is_builtin } => match live.tool_context(runtime) {
            Ok(context) => {
                let rules = context.rules.clone();
                let renamed = live.engine.plain_name(&name);
                Box::pin(async move {
                    let mut found = tenuto_tools::inspect(context, rules.clone(), name, arguments, is_builtin).await;
                    if let Some((plain, is_shared)) = renamed {
                        found.verdict = rules.judge_renamed(found.verdict, &plain, is_shared);
                    }
                    Finding::Inspection(found)
                })
            }
            Err(unreadable) => {
                let verdict = Some(Verdict::Deny { rule: unreadable.message });
                ready(Finding::Inspection(Inspection { verdict, ..Inspection::default() })).boxed()
            }
        },
    }
}

/// Nothing is sent until it is polled, which is after the events of its commit.
pub(super) fn call_back(live: &Live, callback: Callback) -> impl Future<Output = Result<Value>> + use<> {
    let peer = live.audience.peer_of(&callback.client).cloned();
    async move {
        let peer = peer.ok_or_else(|| Error::new(ErrorCode::ConnectionLost, "The client has left."))?;
        let reply = peer.call_until_dropped(callback.method, json::encode(&callback.params).get()).await?;
        serde_json::from_str(reply.get()).map_err(|cause| Error::new(ErrorCode::ParseError, cause.to_string()))
    }
}
