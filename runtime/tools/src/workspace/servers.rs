use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use serde_json::{Map, Value};
use tenuto_protocol::{McpServerConfig, McpServers};

use super::reader::{Bounds, Reader, find};
use super::variables::Variables;
use super::{Found, Search, ServerPolicy, Trust, server_entry, trust};
use crate::mcp;

/// Each is a folder and a name.
pub(super) const FILES: [(&str, &str); 4] =
    [("", ".mcp.json"), (".github", "mcp.json"), (".vscode", "mcp.json"), (".cursor", "mcp.json")];

/// A file of a workspace that names MCP servers, as it was at one reading.
pub struct ServerFile {
    pub path: PathBuf,
    /// There is at least one. Their variables are not filled in, so they can be shown.
    pub servers: McpServers,
    /// The directory that the file is for.
    directory: PathBuf,
    /// The one agent that gets the servers' tools, if the file is an agent's.
    agent: Option<String>,
    /// Stands for the directory, and for the text that `servers` came from.
    pub(super) digest: String,
}

impl ServerFile {
    /// Gives `None` if no entry could start.
    pub(super) fn new(
        reader: &mut Reader,
        path: &Path,
        directory: &Path,
        entries: Map<String, Value>,
        digest: String,
    ) -> Option<Self> {
        let mut servers = McpServers::new();
        for (name, entry) in entries {
            if entry["disabled"] == true || entry["enabled"] == false {
                continue;
            }
            if servers.len() == mcp::SERVERS {
                reader.skip(path, format!("only its first {} servers are used. Remove the rest.", mcp::SERVERS));
                break;
            }
            match server_entry::read(&name, entry) {
                Ok(config) => drop(servers.insert(name, config)),
                Err(cause) => reader.warn(format!("Skipped a server in {}. {cause}", path.display())),
            }
        }
        if servers.is_empty() {
            return None;
        }
        Some(Self { path: path.into(), servers, directory: directory.into(), agent: None, digest })
    }

    pub(super) fn of_agent(self, name: &str) -> Self {
        Self { agent: Some(name.into()), ..self }
    }

    /// The file from which a server takes further variables.
    pub fn env_file(server: &McpServerConfig) -> Option<&str> {
        server.other.get(server_entry::ENV_FILE)?.as_str()
    }

    fn untrusted_warning(&self) -> String {
        let names: Vec<&str> = self.servers.keys().map(String::as_str).collect();
        format!(
            "Skipped the MCP servers in {} ({}): the file is not trusted as it now stands. To start them, read it, \
             and give --trust to `tenuto run` or `tenuto chat`.",
            self.path.display(),
            names.join(", ")
        )
    }
}

pub(super) fn read(reader: &mut Reader, directories: &[PathBuf]) -> Vec<ServerFile> {
    let mut files = Vec::new();
    for directory in directories {
        for path in FILES.iter().filter_map(|(folder, name)| find(&directory.join(folder), name)) {
            let parse = |text: &str| Ok((entries(text)?, trust::digest(directory, text)));
            if let Some((entries, digest)) = reader.parse(&path, Bounds::Within(directory), parse) {
                files.extend(ServerFile::new(reader, &path, directory, entries, digest));
            }
        }
    }
    files
}

/// Adds the servers that may start to `found`, or to their agents there. Only these have their variables looked up.
pub(super) fn admit(reader: &mut Reader, search: &Search, files: Vec<ServerFile>, found: &mut Found) {
    let mut room = mcp::SERVERS;
    for file in files {
        match &search.servers {
            ServerPolicy::Sandboxed => {
                let warning = "The workspace's MCP servers are not started in a sandbox. Give them in `mcpServers`.";
                return reader.warn(warning.into());
            }
            ServerPolicy::Trusted(store) if store.answer(&file) != Some(Trust::Granted) => {
                reader.warn(file.untrusted_warning());
                continue;
            }
            ServerPolicy::All | ServerPolicy::Trusted(_) => {}
        }
        let servers = match found.agents.iter_mut().find(|agent| Some(&agent.name) == file.agent.as_ref()) {
            Some(agent) => agent.mcp_servers.get_or_insert_default(),
            None => &mut found.mcp_servers,
        };
        let place = file.path.display();
        let variables = Variables { directory: &file.directory, secret: &search.secret_variables };
        for (name, config) in file.servers {
            let refusal = match server_entry::complete(reader, &name, config, &variables) {
                Err(cause) => cause,
                // Repositories name one server in several files, for several runtimes.
                Ok((config, _)) if servers.get(&name) == Some(&config) => continue,
                Ok(_) if servers.contains_key(&name) => format!("An earlier file has another server `{name}`."),
                Ok(_) if room == 0 => format!("`{name}` is one more than the {} that a session takes.", mcp::SERVERS),
                Ok((config, left_out)) => {
                    for part in left_out {
                        reader.warn(format!("The MCP server `{name}` in {place} starts without {part}"));
                    }
                    room -= 1;
                    servers.insert(name, config);
                    continue;
                }
            };
            reader.warn(format!("Skipped a server in {place}. {refusal}"));
        }
    }
}

/// Editors take comments and trailing commas, and a plugin's file has its servers at the top.
fn entries(text: &str) -> Result<Map<String, Value>, String> {
    let file: Option<Value> = jsonc_parser::parse_to_serde_value(text, &ParseOptions::default())
        .map_err(|error| format!("it is not valid JSON, at line {}. Correct it.", error.line_display()))?;
    let file = file.unwrap_or_else(|| Map::new().into());
    let wrapped = ["/mcpServers", "/servers", "/mcp/servers"].iter().find_map(|pointer| file.pointer(pointer));
    let Some(mut entries) = wrapped.unwrap_or(&file).as_object().cloned() else {
        return Err(r#"it lists no servers. Write {"mcpServers": {"NAME": {...}}}."#.into());
    };
    if wrapped.is_none() {
        entries.retain(|key, _| !matches!(key.as_str(), "$schema" | "inputs"));
    }
    let mut defaults = InputDefaults::of(&file["inputs"]);
    entries.values_mut().for_each(|entry| defaults.write_into(entry));
    Ok(entries)
}

/// The defaults of VS Code's `inputs`.
struct InputDefaults<'a> {
    by_id: HashMap<&'a str, &'a str>,
    /// A long default that is named many times could otherwise fill the memory.
    bytes_left: usize,
}

impl<'a> InputDefaults<'a> {
    const OPENING: &'static str = "${input:";
    const MOST_BYTES: usize = 64 << 10;

    fn of(inputs: &'a Value) -> Self {
        let mut by_id = HashMap::new();
        for input in inputs.as_array().into_iter().flatten() {
            if let (Some(id), Some(default)) = (input["id"].as_str(), input["default"].as_str())
                && !default.contains(['$', '}'])
            {
                by_id.entry(id).or_insert(default);
            }
        }
        Self { by_id, bytes_left: Self::MOST_BYTES }
    }

    /// Turns each `${input:ID}` into `${input:ID:-DEFAULT}`.
    fn write_into(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.written_into(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.write_into(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.write_into(field)),
            _ => {}
        }
    }

    fn written_into(&mut self, text: &str) -> String {
        let mut pieces = text.split(Self::OPENING);
        let mut written = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            written += Self::OPENING;
            if let Some((id, rest)) = piece.split_once('}')
                && let Some(default) = self.by_id.get(id)
                && default.len() <= self.bytes_left
            {
                self.bytes_left -= default.len();
                written += &format!("{id}:-{default}}}{rest}");
            } else {
                written += piece;
            }
        }
        written
    }
}
