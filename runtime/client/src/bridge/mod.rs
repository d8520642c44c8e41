//! The client as JSON text in and JSON text out, for the SDKs of other languages.
//!
//! A [`Bridge`] runs one [`Client`](crate::Client) on a thread of its own. That thread never calls into the other
//! language: it fills one queue, which the language drains when it is ready.
//!
//! # Starting
//! [`Bridge::start`] takes one of these. Only `executable` and `address` are required.
//! ```text
//! {"launch":  {"executable", "args": [], "env": {NAME: text | null}, "clearEnv", "cwd", "home", "name",
//!              "transport": {"type": "stdio"} | {"type": "tcp", "port", "token"}}}
//! {"connect": {"address", "token", "reconnectMs", "name"}}
//! ```
//!
//! # Commands
//! A command is `{"op", "id", ...}`, where `id` is a number that the caller has not used before. Commands start in
//! order, and may be sent before `ready`. Each of these ends with one `reply`:
//!
//! | `op` | Fields | Before the reply | `result` |
//! |---|---|---|---|
//! | `call` | `method`, `params?` | | the method's result |
//! | `list` | `method`, `params`, `limit?` | | the items of every page, or the first `limit` |
//! | `listSessions` | `params`: a [`SessionQuery`](crate::SessionQuery) | | the sessions |
//! | `usage` | `params` of `tenuto.usage` | | the report, with the groups of every page |
//! | `latestMessage` | `sessionId` | | a message's id |
//! | `attach` | see below | | `{sessionId}` |
//! | `disconnect` | `sessionId` | | `null` |
//! | `send` | `params` of `session.send` | | `{messageId, alreadyPresent}` |
//! | `sendAndWait` | the same | | `{messageId, outcome, error, finalText, response}` |
//! | `stream` | the same | a `head` like `send`'s result, then the run's `event`s | as `sendAndWait` |
//! | `observeRun` | the same, for a session that is not attached | as `stream` | as `stream` |
//! | `subscribe` | `sessionId`, `after?` (a `seq`) | `event`s | only an error: why the client left the session |
//! | `follow` | `sessionId` | a `head` of `{transcript, requests, partial}`, then `event`s | as `subscribe` |
//! | `observe` | as `subscribe` | `event`s, by [`Client::observe`](crate::Client::observe) | only an error |
//! | `lifecycle` | | an `event` for each `session.lifecycle` | none comes |
//! | `watch` | `cursor?` | | the next page of the [`Feed`](crate::Feed), after any outage |
//! | `host` | `labels`, `limit?` | a `head` once it runs, and an `event` for each session that it opens | `null`, once it has stopped |
//! | `hostSend` | `target` (the id of a `host`), `labels?`, `params` of `session.send` | | as `send` |
//! | `stopHost` | `target`, `graceMs?` | | `null` |
//!
//! The reply to a command comes after every session event that reached the client before its result, under whichever
//! id, and so does `closed`.
//!
//! A failed or stopped run is a `result` with that `outcome`. After a park or a disconnect, streams and waits fail as
//! `session_parked`. Use `call` for every method that has no `op`, but never to create, resume or detach.
//!
//! `attach` takes:
//! - `opening`: `create`, `resume` or `open`.
//! - `options`: the params of `session.create`. Each of `tools` is run through `tool` messages, unless its metadata
//!   has `tenuto.deferred`. With `requestPermission`, permissions come as `permission` messages. The defaults are
//!   those of [`SessionConfig::options`](crate::SessionConfig::options).
//! - `keepLostCalls?`: see [`SessionConfig`](crate::SessionConfig). If absent, it is true only where `options` has
//!   `continuePendingWork: true`, which a program for a stock SDK writes in order to answer such a call.
//! - `events?`: a second unused id, for a `subscribe` that starts at the instant of attaching. Its events come after
//!   the reply, and nothing comes under that id if attaching fails.
//!
//! `tool` and `permission` messages may come before the reply, so choose the `sessionId` and register handlers first.
//!
//! A host's `event` is `{ticket, sessionId, labels}`, and asks for that session's options. Give them in an `attach` that
//! has the `ticket` in place of an `opening`: the host opens the session, and the reply says how that went. If there
//! are no options, send an `answer` with the `ticket` and an `error`.
//!
//! These take no `id` and get no reply:
//!
//! | `op` | Fields | Effect |
//! |---|---|---|
//! | `answer` | `handler`, and `result?`, `arguments?` or `error?` | Says that a handler has ended. |
//! | `drop` | `target` | Forgets the command with that id. A read or a wait is cancelled; any change goes on. |
//! | `stop` | `graceMs?` | [`Client::stop`](crate::Client::stop), then `closed`. |
//! | `forceStop` | | [`Client::force_stop`](crate::Client::force_stop), then `closed`. |
//!
//! Every `tool` and `permission` message needs exactly one `answer`, when its handler has really ended, even after a
//! `cancel`. A tool's `result` is text or a `ToolResult`. `error` is the text of what the handler threw; after a
//! `cancel`, `"cancelled"` says that it cleaned up, and any other that its clean-up failed. A permission's `result` is
//! a `Decision`, with edited `arguments` beside it if any; no `result` leaves the request open, and an `error` denies.
//!
//! A `callback` message needs one `answer` too, with the method's `result` or an `error`. Its `params` have a `sessionId`:
//!
//! | `method` | Comes with the option | `params` | `result` |
//! |---|---|---|---|
//! | `hooks.invoke` | `hooks: true` | `HookParams` | `HookReply` |
//! | `userInput.request` | `requestUserInput` | `QuestionParams` | `UserAnswer` |
//! | `exitPlanMode.request` | `requestExitPlanMode` | `PlanReviewParams` | `PlanAnswer` |
//! | `elicitation.requested` | `requestElicitation` | `FormParams` | `FormAnswer` |
//! | `systemMessage.transform` | a section's `action: transform` | `TransformParams` | `Transformed` |
//! | `providerToken.getToken` | a provider's `hasBearerTokenProvider` | `ProviderTokenParams` | `ProviderToken` |
//!
//! # Messages
//! | `type` | Fields |
//! |---|---|
//! | `ready` | `runtime` (the result of `connect`), `pid`, `address`, `token`; the last three may be null |
//! | `reply` | `id`, and `result` or `error` |
//! | `head` | `id`, `head` |
//! | `event` | `id`, `event` (the runtime's own JSON) |
//! | `tool` | `handler`, `call`: an [`Invocation`](crate::Invocation) in camelCase |
//! | `permission` | `handler`, `ask`: `{sessionId, requestId, callId, request}` |
//! | `callback` | `handler`, `request`: `{method, params}` |
//! | `cancel` | `handler`, `reason` (an error code) |
//! | `warning` | `message`, for the application's log |
//! | `closed` | `error`, `requested` (a `stop` or `forceStop` caused it) |
//!
//! An `error` is a JSON-RPC error object: `{code, message, data: {code, ...}}`. `closed` is the last message, and the
//! only one if starting fails. By then a launched runtime has been reaped. It stands for a `reply` with its error to
//! every command that has had none, and for a `cancel` to every handler.

