//! `tenuto mcp`.

use std::io::IsTerminal;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Map, Value, json};
use tenuto_protocol::{Error, ErrorCode, McpServerConfig, McpServers, Result};
use tenuto_server::{Config, Sources};
use tenuto_tools::mcp::{self, Login, Logins, Servers};
use tenuto_tools::workspace::{self, Found, Search, ServerPolicy, TrustStore};

use crate::agent::trust::{self, Consent};
use crate::flags::{LoginFlags, McpCommand};
use crate::home;
use crate::terminal::{Style, escape, notes, print, table};

const LOGIN_PATIENCE: Duration = Duration::from_secs(10 * 60);
const PROMPT_PAGES: usize = 100;
/// What a server is called that was given by its URL, which may hold a key.
const UNNAMED: &str = "at that URL";

pub async fn run(command: McpCommand, sources: &Sources) -> Result<()> {
    let state_folder = home::state_folder()?;
    let config = Config::load(sources, &state_folder, None)?;
    let logins = Logins::in_state_folder(&state_folder);
    let find = async |server: &str| find_server(server, &config, &state_folder).await;
    match command {
        McpCommand::Login(flags) => log_in(find(&flags.server).await?.1, flags, logins).await,
        McpCommand::Logout { server } => {
            let url = find(&server).await?.1.url.ok_or_else(is_a_command)?;
            let had_login = logins.remove(&url).map_err(|cause| {
                let folder = state_folder.display();
                Error::new(ErrorCode::InvalidConfig, format!("Cannot remove the login: {cause}. Check {folder}."))
            })?;
            notes::say(Style::Plain, if had_login { "Logged out." } else { "There was no login for that server." });
            Ok(())
        }
        McpCommand::Prompt { server, name: prompt, arguments } => {
            let (name, server) = find(&server).await?;
            let configs = McpServers::from([(name.clone(), server)]);
            let servers = Servers::without_session(configs, Path::new("."), &config.secret_variables(), logins);
            let text = match prompt {
                Some(prompt) => prompt_text(&servers, &name, &prompt, arguments).await,
                None => list_prompts(&servers, &name).await,
            };
            servers.stop_all().await;
            print(text?)
        }
    }
}

/// The workspace of the current directory, as `run` and `chat` would read it without a sandbox.
pub fn read_workspace(config: &Config, state_folder: &Path) -> Found {
    workspace::read(&Search {
        directory: ".".into(),
        reads_instructions: true,
        discovers: true,
        servers: ServerPolicy::Trusted(TrustStore::in_state_folder(state_folder)),
        secret_variables: config.secret_variables(),
        ..Search::default()
    })
}

/// The workspace's own servers and its agents'. An agent's has the agent's name before its own if that is taken.
pub fn all_servers(found: &Found) -> McpServers {
    let mut servers = found.mcp_servers.clone();
    for agent in &found.agents {
        for (name, server) in agent.mcp_servers.iter().flatten() {
            let name = if servers.contains_key(name) { format!("{}-{name}", agent.name) } else { name.clone() };
            servers.insert(name, server.clone());
        }
    }
    servers
}

async fn find_server(given: &str, config: &Config, state_folder: &Path) -> Result<(String, McpServerConfig)> {
    if given.contains("://") {
        let server = McpServerConfig { url: Some(given.into()), ..McpServerConfig::default() };
        mcp::check(&McpServers::from([(UNNAMED.into(), server.clone())]))?;
        return Ok((UNNAMED.into(), server));
    }
    trust::settle(Path::new("."), Consent::AskAtTerminal).await?;
    let found = read_workspace(config, state_folder);
    let mut servers = all_servers(&found);
    servers.remove_entry(given).ok_or_else(|| {
        let skipped = found.warnings.iter().filter(|warning| warning.contains(given));
        skipped.for_each(|warning| notes::say(Style::Yellow, &escape::prose(warning)));
        Error::invalid_params(format!(
            "This workspace has no MCP server `{given:.200}` that could start. Give a URL, or a name that `tenuto doctor` \
             lists."
        ))
    })
}

