//! Permission rules. An allow rule is read narrowly, and a deny or ask rule widely.

mod access;
mod commands;
mod hosts;
mod paths;
mod prefixes;
mod secrets;

use std::path::PathBuf;
use std::sync::Arc;

use tenuto_protocol::{Error, PermissionRules, Result, Verdict};

pub use self::access::Access;
use self::commands::CommandPattern;
pub use self::commands::covering_script;
use self::hosts::HostPattern;
pub use self::hosts::covering_host;
use self::paths::PathPattern;
pub use self::paths::{PathJudge, Target, covering_path};
pub(crate) use self::secrets::{OrdinaryFiles, holds_secrets};
use crate::builtin::access_of;

const NO_SECRETS: &str = "!secrets";

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct Rules {
    list: Option<Arc<[Rule]>>,
    /// The runtime's own files, which count as secrets.
    secret_paths: Arc<[PathBuf]>,
}

struct Rule {
    text: String,
    action: Action,
    tool: String,
    pattern: Option<Pattern>,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Allow,
    Ask,
    Deny,
}

enum Pattern {
    Path(PathPattern),
    /// All in the working directory but the files that usually hold secrets.
    NoSecrets,
    Command(CommandPattern),
    Host(HostPattern),
}

impl Rules {
    /// `for_session` holds the allow rules that approvals have added.
    pub fn parse(sets: &[&PermissionRules], for_session: &[String]) -> Result<Self> {
        let lists = (sets.iter())
            .flat_map(|set| [(Action::Deny, &set.deny), (Action::Ask, &set.ask), (Action::Allow, &set.allow)])
            .map(|(action, list)| (action, list.as_deref().unwrap_or_default()));
        let written = lists.flat_map(|(action, list)| {
            list.iter().map(move |text| check_spelling(text).and_then(|()| Rule::parse(text, action)))
        });
        // These name a tool that exists, however it is spelled.
        let approved = for_session.iter().map(|text| Rule::parse(text, Action::Allow));
        let rules = written.chain(approved).collect::<Result<Vec<_>>>()?;
        Ok(Self { list: (!rules.is_empty()).then(|| rules.into()), ..Self::default() })
    }

    pub fn with_secret_paths(self, paths: &[PathBuf]) -> Self {
        Self { secret_paths: paths.into(), ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_none()
    }

    /// Adds to the verdict on an MCP tool's alias what the rules say of its plain `<server>-<tool>`. Where that is
    /// another tool's name too, leave for the other is none for this one.
    pub fn judge_renamed(&self, on_alias: Option<Verdict>, plain: &str, is_shared: bool) -> Option<Verdict> {
        let on_plain = self.judge_name(plain, false).filter(|verdict| !is_shared || *verdict != Verdict::Allow);
        strictest([on_alias, on_plain].into_iter().filter(Option::is_some))
    }

    /// By the rules without a pattern.
    pub(crate) fn judge_name(&self, tool: &str, is_builtin: bool) -> Option<Verdict> {
        decide(self.about(tool, is_builtin).filter(|rule| rule.pattern.is_none()))
    }

    fn about(&self, tool: &str, is_builtin: bool) -> impl Iterator<Item = &Rule> {
        self.list.as_deref().unwrap_or_default().iter().filter(move |rule| rule.is_about(tool, is_builtin))
    }
}

impl Rule {
    fn is_about(&self, tool: &str, is_builtin: bool) -> bool {
        wildcard(&self.tool, tool) || (is_builtin && kind_of(tool) == Some(&self.tool))
    }

    fn parse(text: &str, action: Action) -> Result<Self> {
        let refuse = |why: &str| Error::invalid_params(format!("The permission rule `{text}` is not valid. {why}"));
        let (tool, pattern) = match text.trim().split_once('(') {
            None => (text.trim(), None),
            Some((tool, rest)) => (tool, Some(rest.strip_suffix(')').ok_or_else(|| refuse("End it with `)`."))?)),
        };
        if !is_name(tool) {
            return Err(refuse("Write TOOL or TOOL(PATTERN), such as `view`, `github-*` or `bash(cargo test *)`."));
        }
        let pattern = pattern.map(|pattern| match tool {
            _ if pattern.trim().is_empty() => Err(format!("Its pattern is empty. Write `{tool}` for every call.")),
            "read" if pattern == NO_SECRETS && action == Action::Allow => Ok(Pattern::NoSecrets),
            _ if pattern == NO_SECRETS => Err("Only the allow rule `read(!secrets)` takes that pattern.".into()),
            "bash" => CommandPattern::parse(pattern).map(Pattern::Command),
            "web_fetch" => HostPattern::parse(pattern).map(Pattern::Host),
            _ if kind_of(tool).is_some() => PathPattern::parse(pattern).map(Pattern::Path),
            _ => Err(
                "Only bash, web_fetch, read, write, view, grep, glob, create and edit take a pattern. Leave it out."
                    .into(),
            ),
        });
        let pattern = pattern.transpose().map_err(|why| refuse(&why))?;
        Ok(Self { text: text.into(), action, tool: tool.into(), pattern })
    }
}

/// Other runtimes' names for the built-in tools would match nothing, and so deny nothing.
fn check_spelling(text: &str) -> Result<()> {
    let tool = text.split('(').next().unwrap_or_default().trim();
    let lower = tool.to_ascii_lowercase();
    let meant = match lower.as_str() {
        "shell" => "bash",
        "webfetch" => "web_fetch",
        other => other,
    };
    if meant == tool || (!matches!(meant, "bash" | "web_fetch") && kind_of(meant).is_none()) {
        return Ok(());
    }
    Err(Error::invalid_params(format!(
        "The permission rule `{text}` is not valid. Write `{meant}` for `{tool}`, or `{tool}*` for a client's tool of \
         that name."
    )))
}

/// The rule for just this tool, if its name can be written as one.
pub fn naming(tool: &str) -> Option<String> {
    (is_name(tool) && !tool.contains('*') && !matches!(tool, "read" | "write")).then(|| tool.into())
}

/// The verdict on a whole, which is allowed only if every part is.
pub fn strictest(parts: impl IntoIterator<Item = Option<Verdict>>) -> Option<Verdict> {
    let leniency = |verdict: &Option<Verdict>| match verdict {
        Some(Verdict::Deny { .. }) => 0,
        Some(Verdict::Ask) => 1,
        None => 2,
        Some(Verdict::Allow) => 3,
    };
    parts.into_iter().min_by_key(leniency).flatten()
}

fn decide<'a>(matching: impl Iterator<Item = &'a Rule>) -> Option<Verdict> {
    strictest(matching.map(|rule| {
        Some(match rule.action {
            Action::Allow => Verdict::Allow,
            Action::Ask => Verdict::Ask,
            Action::Deny => Verdict::Deny { rule: rule.text.clone() },
        })
    }))
}

fn kind_of(tool: &str) -> Option<&'static str> {
    match tool {
        "read" => Some("read"),
        "write" => Some("write"),
        _ => access_of(tool)?.path_rule(),
    }
}

fn is_name(tool: &str) -> bool {
    !tool.is_empty() && tool.chars().all(|c| c.is_alphanumeric() || "_-*./:".contains(c))
}

/// `*` stands for any text.
fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |text, piece| Some(text.split_once(piece)?.1))).is_some()
}
