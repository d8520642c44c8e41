use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use tenuto_protocol::CustomAgent;

use super::document::{Document, split_list};
use super::reader::{Bounds, Reader, quoted, stem};
use super::servers::ServerFile;
use super::tool_names::{OtherTool, READING, Selection};
use super::{AGENT_FOLDERS, front_matter, models, trust};

const SUFFIXES: [&str; 3] = [".agent.md", ".chatmode.md", ".md"];
const LIST_ENTRIES: usize = 1_000;

const HONOURED: &[&str] = &[
    "agents",
    "allowed-tools",
    "description",
    "disable-model-invocation",
    "disallowedTools",
    "displayName",
    "effort",
    "infer",
    "mcp-servers",
    "model",
    "name",
    "permissionMode",
    "readonly",
    "reasoningEffort",
    "skills",
    "tools",
];

/// These narrow an agent in ways that Tenuto does not know.
const OTHER_LIMITS: &[&str] = &[
    "blockedTools",
    "deniedTools",
    "disabledTools",
    "excludeTools",
    "excludedTools",
    "isolation",
    "permission",
    "permissions",
    "sandbox_mode",
    "tool",
];

/// These only describe an agent, or place it in an editor's menus.
const REMARKS: &[&str] = &[
    "argument-hint",
    "author",
    "category",
    "color",
    "hidden",
    "license",
    "metadata",
    "mode",
    "tags",
    "target",
    "title",
    "user-invocable",
    "user-invokable",
    "version",
];

/// What an agent's file says that can be settled only once the session is known.
#[derive(Clone, Debug, PartialEq)]
pub struct AgentFile {
    pub path: PathBuf,
    /// The models that it would take, in order.
    pub models: Vec<String>,
    pub other_tools: Vec<OtherTool>,
}

/// One file, as it was read.
struct Parsed {
    agent: CustomAgent,
    file: AgentFile,
    servers: Map<String, Value>,
    /// What it asks for in vain.
    unhonoured: Vec<String>,
}

/// Also gives the files that name MCP servers. No agent has its servers yet, since they may need trust.
pub(super) fn read(reader: &mut Reader, directories: &[PathBuf]) -> (Vec<(CustomAgent, AgentFile)>, Vec<ServerFile>) {
    let mut agents: Vec<(CustomAgent, AgentFile)> = Vec::new();
    let mut server_files = Vec::new();
    for directory in directories {
        let bounds = Bounds::Within(directory);
        let folders = AGENT_FOLDERS.map(|folder| reader.list_below(&directory.join(folder), &SUFFIXES, bounds));
        for path in folders.into_iter().flatten().filter(|path| !is_readme(path)) {
            let Some(parsed) = reader.parse(&path, bounds, |text| parse(&path, text)) else { continue };
            let Parsed { agent, file, servers, unhonoured } = parsed;
            if let Some((first, its)) = agents.iter().find(|(first, _)| first.name == agent.name) {
                // Repositories keep one agent in several places, for several runtimes.
                if *first != agent {
                    let (name, place) = (&agent.name, its.path.display());
                    reader.skip(&path, format!("the agent `{name}` is in {place} already. Rename one of them."));
                }
                continue;
            }
            if !unhonoured.is_empty() {
                reader.warn(format!("The agent in {} {}.", path.display(), unhonoured.join(", and ")));
            }
            // A change to the prompt starts no other program, so it leaves the trust as it is.
            let digest = trust::digest(directory, &Value::from(servers.clone()).to_string());
            let named = ServerFile::new(reader, &path, directory, servers, digest);
            server_files.extend(named.map(|file| file.of_agent(&agent.name)));
            agents.push((agent, file));
        }
    }
    (agents, server_files)
}

fn is_readme(path: &Path) -> bool {
    stem(path, ".md").is_some_and(|name| name.eq_ignore_ascii_case("readme"))
}

