//! What a loaded session has of its workspace: files that were read, and MCP servers that run. It ends with the load.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use serde_json::{Value, json};
use tenuto_engine::{Builtins, McpOffer, Resources, strip_agent};
use tenuto_protocol::{
    ClientId, CustomAgent, Form, McpServer, McpServers, McpStatus, SessionId, Settings, Setup, ToolSpec,
};
use tenuto_tools::mcp::{Elicit, Logins, Servers, TokenHost, TokenSources};
use tenuto_tools::workspace::{self, Found, Search, ServerPolicy, TrustStore};

use super::{Access, agent_models};
use crate::Runtime;
use crate::config::Right;
use crate::methods::forms;

#[derive(Default)]
pub(crate) struct Toolbox {
    builtin: &'static [ToolSpec],
    /// The operator has permission rules.
    has_rules: bool,
    step: Step,
    found: Found,
    /// What `servers` were started with.
    plan: Plan,
    pub servers: Option<Servers>,
    /// The servers that the session was warned of, and how each stood then.
    missed: Vec<(String, McpStatus)>,
    /// What it was told of the tools that servers list in vain.
    left_out: Vec<String>,
    pub token_host: Arc<TokenHost>,
}

#[derive(Default)]
enum Step {
    #[default]
    Due,
    Reading(BoxFuture<'static, Found>),
    Read,
    Connecting,
    Ready,
}

#[derive(Default, PartialEq)]
struct Plan {
    servers: OfferedServers,
    disabled: Vec<String>,
    directory: PathBuf,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct OfferedServers {
    pub configs: McpServers,
    /// By server: the one custom agent that gets its tools.
    agents: BTreeMap<String, String>,
    /// The client wants no token to come from the disk.
    pub ignores_logins: bool,
}

impl OfferedServers {
    /// Takes the agents' servers out of them, since agents are stored, and these may hold credentials.
    pub fn new(configs: Option<McpServers>, agents: &mut [CustomAgent]) -> Self {
        let mut offered = Self { configs: configs.unwrap_or_default(), ..Self::default() };
        for agent in agents {
            for (name, config) in strip_agent(agent).into_iter().flatten() {
                let is_taken = offered.configs.contains_key(&name);
                let name = if is_taken { format!("{}-{name}", agent.name) } else { name };
                offered.agents.insert(name.clone(), agent.name.clone());
                offered.configs.insert(name, config);
            }
        }
        offered
    }

    pub fn or(self, other: Self) -> Self {
        let ignores_logins = self.ignores_logins || other.ignores_logins;
        Self { ignores_logins, ..if self.configs.is_empty() { other } else { self } }
    }
}

impl Toolbox {
    pub(super) fn new(runtime: &Runtime) -> Self {
        Self {
            builtin: builtin_tools(runtime),
            has_rules: runtime.options.config.policy.has_rules(),
            ..Self::default()
        }
    }

    /// Has everything read again. Servers whose configuration stays the same go on running.
    pub fn invalidate(&mut self) {
        self.step = Step::Due;
    }

    pub(super) fn start_if_due(&mut self, runtime: &Arc<Runtime>, setup: &Setup, access: &Access) {
        let Step::Due = self.step else { return };
        let sandbox = runtime.options.config.policy.sandbox_for(&setup.settings);
        self.builtin = builtin_tools(runtime);
        if !self.builtin.is_empty() && sandbox.is_some_and(|sandbox| sandbox.network == Some(false)) {
            self.builtin = tenuto_tools::specs_without_network();
        }
        let reading = read_workspace(runtime, &setup.settings);
        if setup.settings.enable_config_discovery != Some(true) {
            self.step = Step::Reading(reading);
            return;
        }
        let (runtime, setup, access) = (runtime.clone(), setup.clone(), access.clone());
        self.step = Step::Reading(Box::pin(async move {
            let mut found = reading.await;
            if found.names_models() {
                agent_models::choose(&mut found, &setup, &access, &runtime.options.config).await;
            }
            found
        }));
    }

    /// While the files are being read, it cannot tell.
    pub(super) fn has_agents_with_models(&self) -> bool {
        matches!(self.step, Step::Reading(_)) || self.found.names_models()
    }

