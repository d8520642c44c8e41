//! What an agent may do.

use serde::{Deserialize, Serialize};

use crate::apply;

/// Each rule is `TOOL` or `TOOL(PATTERN)`. Deny beats ask, and ask beats allow.
#[apply(object)]
#[derive(Default)]
#[serde(deny_unknown_fields)]
pub struct PermissionRules {
    pub allow: Option<Vec<String>>,
    pub ask: Option<Vec<String>>,
    pub deny: Option<Vec<String>>,
}

/// Confines the built-in tools. They may write only in the working directory.
#[apply(object)]
#[derive(Default)]
#[serde(deny_unknown_fields)]
pub struct Sandbox {
    pub enabled: bool,
    /// True if absent.
    pub network: Option<bool>,
    /// Further directories in which they may write.
    pub writable: Option<Vec<String>>,
}

/// Ends a run that has spent this much. Its sub-agents count.
#[apply(object)]
#[derive(Copy, Default)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    pub max_turns: Option<u64>,
    /// Input and output together.
    pub max_tokens: Option<u64>,
    /// Time spent waiting for a person, or parked, does not count.
    pub max_duration_ms: Option<u64>,
    /// In US dollars. The run's models must have prices.
    #[serde(default, deserialize_with = "crate::json::fraction")]
    pub max_cost_usd: Option<f64>,
    /// Turns in a row that only repeat recent calls, with the same results. 20 if absent.
    pub max_repeats: Option<u64>,
}

impl Budget {
    /// Has the lower of each bound that either has.
    pub fn within(self, limit: Self) -> Self {
        let least = |own: Option<u64>, limit: Option<u64>| own.into_iter().chain(limit).min();
        Self {
            max_turns: least(self.max_turns, limit.max_turns),
            max_tokens: least(self.max_tokens, limit.max_tokens),
            max_duration_ms: least(self.max_duration_ms, limit.max_duration_ms),
            max_cost_usd: self.max_cost_usd.into_iter().chain(limit.max_cost_usd).reduce(f64::min),
            max_repeats: least(self.max_repeats, limit.max_repeats),
        }
    }
}

/// What a call would touch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Subject {
    #[default]
    CustomTool,
    Read {
        intention: String,
        path: String,
    },
    Write {
        intention: String,
        file_name: String,
        /// In the unified format.
        diff: String,
        /// Stands for the file's text from its start to the end of the change. The approval lapses if that changes.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        fingerprint: Option<String>,
    },
    Shell {
        intention: String,
        full_command_text: String,
        commands: Vec<ShellCommand>,
        possible_paths: Vec<String>,
        possible_urls: Vec<PossibleUrl>,
        has_write_file_redirection: bool,
        /// The real path of the directory in which the command starts.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cwd: Option<String>,
        /// The command is to run on after the runtime has gone.
        #[serde(default, skip_serializing_if = "crate::is_false")]
        detached: bool,
    },
    Url {
        intention: String,
        url: String,
    },
    Mcp {
        server_name: String,
        tool_title: String,
        read_only: bool,
    },
}

#[apply(object)]
pub struct ShellCommand {
    pub identifier: String,
    pub read_only: bool,
}

#[apply(object)]
pub struct PossibleUrl {
    pub url: String,
}

/// What the rules say of a call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inspection {
    pub subject: Subject,
    pub verdict: Option<Verdict>,
    /// The allow rules that an approval for the session would add. Empty if none could cover the call.
    pub session_rules: Vec<String>,
    /// The parts of a script that no allow pattern covers.
    pub not_allowed: Vec<String>,
    /// Why the call cannot work, for the model. Nobody is asked to approve such a call. It tells nothing that the model
    /// could not learn without an approval.
    pub failure: Option<String>,
    /// The `failure` is that the working directory is gone. Only a person can mend that, so the run fails too.
    pub directory_is_gone: bool,
    /// The call is a command that is plainly meant only to look at things, so it may run read-only in plan mode.
    pub only_looks: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Allow,
    Ask,
    Deny { rule: String },
}
