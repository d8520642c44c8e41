//! What becomes of each session option: it is honoured, refused by name, or ignored with a warning.

use std::collections::HashSet;

use serde_json::{Map, Value};
use tenuto_protocol::{
    CustomAgent, Error, McpServers, Message, Result, SessionOptions, Settings, SwitchModelParams, ToolSpec, limits,
};

use crate::tools;
use crate::validation::{CheckOrder, SchemaCheck};

/// A change of model is never queued, and never made to a model that no provider has. Its `source` is only a label.
const SATISFIED_IN_SWITCH: [&str; 3] = ["deferIfModelChangeQueued", "requireAvailable", "source"];

/// These narrow what an agent may do, so running without them would fail open.
const REFUSED: &[&str] = &[
    "additionalContentExclusionPolicies",
    "enableFileHooks",
    "enableManagedSettings",
    "hookDirectories",
    "includedBuiltinAgents",
    "managedSettings",
    "sandboxConfig",
    "sessionLimits",
];

/// A session that ran without one of these, because it was misspelt, would do more than it was meant to.
const GUARDS: &[&str] = &[
    "availableTools",
    "budget",
    "defaultAgent",
    "disabledMcpServers",
    "disabledSkills",
    "excludedBuiltinAgents",
    "excludedTools",
    "hooks",
    "permissionRules",
    "permissionTimeoutMs",
    "permissions",
    "provider",
    "providers",
    "requireWorkspaceTrust",
    "sandbox",
    "skipCustomInstructions",
    "workingDirectory",
];

/// Other runtimes' names for a guard, and parts of one that were left outside it, each with the option that is meant.
const MISPLACED_GUARDS: &[(&str, &str)] = &[
    ("allowedTools", "availableTools"),
    ("cwd", "workingDirectory"),
    ("deniedTools", "excludedTools"),
    ("deny", "permissionRules"),
    ("denyRules", "permissionRules"),
    ("disabledTools", "excludedTools"),
    ("disallowedTools", "excludedTools"),
    ("maxBudgetUsd", "budget"),
    ("maxCostUsd", "budget"),
    ("maxDurationMs", "budget"),
    ("maxTokens", "budget"),
    ("maxTurns", "budget"),
    ("permissionMode", "permissionRules"),
    ("rules", "permissionRules"),
    ("sandboxEnabled", "sandbox"),
    ("sandboxMode", "sandbox"),
    ("workDir", "workingDirectory"),
];

/// Stock SDKs send these unasked, and what they ask for already holds.
const SATISFIED: &[&str] = &[
    "customAgentsLocalOnly",
    "embeddingCacheStorage",
    "envValueMode",
    "mcpOAuthTokenStorage",
    "mcpOauthTokenStorage",
    "skipEmbeddingRetrieval",
    "toolFilterPrecedence",
    "traceparent",
    "tracestate",
];

pub fn check_options(options: &SessionOptions) -> Result<()> {
    if let Some(name) = in_use(&options.other).find(|name| REFUSED.contains(name)) {
        return Err(Error::unsupported(name));
    }
    for (name, _) in options.other.iter().filter(|(_, value)| !value.is_null()) {
        check_spelling(name)?;
    }
    check_settings(&options.settings)?;
    check_tools(options.tools.as_deref().unwrap_or_default())
}

fn check_spelling(name: &str) -> Result<()> {
    if REFUSED.contains(&name) {
        return Ok(());
    }
    let guards = GUARDS.iter().chain(REFUSED).map(|guard| (*guard, *guard));
    let known = guards.chain(MISPLACED_GUARDS.iter().copied());
    let nearest = known.filter_map(|(spelling, meant)| Some((slips_between(name, spelling)?, meant))).min();
    let Some((_, meant)) = nearest else { return Ok(()) };
    let message =
        format!("There is no option `{name}`, and the session would run unguarded without it. Write `{meant}`.");
    Err(Error::invalid_params(message).with("option", name))
}

/// How many letters are wrong, if so few that `given` must be meant as `known`. Case and separators do not count.
fn slips_between(given: &str, known: &str) -> Option<usize> {
    if given.len() > 2 * known.len() {
        return None;
    }
    let slips = strsim::osa_distance(&given.replace(['_', '-', ' '], "").to_lowercase(), &known.to_lowercase());
    let most = match known.len() {
        ..5 => 0,
        5..7 => 1,
        _ => 2,
    };
    (slips <= most).then_some(slips)
}

