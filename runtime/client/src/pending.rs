//! The work that a session has open when this client resumes it.

use std::sync::Arc;
use std::time::Duration;

use tenuto_protocol::methods::{Cancel, Detach, GetStatus, ListPermissions, ListRequests, ReadLog, Resume};
use tenuto_protocol::peer::Peer;
use tenuto_protocol::{
    CancelParams, ELICITATION, Error, ErrorCode, EventTypes, ListRequestsParams, Payload, ReadLogParams, RequestKind,
    Result, SectionAction, SessionId, SessionOptions, SessionRef, Settings, SystemMessage, Wait, WaitKind, limits,
};
use tokio::time::Instant;

use crate::attachment::{Attachment, Review, request_of};
use crate::connection::is_passing;
use crate::events::{decode, page_after};
use crate::fanout::REQUEST_EVENTS;
use crate::link::Link;
use crate::outage::{Backoff, is_outage};

/// A node that died keeps its sessions until its lease has run out.
const TIME_FOR_A_LEASE: Duration = Duration::from_secs(60);

/// After a resume that the application asked for: offers open permissions and forms again, and gives up lost calls.
pub(crate) async fn take_up(link: &Arc<Link>, session: &Attachment, review: Review) -> Result<()> {
    let this = SessionRef { session_id: session.id.clone() };
    let (permissions, status) = tokio::try_join!(link.call::<ListPermissions>(&this), link.call::<GetStatus>(&this))?;
    let mut waits = status.waiting_on;
    let is_form = |wait: &Wait| wait.kind == WaitKind::Question && wait.tool_name.as_deref() == Some(ELICITATION);
    let listing = ListRequestsParams {
        session_id: Some(session.id.clone()),
        limit: Some(limits::PAGE_ITEMS),
        ..Default::default()
    };
    let requests =
        if waits.iter().any(is_form) { link.call::<ListRequests>(&listing).await?.requests } else { Vec::new() };
    session.end_review(review, |handled| {
        for open in requests.into_iter().filter(|it| it.kind == RequestKind::Form && !handled.contains(&it.request_id))
        {
            if let Ok(form) = tenuto_protocol::json::decode(&open.arguments) {
                session.fill_in(link, open.request_id, form);
            }
        }
        waits.retain(|wait| wait.request_id.as_ref().is_some_and(|request| !handled.contains(request)));
        for pending in permissions.items {
            let wait = waits.iter().find(|wait| wait.request_id.as_ref() == Some(&pending.request_id));
            if let Some(call_id) = wait.and_then(|wait| wait.call_id.clone())
                && let Ok(request) = pending.as_asked()
            {
                session.ask(link, pending.request_id, call_id, request);
            }
        }
    });

    let config = session.config();
    // For a stalled session the runtime does this itself, after a grace for the host that had the call.
    if config.options.if_stalled == Some(true) || config.keep_lost_calls || !config.continues() {
        return Ok(());
    }
    for wait in waits.iter().filter(|wait| wait.kind == WaitKind::Tool && wait.host_lost == Some(true)) {
        let (Some(request), Some(call)) = (&wait.request_id, &wait.call_id) else { continue };
        if !link.invocations.is_working_on(&session.id, request) {
            let params = CancelParams { tool_call_id: call.as_str().into(), session_id: Some(session.id.clone()) };
            link.call_until_answered::<Cancel>(&params).await?;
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
        Ok(()) => {}
        Err(lost) if is_passing(&lost) => return Err(lost),
        Err(refusal) if may_lift(&refusal) => {
            drop(tokio::spawn(rejoin_later(link.clone(), peer.clone(), session.clone())))
        }
        Err(refusal) => link.detach(session, refusal),
    }
    Ok(())
}

fn may_lift(refusal: &Error) -> bool {
    refusal.code == ErrorCode::SessionInUse || is_outage(refusal)
}

/// Keeps asking on this connection, while the client's other sessions and calls go on.
async fn rejoin_later(link: Arc<Link>, peer: Peer, session: Arc<Attachment>) {
    let began = Instant::now();
    let mut backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(2));
    loop {
        backoff.wait().await;
        if session.fanout.why_ended().is_some() {
            return;
        }
        let Err(refusal) = catch_up(&link, &peer, &session).await else { return };
        // The next connection begins again.
        if is_passing(&refusal) {
            return;
        }
        let is_taken = refusal.code == ErrorCode::SessionInUse && began.elapsed() > TIME_FOR_A_LEASE;
        if is_taken || !may_lift(&refusal) {
            return link.detach(&session, refusal);
        }
    }
}

async fn catch_up(link: &Arc<Link>, peer: &Peer, session: &Attachment) -> Result<()> {
    let (seen, review) =
        session.outage.lock().get_or_insert_with(|| (session.fanout.seq(), session.begin_review())).clone();

    // A queue that a suspend is holding must not start because a connection dropped.
    let before = peer.call::<GetStatus>(&SessionRef { session_id: session.id.clone() }).await?;
    let is_held = before.message_id.is_none() && before.waiting_on.is_empty() && !before.queued.is_empty();
    // The stored settings may be newer than the ones that the session was opened with.
    let config = session.config();
    let Settings { hooks, system_message, .. } = config.options.settings.clone();
    // These two say what this client serves, as well.
    let transforms =
        |it: &SystemMessage| it.sections.iter().flatten().any(|(_, edit)| edit.action == SectionAction::Transform);
    let settings = Settings { hooks, system_message: system_message.filter(transforms), ..Settings::default() };
    let options = SessionOptions { settings, if_stalled: None, ..config.wire_options(Some(!is_held)) };
    session.fanout.attached_at(peer.call::<Resume>(&options).await?.seq);
    // The application left the session meanwhile, and the runtime may have heard of that first.
    if link.attachment(&session.id).is_none() {
        return peer.call::<Detach>(&SessionRef { session_id: session.id.clone() }).await.map(drop);
    }

    let missed = last_word_on_each_request(peer, &session.id, seen).await?;
    session.end_review(review, |handled| {
        let is_news = |payload: &Payload| request_of(payload).is_some_and(|request| !handled.contains(request));
        missed.into_iter().filter(is_news).for_each(|payload| session.handle(link, payload));
    });
    *session.outage.lock() = None;
    Ok(())
}

async fn last_word_on_each_request(peer: &Peer, session: &SessionId, after: u64) -> Result<Vec<Payload>> {
    let types = Some(EventTypes::Some(REQUEST_EVENTS.map(String::from).into()));
    let mut params = ReadLogParams { types, ..page_after(session, after) };
    let mut last_words = Vec::new();
    loop {
        let page = peer.call::<ReadLog>(&params).await?;
        for event in &page.events {
            let payload = decode(event)?.payload;
            last_words.retain(|earlier| request_of(earlier) != request_of(&payload));
            last_words.push(payload);
        }
        if !page.has_more {
            return Ok(last_words);
        }
        params.cursor = Some(page.cursor);
    }
}
