//! Jobs, by protocol v3's methods for tasks.

use serde_json::json;
use tenuto_engine::{Printed, Situation};
use tenuto_protocol::*;

use super::Caller;
use super::reports::inspect;
use super::stops::submit_stop;
use crate::command::Command;
use crate::sessions::{Live, Needs, bug};
use crate::signals::{Listener, Topic};

pub async fn list(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<TaskList> {
    Ok(TaskList { tasks: inspect(caller.runtime(), &session_id, Situation::tasks).await? })
}

pub async fn refresh(caller: Caller, session: SessionRef) -> Result<Empty> {
    list(caller, session).await.map(|_| Empty {})
}

pub async fn progress(caller: Caller, TaskRef { session_id, id }: TaskRef) -> Result<FoundProgress> {
    let found = inspect(caller.runtime(), &session_id, move |session| session.progress_of_task(&id)).await?;
    let Some((mut progress, command)) = found else { return Ok(FoundProgress { progress: None }) };
    if let Some(call) = command {
        let folder = caller.runtime().jobs.command(&session_id, &call);
        let read = move || tenuto_tools::as_shown(&folder.read(0, Printed::TAIL_BYTES as u64).1.text);
        progress.recent_output = Some(tokio::task::spawn_blocking(read).await.map_err(|_| bug())?);
    }
    Ok(FoundProgress { progress: Some(progress) })
}

pub async fn wait(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Empty> {
    let mut listener = Listener::new(&caller, Topic::Session(session_id.clone()), None);
    while inspect(caller.runtime(), &session_id, Situation::is_busy_with_jobs).await? && listener.changed().await {}
    Ok(Empty {})
}

pub async fn cancel(
    caller: Caller,
    CancelTaskParams { session_id, id, wake }: CancelTaskParams,
) -> Result<CancelResult> {
    let command = Command::CancelTask { id, wakes: wake != Some(false), by: caller.actor() };
    Ok(CancelResult { cancelled: submit_stop(&caller, &session_id, command).await?.done()?.success })
}

pub async fn remove(caller: Caller, TaskRef { session_id, id }: TaskRef) -> Result<Removed> {
    let removed = caller.runtime().ask(&session_id, Needs::Stored, move |live| Ok(live.engine.remove_task(&id)));
    Ok(Removed { removed: removed.await? })
}

/// It is a direct call of `task`, and so passes whatever such a call would.
pub async fn start_agent(caller: Caller, params: StartAgentParams) -> Result<AgentStarted> {
    let StartAgentParams { session_id, agent_type, prompt, name, description, model } = params;
    if let Some(model) = &model {
        check_model(&caller, &session_id, model).await?;
    }
    let description = description.or(name);
    let arguments = json!({
        "agent_type": agent_type, "prompt": prompt, "description": description, "model": model, "mode": "background",
    });
    let call = ExecuteParams {
        session_id: session_id.clone(),
        name: "task".into(),
        arguments: Some(arguments),
        tool_call_id: None,
        timeout_ms: None,
    };
    let runtime = caller.runtime().clone();
    let started = caller.runtime().ask(&session_id, Needs::Recipient, move |live| {
        if live.engine.setup().tools.iter().any(|tool| tool.name == call.name) {
            return Err(Error::invalid_params("A client's tool named `task` hides the sub-agents. Rename that tool."));
        }
        live.admit_work(&runtime)?;
        let call = live.engine.execute(call)?;
        Ok(live.waiters.for_call(call))
    });
    let result = started.await?.await.map_err(|_| Error::session_parked(&session_id))??;
    let job = result.tool_telemetry.and_then(|telemetry| Some(telemetry.get("jobId")?.as_str()?.into()));
    Ok(AgentStarted { agent_id: job.ok_or_else(bug)? })
}

/// Nobody waits for a job's first reply, so a model that the endpoint does not have is refused beforehand.
async fn check_model(caller: &Caller, id: &SessionId, model: &str) -> Result<()> {
    let (runtime, name) = (caller.runtime().clone(), model.to_owned());
    let route = caller.runtime().ask(id, Needs::Recipient, move |live| {
        let route = live.route(Some(&name), &runtime.options.config)?;
        Ok(if live.engine.model_name() == Some(&name) { None } else { Some(route) })
    });
    match route.await? {
        Some(route) if !route.endpoint.offers(model).await => Err(Error::new(
            ErrorCode::ModelNotConfigured,
            format!("The session's endpoint does not list the model `{model:.200}`. Check it, or leave `model` out."),
        )),
        _ => Ok(()),
    }
}

pub async fn tell(caller: Caller, TellTaskParams { session_id, id, message }: TellTaskParams) -> Result<TaskTold> {
    let tell = move |live: &mut Live| Ok(live.engine.tell_subagent(&id, &message).err());
    let refusal = caller.runtime().ask(&session_id, Needs::Stored, tell).await?;
    Ok(TaskTold { sent: refusal.is_none(), error: refusal.map(|error| error.message) })
}

pub async fn first_promotable(caller: Caller, session: SessionRef) -> Result<FoundTask> {
    Ok(FoundTask { task: list(caller, session).await?.tasks.into_iter().find(|task| task.can_promote_to_background) })
}

pub async fn promote(caller: Caller, TaskRef { session_id, id }: TaskRef) -> Result<Promoted> {
    let task = caller.runtime().ask(&session_id, Needs::Stored, move |live| Ok(live.engine.promote_task(Some(&id))));
    Ok(Promoted { promoted: task.await?.is_some() })
}

pub async fn promote_first(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<FoundTask> {
    let task = caller.runtime().ask(&session_id, Needs::Stored, |live| Ok(live.engine.promote_task(None)));
    Ok(FoundTask { task: task.await? })
}