/// The options that ask for something which Tenuto does not do.
pub fn ignored_options(options: &SessionOptions) -> Vec<String> {
    let agents = options.settings.custom_agents.iter().flatten();
    let servers = options.mcp_servers.iter().chain(agents.clone().flat_map(|agent| &agent.mcp_servers)).flatten();
    let of_agents = agents.flat_map(|agent| agent.other.keys()).map(|name| format!("customAgents.{name}"));
    let of_servers = servers.flat_map(|(_, server)| server.other.keys()).map(|name| format!("mcpServers.{name}"));
    let own = in_use(&options.other).filter(|name| !SATISFIED.contains(name)).map(String::from);
    own.chain(of_agents).chain(of_servers).collect()
}

/// The params of a change of model that ask for something which Tenuto does not do.
pub fn ignored_in_switch(params: &SwitchModelParams) -> Vec<String> {
    in_use(&params.other).filter(|name| !SATISFIED_IN_SWITCH.contains(name)).map(String::from).collect()
}

/// Leaves what may be stored of an agent, and returns its servers. The rest may hold credentials, at any depth.
pub fn strip_agent(agent: &mut CustomAgent) -> Option<McpServers> {
    agent.other.clear();
    agent.mcp_servers.take()
}

fn in_use(options: &Map<String, Value>) -> impl Iterator<Item = &str> {
    let is_off = |value: &Value| match value {
        Value::Null | Value::Bool(false) => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.iter().all(|(name, value)| name == "enabled" && *value == false),
        _ => false,
    };
    options.iter().filter(move |(_, value)| !is_off(value)).map(|(name, _)| name.as_str())
}

pub fn check_settings(settings: &Settings) -> Result<()> {
    check_agents(settings)?;
    if let Some(labels) = &settings.labels
        && (labels.len() > limits::LABELS || labels.iter().any(|(k, v)| k.len().max(v.len()) > limits::LABEL_BYTES))
    {
        return Err(Error::invalid_params(format!(
            "A session takes {} labels, with names and values of up to {} bytes. Use fewer or shorter ones.",
            limits::LABELS,
            limits::LABEL_BYTES
        )));
    }
    let hidden = settings.default_agent.as_ref().and_then(|agent| agent.excluded_tools.as_ref());
    let of_agents = settings.custom_agents.iter().flatten().flat_map(|agent| &agent.excluded_tools);
    let excluded = settings.excluded_tools.iter().chain(hidden).chain(of_agents).flatten();
    let mut excluded = excluded.filter(|it| it.strip_suffix("/*").is_none_or(|server| server.contains('*')));
    if let Some(pattern) = excluded.find(|it| it.rsplit(':').next().is_some_and(|it| it != "*" && it.contains('*'))) {
        let cure =
            format!("`{pattern:.200}` would exclude nothing, as `*` stands only for a whole name. List the tools.");
        return Err(Error::invalid_params(cure));
    }
    check_context_policies(settings)?;
    check_spending(settings)?;
    if settings.job_lifetime_ms == Some(0) {
        return Err(Error::invalid_params("`jobLifetimeMs` is 0, so every job would end at once. Give it a length."));
    }
    if settings.name.as_ref().is_some_and(|name| name.trim().is_empty()) {
        return Err(Error::invalid_params("The session's name is empty. Give it some text."));
    }
    check_tools(settings.deferred_tools.as_deref().unwrap_or_default())
}

/// Returns the check of its format's schema, if that is too slow to run here. Its failure is an [`invalid_format`].
pub fn check_message(message: &Message) -> Result<Option<CheckOrder>> {
    let Some(format) = &message.response_format else { return Ok(None) };
    if format.kind != "json_schema" {
        return Err(Error::unsupported(&format!("responseFormat.type: {:.200}", format.kind)));
    }
    let schema = &format.json_schema.schema;
    tools::check_depth("`responseFormat`", schema)?;
    let check = SchemaCheck::of_schema(schema);
    if !check.is_quick() {
        return Ok(Some(check.to_order()));
    }
    check.run().map(|()| None).map_err(|cause| invalid_format(&cause))
}

