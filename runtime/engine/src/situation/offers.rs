//! Which tools, skills and agents each agent of a session has, and so what its model is sent.

use std::collections::BTreeSet;

use tenuto_protocol::{
    ASK_USER, CallId, CustomAgent, EXIT_PLAN_MODE, Effect, PermissionRoute, SessionMode, Skill, ToolSpec, UPDATE_TODOS,
    limits,
};

use super::Situation;
use crate::builtin::{self, SKILL, TASK};
use crate::job_tools::{self, BASH, SCHEDULE};
use crate::prompt::Prompt;
use crate::state::{AgentId, Call, Subagent};
use crate::tools::{self, Source};
use crate::{McpOffer, ModelRequest, Resources};

/// What a filter may call a tool.
struct Names<'a> {
    source: Source,
    name: &'a str,
    /// As [`Situation::plain_name`] gives it.
    plain: Option<(String, bool)>,
    offer: Option<&'a McpOffer>,
}

impl Names<'_> {
    fn any(&self) -> impl Iterator<Item = &str> {
        [self.name].into_iter().chain(self.plain.as_ref().map(|(plain, _)| plain.as_str()))
    }

    /// A name that is another tool's too admits only the other.
    fn is_admitted_by(&self, patterns: &[String]) -> bool {
        let matches = |name: &str| tools::matches(patterns, self.source, name);
        matches(self.name)
            || self.plain.as_ref().is_some_and(|(plain, is_shared)| !is_shared && matches(plain))
            || self.offer.is_some_and(|offer| offer.is_named_by(patterns))
    }

    fn is_excluded_by(&self, patterns: Option<&Vec<String>>) -> bool {
        let Some(patterns) = patterns else { return false };
        self.any().any(|name| tools::excludes(patterns, self.source, name))
            || self.offer.is_some_and(|offer| offer.is_named_by(patterns))
    }
}

impl Situation {
    /// The `<server>-<tool>` of an MCP tool that the model knows by an alias, and whether another tool has that name.
    pub fn plain_name(&self, alias: &str) -> Option<(String, bool)> {
        let tool = self.env.resources.mcp_tool(alias)?;
        let plain = Some(format!("{}-{}", tool.server, tool.name)).filter(|plain| plain != alias)?;
        let is_shared = self.find_tool(&plain).is_some();
        Some((plain, is_shared))
    }

    /// The session's own agents hide those of the workspace.
    pub(crate) fn custom_agents(&self) -> impl Iterator<Item = &CustomAgent> {
        let own = self.state.setup.settings.custom_agents.as_deref().unwrap_or_default();
        own.iter().chain(self.env.resources.agents.iter().filter(|found| own.iter().all(|it| it.name != found.name)))
    }

    pub(crate) fn role(&self) -> Option<&CustomAgent> {
        let name = self.state.setup.settings.agent.as_ref()?;
        self.custom_agents().find(|agent| agent.name == *name)
    }

    /// Those that can be given a task.
    pub(crate) fn delegates(&self) -> impl Iterator<Item = &CustomAgent> {
        let excluded = self.state.setup.settings.excluded_builtin_agents.as_deref().unwrap_or_default();
        let is_offered = |name| !excluded.contains(name) && self.custom_agents().all(|it| it.name != *name);
        let built_in = builtin::agents().iter().filter(move |agent| is_offered(&agent.name));
        self.custom_agents().filter(|agent| agent.infer != Some(false)).chain(built_in)
    }

    /// Those to which the agent with this role may give a task.
    pub(crate) fn delegates_of<'a>(&'a self, role: Option<&'a CustomAgent>) -> impl Iterator<Item = &'a CustomAgent> {
        let named = role.and_then(|role| role.agents.as_ref());
        self.delegates().filter(move |agent| named.is_none_or(|names| names.contains(&agent.name)))
    }

    pub(crate) fn skills(&self) -> impl Iterator<Item = &Skill> {
        let disabled = self.state.setup.settings.disabled_skills.as_deref().unwrap_or_default();
        self.env.resources.skills.iter().filter(|skill| !disabled.contains(&skill.name))
    }

    pub(crate) fn skills_for_model(&self) -> impl Iterator<Item = &Skill> {
        self.skills().filter(|skill| !skill.manual_only)
    }

    /// Of two tools with one name, a client's hides any other.
    pub(crate) fn find_tool(&self, name: &str) -> Option<(Source, &ToolSpec)> {
        self.all_tools().find(|(_, tool)| tool.name == name)
    }

    /// A tool that was merely offered, as a web page's is, must not stand in for one of the runtime's or a server's.
    pub(crate) fn takes_anothers_name(&self, tool: &ToolSpec) -> bool {
        tool.is_offered() && self.all_tools().any(|(source, other)| source != Source::Custom && other.name == tool.name)
    }