fn is_a_command() -> Error {
    Error::invalid_params("That server is a command, which has no login. Give it its credentials in `env`.")
}

async fn log_in(mut server: McpServerConfig, flags: LoginFlags, logins: Logins) -> Result<()> {
    server.url.as_ref().ok_or_else(is_a_command)?;
    if let Some(name) = &flags.client_secret_env {
        // The name is not quoted, in case it is the secret itself.
        let unset = "The variable that --client-secret-env names is not set. Give its name, without $.";
        let secret = tenuto_server::environment::variable(name).ok_or_else(|| Error::invalid_params(unset))?;
        server.oauth_client_secret = Some(secret.into());
    }
    server.oauth_client_id = flags.client_id.or(server.oauth_client_id);
    server.oauth_client_metadata_url = flags.client_metadata_url.or(server.oauth_client_metadata_url);
    server.oauth_callback_port = flags.port.or(server.oauth_callback_port);
    if !flags.scopes.is_empty() {
        server.oauth_scopes = Some(flags.scopes);
    }
    let failed =
        |cause: String| Error::new(ErrorCode::Failure, format!("The login failed: {cause}. Nothing was stored."));
    let login = Login::begin(&server, logins).await.map_err(failed)?;
    notes::say(Style::Plain, "To log in, open this page in a browser on this machine:");
    print(format!("{}\n", login.page))?;
    open_browser(login.page.as_str());
    let finished = tokio::time::timeout(LOGIN_PATIENCE, login.finish()).await;
    finished.unwrap_or_else(|_| Err("no browser came back within ten minutes".into())).map_err(failed)?;
    notes::say(Style::Green, "Logged in.");
    Ok(())
}

/// The page has been printed, so it does not matter if this fails.
fn open_browser(page: &str) {
    if std::io::stdout().is_terminal() {
        let (program, first_argument) = match std::env::var_os("BROWSER") {
            Some(chosen) => (chosen, None),
            None if cfg!(windows) => ("rundll32".into(), Some("url.dll,FileProtocolHandler")),
            None if cfg!(target_os = "macos") => ("open".into(), None),
            None => ("xdg-open".into(), None),
        };
        let mut browser = Command::new(program);
        let _ = browser
            .args(first_argument)
            .arg(page)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
    }
}

async fn prompt_text(
    servers: &Servers,
    server: &str,
    prompt: &str,
    arguments: Vec<(String, String)>,
) -> Result<String> {
    let arguments: Map<_, _> = arguments.into_iter().map(|(name, value)| (name, value.into())).collect();
    let prompt = servers.query(server, "prompts/get", json!({"name": prompt, "arguments": arguments})).await?;
    let mut texts = Vec::new();
    for content in items(&prompt["messages"]).map(|message| &message["content"]) {
        match content["text"].as_str().or(content["resource"]["text"].as_str()) {
            Some(text) => texts.push(escape::prose(text)),
            None => notes::say(Style::Yellow, "A part of the prompt is not text, and is left out."),
        }
    }
    Ok(texts.join("\n\n") + "\n")
}

async fn list_prompts(servers: &Servers, server: &str) -> Result<String> {
    let word = |value: &Value| escape::name(value.as_str().unwrap_or_default());
    let (mut rows, mut params) = (Vec::new(), json!({}));
    for _ in 0..PROMPT_PAGES {
        let page = servers.query(server, "prompts/list", params).await?;
        for prompt in items(&page["prompts"]) {
            let arguments: Vec<String> = items(&prompt["arguments"]).map(|it| word(&it["name"])).collect();
            rows.push([word(&prompt["name"]), arguments.join(" "), word(&prompt["description"])]);
        }
        let Some(cursor) = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) else { break };
        params = json!({"cursor": cursor});
    }
    Ok(table(["PROMPT", "ARGUMENTS", "DESCRIPTION"], rows.into_iter()))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
