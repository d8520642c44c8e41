//! Rules about shell commands.

use std::path::Path;

use tenuto_protocol::Verdict;

use super::{Action, Pattern, Rule, Rules, Target, decide, strictest, wildcard};
use crate::shell::{Command, Redirection, Script, Word};

pub enum CommandPattern {
    /// `=TEXT`: a whole script, letter for letter.
    Exact(String),
    Words(Vec<String>),
}

impl CommandPattern {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        if let Some(script) = text.strip_prefix('=') {
            return Ok(Self::Exact(script.trim().into()));
        }
        let script = Script::parse(text);
        let mut words = shlex::split(text).filter(|words| !words.is_empty()).ok_or("Close its quotes.")?;
        if script.commands.len() > 1 || !script.redirections.is_empty() {
            return Err("A pattern is about one command, without redirections. Write a rule for each part.".into());
        }
        if let Some(start) = text.trim_end().strip_suffix(":*") {
            return Err(format!("Write `{start} *` for any arguments, or `{start}:* *` if the word has that colon."));
        }
        if words.last().is_some_and(|last| last.ends_with('*') && last != "*") {
            words.push("*".into());
        }
        Ok(Self::Words(words))
    }
}

impl Rules {
    /// The rules' paths are relative to `directory`, and the script begins in `start`.
    pub(crate) fn judge_script(&self, text: &str, script: &Script, directory: &Path, start: &Path) -> Option<Verdict> {
        let (mut whole, mut allowed, mut restricted) = (Vec::new(), Vec::new(), Vec::new());
        for rule in self.about("bash", true) {
            match &rule.pattern {
                Some(Pattern::Command(CommandPattern::Exact(exact))) if exact != text.trim() => {}
                Some(Pattern::Command(CommandPattern::Words(words))) if words != &["*"] => match rule.action {
                    Action::Allow => allowed.push(words),
                    Action::Ask | Action::Deny => restricted.push((rule, words)),
                },
                _ => whole.push(rule),
            }
        }
        let redirections: Vec<_> = script
            .redirections
            .iter()
            .map(|redirection| self.judge_redirection(redirection, script, directory, start))
            .collect();
        let is_allowed =
            |command: &Command| allowed.iter().any(|pattern| matches(pattern, &command.words, Unknown::MatchesNothing));
        let by_parts = script.is_plain
            && !script.commands.is_empty()
            && script.commands.iter().all(is_allowed)
            && redirections.iter().all(|verdict| verdict == &Some(Verdict::Allow));

        let verdicts = (restricted.iter().map(|(rule, pattern)| restriction(rule, pattern, script)))
            .chain(redirections.into_iter().filter(|verdict| verdict != &Some(Verdict::Allow)))
            .chain([decide(whole.into_iter()), by_parts.then_some(Verdict::Allow)]);
        strictest(verdicts.filter(Option::is_some))
    }

    fn judge_redirection(
        &self,
        redirection: &Redirection,
        script: &Script,
        directory: &Path,
        start: &Path,
    ) -> Option<Verdict> {
        let kind = if redirection.writes { "write" } else { "read" };
        let judge = self.for_paths(kind, directory).for_redirection(kind);
        if let denial @ Some(Verdict::Deny { .. }) = judge.verdict_on_any_path() {
            return denial;
        }
        let path = redirection.path.as_deref();
        let verdict = path.and_then(|path| Target::new(start, path).ok()).map(|target| judge.verdict(&target));
        let is_certain = path.is_some_and(|path| Path::new(path).is_absolute() || !script.changes_directory());
        match verdict {
            Some(verdict) if is_certain || matches!(verdict, Some(Verdict::Deny { .. })) => verdict,
            _ => judge.restricts().then_some(Verdict::Ask),
        }
    }
}

/// A command that might turn out to be the restricted one is put to a person.
fn restriction(rule: &Rule, pattern: &[String], script: &Script) -> Option<Verdict> {
    let any = |unknown| script.readings().any(|words| matches(pattern, &words, unknown));
    if any(Unknown::MatchesNothing) {
        decide([rule].into_iter())
    } else {
        (!script.is_legible || any(Unknown::MatchesAnything)).then_some(Verdict::Ask)
    }
}

/// How to take a word whose value only the running shell knows. A lone `*` matches it either way.
#[derive(Clone, Copy, PartialEq)]
enum Unknown {
    MatchesNothing,
    MatchesAnything,
}

fn matches(pattern: &[String], words: &[Word], unknown: Unknown) -> bool {
    // Whether the words so far can match the first so many of the pattern.
    let mut reached = vec![false; pattern.len() + 1];
    reached[0] = true;
    let skip_stars = |reached: &mut [bool]| {
        for (index, part) in pattern.iter().enumerate() {
            reached[index + 1] |= reached[index] && part == "*";
        }
    };
    skip_stars(&mut reached);
    for word in words {
        let mut next = vec![false; reached.len()];
        for index in (0..reached.len()).filter(|&index| reached[index]) {
            match (pattern.get(index), &word.literal) {
                (_, None) if unknown == Unknown::MatchesAnything => next[index..].fill(true),
                (Some(part), _) if part == "*" => next[index] = true,
                (Some(part), Some(literal)) if wildcard(part, literal) => next[index + 1] = true,
                (Some(part), None) if *part == word.source => next[index + 1] = true,
                _ => {}
            }
        }
        skip_stars(&mut next);
        reached = next;
    }
    reached[pattern.len()]
}

/// Rules for just these commands: one for each, or one for the whole text where patterns could not say the same.
pub fn covering_script(text: &str, script: &Script) -> Vec<String> {
    let rule = |command: &Command| {
        let words = command.words.iter().map(|word| word.literal.as_deref().filter(|word| !word.contains('*')));
        let pattern = shlex::try_join(words.collect::<Option<Vec<_>>>()?).ok()?;
        let parsed = CommandPattern::parse(&pattern).ok().filter(|_| command.assignments == 0)?;
        matches!(parsed, CommandPattern::Words(_)).then(|| format!("bash({pattern})"))
    };
    let is_divisible = script.is_plain && script.redirections.is_empty() && !script.changes_directory();
    match script.commands.iter().map(rule).collect::<Option<Vec<_>>>() {
        Some(rules) if is_divisible && !rules.is_empty() => rules,
        _ => vec![format!("bash(={})", text.trim())],
    }
}
