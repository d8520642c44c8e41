//! What runs wait for: listing and answering requests, listing stalls, and watching both.

use serde_json::Value;
use tenuto_engine::Answer;
use tenuto_protocol::*;
use tenuto_store::{Page, RequestQuery};

use super::{Caller, checked_search, invalid_cursor, page, reports};
use crate::command::Command;
use crate::signals::{Listener, Topic};
use crate::waking;

const WATCH_WAIT_MS: u64 = 30_000;
const EDITS: [&str; 5] = ["arguments", "args", "editedArguments", "modifiedArgs", "updatedInput"];

pub async fn answer_tool(caller: Caller, params: ToolAnswerParams) -> Result<Answered> {
    let answer = match (params.error, params.result) {
        (Some(error), _) => Answer::Thrown(error),
        (None, Some(result)) => Answer::Tool(result),
        (None, None) => return Err(Error::invalid_params("The answer is empty. Give `result` or `error`.")),
    };
    give(&caller, caller.actor(), &params.session_id, params.request_id, answer).await
}

pub async fn answer_permission(caller: Caller, params: DecisionParams) -> Result<Answered> {
    let answer = Answer::Permission { decision: params.result, edited_arguments: None };
    give(&caller, caller.actor(), &params.session_id, params.request_id, answer).await
}

pub async fn answer_form(caller: Caller, params: FormAnswerParams) -> Result<Answered> {
    give(&caller, caller.actor(), &params.session_id, params.request_id, Answer::Form(params.result)).await
}

pub async fn answer_plan(caller: Caller, params: PlanAnswerParams) -> Result<Answered> {
    give(&caller, caller.actor(), &params.session_id, params.request_id, Answer::Plan(params.response)).await
}

pub async fn answer(caller: Caller, params: AnswerParams) -> Result<Answered> {
    let answer = read_answer(params.answer, params.arguments)?;
    let answered = give(&caller, caller.acting_for(params.by), &params.session_id, params.request_id, answer).await?;
    // The answer is stored, and its caller must hear so even if this cannot be read.
    let stall = caller.runtime().store.stall_of(&params.session_id).await.unwrap_or_default();
    Ok(Answered { stall, ..answered })
}

/// Fails as [`answer`] would, and changes nothing.
pub async fn rehearse_answer(caller: &Caller, params: AnswerParams) -> Result<()> {
    let answer = Box::new(read_answer(params.answer, params.arguments)?);
    let command = Command::RehearseAnswer { request: params.request_id, answer };
    caller.runtime().submit(&params.session_id, command).await.map(drop)
}

fn read_answer(answer: Value, edited_arguments: Option<Value>) -> Result<Answer> {
    // Dropping an edit that is in the wrong place would approve the call as it was.
    if let Some(name) = EDITS.iter().find(|name| answer.get(name).is_some()) {
        return Err(Error::invalid_params(format!("`answer` takes no `{name}`. Give `arguments` beside `answer`.")));
    }
    if edited_arguments.is_none() {
        return Ok(Answer::Untyped(answer));
    }
    let misplaced = |_| Error::invalid_params("`arguments` go only with an approval. Leave them out.");
    Ok(Answer::Permission { decision: json::decode(&answer).map_err(misplaced)?, edited_arguments })
}

async fn give(caller: &Caller, by: Actor, session: &SessionId, request: RequestId, answer: Answer) -> Result<Answered> {
    caller.runtime().submit(session, Command::Answer { request, answer: Box::new(answer), by }).await?.done()
}

pub async fn list(caller: Caller, params: ListRequestsParams) -> Result<RequestPage> {
    let page = page(params.cursor.as_deref(), params.limit)?;
    let query = RequestQuery { session: params.session_id, kind: params.kind, search: checked_search(params.search)? };
    let mut found = caller.runtime().store.find_requests(query, page).await?;
    // One whose deadline passed while no runtime ran is about to be closed, and can no longer be answered.
    let now = Timestamp::now();
    found.items.retain(|request| request.deadline.is_none_or(|deadline| deadline > now));
    Ok(RequestPage { requests: found.items, cursor: found.next.map(|next| next.to_string()) })
}

pub async fn count(caller: Caller, _: Empty) -> Result<RequestCount> {
    Ok(RequestCount { need_person: caller.runtime().store.count_requests_for_people().await? })
}

pub async fn settlement(
    caller: Caller,
    RequestRef { session_id, request_id }: RequestRef,
) -> Result<RequestSettlement> {
    let event = caller.runtime().store.find(&session_id, &Handle::Request(request_id)).await?;
    if event.is_none() {
        reports::record(&caller, &session_id).await?;
    }
    Ok(RequestSettlement { event: event.as_ref().map(Event::encode) })
}

pub async fn list_stalls(caller: Caller, params: ListStallsParams) -> Result<StallPage> {
    let page = page(params.cursor.as_deref(), params.limit)?;
    waking::catch_up(caller.runtime()).await?;
    let found = caller.runtime().store.stalls(params.labels.unwrap_or_default(), page).await?;
    Ok(StallPage { stalls: found.items, cursor: found.next.map(|next| next.to_string()) })
}

pub async fn watch(caller: Caller, params: WatchParams) -> Result<WatchPage> {
    let store = &caller.runtime().store;
    let mut listener = Listener::new(&caller, Topic::Feed, params.wait_ms.or(Some(WATCH_WAIT_MS)));
    let end = store.feed_end().await?;
    let page = match params.cursor.as_deref() {
        Some("now") => Page { from: Some(end), ..page(None, params.limit)? },
        cursor => page(cursor, params.limit)?,
    };
    if page.from > Some(end) {
        return Err(invalid_cursor());
    }
    loop {
        let entries = store.feed(page).await?;
        if !entries.is_empty() || !listener.changed().await {
            let cursor = entries.last().map_or_else(|| page.from.unwrap_or(0).to_string(), |last| last.cursor.clone());
            return Ok(WatchPage { entries, cursor });
        }
    }
}