mod command;
mod handlers;
mod hosts;
mod outbox;
mod worker;

use std::sync::Arc;

use tenuto_protocol::{Error, ErrorCode, Result, json};
use tokio::sync::mpsc;

use self::outbox::Outbox;

/// A client on its own thread. Dropping it stops the client, without waiting.
pub struct Bridge {
    commands: mpsc::UnboundedSender<String>,
    outbox: Arc<Outbox>,
}

impl Bridge {
    /// `wake` is called on the bridge's thread whenever the queue ceases to be empty. It must not block.
    pub fn start(target: &str, wake: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let target = serde_json::from_str(&repaired(target.into()))
            .map_err(|cause| Error::invalid_params(format!("The client's options are not valid: {cause}.")))?;
        let (commands, inbox) = mpsc::unbounded_channel();
        let outbox = Arc::new(Outbox::new(wake));
        let worker = worker::run(target, inbox, outbox.clone());
        let no_thread = |cause| {
            let message = format!("Could not start the client's thread: {cause}. Check the process's limits.");
            Error::new(ErrorCode::LaunchFailed, message)
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(no_thread)?;
        std::thread::Builder::new().name("tenuto".into()).spawn(move || runtime.block_on(worker)).map_err(no_thread)?;
        Ok(Self { commands, outbox })
    }

    /// Queues one command. After `closed`, it does nothing.
    pub fn send(&self, command: String) {
        let _ = self.commands.send(command);
    }

    /// Takes every waiting message, as the text of one JSON array.
    pub fn take(&self) -> Option<String> {
        self.outbox.take()
    }

    /// As [`Bridge::take`], but waits for a message, on any executor. Gives `None` once `closed` has been taken.
    pub async fn next(&self) -> Option<String> {
        self.outbox.next().await
    }
}

/// The strings of Python and JavaScript may hold half of a surrogate pair.
fn repaired(text: String) -> String {
    let mut bytes = text.into_bytes();
    json::repair(&mut bytes);
    String::from_utf8(bytes).expect("repairing replaces ASCII with ASCII")
}
