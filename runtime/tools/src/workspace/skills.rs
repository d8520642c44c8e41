use std::path::Path;

use tenuto_protocol::Skill;

use super::Search;
use super::document::Document;
use super::reader::{Bounds, Reader, find};

const FOLDERS: [&str; 3] = [".github/skills", ".agents/skills", ".claude/skills"];
const FILE: &str = "SKILL.md";
/// Every request lists every description.
const DESCRIPTION_CHARS: usize = 1_024;

/// The first skill of a name wins, so the session's own directories come first.
pub(super) fn read(reader: &mut Reader, search: &Search) -> Vec<Skill> {
    let mut skills = Vec::new();
    for directory in &search.skill_directories {
        if let Some(directory) = reader.named(&search.directory, directory, "skillDirectories") {
            add_all(&mut skills, reader, &directory, Bounds::Anywhere);
        }
    }
    if search.discovers {
        for folder in FOLDERS {
            add_all(&mut skills, reader, &search.directory.join(folder), Bounds::Within(&search.directory));
        }
    }
    skills
}

fn add_all(skills: &mut Vec<Skill>, reader: &mut Reader, directory: &Path, bounds: Bounds) {
    let mut homes = reader.list(directory, bounds);
    if !homes.is_empty() {
        homes.insert(0, directory.into());
    }
    for home in homes {
        let Some(path) = find(&home, FILE) else { continue };
        let skill = reader.parse(&path, bounds, |text| {
            let document = Document::parse(text)?;
            if document.body.is_empty() && !document.has("description") {
                return Err("it is empty. Write the skill's instructions in it.".into());
            }
            let name = document.name(&home.file_name().unwrap_or_default().to_string_lossy())?;
            if let Some(first) = skills.iter().find(|skill| skill.name == name) {
                return Err(format!("the skill `{name}` is in {} already. Rename one of them.", first.path));
            }
            Ok(Skill {
                name,
                description: document
                    .text("description")?
                    .unwrap_or_default()
                    .chars()
                    .take(DESCRIPTION_CHARS)
                    .collect(),
                path: path.display().to_string(),
                content: document.body.into(),
                is_discovered: matches!(bounds, Bounds::Within(_)),
                manual_only: document.is_manual_only()?,
            })
        });
        skills.extend(skill);
    }
}