    /// The next turn waits for the servers that this brings back, as it would have at their start.
    pub(super) fn add_token_giver(&mut self, client: ClientId) {
        self.token_host.add_listener(client);
        if let Some(servers) = &self.servers {
            servers.retry_those_that_need_auth();
            if let Step::Ready = self.step {
                self.step = Step::Connecting;
            }
        }
    }

    pub(super) fn has_started_servers(&self) -> bool {
        matches!(self.step, Step::Connecting | Step::Ready)
    }

    /// Returns when [`Toolbox::kit`] has changed. It may be dropped at any point.
    pub(super) async fn changed(&mut self) {
        match (&mut self.step, &mut self.servers) {
            (Step::Reading(reading), _) => (self.found, self.step) = (reading.await, Step::Read),
            (Step::Read, _) => {}
            (Step::Connecting, Some(servers)) => {
                // A clone would not remember which changes it has seen.
                let settling = servers.clone();
                tokio::select! {
                    () = settling.settled() => self.step = Step::Ready,
                    () = servers.changed() => {}
                }
            }
            (Step::Ready, Some(servers)) => servers.changed().await,
            _ => std::future::pending().await,
        }
    }

    /// Starts the servers once the files are read. Returns what the session should be warned of.
    pub(super) fn connect(
        &mut self,
        runtime: &Arc<Runtime>,
        id: &SessionId,
        Setup { settings, tools, .. }: &Setup,
        offered: &OfferedServers,
    ) -> Vec<String> {
        let Step::Read = self.step else { return self.newly_missed() };
        let is_given = |name: &str| offered.configs.contains_key(name) || tools.iter().any(|tool| tool.name == name);
        self.found.warn_of_missing_tools(is_given);
        let warnings = self.found.take_warnings();
        let mut discovered =
            OfferedServers::new(Some(std::mem::take(&mut self.found.mcp_servers)), &mut self.found.agents);
        // The stored logins are the operator's own.
        discovered.ignores_logins = offered.ignores_logins || !runtime.tenant().is_operator();
        discovered.agents.retain(|server, _| !offered.configs.contains_key(server));
        discovered.configs.extend(offered.configs.clone());
        discovered.agents.extend(offered.agents.clone());
        let disabled = settings.disabled_mcp_servers.clone().unwrap_or_default();
        let plan = Plan { servers: discovered, disabled, directory: directory_of(settings) };
        if plan != self.plan {
            self.servers = (!plan.servers.configs.is_empty()).then(|| {
                let (configs, secrets) = (plan.servers.configs.clone(), runtime.options.config.secret_variables());
                let logins = Some(Logins::in_state_folder(&runtime.options.home));
                let tokens = TokenSources {
                    host: self.token_host.clone(),
                    logins: if plan.servers.ignores_logins { None } else { logins },
                };
                Servers::start(configs, &plan.disabled, &plan.directory, &secrets, elicit(runtime, id), tokens)
            });
            self.plan = plan;
            self.missed.clear();
        }
        self.step = if self.servers.is_some() { Step::Connecting } else { Step::Ready };
        warnings
    }

    /// A warning, once, for each server whose tools the turns from now on lack.
    fn newly_missed(&mut self) -> Vec<String> {
        let (Step::Ready, Some(servers)) = (&self.step, &self.servers) else { return Vec::new() };
        let (tools, mut warnings) = (servers.tools(), Vec::new());
        for McpServer { name, status, error } in servers.statuses() {
            let warning = match (&status, error) {
                (McpStatus::Pending, _) => {
                    format!(
                        "The MCP server `{name}` is still starting. Turns go on without its tools until it is ready."
                    )
                }
                (McpStatus::Failed | McpStatus::NeedsAuth, Some(error)) => {
                    format!("Turns go on without the tools of `{name}`. {error}")
                }
                _ => continue,
            };
            let has_tools = tools.iter().any(|tool| tool.server == name);
            let standing = (name, status);
            if !has_tools && !self.missed.contains(&standing) {
                self.missed.push(standing);
                warnings.push(warning);
            }
        }
        let left_out = servers.warnings();
        warnings.extend(left_out.iter().filter(|warning| !self.left_out.contains(warning)).cloned());
        self.left_out = left_out;
        warnings
    }

