use std::collections::HashMap;

use reqwest::header::{HeaderName, HeaderValue};
use tenuto_protocol::{Error, McpServerConfig, McpServers, Result};
use url::Url;

/// The `oauthGrantType` of a client that needs no person.
pub(super) const CLIENT_CREDENTIALS: &str = "client_credentials";
pub(crate) const SERVERS: usize = 64;
const NAME_BYTES: usize = 128;
const RESERVED_HEADERS: [&str; 6] =
    ["accept", "content-length", "content-type", "last-event-id", "mcp-protocol-version", "mcp-session-id"];

/// Refuses a config that could never work. The message quotes no value that may be a credential.
pub fn check(servers: &McpServers) -> Result<()> {
    let refuse = |message: String| Error::invalid_params(message).with("option", "mcpServers");
    if servers.len() > SERVERS {
        return Err(refuse(format!("`mcpServers` has more than {SERVERS} servers. Remove some.")));
    }
    for (name, config) in servers {
        if name.trim().is_empty() || name.len() > NAME_BYTES || name.contains(char::is_control) {
            return Err(refuse(format!(
                "An MCP server's name must be one line of 1 to {NAME_BYTES} bytes. Rename it."
            )));
        }
        if let Err(complaint) = Endpoint::of(config) {
            return Err(refuse(format!("The MCP server `{name}` {complaint}")).with("server", name));
        }
    }
    Ok(())
}

pub(super) enum Endpoint<'a> {
    Stdio { command: &'a str },
    Http { url: Url, headers: HashMap<HeaderName, HeaderValue>, transport: HttpTransport },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum HttpTransport {
    Streamable,
    /// That of revision 2024-11-05.
    Sse,
}

impl<'a> Endpoint<'a> {
    /// An error completes the sentence "The MCP server ...".
    pub fn of(config: &'a McpServerConfig) -> Result<Self, String> {
        if config.timeout == Some(0) {
            return Err("has a `timeout` of 0. Give it in milliseconds, or leave it out.".into());
        }
        let kind = config.kind.as_deref().map(|kind| kind.to_ascii_lowercase().replace(['-', '_'], ""));
        match (kind.as_deref(), &config.command, &config.url) {
            (_, Some(_), Some(_)) => Err("has both a `command` and a `url`. Keep one.".into()),
            (None | Some("stdio" | "local"), Some(command), None) => Self::stdio(command, config),
            (None | Some("http" | "streamablehttp"), None, Some(url)) => {
                Self::http(url, config, HttpTransport::Streamable)
            }
            (Some("sse"), None, Some(url)) => Self::http(url, config, HttpTransport::Sse),
            (None, None, None) => Err("has neither a `command` nor a `url`. Give one.".into()),
            (Some("stdio" | "local"), ..) => Err("has no `command`. Give one, or use the type `http`.".into()),
            (Some("http" | "streamablehttp" | "sse"), ..) => {
                Err("has no `url`. Give one, or use the type `stdio`.".into())
            }
            (Some(_), ..) => Err("has an unknown `type`. Use `stdio`, `http` or `sse`.".into()),
        }
    }

    fn stdio(command: &'a str, config: &McpServerConfig) -> Result<Self, String> {
        if command.trim().is_empty() {
            return Err("has an empty `command`. Name a program.".into());
        }
        let mut words = config.args.iter().flatten().chain(&config.cwd);
        if command.contains('\0') || words.any(|word| word.contains('\0')) {
            return Err("has a NUL character in its `command`, `args` or `cwd`. Remove it.".into());
        }
        for (name, value) in config.env.iter().flatten() {
            if name.is_empty() || name.contains(['=', '\0']) || value.expose().contains('\0') {
                return Err("has a bad variable in `env`. Give each a name without `=`, and no NUL character.".into());
            }
        }
        Ok(Self::Stdio { command })
    }

    fn http(url: &str, config: &McpServerConfig, transport: HttpTransport) -> Result<Self, String> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("has a bad `url`. Give one that starts with http:// or https://.")?;
        match config.oauth_grant_type.as_deref() {
            None | Some("authorization_code") => {}
            Some(CLIENT_CREDENTIALS) if config.oauth_client_id.is_some() => {}
            Some(CLIENT_CREDENTIALS) => return Err("has no `oauthClientId` for its `oauthGrantType`. Give one.".into()),
            Some(_) => {
                return Err("has an unknown `oauthGrantType`. Use `authorization_code` or `client_credentials`.".into());
            }
        }
        let mut headers = HashMap::new();
        for (name, value) in config.headers.iter().flatten() {
            let name = HeaderName::try_from(name)
                .map_err(|_| "has a bad name in `headers`. Use letters, digits and hyphens.")?;
            if RESERVED_HEADERS.contains(&name.as_str()) {
                return Err(format!("has `{name}` in `headers`, which the protocol sets. Leave it out."));
            }
            let mut value = HeaderValue::try_from(value.expose().trim())
                .map_err(|_| format!("has a control character in `{name}` of its `headers`. Remove it."))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(Self::Http { url, headers, transport })
    }
}
