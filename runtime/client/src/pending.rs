//! The work that a session has open when this client resumes it.

use std::collections::HashSet;
use std::sync::Arc;

use tenuto_protocol::methods::{Cancel, GetStatus, ListPermissions, ReadLog, Resume};
use tenuto_protocol::peer::Peer;
use tenuto_protocol::{
    CancelParams, EventTypes, Payload, PendingPermissions, ReadLogParams, RequestId, Result, SessionOptions,
    SessionRef, Settings, Status, WaitKind,
};

use crate::attachment::Attachment;
use crate::connection::is_passing;
use crate::events::page_after;
use crate::link::Link;

/// After a resume that the application asked for: offers open permissions again, and gives up lost calls.
pub(crate) async fn take_up(link: &Arc<Link>, session: &Attachment) -> Result<()> {
    let this = SessionRef { session_id: session.id.clone() };
    let (permissions, status) = tokio::try_join!(link.call::<ListPermissions>(&this), link.call::<GetStatus>(&this))?;
    let handled = end_review(link, session, permissions, &status);

    let config = session.config();
    if config.keep_lost_calls || !config.continues() {
        return Ok(());
    }
    let working_on = link.host.working_on(&session.id);
    for wait in status.waiting_on.iter().filter(|wait| wait.kind == WaitKind::Tool && wait.host_lost == Some(true)) {
        let (Some(request), Some(call)) = (&wait.request_id, &wait.call_id) else { continue };
        if !handled.contains(request) && !working_on.contains(request) {
            let params = CancelParams { tool_call_id: call.as_str().into(), session_id: Some(session.id.clone()) };
            link.call_until_answered::<Cancel>(params).await?;
        }
    }
    Ok(())
}

/// After a dropped connection: resumes the session on the new one. If only this session is refused, it alone ends.
pub(crate) async fn rejoin(link: &Arc<Link>, peer: &Peer, session: &Arc<Attachment>) -> Result<()> {
    if !session.fanout.interrupt() {
        return Ok(());
    }
    match catch_up(link, peer, session).await {
        Err(refusal) if !is_passing(&refusal) => link.detach(session, refusal),
        outcome => outcome?,
    }
    Ok(())
}

async fn catch_up(link: &Arc<Link>, peer: &Peer, session: &Attachment) -> Result<()> {
    let this = SessionRef { session_id: session.id.clone() };
    let mut cursor = session.begin_review().to_string();
    let working_on = link.host.working_on(&session.id);

    // A queue that a suspend is holding must not start because a connection dropped.
    let before = peer.call::<GetStatus>(&this).await?;
    let is_held = before.message_id.is_none() && before.waiting_on.is_empty() && !before.queued.is_empty();
    // The stored settings may be newer than the ones that the session was opened with.
    let options = SessionOptions { settings: Settings::default(), ..session.config().wire_options(Some(!is_held)) };
    session.fanout.attached_at(peer.call::<Resume>(&options).await?.seq);

    let mut dispatched = Vec::new();
    loop {
        let types = Some(EventTypes::Some(vec!["external_tool.requested".into()]));
        let page = peer.call::<ReadLog>(&ReadLogParams { types, ..page_after(&session.id, cursor) }).await?;
        dispatched.extend(page.events.iter().filter_map(|event| match event.decode().ok()?.payload {
            Payload::ExternalToolRequested(call) => Some(call),
            _ => None,
        }));
        cursor = page.cursor;
        if !page.has_more {
            break;
        }
    }

    let (permissions, status) = tokio::try_join!(peer.call::<ListPermissions>(&this), peer.call::<GetStatus>(&this))?;
    let open: HashSet<_> = status
        .waiting_on
        .iter()
        .filter(|wait| matches!(wait.kind, WaitKind::Permission | WaitKind::Tool))
        .filter_map(|wait| wait.request_id.as_ref())
        .collect();
    for ended in working_on.iter().filter(|request| !open.contains(request)) {
        link.host.settle(&session.id, ended, None);
    }
    // These were sent down the connection that dropped, and never arrived.
    if let Some(review) = &*session.review.lock() {
        dispatched.retain(|call| open.contains(&call.request_id) && !review.handled.contains(&call.request_id));
        dispatched.into_iter().for_each(|call| session.run_if_ours(link, call));
    }
    end_review(link, session, permissions, &status);
    Ok(())
}

/// Offers the permissions that no live event has dealt with, and returns the requests that one has.
fn end_review(
    link: &Arc<Link>,
    session: &Attachment,
    permissions: PendingPermissions,
    status: &Status,
) -> HashSet<RequestId> {
    let mut review = session.review.lock();
    let handled = review.take().map(|review| review.handled).unwrap_or_default();
    for pending in permissions.items.into_iter().filter(|pending| !handled.contains(&pending.request_id)) {
        let wait = status.waiting_on.iter().find(|wait| wait.request_id.as_ref() == Some(&pending.request_id));
        if let Some(call_id) = wait.and_then(|wait| wait.call_id.clone()) {
            session.ask(link, pending.request_id, call_id, pending.request);
        }
    }
    handled
}
