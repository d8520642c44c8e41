use std::path::{Path, PathBuf};

use tenuto_protocol::Skill;

use super::Search;
use super::document::Document;
use super::reader::{Bounds, Reader, find, quoted};

const FOLDERS: [&str; 4] = [".github/skills", ".agents/skills", ".claude/skills", ".cursor/skills"];
const FILE: &str = "SKILL.md";
/// Every request lists every description.
const DESCRIPTION_CHARS: usize = 1_024;
/// In other runtimes these change how a skill runs. Any other key only describes it.
const UNHONOURED: [&str; 7] = ["allowed-tools", "disallowed-tools", "agent", "context", "effort", "hooks", "model"];

/// The first skill of a name wins, so the session's own directories come first.
pub(super) fn read(reader: &mut Reader, search: &Search, directories: &[PathBuf]) -> Vec<Skill> {
    let mut skills = Vec::new();
    for directory in &search.skill_directories {
        if let Some(directory) = reader.named(&search.directory, directory, "skillDirectories") {
            let homes = reader.list(&directory, Bounds::Anywhere);
            for path in [directory].iter().chain(&homes).filter_map(|home| find(home, FILE)) {
                add(&mut skills, reader, &path, Bounds::Anywhere);
            }
        }
    }
    for directory in directories {
        for folder in FOLDERS.map(|folder| directory.join(folder)) {
            let mut files = Vec::from_iter(find(&folder, FILE));
            // A folder that is no skill may be a group of them.
            reader.walk(&folder, Bounds::Within(directory), |home| {
                let file = find(home, FILE);
                let is_group = file.is_none();
                files.extend(file);
                is_group
            });
            for path in files {
                add(&mut skills, reader, &path, Bounds::Within(directory));
            }
        }
    }
    skills
}

fn add(skills: &mut Vec<Skill>, reader: &mut Reader, path: &Path, bounds: Bounds) {
    let Some((skill, unhonoured)) = reader.parse(path, bounds, |text| parse(path, text)) else { return };
    match skills.iter().find(|first| first.name == skill.name) {
        // Repositories keep one skill in several places, for several runtimes.
        Some(first) if first.content == skill.content && matches!(bounds, Bounds::Within(_)) && first.is_discovered => {
        }
        Some(first) => {
            reader.skip(path, format!("the skill `{}` is in {} already. Rename one of them.", first.name, first.path));
        }
        None => {
            if !unhonoured.is_empty() {
                reader.warn(format!(
                    "The skill in {} is used without its {}. A skill only gives the model text, and the session's own \
                     model, tools and rules hold.",
                    path.display(),
                    quoted(&unhonoured)
                ));
            }
            skills.push(Skill { is_discovered: matches!(bounds, Bounds::Within(_)), ..skill });
        }
    }
}

/// Also gives what the skill asks for in vain.
fn parse(path: &Path, text: &str) -> Result<(Skill, Vec<&'static str>), String> {
    let document = Document::parse(text)?;
    if document.body.is_empty() && !document.has("description") {
        return Err("it is empty. Write the skill's instructions in it.".into());
    }
    let home = path.parent().unwrap_or(path);
    let description = [document.text("description")?, document.text("when_to_use")?];
    let description = description.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let skill = Skill {
        name: document.name(&home.file_name().unwrap_or_default().to_string_lossy())?,
        description: description.chars().take(DESCRIPTION_CHARS).collect(),
        path: path.display().to_string(),
        content: document.body.replace("${CLAUDE_SKILL_DIR}", &home.to_string_lossy()),
        is_discovered: false,
        manual_only: document.is_manual_only()?,
    };
    let mut unhonoured: Vec<&str> = UNHONOURED.into_iter().filter(|key| document.has(key)).collect();
    // Claude Code runs such a command, and puts its output in its place.
    if document.body.lines().any(|line| line.starts_with("!`") || line.contains(": !`")) {
        unhonoured.push("!command");
    }
    Ok((skill, unhonoured))
}