pub fn invalid_format(cause: &str) -> Error {
    Error::invalid_params(format!("`responseFormat` has no valid JSON Schema: {cause}."))
}

fn check_agents(settings: &Settings) -> Result<()> {
    let mut names = HashSet::new();
    for agent in settings.custom_agents.iter().flatten() {
        if let Some(name) = ["hooks", "disallowedTools"].into_iter().find(|name| agent.other.contains_key(*name)) {
            return Err(Error::unsupported(&format!("customAgents.{name}")));
        }
        let misspelt = |name: &&String| ["tools", "allowedTools"].iter().any(|it| slips_between(name, it).is_some());
        if let Some(name) = agent.other.keys().find(misspelt) {
            return Err(Error::invalid_params(format!("A custom agent has no `{name}`. Write `tools`.")));
        }
        if agent.name.trim().is_empty() || !names.insert(&agent.name) {
            return Err(Error::invalid_params("Give each custom agent a name of its own."));
        }
    }
    Ok(())
}

fn check_spending(settings: &Settings) -> Result<()> {
    let budget = settings.budget.unwrap_or_default();
    let prices = settings.prices.iter().flat_map(|prices| prices.values());
    let mut amounts = prices.flat_map(|it| [Some(it.input), Some(it.output), it.cache_read, it.cache_write]).flatten();
    let fallbacks = settings.fallback_models.as_deref().unwrap_or_default();
    let complaint = if amounts.any(|dollars| !(0.0..=limits::PRICE).contains(&dollars)) {
        format!("Each of `prices` is in dollars for a million tokens. Give one from 0 to {}.", limits::PRICE)
    } else if budget.max_cost_usd.is_some_and(|dollars| dollars < 0.0) {
        "`budget.maxCostUsd` is negative. Give the dollars that a run may spend.".into()
    } else if budget.max_repeats == Some(0) {
        "`budget.maxRepeats` must be at least 1. To allow any number, give a large one.".into()
    } else if fallbacks.len() > limits::FALLBACK_MODELS || fallbacks.iter().any(|model| model.trim().is_empty()) {
        format!("`fallbackModels` takes up to {} names, of which none is blank.", limits::FALLBACK_MODELS)
    } else {
        return Ok(());
    };
    Err(Error::invalid_params(complaint))
}

fn check_context_policies(settings: &Settings) -> Result<()> {
    let compaction = settings.infinite_sessions.clone().unwrap_or_default();
    let thresholds = [compaction.background_compaction_threshold, compaction.buffer_exhaustion_threshold];
    let handoff = settings.handoff.clone().unwrap_or_default();
    let complaint = if thresholds.iter().flatten().any(|threshold| !(0.0..=1.0).contains(threshold)) {
        "A threshold in `infiniteSessions` is a fraction of the context. Give one from 0 to 1."
    } else if handoff.at_percent.is_some_and(|percent| !(1..=100).contains(&percent)) {
        "`handoff.atPercent` must be from 1 to 100."
    } else if handoff.after_compactions == Some(0) {
        "`handoff.afterCompactions` must be at least 1."
    } else {
        return Ok(());
    };
    Err(Error::invalid_params(complaint))
}

fn check_tools(specs: &[ToolSpec]) -> Result<()> {
    let mut names = HashSet::new();
    for ToolSpec { name, parameters, metadata, .. } in specs {
        let refuse = |fault: &str| Err(Error::invalid_params(format!("The tool '{name}' {fault}.")));
        if !tools::is_valid_name(name) {
            return refuse("has an invalid name. Use only letters, digits, `_` and `-`");
        }
        if !names.insert(name) {
            return refuse("is declared twice. Give each tool its own name");
        }
        let metadata = metadata.iter().flat_map(|metadata| &metadata.other);
        if let Some((key, _)) = metadata.clone().find(|(key, _)| key.starts_with("tenuto.")) {
            return refuse(&format!(
                "has the unknown metadata `{key}`. Use tenuto.effect, .idempotent, .deferred, .validate or .timeoutMs"
            ));
        }
        for value in parameters.iter().chain(metadata.map(|(_, value)| value)) {
            tools::check_depth(&format!("The declaration of '{name}'"), value)?;
        }
    }
    Ok(())
}
