//! Rules about shell commands.

use std::path::{Path, PathBuf};

use tenuto_protocol::Verdict;

use super::{Action, Pattern, Rule, Rules, Target, decide, prefixes, strictest, wildcard};
use crate::paths;
use crate::shell::{Command, Redirection, Script, Word};

const PARTS_NAMED: usize = 5;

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
        let mut whole = Vec::new();
        let mut restricted = Vec::new();
        let project = paths::resolve(directory).unwrap_or_else(|_| directory.into());
        for rule in self.about("bash", true).filter(|rule| holds_in(rule, start, &project)) {
            match &rule.pattern {
                Some(Pattern::Command(CommandPattern::Exact(exact))) if exact != text.trim() => {}
                Some(Pattern::Command(CommandPattern::Words(words))) if words != &["*"] => {
                    if rule.action != Action::Allow {
                        restricted.push((rule, words));
                    }
                }
                _ => whole.push(rule),
            }
        }
        let redirections: Vec<_> = script
            .redirections
            .iter()
            .map(|redirection| self.judge_redirection(redirection, script, directory, start))
            .collect();
        let by_parts = script.is_plain
            && !script.commands.is_empty()
            && self.commands_not_allowed(script, &project, start).is_empty()
            && redirections.iter().all(|verdict| verdict == &Some(Verdict::Allow));

        let verdicts = (restricted.iter().map(|(rule, pattern)| restriction(rule, pattern, script)))
            .chain(redirections.into_iter().filter(|verdict| verdict != &Some(Verdict::Allow)))
            .chain([decide(whole.into_iter()), by_parts.then_some(Verdict::Allow)]);
        strictest(verdicts.filter(Option::is_some))
    }

    /// What keeps the allow patterns from covering a script, in words for a model. Without patterns there is nothing.
    pub(crate) fn parts_not_allowed(&self, script: &Script, directory: &Path, start: &Path) -> Vec<String> {
        let project = paths::resolve(directory).unwrap_or_else(|_| directory.into());
        if self.allow_patterns().next().is_none() {
            return Vec::new();
        }
        let source = |command: &Command| command.words.iter().map(|word| &*word.source).collect::<Vec<_>>().join(" ");
        let commands = self.commands_not_allowed(script, &project, start).into_iter();
        let mut parts: Vec<String> = commands.take(PARTS_NAMED).map(|it| format!("`{:.200}`", source(it))).collect();
        for redirection in script.redirections.iter().take(PARTS_NAMED) {
            if self.judge_redirection(redirection, script, directory, start) != Some(Verdict::Allow) {
                let way = if redirection.writes { "to" } else { "from" };
                parts.push(format!("the redirection {way} {:.200}", redirection.path.as_deref().unwrap_or("a file")));
            }
        }
        if !script.is_plain {
            parts.push("shell syntax beyond plain commands, pipes and lists, such as `for`, `export` or `[ ]`".into());
        }
        parts
    }

    fn commands_not_allowed<'a>(&self, script: &'a Script, project: &Path, start: &Path) -> Vec<&'a Command> {
        let is_allowed_in = |command: &Command, places: &[PathBuf]| {
            let mut holding =
                self.allow_patterns().filter(|(rule, _)| places.iter().all(|it| holds_in(rule, it, project)));
            let spellings = [Some(&command.words[..]), prefixes::within_timeout(&command.words)];
            holding.any(|(_, pattern)| spellings.iter().flatten().any(|words| matches(pattern, words, Reading::NARROW)))
        };
        let as_written: Vec<&Command> =
            script.commands.iter().filter(|it| !is_allowed_in(it, &[start.into()])).collect();
        let others: Vec<&Command> = script.commands.iter().filter(|command| !prefixes::is_cd(command)).collect();
        if others.is_empty() || !as_written.iter().any(|command| prefixes::is_cd(command)) {
            return as_written;
        }
        // A `cd` needs no rule of its own if the other commands would be allowed with that directory as their `cwd`.
        match prefixes::places(script, start, project) {
            Some(places) => others.into_iter().filter(|command| !is_allowed_in(command, &places)).collect(),
            None => as_written,
        }
    }

    fn allow_patterns(&self) -> impl Iterator<Item = (&Rule, &[String])> {
        self.about("bash", true).filter_map(|rule| match &rule.pattern {
            Some(Pattern::Command(CommandPattern::Words(words))) if rule.action == Action::Allow => {
                Some((rule, words.as_slice()))
            }
            _ => None,
        })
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

/// The same words do something else in another directory. So an allow rule for one exact command holds only in the
/// project itself, and one with a wildcard holds below it too.
fn holds_in(rule: &Rule, start: &Path, project: &Path) -> bool {
    match &rule.pattern {
        _ if rule.action != Action::Allow || start == project => true,
        Some(Pattern::Command(CommandPattern::Words(words))) if words == &["*"] => true,
        Some(Pattern::Command(CommandPattern::Words(words))) => {
            start.starts_with(project) && words.iter().any(|word| word.contains('*'))
        }
        Some(_) => false,
        None => true,
    }
}

/// A command that might turn out to be the restricted one is put to a person.
fn restriction(rule: &Rule, pattern: &[String], script: &Script) -> Option<Verdict> {
    let any = |reading| script.readings().any(|words| matches(pattern, &words, reading));
    if any(Reading::CERTAIN) {
        return decide([rule].into_iter());
    }
    let is_disguised =
        |words: &[Word]| words.first().is_some_and(|it| wildcard(&pattern[0], it.text())) && defines_alias(words);
    let may_match = !script.is_legible
        || any(Reading::POSSIBLE)
        || script.readings().any(|words| has_options_reordered(pattern, &words) || is_disguised(&words));
    may_match.then_some(Verdict::Ask)
}

/// With `git -c alias.save=commit save`, any verb may stand for any other.
fn defines_alias(words: &[Word]) -> bool {
    words.iter().any(|word| word.text().trim_start_matches("--config-env=").to_ascii_lowercase().starts_with("alias."))
}

/// Whether the command has each option of the pattern somewhere, as `rm x -fr` has those of `rm -rf *`.
fn has_options_reordered(pattern: &[String], words: &[Word]) -> bool {
    let (options, mut operands): (Vec<String>, Vec<String>) = pattern.iter().cloned().partition(|it| is_option(it));
    let short_options = || words.iter().map(Word::text).filter(|word| is_option(word) && !word.starts_with("--"));
    let is_present = |option: &String| {
        let is_spelled = |word: &Word| word.text().split('=').next().is_some_and(|name| wildcard(option, name));
        let is_short = !option.starts_with("--");
        let has_letters = option.chars().skip(1).all(|letter| short_options().any(|word| word.contains(letter)));
        words.iter().any(is_spelled) || (is_short && has_letters)
    };
    if options.is_empty() || !options.iter().all(is_present) {
        return false;
    }
    operands.push("*".into());
    matches(&operands, words, Reading::POSSIBLE)
}

fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with(['-', '+'])
}

