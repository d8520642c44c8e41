//! The skills that the model has loaded. A summary would only paraphrase them, so they are carried over as they were.

use serde::{Deserialize, Serialize};

use crate::{Entry, notices};

/// It holds each skill once, and the one that was loaded last comes last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LoadedSkills(Vec<LoadedSkill>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct LoadedSkill {
    name: String,
    /// The call's result as the model got it, so a hook's changes hold.
    text: String,
}

impl LoadedSkills {
    pub fn add(&mut self, name: &str, text: &str) {
        self.0.retain(|skill| skill.name != name);
        self.0.push(LoadedSkill { name: name.into(), text: text.into() });
    }

    /// What a context is told in which only the `kept` entries remain. The texts share `room` bytes, the latest
    /// first. A part of a skill could mislead, so one that does not fit whole is only named.
    pub fn to_carry_over(&self, kept: &[Entry], mut room: usize) -> String {
        let mut sections = Vec::new();
        let mut left_behind = Vec::new();
        for skill in self.0.iter().rev() {
            if kept.iter().any(|entry| matches!(entry, Entry::ToolResult { text, .. } if *text == skill.text)) {
                continue;
            }
            if skill.text.len() <= room {
                room -= skill.text.len();
                sections.insert(0, notices::skill_carried_over(&skill.name, &skill.text));
            } else {
                left_behind.push(skill.name.as_str());
            }
        }
        if !left_behind.is_empty() {
            sections.push(notices::skills_left_behind(&left_behind));
        }
        sections.concat()
    }
}
