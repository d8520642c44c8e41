//! Finding sessions.

use tenuto_protocol::*;

use super::Caller;

pub async fn list(caller: Caller, params: ListParams) -> Result<SessionList> {
    let ListFilter { cwd, git_root, repository, branch } = params.filter.unwrap_or_default();
    let sessions = match git_root.or(repository).or(branch) {
        Some(_) => Vec::new(),
        None => caller.runtime().store.recent_sessions(cwd, None).await?,
    };
    Ok(SessionList { sessions, cursor: None })
}

pub async fn page(caller: Caller, params: PageSessionsParams) -> Result<SessionList> {
    let page = super::page(params.cursor.as_deref(), params.limit)?;
    let found = caller.runtime().store.page_sessions(params.labels.unwrap_or_default(), params.state, page).await?;
    Ok(SessionList { sessions: found.items, cursor: found.next.map(|next| next.to_string()) })
}

pub async fn metadata(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<FoundSession> {
    Ok(FoundSession { session: caller.runtime().store.session(&session_id).await?.map(|record| record.metadata) })
}

pub async fn last_id(caller: Caller, _: Empty) -> Result<FoundSessionId> {
    let last = caller.runtime().store.recent_sessions(None, Some(1)).await?.pop();
    Ok(FoundSessionId { session_id: last.map(|session| session.session_id) })
}

pub async fn foreground(_: Caller, _: Empty) -> Result<FoundSessionId> {
    Ok(FoundSessionId { session_id: None })
}

pub async fn set_foreground(_: Caller, _: SessionRef) -> Result<Success> {
    let error = "Tenuto runs as a server, with no TUI, so no session can be in the foreground.";
    Ok(Success { success: false, error: Some(error.into()) })
}

pub async fn workspace(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<FoundWorkspace> {
    let session = super::reports::record(&caller, &session_id).await?.metadata;
    let workspace = SessionWorkspace {
        id: session_id,
        cwd: session.context.map(|context| context.cwd),
        name: session.summary,
        created_at: session.start_time,
        updated_at: session.modified_time,
    };
    Ok(FoundWorkspace { workspace })
}