/// How a command is laid against a pattern.
#[derive(Clone, Copy)]
struct Reading {
    /// A word whose value only the running shell knows may be anything. A lone `*` matches it either way.
    unknown_matches_anything: bool,
    /// The command may have options that the pattern does not name, as `git -C . commit` has for `git commit *`.
    skips_options: bool,
}

impl Reading {
    const NARROW: Self = Self { unknown_matches_anything: false, skips_options: false };
    const CERTAIN: Self = Self { unknown_matches_anything: false, skips_options: true };
    const POSSIBLE: Self = Self { unknown_matches_anything: true, skips_options: true };
}

fn matches(pattern: &[String], words: &[Word], reading: Reading) -> bool {
    // Whether the words so far can match the first so many of the pattern.
    let mut reached = vec![false; pattern.len() + 1];
    reached[0] = true;
    let skip_stars = |reached: &mut [bool]| {
        for (index, part) in pattern.iter().enumerate() {
            reached[index + 1] |= reached[index] && part == "*";
        }
    };
    skip_stars(&mut reached);
    let mut follows_option = false;
    for word in words {
        let mut next = vec![false; reached.len()];
        // Which options take a value is the program's secret, so the word after any option may be one.
        if reading.skips_options && (is_option(word.text()) || follows_option) {
            next[1..].copy_from_slice(&reached[1..]);
            // An option that follows the whole pattern makes it another command, unless the pattern ends with `*`.
            next[pattern.len()] = false;
        }
        // In quotes, an option's value is one word whatever it turns out to be.
        let is_quoted_value =
            reading.skips_options && follows_option && word.source.starts_with('"') && !word.source.contains('@');
        follows_option = is_option(word.text()) && !word.text().contains('=') && !word.text().starts_with("--no-");
        for index in (0..reached.len()).filter(|&index| reached[index]) {
            match (pattern.get(index), &word.literal) {
                (_, None) if reading.unknown_matches_anything && !is_quoted_value => next[index..].fill(true),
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