    /// Only a tool from where the call was first meant for: an approval of a client's `bash` is none of ours.
    pub(crate) fn tool_of(&self, call: &Call) -> Option<(Source, &ToolSpec)> {
        let is_meant = |source| source == call.source || (source, call.source) == (Source::Seat, Source::Custom);
        self.all_tools().find(|(source, tool)| tool.name == call.name && is_meant(*source))
    }

    pub(crate) fn passes_filters(&self, call: &Call) -> bool {
        let source = self.tool_of(call).map_or(call.source, |(source, _)| source);
        match call.is_direct() {
            true => self.is_available(&self.names_of(source, &call.name)),
            false => self.is_offered(self.subagent(call.parent.as_ref()), source, &call.name),
        }
    }

    pub(crate) fn subagent(&self, task: Option<&CallId>) -> Option<&Subagent> {
        self.state.subagent(task)
    }

    pub(crate) fn request_of(&self, agent: &AgentId) -> ModelRequest<'_> {
        let subagent = self.subagent(agent.task());
        let settings = &self.state.setup.settings;
        let roles = || subagent.into_iter().flat_map(Subagent::roles).chain(self.role());
        // What the settings say of the session's model does not hold for another.
        let role_model = self.fallback_of(agent).or_else(|| roles().find_map(|role| role.model.as_deref()));
        let tools = self.tools_for(subagent);
        let transformed = self.volatile.findings.transformed.as_ref().map(|transformed| &transformed.1);
        let format = self.state.run.as_ref().and_then(|run| run.format.as_ref()).filter(|_| subagent.is_none());
        let capabilities = settings.model_capabilities.filter(|_| role_model.is_none());
        let mut system = self.prompt(subagent, &tools).text(transformed);
        let can_exit = tools.iter().any(|tool| tool.name == EXIT_PLAN_MODE);
        if let Some(about_mode) = crate::notices::about_mode(self.mode(), can_exit) {
            system = format!("{system}\n\n{about_mode}");
        }
        ModelRequest {
            model: role_model.or(settings.model.as_deref()),
            reasoning_effort: roles()
                .find_map(|role| role.reasoning_effort.as_deref())
                .or(settings.reasoning_effort.as_deref().filter(|_| role_model.is_none())),
            system,
            tools,
            history: &subagent.map_or(&self.state.context, |it| &it.context).history,
            stream: settings.streaming == Some(true),
            output: format.map(|format| &format.json_schema),
            vision: capabilities.and_then(|it| it.supports?.vision),
        }
    }

    pub(crate) fn prompt<'a>(&'a self, subagent: Option<&'a Subagent>, tools: &[&ToolSpec]) -> Prompt<'a> {
        let has = |name: &str| self.state.hosted_tool(name).is_none() && tools.iter().any(|tool| tool.name == name);
        let role = subagent.map(|it| &it.role).or(self.role());
        let builtins = || self.env.resources.builtins.specs.iter().filter(|tool| has(&tool.name));
        let loaded = role.and_then(|role| role.skills.as_deref()).unwrap_or_default();
        Prompt {
            settings: &self.state.setup.settings,
            seated: self.state.seat.as_ref().filter(|_| subagent.is_none()),
            role,
            is_subagent: subagent.is_some(),
            date: self.date_in_prompt(subagent.is_some()),
            reads_files: builtins().any(|tool| tool.effect() == Effect::Read),
            changes_files: builtins().any(|tool| tool.effect() != Effect::Read),
            instructions: &self.env.resources.instructions,
            loaded_skills: self.skills().filter(|skill| loaded.contains(&skill.name)).collect(),
            offered_skills: if has(SKILL) { self.skills_for_model().collect() } else { Vec::new() },
            offered_agents: if has(TASK) { self.delegates_of(role).collect() } else { Vec::new() },
            server_instructions: self.server_instructions(tools),
        }
    }

    /// Those of the MCP servers that have one of these tools.
    fn server_instructions(&self, tools: &[&ToolSpec]) -> Vec<&(String, String)> {
        let Resources { mcp_instructions, mcp_tools, .. } = &self.env.resources;
        if mcp_instructions.is_empty() {
            return Vec::new();
        }
        let names: BTreeSet<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
        let offered = mcp_tools.iter().filter(|tool| names.contains(tool.spec.name.as_str()));
        let servers: BTreeSet<&String> = offered.map(|tool| &tool.server).collect();
        mcp_instructions.iter().filter(|(server, _)| servers.contains(server)).collect()
    }

    pub(crate) fn tools_for(&self, subagent: Option<&Subagent>) -> Vec<&ToolSpec> {
        let is_hidden = |source, name: &str| source != Source::Custom && self.state.hosted_tool(name).is_some();
        let offered = self.all_tools().filter(|(source, tool)| {
            let is_for_seat =
                *source != Source::Seat || self.seat().is_some_and(|seat| builtin::is_for(seat, &tool.name));
            is_for_seat && !is_hidden(*source, &tool.name) && self.is_offered(subagent, *source, &tool.name)
        });
        offered.map(|(_, tool)| tool).collect()
    }

    /// MCP tools come last, since they may join late, and a provider caches a request's start.
    fn all_tools(&self) -> impl Iterator<Item = (Source, &ToolSpec)> {
        let hosted = self.state.setup.tools.iter().map(|tool| (Source::Custom, tool));
        let of_seat = self.state.seat.iter().flat_map(|_| builtin::seat_tools()).map(|tool| (Source::Seat, tool));
        let built_in =
            self.env.resources.builtins.specs.iter().chain(builtin::agent_tools()).map(|tool| (Source::Builtin, tool));
        hosted
            .chain(of_seat)
            .chain(built_in)
            .chain(self.env.resources.mcp_tools.iter().map(|tool| (Source::Mcp, &tool.spec)))
    }

    fn names_of<'a>(&'a self, source: Source, name: &'a str) -> Names<'a> {
        let offer = if source == Source::Mcp { self.env.resources.mcp_tool(name) } else { None };
        Names { source, name, plain: offer.and_then(|_| self.plain_name(name)), offer }
    }

    fn is_available(&self, names: &Names) -> bool {
        let settings = &self.state.setup.settings;
        settings.available_tools.as_ref().is_none_or(|patterns| names.is_admitted_by(patterns))
            && !names.is_excluded_by(settings.excluded_tools.as_ref())
    }

    pub(super) fn is_offered(&self, subagent: Option<&Subagent>, source: Source, name: &str) -> bool {
        if source == Source::Builtin && job_tools::is_job_tool(name) {
            return self.is_job_tool_offered(subagent, name);
        }
        self.is_offered_by_name(subagent, source, name)
    }

    /// A command can become a job unasked, so whoever has `bash` has these too, unless they are excluded by name.
    fn is_job_tool_offered(&self, subagent: Option<&Subagent>, name: &str) -> bool {
        let settings = &self.state.setup.settings;
        let roles = subagent.into_iter().flat_map(Subagent::roles).chain(self.role());
        let mut exclusions = roles.flat_map(|role| &role.excluded_tools).chain(&settings.excluded_tools);
        let is_excluded = exclusions.any(|patterns| tools::excludes(patterns, Source::Builtin, name));
        let has_bash = self.env.resources.builtins.specs.iter().any(|tool| tool.name == BASH)
            && self.state.hosted_tool(BASH).is_none()
            && self.is_offered_by_name(subagent, Source::Builtin, BASH);
        let has_waiting_calls = subagent.is_none()
            && settings.reply_while_waiting == Some(true)
            && self.is_offered_by_name(None, Source::Builtin, name);
        !is_excluded && (has_bash || has_waiting_calls)
    }

    fn is_offered_by_name(&self, subagent: Option<&Subagent>, source: Source, name: &str) -> bool {
        let setup = &self.state.setup;
        let role = subagent.map(|it| &it.role).or(self.role());
        let is_of_use = match (source, name) {
            (Source::Builtin, ASK_USER) => {
                let can_ask = setup.has_respondent || setup.settings.permissions == Some(PermissionRoute::Inbox);
                can_ask && self.mode() != SessionMode::Autopilot
            }
            (Source::Builtin, EXIT_PLAN_MODE) => subagent.is_none() && self.can_have_plan_reviewed(),
            (Source::Builtin, UPDATE_TODOS) => subagent.is_none(),
            (Source::Builtin, SKILL) => self.skills_for_model().next().is_some(),
            (Source::Builtin, TASK) => {
                subagent.is_none_or(|it| it.roles().count() < limits::SUBAGENT_DEPTH)
                    && self.delegates_of(role).next().is_some()
            }
            (Source::Seat, _) | (Source::Builtin, SCHEDULE) => subagent.is_none(),
            (Source::Mcp, _) => {
                let owner = self.env.resources.mcp_tool(name).and_then(|tool| tool.agent.as_ref());
                owner.is_none_or(|owner| role.is_some_and(|role| role.name == *owner))
            }
            _ => true,
        };
        let names = self.names_of(source, name);
        let fits = |role: &CustomAgent| {
            role.tools.as_ref().is_none_or(|it| names.is_admitted_by(it))
                && !names.is_excluded_by(role.excluded_tools.as_ref())
        };
        // A custom agent is there to have tools that the session's own agent lacks. No other is a way round that, least
        // of all one from a file that the model could write.
        let is_custom = subagent
            .is_some_and(|it| setup.settings.custom_agents.iter().flatten().any(|own| own.name == it.role.name));
        let is_own_agents = || match &setup.settings.agent {
            Some(_) => self.role().is_some_and(fits),
            None => {
                !names.is_excluded_by(setup.settings.default_agent.as_ref().and_then(|it| it.excluded_tools.as_ref()))
            }
        };
        is_of_use
            && self.is_available(&names)
            && subagent.is_none_or(|it| it.roles().all(fits))
            && (is_custom || is_own_agents())
    }
}
