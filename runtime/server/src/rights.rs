//! Rights only narrow: a collaborator cannot widen a session, and a worker has no right that its lead lacks.

use tenuto_protocol::{Budget, DefaultAgent, PermissionRules, Sandbox, Settings, ToolSpec};

/// `own`, without anything that `limit` does not allow. An option that is not named here takes the limit's value, so a
/// new one is guarded until somebody decides otherwise.
pub(crate) fn within(own: &Settings, limit: &Settings) -> Settings {
    let own = own.clone();
    // An agent's role can narrow what the session does, and can lift what `defaultAgent` hides.
    let agents_matter = limit.agent.is_some() || limit.default_agent.is_some();
    let hidden_by = |settings: &Settings| settings.default_agent.as_ref().and_then(|it| it.excluded_tools.clone());
    let hidden = union(hidden_by(&own), &hidden_by(limit));
    Settings {
        // These give the agent no right.
        name: own.name,
        labels: own.labels,
        model: own.model,
        model_capabilities: own.model_capabilities,
        reasoning_effort: own.reasoning_effort,
        system_message: own.system_message,
        streaming: own.streaming,
        detached: own.detached,
        infinite_sessions: own.infinite_sessions,
        handoff: own.handoff,
        retry_for_ms: own.retry_for_ms,
        fallback_models: own.fallback_models,
        reply_while_waiting: own.reply_while_waiting,
        include_sub_agent_streaming_events: own.include_sub_agent_streaming_events,
        enable_file_change_tracking: own.enable_file_change_tracking,
        // Whoever may answer a request can do so by either route.
        permissions: own.permissions,
        permission_timeout_ms: own.permission_timeout_ms,
        // Hooks belong to a client, so they are guarded where a client attaches.
        hooks: own.hooks,

        available_tools: match (own.available_tools, &limit.available_tools) {
            (Some(own), Some(limit)) => Some(tools_in_both(own, limit)),
            (own, limit) => own.or(limit.clone()),
        },
        excluded_tools: union(own.excluded_tools, &limit.excluded_tools),
        default_agent: hidden.map(|tools| DefaultAgent { excluded_tools: Some(tools) }),
        excluded_builtin_agents: union(own.excluded_builtin_agents, &limit.excluded_builtin_agents),
        disabled_skills: union(own.disabled_skills, &limit.disabled_skills),
        disabled_mcp_servers: union(own.disabled_mcp_servers, &limit.disabled_mcp_servers),
        deferred_tools: deferred_tools(own.deferred_tools, &limit.deferred_tools),
        permission_rules: rules(own.permission_rules, &limit.permission_rules),
        sandbox: sandbox(own.sandbox, &limit.sandbox),
        budget: budget(own.budget, limit.budget),
        // A lower price would stretch a budget in dollars.
        prices: if limit.budget.is_some_and(|it| it.max_cost_usd.is_some()) {
            limit.prices.clone()
        } else {
            own.prices
        },
        agent: if agents_matter { limit.agent.clone() } else { own.agent },
        custom_agents: if agents_matter { limit.custom_agents.clone() } else { own.custom_agents },
        enable_config_discovery: stricter(false, own.enable_config_discovery, limit.enable_config_discovery),
        enable_skills: stricter(false, own.enable_skills, limit.enable_skills),
        skip_custom_instructions: stricter(true, own.skip_custom_instructions, limit.skip_custom_instructions),
        require_workspace_trust: stricter(true, own.require_workspace_trust, limit.require_workspace_trust),
        ..limit.clone()
    }
}

/// The first option, by its name on the wire, in which `own` allows what `limit` does not.
pub(crate) fn first_widened(own: &Settings, limit: &Settings) -> Option<String> {
    let narrowed = within(own, limit);
    if narrowed == *own {
        return None;
    }
    let (own, narrowed) = (serde_json::json!(own), serde_json::json!(narrowed));
    let mut names = [&own, &narrowed].into_iter().filter_map(|it| it.as_object()).flat_map(|it| it.keys());
    names.find(|name| own[name] != narrowed[name]).cloned()
}

