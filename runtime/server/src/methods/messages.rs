//! Sending messages, and their queue.

use std::sync::Arc;

use tenuto_protocol::*;
use tenuto_store::RunRecord;

use super::Caller;
use super::reports::{inspect, run_not_found};
use super::settings::check_stored_directory;
use crate::command::{Command, Reply};
use crate::config::Right;
use crate::sessions::{Live, Needs, bug, directory_of, run_reply};
use crate::{Runtime, access, attachments};

pub async fn send(caller: Caller, mut params: SendParams) -> Result<Sent> {
    prepare(&caller, &mut params, None).await?;
    let (runtime, id) = (caller.runtime(), params.session_id.clone());
    // Headers may be credentials, and a relay is stored. A client that is attached here would wait for events in vain.
    if params.request_headers.is_some() || caller.has_joined(&id) {
        return send_here(runtime, params).await;
    }
    match runtime.submit(&id, Command::Send(Box::new(params.message))).await? {
        Reply::Sent(sent) => Ok(sent),
        _ => Err(bug()),
    }
}

/// Fails with `session_in_use` if another runtime has the session.
pub(crate) fn send_here(runtime: &Arc<Runtime>, params: SendParams) -> impl Future<Output = Result<Sent>> + use<> {
    let shared = runtime.clone();
    runtime.ask_about(&params.session_id.clone(), Needs::Recipient, handle(&params), move |live| {
        accept(&shared, live, params)
    })
}

pub async fn send_and_wait(caller: Caller, mut params: SendParams) -> Result<SentAndEnded> {
    prepare(&caller, &mut params, None).await?;
    let (id, client, runtime) = (params.session_id.clone(), caller.id.clone(), caller.runtime().clone());
    let accepted = caller.runtime().ask_about(&id, Needs::Attached, handle(&params), move |live| {
        let Sent { message_id, already_present, .. } = accept(&runtime, live, params)?;
        let has_ended = already_present && !live.engine.is_pending(&message_id);
        let gets_events = live.is_attached(&client);
        Ok(((!has_ended).then(|| live.waiters.for_run(message_id.clone(), gets_events)), message_id))
    });
    let (ended, message_id) = accepted.await?;
    if let Some(ended) = ended
        && let Ok(reply) = ended.await
    {
        return reply;
    }
    match caller.runtime().store.run(&id, &message_id).await? {
        Some(RunRecord::Ended(end)) => run_reply(message_id, end.outcome, end.error, end.response, None),
        Some(RunRecord::Pending) => Err(Error::session_parked(&id).with("messageId", message_id)),
        None => Err(run_not_found(&message_id)),
    }
}

pub async fn retry(caller: Caller, RetryParams { session_id, idempotency_key }: RetryParams) -> Result<Sent> {
    check_key(idempotency_key.as_deref())?;
    match caller.runtime().submit(&session_id, Command::Retry { idempotency_key }).await? {
        Reply::Sent(sent) => Ok(sent),
        _ => Err(bug()),
    }
}

pub(crate) fn retry_here(
    runtime: &Arc<Runtime>,
    id: &SessionId,
    key: Option<String>,
) -> impl Future<Output = Result<Sent>> + use<> {
    let shared = runtime.clone();
    runtime.ask_about(id, Needs::Stored, key.clone().map(Handle::Key), move |live| {
        check_stored_directory(&shared, live)?;
        if !live.engine.has_key(key.as_deref()) {
            live.admit_work(&shared)?;
        }
        live.engine.retry(key)
    })
}

pub async fn list_queue(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<QueueItems> {
    inspect(caller.runtime(), &session_id, |session| session.queue_items()).await
}

pub async fn remove_last_queued(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Removed> {
    caller
        .runtime()
        .ask(&session_id, Needs::Attached, |live| Ok(Removed { removed: live.engine.discard_last_queued() }))
        .await
}

pub async fn clear_queue(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<()> {
    let cleared = caller.runtime().ask(&session_id, Needs::Attached, |live| {
        live.engine.discard_queue();
        Ok(())
    });
    cleared.await
}

/// Checks the message, and reads its attachments into it. `planned` is for a session that is yet to be created.
pub(super) async fn prepare(caller: &Caller, params: &mut SendParams, planned: Option<&Settings>) -> Result<()> {
    params.message.attached = None;
    check(params)?;
    let _hold = caller.order.hold(&params.session_id);
    if let Some(order) = tenuto_engine::check_message(&params.message)? {
        caller.runtime().schemas.clone().check(order).await.map_err(|cause| tenuto_engine::invalid_format(&cause))?;
    }
    // They could steer a gateway that is called with the operator's key.
    if params.request_headers.as_ref().is_some_and(|headers| !headers.is_empty()) {
        caller.runtime().tenant().check(Right::Endpoints, "`requestHeaders`")?;
    }
    let Some(given) = params.attachments.take().filter(|given| !given.is_empty()) else { return Ok(()) };
    let directory = match planned {
        Some(settings) => directory_of(settings),
        None => inspect(caller.runtime(), &params.session_id, |it| directory_of(&it.setup().settings)).await?,
    };
    for path in given.iter().filter_map(attachments::path_of) {
        let (what, config) = ("Attaching a file by its path", &caller.runtime().options.config);
        access::check(&caller.grant()?, Scope::Owner, what).and(config.tenant.check(Right::Attachments, what))?;
        if !config.tenant.is_operator() {
            config.workspaces.authorise(&directory.join(path), Scope::Owner)?;
            if caller.runtime().is_secret(&directory.join(path)) {
                config.tenant.check_is_operator("Attaching one of the runtime's own files")?;
            }
        }
    }
    let read = tokio::task::spawn_blocking(move || attachments::read(given, &directory)).await;
    params.message.attached = Some(Box::new(read.map_err(|_| bug())??));
    Ok(())
}

fn check(params: &SendParams) -> Result<()> {
    if params.required_tool.is_some() {
        return Err(Error::unsupported("requiredTool"));
    }
    if params.prepend == Some(true) {
        return Err(Error::unsupported("prepend"));
    }
    if params.wait == Some(true) {
        return Err(Error::unsupported("wait"));
    }
    check_key(params.message.idempotency_key.as_deref())?;
    params.request_headers.as_ref().map_or(Ok(()), tenuto_model::check_headers)
}

/// An empty key is an unset variable, and would make all of a client's requests one.
pub(super) fn check_key(key: Option<&str>) -> Result<()> {
    match key {
        Some("") => Err(Error::invalid_params("`idempotencyKey` is empty. Give each request its own, or none.")),
        _ => Ok(()),
    }
}

fn handle(params: &SendParams) -> Option<Handle> {
    params.message.idempotency_key.clone().map(Handle::Key)
}

fn accept(runtime: &Runtime, live: &mut Live, params: SendParams) -> Result<Sent> {
    check_stored_directory(runtime, live)?;
    // With no client to hear of the failure, the message would wait for ever.
    if !live.has_clients() && !live.engine.setup().own_provider {
        runtime.options.config.default_endpoint()?;
    }
    if !live.engine.has_key(params.message.idempotency_key.as_deref()) {
        live.admit_work(runtime)?;
    }
    let sent = live.engine.send(params.message)?;
    if let Some(headers) = params.request_headers.filter(|_| live.engine.is_pending(&sent.message_id)) {
        live.request_headers.insert(sent.message_id.clone(), headers);
    }
    Ok(sent)
}
