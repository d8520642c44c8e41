//! Sessions as threads: created detached, in a workspace, and described for people.

use tenuto_engine::check_settings;
use tenuto_protocol::*;
use tenuto_store::{ThreadPosition, ThreadQuery, ThreadRecord};
use uuid::Uuid;

use super::{Caller, checked_search, invalid_cursor, page_size, reports};
use crate::command::Command;
use crate::sessions::{Access, Needs};

/// Keeps the ids that are made from idempotency keys apart from any others.
const KEYED_THREADS: Uuid = Uuid::from_u128(0x7e1f_52a8_60c4_4b0d_9a37_c1d5_0b86_e943);

pub async fn create(caller: Caller, params: CreateThreadParams) -> Result<ThreadCreated> {
    let key = params.idempotency_key.clone();
    let mode = params.mode.unwrap_or_default();
    let id = match (params.id.clone(), &key) {
        (Some(id), _) => id,
        (None, Some(key)) => Uuid::new_v5(&KEYED_THREADS, key.as_bytes()).into(),
        (None, None) => Uuid::new_v4().into(),
    };
    super::lifetime::check_id(&id)?;
    let (settings, first) = plan(&caller, params)?;
    let (message_id, already_present) = match store_new(&caller, &id, settings.clone(), mode, first.clone()).await {
        Err(refusal) if key.is_some() && is_repeat(&caller, &id, &refusal).await? => {
            (check_repeat(&caller, &id, settings, first).await?, true)
        }
        created => (created?, false),
    };
    let thread = find(&caller, &id).await?;
    Ok(ThreadCreated { thread, started: message_id.is_some(), message_id, already_present })
}

/// As [`create`], with a first message of any kind in place of `prompt`. Gives `None` if the thread exists already.
pub async fn create_with(
    caller: &Caller,
    params: CreateThreadParams,
    mut first: SendParams,
) -> Result<Option<MessageId>> {
    let mode = params.mode.unwrap_or_default();
    super::lifetime::check_id(&first.session_id)?;
    let (settings, _) = plan(caller, params)?;
    caller.runtime().options.config.default_endpoint()?;
    super::messages::prepare(caller, &mut first, Some(&settings)).await?;
    match store_new(caller, &first.session_id, settings, mode, Some(first.message)).await {
        Err(refusal) if is_repeat(caller, &first.session_id, &refusal).await? => Ok(None),
        created => created,
    }
}

/// One commit holds the thread and its first message. Returns that message's id.
async fn store_new(
    caller: &Caller,
    id: &SessionId,
    settings: Settings,
    mode: SessionMode,
    first: Option<Message>,
) -> Result<Option<MessageId>> {
    let runtime = caller.runtime().clone();
    let created = caller.runtime().ask(id, Needs::New, move |live| {
        if first.is_some() {
            live.admit_work(&runtime)?;
        }
        let endpoint = runtime.options.config.endpoint_for(settings.model.as_deref());
        live.engine.create_unattended(settings, endpoint.ok().map(|(_, reference)| reference));
        live.engine.set_mode(mode);
        Ok(first.map(|message| live.engine.send(message)).transpose()?.map(|sent| sent.message_id))
    });
    created.await
}

pub async fn offer_tools(caller: Caller, offer: OfferToolsParams) -> Result<Success> {
    check_settings(&Settings { deferred_tools: Some(offer.tools.clone()), ..Settings::default() })?;
    caller.runtime().submit(&offer.session_id.clone(), Command::OfferTools(offer)).await?;
    Ok(Success::YES)
}

pub async fn get(caller: Caller, session: SessionRef) -> Result<ThreadDetail> {
    let thread = find(&caller, &session.session_id).await?;
    Ok(ThreadDetail { thread, status: reports::status(caller, session).await? })
}

pub async fn rename(caller: Caller, RenameThreadParams { session_id, title }: RenameThreadParams) -> Result<Thread> {
    caller.runtime().submit(&session_id, Command::Rename(checked_title(&title)?)).await?;
    find(&caller, &session_id).await
}

pub async fn list(caller: Caller, params: ListThreadsParams) -> Result<ThreadPage> {
    let most = limits::PAGE_DEFAULT;
    if params.ids.as_ref().is_some_and(|ids| ids.len() > most) {
        return Err(Error::invalid_params(format!("`ids` takes {most} ids. Ask for fewer at once.")));
    }
    let below = params.cursor.map(|cursor| ThreadPosition::parse(&cursor).ok_or_else(invalid_cursor));
    let query = ThreadQuery {
        search: checked_search(params.search)?,
        state: params.state,
        ids: params.ids,
        order: params.order.unwrap_or(ThreadOrder::Created),
        below: below.transpose()?,
        limit: page_size(params.limit)?,
    };
    let found = caller.runtime().store.threads(query).await?;
    let workspaces = caller.runtime().options.config.workspaces.list();
    let threads = found.items.into_iter().map(|record| describe(record, &workspaces)).collect();
    Ok(ThreadPage { threads, cursor: found.next.map(|next| next.to_string()) })
}

pub async fn workspaces(caller: Caller, _: Empty) -> Result<WorkspaceList> {
    Ok(WorkspaceList { workspaces: caller.runtime().options.config.workspaces.list() })
}