/// Whether the built-in tools can reach anything under `own` that they cannot under `limit`. `None` is no sandbox.
pub(crate) fn is_less_confined(own: &Option<Sandbox>, limit: &Option<Sandbox>) -> bool {
    let Some(limit) = limit else { return false };
    let Some(own) = own else { return true };
    let is_writable = |path: &String| limit.writable.iter().flatten().any(|it| it == path);
    (limit.network == Some(false) && own.network != Some(false)) || !own.writable.iter().flatten().all(is_writable)
}

/// `strict` is the value that allows less.
fn stricter(strict: bool, own: Option<bool>, limit: Option<bool>) -> Option<bool> {
    if limit == Some(strict) { limit } else { own }
}

fn union(own: Option<Vec<String>>, limit: &Option<Vec<String>>) -> Option<Vec<String>> {
    let mut union = own;
    for entry in limit.iter().flatten() {
        let entries = union.get_or_insert_default();
        if !entries.contains(entry) {
            entries.push(entry.clone());
        }
    }
    union
}

fn intersection(own: Option<Vec<String>>, limit: &Option<Vec<String>>) -> Option<Vec<String>> {
    let mut both = own?;
    both.retain(|entry| limit.iter().flatten().any(|it| it == entry));
    Some(both)
}

/// Each pattern of either list that the other covers.
fn tools_in_both(own: Vec<String>, limit: &[String]) -> Vec<String> {
    let is_covered = |pattern: &str, list: &[String]| {
        let (source, name) = pattern.split_once(':').unwrap_or(("", pattern));
        list.iter().any(|it| it == pattern || it == name || it == "*" || it.strip_suffix(":*") == Some(source))
    };
    let mut both: Vec<String> = own.iter().filter(|pattern| is_covered(pattern, limit)).cloned().collect();
    for pattern in limit {
        if is_covered(pattern, &own) && !is_covered(pattern, &both) {
            both.push(pattern.clone());
        }
    }
    both
}

/// A deferred tool may stand in for a built-in one, or ask for permission, so the limit's stay as they are.
fn deferred_tools(own: Option<Vec<ToolSpec>>, limit: &Option<Vec<ToolSpec>>) -> Option<Vec<ToolSpec>> {
    let mut tools = own;
    for kept in limit.iter().flatten() {
        let tools = tools.get_or_insert_default();
        match tools.iter_mut().find(|tool| tool.name == kept.name) {
            Some(tool) => *tool = kept.clone(),
            None => tools.push(kept.clone()),
        }
    }
    tools
}

fn rules(own: Option<PermissionRules>, limit: &Option<PermissionRules>) -> Option<PermissionRules> {
    if own.is_none() && limit.is_none() {
        return None;
    }
    let own = own.unwrap_or_default();
    let limit = limit.clone().unwrap_or_default();
    Some(PermissionRules {
        allow: intersection(own.allow, &limit.allow),
        ask: union(own.ask, &limit.ask),
        deny: union(own.deny, &limit.deny),
    })
}

fn sandbox(own: Option<Sandbox>, limit: &Option<Sandbox>) -> Option<Sandbox> {
    match (own, limit) {
        (Some(own), Some(limit)) if own.enabled && limit.enabled => Some(Sandbox {
            enabled: true,
            network: stricter(false, own.network, limit.network),
            writable: intersection(own.writable, &limit.writable),
        }),
        (_, Some(limit)) if limit.enabled => Some(limit.clone()),
        (own, _) => own,
    }
}

fn budget(own: Option<Budget>, limit: Option<Budget>) -> Option<Budget> {
    let (Some(own), Some(limit)) = (own, limit) else { return own.or(limit) };
    Some(own.within(limit))
}
