//! What a model is told of a call that went wrong. It names only tools that the call's agent has.

use tenuto_protocol::{CallId, ToolSpec};

use super::Situation;
use crate::job_tools::BASH;
use crate::notices;
use crate::state::Call;
use crate::tools::Source;

/// A longer name is no slip, and would be slow to compare.
const NAME_BYTES: usize = 128;

impl Situation {
    /// Whether the agent that made the call has the built-in tool of this name.
    pub fn caller_has_builtin(&self, call: &CallId, name: &str) -> bool {
        self.state.open_call(call).is_some_and(|call| self.has_builtin(call.parent.as_ref(), name))
    }

    /// The built-in tool that a model means by a name that no tool has, if its agent has that one.
    pub(crate) fn meant_builtin(&self, task: Option<&CallId>, name: &str) -> Option<&'static str> {
        let meant = (self.env.resources.builtins.meant_tool)(name)?;
        if self.find_tool(name).is_none() && self.has_builtin(task, meant) { Some(meant) } else { None }
    }

    /// `task` is the call whose sub-agent asked for the tool.
    pub(crate) fn explain_unknown_tool(&self, task: Option<&CallId>, name: &str) -> String {
        let offered = self.tools_for(self.subagent(task));
        match nearest(name, &offered) {
            Some(meant) => format!("{} Did you mean '{meant}'?", notices::unknown_tool(name)),
            None => notices::unknown_tool(name),
        }
    }

    /// A built-in tool's error advises another with a sentence of its first line that starts with "Use" and that
    /// tool's name. This drops such a sentence if the agent could not follow it.
    pub(crate) fn without_vain_advice(&self, call: &Call, error: String) -> String {
        let (first_line, rest) = error.split_at(error.find('\n').unwrap_or(error.len()));
        // What a command prints is not ours to edit.
        if call.source != Source::Builtin || call.is_builtin(BASH) || !first_line.contains(". Use ") {
            return error;
        }
        let is_vain = |sentence: &str| {
            let advised = sentence.strip_prefix("Use ").and_then(|it| it.split([' ', '.']).next()).unwrap_or_default();
            self.env.resources.builtins.specs.iter().any(|tool| tool.name == advised)
                && !self.has_builtin(call.parent.as_ref(), advised)
        };
        let kept: String = first_line.split_inclusive(". ").filter(|sentence| !is_vain(sentence)).collect();
        format!("{}{rest}", kept.trim_end())
    }

    fn has_builtin(&self, task: Option<&CallId>, name: &str) -> bool {
        matches!(self.find_tool(name), Some((Source::Builtin, _)))
            && self.is_offered(self.subagent(task), Source::Builtin, name)
    }
}

/// A model drops a server's name from a tool's, joins the two in another runtime's way, or makes a slip.
fn nearest<'a>(name: &str, offered: &[&'a ToolSpec]) -> Option<&'a str> {
    let letters = |name: &str| name.replace(['_', '-', '.', '/'], "").to_lowercase();
    if name.len() > NAME_BYTES {
        return None;
    }
    let given = letters(name.strip_prefix("mcp_").unwrap_or(name));
    let most = (given.len() / 4).min(2);
    let slips = |tool: &str| match letters(tool) {
        _ if tool.split_once('-').is_some_and(|(_, own)| letters(own) == given) => Some(1),
        tool if tool.len().abs_diff(given.len()) <= most => {
            Some(strsim::osa_distance(&tool, &given)).filter(|slips| *slips <= most)
        }
        _ => None,
    };
    offered.iter().filter_map(|tool| Some((slips(&tool.name)?, tool.name.as_str()))).min().map(|(_, name)| name)
}