fn parse(path: &Path, text: &str) -> Result<Parsed, String> {
    let document = Document::parse(text)?;
    let name = SUFFIXES.iter().find_map(|suffix| stem(path, suffix)).unwrap_or_default();
    if !document.has_front_matter() && stem(path, ".md") == Some(name) {
        return Err("it has no front matter. If it is an agent, add a `description` between lines of `---`.".into());
    }
    if !document.has_front_matter() && front_matter::is_misplaced_in(document.body) {
        return Err("its front matter is not at its start. Remove what comes before the first `---`.".into());
    }
    if document.body.is_empty() {
        return Err("it has no prompt. Write one below the front matter.".into());
    }
    // To ignore one of these would let the agent do the very things that its author ruled out.
    if document.has("hooks") {
        return Err("`hooks` is not supported. Give the session hooks, or permission rules.".into());
    }
    if let Some(key) = OTHER_LIMITS.iter().find(|key| document.has(key)) {
        return Err(format!("`{key}` is not supported. Remove it, and list what the agent may use in `tools`."));
    }
    if document.flag("disabled")? == Some(true) {
        return Err("it has `disabled: true`. Remove that to use it.".into());
    }
    let models = models::choices(document.list("model")?.unwrap_or_default());
    let mut parsed = Parsed {
        agent: CustomAgent {
            name: document.name(name)?,
            display_name: document.text("displayName")?,
            description: document.text("description")?,
            prompt: document.body.into(),
            infer: if document.is_manual_only()? { Some(false) } else { document.flag("infer")? },
            skills: document.list("skills")?,
            model: models.first().cloned(),
            reasoning_effort: document.text("reasoningEffort")?.or(document.text("effort")?),
            ..CustomAgent::default()
        },
        file: AgentFile { path: path.into(), models, other_tools: Vec::new() },
        servers: servers(&document)?,
        unhonoured: Vec::new(),
    };
    parsed.take_tools(&document)?;
    parsed.take_permission_mode(&document)?;
    let ignored = document.keys_besides(&[HONOURED, REMARKS]);
    if !ignored.is_empty() {
        parsed.unhonoured.push(format!("is used without its {}, which Tenuto does not support", quoted(&ignored)));
    }
    Ok(parsed)
}

impl Parsed {
    fn take_tools(&mut self, document: &Document) -> Result<(), String> {
        self.agent.agents = document.list("agents")?.filter(|names| !names.iter().any(|name| name == "*"));
        if let Some(names) = tool_list(document, "tools")?.or(tool_list(document, "allowed-tools")?) {
            let allowed = Selection::allowing(&names);
            self.note_partial(&allowed);
            self.agent.tools = Some(allowed.patterns);
            self.agent.agents = self.agent.agents.take().or(allowed.agents);
            self.file.other_tools = allowed.others;
        }
        if let Some(names) = tool_list(document, "disallowedTools")? {
            let names = in_every_reading(&names);
            check_count("disallowedTools", &names)?;
            let withheld = Selection::withholding(&names);
            self.note_partial(&withheld);
            self.agent.excluded_tools = Some(withheld.patterns);
        }
        Ok(())
    }

    fn note_partial(&mut self, selection: &Selection) {
        if !selection.partial.is_empty() {
            let entries = quoted(&selection.partial);
            self.unhonoured.push(format!("goes without the whole tool for {entries}, as it cannot have a part of one"));
        }
    }

    fn take_permission_mode(&mut self, document: &Document) -> Result<(), String> {
        let mode = document.text("permissionMode")?.map(|mode| mode.to_ascii_lowercase());
        if mode.as_deref() == Some("plan") || document.flag("readonly")? == Some(true) {
            let listed = self.agent.tools.take();
            let is_listed = |tool: &str| listed.as_ref().is_none_or(|it| it.iter().any(|it| it == tool || it == "*"));
            let kept = READING.iter().filter(|tool| is_listed(tool));
            self.agent.tools = Some(kept.map(|tool| format!("builtin:{tool}")).collect());
        } else if mode.is_some_and(|mode| mode != "default") {
            self.unhonoured.push("is used without its `permissionMode`, since the session's rules hold".into());
        }
        Ok(())
    }
}

/// Takes spaces between names too, as Claude Code does, unless the text has commas.
fn tool_list(document: &Document, key: &str) -> Result<Option<Vec<String>>, String> {
    let names = match document.get(key) {
        Some(Value::String(line)) if !line.contains([',', '(']) => {
            Some(line.split_whitespace().map(String::from).collect())
        }
        _ => document.list(key)?,
    };
    check_count(key, names.as_deref().unwrap_or_default())?;
    Ok(names)
}

/// Each name is compared with every other.
fn check_count(key: &str, names: &[String]) -> Result<(), String> {
    if names.len() > LIST_ENTRIES {
        return Err(format!("its `{key}` has more than {LIST_ENTRIES} names. Remove some."));
    }
    Ok(())
}

/// An entry such as `Bash(rm *) Edit` names two tools. One such as `My Server/find` may name one.
fn in_every_reading(entries: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    for entry in entries {
        let words = split_list(&entry.replace(" (", "("), |it| it == ';' || it.is_whitespace());
        if words.len() > 1 && !entry.contains('(') {
            names.push(entry.clone());
        }
        names.extend(words);
    }
    names
}

/// Copilot writes a map. Claude Code writes a list, in which a bare name stands for a server of the session.
fn servers(document: &Document) -> Result<Map<String, Value>, String> {
    match document.get("mcp-servers") {
        None => Ok(Map::new()),
        Some(Value::Object(servers)) => Ok(servers.clone()),
        Some(Value::Array(items)) => Ok(items.iter().filter_map(Value::as_object).flat_map(Map::clone).collect()),
        Some(_) => Err("its `mcp-servers` has the wrong type. Make it a map from names to servers.".into()),
    }
}