    pub(super) fn resources(&self) -> Resources {
        let statuses = self.servers.iter().flat_map(Servers::statuses);
        let pending = statuses.filter(|server| server.status == McpStatus::Pending).map(|server| Some(server.name));
        let offers = self.servers.iter().flat_map(Servers::tools).map(|tool| McpOffer {
            agent: self.plan.servers.agents.get(&tool.server).cloned(),
            spec: tool.spec,
            server: tool.server,
            name: tool.name,
            title: tool.title,
            read_only: tool.read_only,
        });
        Resources {
            builtins: Builtins {
                specs: self.builtin,
                respell: tenuto_tools::respell,
                meant_tool: tenuto_tools::meant_tool,
                is_file_writer: tenuto_tools::is_file_writer,
                as_shown: tenuto_tools::as_shown,
            },
            has_rules: self.has_rules,
            utc_offset_seconds: crate::time_zone::utc_offset_seconds(),
            awaited: match self.step {
                Step::Ready => Vec::new(),
                Step::Connecting => pending.collect(),
                _ => vec![None],
            },
            mcp_tools: offers.collect(),
            mcp_instructions: self.servers.iter().flat_map(Servers::instructions).collect(),
            instructions: self.found.instructions.clone(),
            skills: self.found.skills.clone(),
            agents: self.found.agents.clone(),
        }
    }
}

/// Those that work on files and processes.
pub(crate) fn builtin_tools(runtime: &Runtime) -> &'static [ToolSpec] {
    if runtime.tenant().has(Right::Tools) { tenuto_tools::specs() } else { &[] }
}

pub(crate) fn directory_of(settings: &Settings) -> PathBuf {
    let given = settings.working_directory.as_deref().unwrap_or(".");
    std::path::absolute(given).unwrap_or_else(|_| given.into())
}

pub(crate) fn read_workspace(runtime: &Runtime, settings: &Settings) -> BoxFuture<'static, Found> {
    let paths = |given: &Option<Vec<String>>| given.iter().flatten().map(PathBuf::from).collect::<Vec<_>>();
    let needs_trust = runtime.options.requires_workspace_trust || settings.require_workspace_trust == Some(true);
    let servers = if runtime.options.config.policy.sandbox_for(settings).is_some() {
        ServerPolicy::Sandboxed
    } else if needs_trust {
        ServerPolicy::Trusted(TrustStore::in_state_folder(&runtime.options.home))
    } else {
        ServerPolicy::All
    };
    let search = Search {
        servers,
        secret_variables: runtime.options.config.secret_variables(),
        directory: directory_of(settings),
        reads_instructions: settings.skip_custom_instructions != Some(true),
        discovers: settings.enable_config_discovery == Some(true),
        instruction_directories: paths(&settings.instruction_directories),
        skill_directories: paths(&settings.skill_directories),
        secret_paths: runtime
            .options
            .config
            .policy
            .sandbox_for(settings)
            .map_or(Vec::new(), |_| runtime.secret_paths()),
        only_within: runtime.options.config.workspaces.bounds(),
    };
    let has_directories = !search.instruction_directories.is_empty() || !search.skill_directories.is_empty();
    let is_out_of_bounds = !runtime.tenant().is_operator()
        && (settings.working_directory.is_none()
            || runtime.options.config.workspaces.authorise(&search.directory, tenuto_protocol::Scope::Owner).is_err());
    if is_out_of_bounds || !(search.reads_instructions || search.discovers || has_directories) {
        return ready(Found::default()).boxed();
    }
    let has_skills = settings.enable_skills != Some(false);
    let reading = tokio::task::spawn_blocking(move || workspace::read(&search)).map(Result::unwrap_or_default);
    reading.map(move |found| Found { skills: if has_skills { found.skills } else { Vec::new() }, ..found }).boxed()
}

fn elicit(runtime: &Arc<Runtime>, id: &SessionId) -> Elicit {
    let (runtime, id) = (runtime.clone(), id.clone());
    Arc::new(move |server, message, requested_schema: Value| {
        let form = Form { message, requested_schema, elicitation_source: Some(server) };
        let asked = forms::put(runtime.clone(), id.clone(), form);
        asked.map(|answer| answer.map_or_else(|_| json!({ "action": "cancel" }), |answer| json!(answer))).boxed()
    })
}
