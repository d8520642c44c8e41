//! What `tenuto doctor` prints.

use std::path::Path;

use serde::Serialize;
use tenuto_server::Config;
use tenuto_tools::workspace::Found;

use super::checks::Check;
use crate::terminal::{Style, escape};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    state_folder: String,
    config_file: Option<String>,
    instructions: Vec<String>,
    skills: Vec<SkillEntry>,
    agents: Vec<AgentEntry>,
    warnings: Vec<String>,
    model: Check,
    sandbox: Check,
    servers: Vec<Check>,
}

#[derive(Serialize)]
struct SkillEntry {
    name: String,
    path: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AgentEntry {
    name: String,
    path: String,
    /// It has all of the session's if this is absent.
    tools: Option<Vec<String>>,
    excluded_tools: Option<Vec<String>>,
    model: Option<String>,
}

impl Report {
    pub fn new(
        config: &Config,
        state_folder: &Path,
        found: Found,
        model: Check,
        sandbox: Check,
        servers: Vec<Check>,
    ) -> Self {
        let agents = found.agents.into_iter().zip(found.agent_files).map(|(agent, file)| AgentEntry {
            name: agent.name,
            path: file.path.display().to_string(),
            tools: agent.tools,
            excluded_tools: agent.excluded_tools,
            model: agent.model,
        });
        Self {
            state_folder: state_folder.display().to_string(),
            config_file: config.file().map(|file| file.display().to_string()),
            instructions: found.instructions.into_iter().map(|file| file.path).collect(),
            skills: found.skills.into_iter().map(|skill| SkillEntry { name: skill.name, path: skill.path }).collect(),
            agents: agents.collect(),
            warnings: found.warnings,
            model,
            sandbox,
            servers,
        }
    }

    pub fn has_failure(&self) -> bool {
        [&self.model, &self.sandbox].into_iter().chain(&self.servers).any(|check| !check.works)
    }

    pub fn text(&self) -> String {
        let places = [
            format!("state folder: {}", self.state_folder),
            format!("configuration: {}", self.config_file.as_deref().unwrap_or("no file")),
        ];
        let sections = [
            section("Runtime", places.into_iter()),
            section("Instructions", self.instructions.iter().cloned()),
            section("Skills", self.skills.iter().map(|skill| format!("{}: {}", skill.name, skill.path))),
            section("Agents", self.agents.iter().map(AgentEntry::text)),
            section("Warnings", self.warnings.iter().cloned()),
            section("MCP servers", self.servers.iter().map(verdict)),
            section("Checks", [&self.model, &self.sandbox].into_iter().map(verdict)),
        ];
        sections.join("\n")
    }
}

impl AgentEntry {
    fn text(&self) -> String {
        let list = |tools: &Vec<String>| if tools.is_empty() { "none".into() } else { tools.join(", ") };
        let tools = self.tools.as_ref().map_or_else(|| "all".into(), list);
        let excluded = self.excluded_tools.as_ref().map(|tools| format!(", less {}", list(tools))).unwrap_or_default();
        let model = self.model.as_deref().unwrap_or("the session's");
        format!("{}: {}\ntools: {tools}{excluded}\nmodel: {model}", self.name, self.path)
    }
}

fn verdict(check: &Check) -> String {
    format!("{} {}: {}", if check.works { "ok    " } else { "FAILED" }, check.name, check.detail)
}

/// The further lines of an entry are indented, so that no foreign text can pass for an entry.
fn section(heading: &str, entries: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<String> = entries.map(|entry| escape::prose(&entry).replace('\n', "\n    ")).collect();
    if lines.is_empty() {
        lines.push("none".into());
    }
    format!("{}\n  {}\n", Style::Bold.paint(heading, &std::io::stdout()), lines.join("\n  "))
}
