//! A session's custom agents and skills. The lists are of the files as they are now.

use tenuto_protocol::*;

use super::Caller;
use super::reports::inspect;
use super::settings::{change, check_guards, check_narrows};
use crate::sessions::{Needs, read_workspace};

pub async fn list(caller: Caller, params: ListAgentsParams) -> Result<AgentList> {
    let settings = settings(&caller, &params.session_id).await?;
    let mut agents = custom_agents(&caller, &settings).await;
    if params.include_built_in_agents == Some(true) {
        for agent in tenuto_engine::builtin_agents() {
            let is_excluded = settings.excluded_builtin_agents.iter().flatten().any(|name| *name == agent.name);
            if !is_excluded && agents.iter().all(|custom| custom.name != agent.name) {
                agents.push(agent.clone());
            }
        }
    }
    let with_prompt = params.include_prompt == Some(true);
    Ok(AgentList { agents: agents.into_iter().map(|agent| describe(agent, with_prompt)).collect() })
}

pub async fn reload(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<AgentList> {
    read_again(&caller, &session_id).await?;
    Ok(AgentList { agents: agents(&caller, &settings(&caller, &session_id).await?).await })
}

pub async fn current(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<CurrentAgent> {
    let settings = settings(&caller, &session_id).await?;
    Ok(CurrentAgent {
        agent: agents(&caller, &settings).await.into_iter().find(|it| Some(&it.name) == settings.agent.as_ref()),
    })
}

pub async fn select(caller: Caller, NameRef { session_id, name }: NameRef) -> Result<CurrentAgent> {
    let agent =
        agents(&caller, &settings(&caller, &session_id).await?).await.into_iter().find(|agent| agent.name == name);
    let agent = agent.ok_or_else(|| not_found("custom agent", &name, "session.agent.list"))?;
    let selected = change(&caller, &session_id, move |live, grant| {
        let given = Settings { agent: Some(name), ..Settings::default() };
        check_guards(grant, live, &given)?;
        live.engine.update(given);
        Ok(())
    });
    selected.await.map(|()| CurrentAgent { agent: Some(agent) })
}

pub async fn deselect(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<()> {
    let deselected = change(&caller, &session_id, |live, grant| {
        check_narrows(grant, live, &Settings { agent: None, ..live.engine.setup().settings.clone() })?;
        live.engine.deselect_agent();
        Ok(())
    });
    deselected.await
}

pub async fn list_skills(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<SkillList> {
    let settings = settings(&caller, &session_id).await?;
    let describe = |Skill { name, description, path, is_discovered, .. }| SkillInfo {
        enabled: !settings.disabled_skills.as_ref().is_some_and(|disabled| disabled.contains(&name)),
        source: if is_discovered { "project" } else { "custom" }.into(),
        user_invocable: false,
        name,
        description,
        path,
    };
    Ok(SkillList {
        skills: read_workspace(caller.runtime(), &settings).await.skills.into_iter().map(describe).collect(),
    })
}

pub async fn reload_skills(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<SkillsReloaded> {
    read_again(&caller, &session_id).await?;
    let warnings = read_workspace(caller.runtime(), &settings(&caller, &session_id).await?).await.take_warnings();
    Ok(SkillsReloaded { warnings, errors: Vec::new() })
}

pub async fn enable_skill(caller: Caller, skill: NameRef) -> Result<()> {
    switch_skill(caller, skill, true).await
}

pub async fn disable_skill(caller: Caller, skill: NameRef) -> Result<()> {
    switch_skill(caller, skill, false).await
}

async fn switch_skill(caller: Caller, NameRef { session_id, name }: NameRef, is_enabled: bool) -> Result<()> {
    if read_workspace(caller.runtime(), &settings(&caller, &session_id).await?)
        .await
        .skills
        .iter()
        .all(|skill| skill.name != name)
    {
        return Err(not_found("skill", &name, "session.skills.list"));
    }
    let switched = change(&caller, &session_id, move |live, grant| {
        let mut disabled = live.engine.setup().settings.disabled_skills.clone().unwrap_or_default();
        disabled.retain(|skill| *skill != name);
        disabled.extend((!is_enabled).then_some(name));
        let given = Settings { disabled_skills: Some(disabled), ..Settings::default() };
        check_guards(grant, live, &given)?;
        live.engine.update(given);
        Ok(())
    });
    switched.await
}

async fn agents(caller: &Caller, settings: &Settings) -> Vec<AgentInfo> {
    custom_agents(caller, settings).await.into_iter().map(|agent| describe(agent, false)).collect()
}

async fn custom_agents(caller: &Caller, settings: &Settings) -> Vec<CustomAgent> {
    let mut agents = settings.custom_agents.clone().unwrap_or_default();
    let mut found = read_workspace(caller.runtime(), settings).await.agents;
    found.retain(|found| agents.iter().all(|own| own.name != found.name));
    agents.append(&mut found);
    agents
}

fn describe(agent: CustomAgent, with_prompt: bool) -> AgentInfo {
    AgentInfo {
        id: agent.name.clone(),
        display_name: agent.title(),
        name: agent.name,
        description: agent.description.unwrap_or_default(),
        model: agent.model,
        tools: agent.tools,
        skills: agent.skills,
        prompt: if with_prompt { Some(agent.prompt) } else { None },
    }
}

async fn settings(caller: &Caller, id: &SessionId) -> Result<Settings> {
    inspect(caller.runtime(), id, |session| session.setup().settings.clone()).await
}

async fn read_again(caller: &Caller, id: &SessionId) -> Result<()> {
    let invalidated = caller.runtime().ask(id, Needs::Attached, |live| {
        live.read_workspace_again();
        Ok(())
    });
    invalidated.await
}

fn not_found(kind: &str, name: &str, method: &str) -> Error {
    Error::invalid_params(format!("The {kind} `{name:.200}` was not found. Use a name from {method}."))
}
