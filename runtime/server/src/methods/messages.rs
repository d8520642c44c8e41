//! Sending messages, and their queue.

use tenuto_protocol::*;
use tenuto_store::RunRecord;

use super::Caller;
use super::reports::run_not_found;
use crate::sessions::{Live, Needs, run_reply};

pub async fn send(caller: Caller, params: SendParams) -> Result<Sent> {
    check(&params)?;
    caller.runtime.ask(&params.session_id.clone(), Needs::AttachedReplyFirst, |live| accept(live, params)).await
}

pub async fn send_and_wait(caller: Caller, params: SendParams) -> Result<SentAndEnded> {
    check(&params)?;
    let (id, client) = (params.session_id.clone(), caller.id.clone());
    let accepted = caller.runtime.ask(&id, Needs::Attached, move |live| {
        let Sent { message_id, already_present } = accept(live, params)?;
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
    match caller.runtime.store.run(&id, &message_id).await? {
        Some(RunRecord::Ended(end)) => run_reply(message_id, end.outcome, end.error, end.response, None),
        _ => Err(run_not_found(&message_id)),
    }
}

pub async fn list_queue(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<QueueItems> {
    super::reports::inspect(&caller, &session_id, |session| session.queue_items()).await
}

pub async fn remove_last_queued(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Removed> {
    caller
        .runtime
        .ask(&session_id, Needs::Attached, |live| Ok(Removed { removed: live.engine.discard_last_queued() }))
        .await
}

pub async fn clear_queue(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<()> {
    let cleared = caller.runtime.ask(&session_id, Needs::Attached, |live| {
        live.engine.discard_queue();
        Ok(())
    });
    cleared.await
}

fn check(params: &SendParams) -> Result<()> {
    let unsupported = [
        ("attachments", params.attachments.as_ref().is_some_and(|attachments| !attachments.is_empty())),
        ("responseFormat", params.response_format.is_some()),
        ("requiredTool", params.required_tool.is_some()),
    ];
    if let Some((name, _)) = unsupported.into_iter().find(|(_, is_given)| *is_given) {
        return Err(Error::unsupported(name));
    }
    params.request_headers.as_ref().map_or(Ok(()), tenuto_model::check_headers)
}

fn accept(live: &mut Live, params: SendParams) -> Result<Sent> {
    let sent = live.engine.send(params.message)?;
    if let Some(headers) = params.request_headers.filter(|_| live.engine.is_pending(&sent.message_id)) {
        live.request_headers.insert(sent.message_id.clone(), headers);
    }
    Ok(sent)
}
