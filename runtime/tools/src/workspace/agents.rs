use std::path::Path;

use tenuto_protocol::CustomAgent;

use super::document::Document;
use super::reader::{Bounds, Reader, stem};

const FOLDERS: [&str; 2] = [".github/agents", ".agents/agents"];

pub(super) fn read(reader: &mut Reader, directory: &Path) -> Vec<CustomAgent> {
    let bounds = Bounds::Within(directory);
    let mut agents: Vec<CustomAgent> = Vec::new();
    for folder in FOLDERS {
        for path in reader.list(&directory.join(folder), bounds) {
            let Some(stem) = stem(&path, ".agent.md") else { continue };
            let agent = reader.parse(&path, bounds, |text| {
                let agent = parse(stem, text)?;
                if agents.iter().any(|first| first.name == agent.name) {
                    return Err(format!("there is an agent `{}` already. Rename one of them.", agent.name));
                }
                Ok(agent)
            });
            agents.extend(agent);
        }
    }
    agents
}

fn parse(stem: &str, text: &str) -> Result<CustomAgent, String> {
    let document = Document::parse(text)?;
    if document.body.is_empty() {
        return Err("it has no prompt. Write one below the front matter.".into());
    }
    // To ignore it would give the agent the very tools that its author withheld.
    if document.has("disallowedTools") {
        return Err("`disallowedTools` is not supported. List what the agent may use in `tools`.".into());
    }
    if document.has("hooks") {
        return Err("`hooks` is not supported. Give the session hooks, or permission rules.".into());
    }
    Ok(CustomAgent {
        name: document.name(stem)?,
        display_name: document.text("displayName")?,
        description: document.text("description")?,
        prompt: document.body.into(),
        tools: document.list("tools")?,
        infer: if document.is_manual_only()? { Some(false) } else { document.flag("infer")? },
        skills: document.list("skills")?,
        model: document.text("model")?,
        reasoning_effort: document.text("reasoningEffort")?,
        ..CustomAgent::default()
    })
}