/// The quota is asked before the store is.
async fn is_repeat(caller: &Caller, id: &SessionId, refusal: &Error) -> Result<bool> {
    Ok(match refusal.code {
        ErrorCode::QuotaExceeded => caller.runtime().store.session(id).await?.is_some(),
        code => code == ErrorCode::SessionExists,
    })
}

fn checked_title(given: &str) -> Result<String> {
    let title = given.trim();
    let limit = limits::TITLE_CHARS;
    if !(1..=limit).contains(&title.chars().count()) {
        return Err(Error::invalid_params(format!("`title` must have 1 to {limit} characters, after trimming.")));
    }
    Ok(title.into())
}

fn plan(caller: &Caller, params: CreateThreadParams) -> Result<(Settings, Option<Message>)> {
    let config = &caller.runtime().options.config;
    let title = checked_title(&params.title)?;
    if params.context.is_some() && params.prompt.is_none() {
        return Err(Error::invalid_params("`context` goes with a `prompt`. Give one, or use `instructions`."));
    }
    let settings = Settings {
        name: Some(title),
        working_directory: config.workspaces.directory(params.workspace.as_deref())?,
        model: params.model,
        system_message: params.instructions.map(|text| SystemMessage { content: Some(text), ..Default::default() }),
        deferred_tools: params.tools,
        labels: params.labels,
        permission_timeout_ms: params.permission_timeout_ms,
        budget: params.budget,
        retry_for_ms: params.retry_for_ms,
        fallback_models: params.fallback_models,
        enable_file_change_tracking: params.enable_file_change_tracking,
        reply_while_waiting: params.reply_while_waiting,
        job_lifetime_ms: params.job_lifetime_ms,
        permissions: Some(PermissionRoute::Inbox),
        detached: Some(true),
        streaming: Some(true),
        ..Settings::default()
    };
    check_settings(&settings)?;
    super::usage::check_prices(&settings, &Access::default(), config)?;
    super::messages::check_key(params.idempotency_key.as_deref())?;
    if params.prompt.is_some() {
        config.default_endpoint()?;
    }
    let (context, idempotency_key) = (params.context, params.idempotency_key.map(|key| format!("thread:{key}")));
    let traced = Message { traceparent: params.traceparent, tracestate: params.tracestate, ..Message::default() };
    Ok((settings, params.prompt.map(|prompt| Message { prompt, context, idempotency_key, ..traced })))
}

/// The first events of a thread say what it was created with. Returns the id of its first message.
async fn check_repeat(
    caller: &Caller,
    id: &SessionId,
    settings: Settings,
    first: Option<Message>,
) -> Result<Option<MessageId>> {
    let mut log = caller.runtime().store.events_after(id, 0).await?.items.into_iter().map(|event| event.payload);
    let same_settings = matches!(log.next(), Some(Payload::SessionStart(start)) if start.setup.settings == settings);
    let stored = match log.find(|payload| !matches!(payload, Payload::ModeChanged(_))) {
        Some(Payload::UserMessage(it)) => {
            Some((it.message_id, it.idempotency_key, it.transformed_content.unwrap_or(it.content)))
        }
        Some(Payload::MessageQueued(it)) => {
            Some((it.message_id, it.message.idempotency_key.clone(), it.message.for_model().into()))
        }
        _ => None,
    };
    let stored = stored.filter(|(_, key, _)| key.as_ref().is_some_and(|key| key.starts_with("thread:")));
    if same_settings
        && stored.as_ref().map(|(.., text)| text.as_str()) == first.as_ref().map(Message::for_model).as_deref()
    {
        return Ok(stored.map(|(message_id, ..)| message_id));
    }
    let cure = "This idempotency key created a thread with other fields. Give each thread its own key.";
    Err(Error::new(ErrorCode::IdempotencyConflict, cure).with("sessionId", id))
}

async fn find(caller: &Caller, id: &SessionId) -> Result<Thread> {
    let record = caller.runtime().store.thread(id).await?.ok_or_else(|| Error::no_such_session(id))?;
    Ok(describe(record, &caller.runtime().options.config.workspaces.list()))
}

fn describe(record: ThreadRecord, workspaces: &[Workspace]) -> Thread {
    let session = record.metadata;
    let directory = session.context.map(|context| context.cwd);
    let workspace = workspaces.iter().find(|workspace| Some(&workspace.directory) == directory.as_ref());
    let state = match session.state {
        SessionState::Running => ThreadState::Running,
        SessionState::Waiting => ThreadState::Waiting,
        SessionState::Parked if session.has_work || session.open_requests > 0 => ThreadState::Waiting,
        SessionState::Parked | SessionState::Idle => ThreadState::Idle,
    };
    Thread {
        id: session.session_id,
        title: session.summary.unwrap_or_default(),
        workspace: workspace.map(|workspace| workspace.name.clone()),
        directory,
        state,
        failed: record.has_failed && state == ThreadState::Idle,
        stalled: record.stalled,
        open_requests: session.open_requests,
        labels: session.labels,
        created_at: session.start_time,
        updated_at: session.modified_time,
    }
}
