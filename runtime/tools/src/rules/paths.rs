//! Rules about files.

use std::io;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use tenuto_protocol::Verdict;

use super::secrets::OrdinaryFiles;
use super::{Access, Action, Pattern, Rule, Rules, decide, kind_of};
use crate::builtin::access_of;
use crate::paths;

/// What is written there is later run, outside any sandbox: by git, or as an MCP server.
const GUARDED: [&str; 2] = [".git", ".mcp.json"];
/// So is what these hold, in one of the folders of editors and agents. An agent's file may name a server.
const GUARDED_IN_SETTINGS: [&str; 3] = ["agents", "chatmodes", "mcp.json"];
const SETTINGS: [&str; 5] = [".agents", ".claude", ".cursor", ".github", ".vscode"];

/// A path as it was named, and where it leads. Both are absolute.
pub struct Target {
    pub named: PathBuf,
    pub real: PathBuf,
}

pub struct PathPattern {
    /// The components before the first wildcard.
    base: PathBuf,
    below: Below,
    /// The pattern with its brackets taken as text, as in `app/[id]/`, if it has any.
    literally: Vec<Self>,
}

enum Below {
    /// `=PATH`: that path, and a search from it.
    Exact,
    Nothing,
    Glob {
        glob: GlobSet,
        is_recursive: bool,
        is_unanchored: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Brackets {
    Classes,
    Text,
    /// As in `app/[id]/*.[jt]s`.
    TextInDirectories,
}

/// The rules about one tool, placed in a working directory.
pub struct PathJudge<'a> {
    searches: bool,
    writes: bool,
    /// It is a search that shows what files hold, and not only their names.
    searches_content: bool,
    /// Present if a rule needs it.
    ordinary: Option<OrdinaryFiles>,
    /// Each with the absolute forms of the base, for each reading of its pattern.
    rules: Vec<(&'a Rule, Vec<Bases>)>,
}

type Bases = Vec<PathBuf>;

impl Target {
    pub fn new(directory: &Path, given: &str) -> io::Result<Self> {
        let path = paths::absolute(&paths::resolve(directory)?, given);
        Ok(Self { real: paths::resolve(&path)?, named: paths::tidy(&path) })
    }

    /// The real paths, as a request shows them.
    pub fn list(targets: &[Self]) -> String {
        targets.iter().map(|target| target.real.display().to_string()).collect::<Vec<_>>().join(", ")
    }
}

impl PathPattern {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        if let Some(path) = text.strip_prefix('=') {
            return Ok(Self { base: path.into(), below: Below::Exact, literally: Vec::new() });
        }
        let with_classes = Self::parse_glob(text, Brackets::Classes);
        if !text.contains(['[', '{']) {
            return with_classes;
        }
        let readings = [Brackets::Text, Brackets::TextInDirectories].map(|it| Self::parse_glob(text, it).ok());
        let mut literally: Vec<Self> = readings.into_iter().flatten().collect();
        let first = match with_classes {
            Ok(pattern) => pattern,
            // `[user-id]` is no class, since its range runs backwards. A bracket that is never closed is a slip.
            Err(_) if text.contains([']', '}']) && !literally.is_empty() => literally.remove(0),
            Err(fault) => return Err(fault),
        };
        Ok(Self { literally, ..first })
    }

    fn parse_glob(text: &str, brackets: Brackets) -> Result<Self, String> {
        let text = if text.ends_with('/') { format!("{text}**") } else { text.into() };
        let is_wildcard = |it: char| matches!(it, '*' | '?' | '{') || (it == '[' && brackets != Brackets::Text);
        let Some(wild) = text.find(is_wildcard) else {
            return Ok(Self { base: text.into(), below: Below::Nothing, literally: Vec::new() });
        };
        let (base, rest) = text.split_at(text[..wild].rfind('/').map_or(0, |slash| slash + 1));
        if Path::new(rest).components().any(|component| component == Component::ParentDir) {
            return Err("`..` after a wildcard matches nothing. Take it out.".into());
        }
        let rest = match (brackets, rest.rsplit_once('/')) {
            (Brackets::Text, _) => paths::escape_brackets(rest),
            (Brackets::TextInDirectories, Some((parents, name))) => {
                format!("{}/{name}", paths::escape_brackets(parents))
            }
            _ => rest.into(),
        };
        let globs = [Some(&*rest), rest.strip_suffix("/**")].into_iter().flatten();
        let globs = globs.map(|glob| GlobBuilder::new(glob).literal_separator(true).empty_alternates(true).build());
        let glob = (globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new))
            .map_err(|cause| format!("Its glob has a fault: {}. Write one such as `src/**`.", cause.kind()))?;
        let is_recursive = rest == "**" || rest.ends_with("/**");
        let below = Below::Glob { glob, is_recursive, is_unanchored: text.starts_with("**/") };
        Ok(Self { base: base.into(), below, literally: Vec::new() })
    }

    fn readings(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.literally)
    }

    /// An allow rule does not follow a symlink in its own path: a stranger's `src` may lead anywhere.
    fn bases(&self, directory: &Path, action: Action) -> Vec<PathBuf> {
        let base = paths::absolute(directory, &self.base);
        let mut bases = vec![paths::tidy(&base)];
        if action != Action::Allow {
            bases.extend(paths::resolve(&base));
            if let Below::Glob { is_unanchored: true, .. } = self.below {
                bases.extend(base.ancestors().last().map(Path::to_owned));
            }
        }
        bases.dedup();
        bases
    }

    fn matches(&self, bases: &[PathBuf], path: &Path) -> bool {
        bases.iter().filter_map(|base| path.strip_prefix(base).ok()).any(|rest| match &self.below {
            Below::Exact | Below::Nothing => rest.as_os_str().is_empty(),
            Below::Glob { glob, is_recursive, .. } => (*is_recursive || rest != Path::new("")) && glob.is_match(rest),
        })
    }

    fn allows_search(&self) -> bool {
        matches!(self.below, Below::Exact | Below::Glob { is_recursive: true, .. })
    }
}

impl Rules {
    pub(crate) fn for_paths(&self, tool: &str, directory: &Path) -> PathJudge<'_> {
        let directory = paths::resolve(directory).unwrap_or_else(|_| directory.into());
        // An edit's diff shows the file, and its errors tell what is in it.
        let hides = |rule: &Rule| {
            rule.action == Action::Deny && (rule.tool == "read" || (rule.tool == "view" && rule.pattern.is_some()))
        };
        let rules = (self.list.as_deref().unwrap_or_default().iter())
            .filter(|rule| rule.is_about(tool, true) || (access_of(tool) == Some(Access::Edit) && hides(rule)));
        let placed = rules.map(|rule| match &rule.pattern {
            Some(Pattern::Path(pattern)) => {
                (rule, pattern.readings().map(|it| it.bases(&directory, rule.action)).collect())
            }
            _ => (rule, Vec::new()),
        });
        let rules: Vec<(&Rule, _)> = placed.collect();
        let needs_ordinary = rules.iter().any(|(rule, _)| matches!(rule.pattern, Some(Pattern::NoSecrets)));
        PathJudge {
            searches_content: tool == "grep",
            ordinary: if needs_ordinary { Some(OrdinaryFiles::new(&directory, &self.secret_paths)) } else { None },
            searches: access_of(tool) == Some(Access::Search),
            writes: kind_of(tool) == Some("write"),
            rules,
        }
    }
}

impl PathJudge<'_> {
    pub fn verdict(&self, target: &Target) -> Option<Verdict> {
        decide(self.rules.iter().filter(|(rule, bases)| self.applies(rule, bases, target)).map(|(rule, _)| *rule))
    }

    pub fn denial(&self, target: &Target) -> Option<String> {
        match self.verdict(target) {
            Some(Verdict::Deny { rule }) => Some(rule),
            _ => None,
        }
    }

    /// Says which real paths a walk from `root` may show. An ask rule hides them, unless it was asked about `root`.
    pub fn within(&self, root: &Target) -> impl Fn(&Path) -> bool {
        let is_barrier = |(rule, bases): &&(&Rule, Vec<Bases>)| match rule.action {
            Action::Allow => false,
            Action::Ask => !self.applies(rule, bases, root),
            Action::Deny => true,
        };
        let barriers: Vec<_> = self.rules.iter().filter(is_barrier).collect();
        // Leave to search that came without a question must not reach into a file that would have needed one.
        let avoids_secrets = self.searches_content && self.ordinary.as_ref().is_some_and(|files| files.include(root));
        move |real| {
            if barriers.is_empty() && !avoids_secrets {
                return true;
            }
            let named = root.named.join(real.strip_prefix(&root.real).unwrap_or(real));
            let target = Target { named, real: real.into() };
            let is_barred = barriers.iter().any(|(rule, bases)| self.applies(rule, bases, &target));
            !is_barred && (!avoids_secrets || self.verdict(&target).is_some())
        }
    }

    /// Leaves out a restriction such as `*write*`, which is about tools' names, and fits `kind` by chance.
    pub(super) fn for_redirection(mut self, kind: &str) -> Self {
        self.rules.retain(|(rule, _)| rule.tool == kind || rule.action == Action::Allow);
        self
    }

    pub(super) fn verdict_on_any_path(&self) -> Option<Verdict> {
        decide(self.rules.iter().map(|(rule, _)| *rule).filter(|rule| rule.pattern.is_none()))
    }

    pub(super) fn restricts(&self) -> bool {
        self.rules.iter().any(|(rule, _)| rule.action != Action::Allow)
    }

    fn applies(&self, rule: &Rule, bases: &[Bases], target: &Target) -> bool {
        let Target { named, real } = target;
        if self.writes && rule.action == Action::Allow && !(names_guarded(rule, real) && names_guarded(rule, named)) {
            return false;
        }
        if let Some(Pattern::NoSecrets) = rule.pattern {
            return self.ordinary.as_ref().is_some_and(|files| files.include(target));
        }
        let Some(Pattern::Path(pattern)) = &rule.pattern else { return true };
        let matches = |path: &Path| pattern.readings().zip(bases).any(|(reading, bases)| reading.matches(bases, path));
        if rule.action == Action::Allow {
            matches(real) && (!self.searches || pattern.allows_search() || !real.is_dir())
        } else {
            real.ancestors().chain(named.ancestors()).any(matches)
        }
    }
}

/// Whether the rule spells out each guarded name in `path`. `*` need not: it allows any command too.
fn names_guarded(rule: &Rule, path: &Path) -> bool {
    let is_exact = matches!(rule.pattern, Some(Pattern::Path(PathPattern { below: Below::Exact, .. })));
    let is_in_path = |name: &&str| path.iter().any(|part| part.eq_ignore_ascii_case(name));
    let is_in_rule = |name: &str| rule.text.split(['(', ')', '/', '{', ',', '}']).any(|part| part == name);
    let is_in_settings = |name: &&str| {
        let mut pairs = path.iter().zip(path.iter().skip(1));
        pairs.any(|(folder, part)| {
            part.eq_ignore_ascii_case(name) && SETTINGS.iter().any(|settings| folder.eq_ignore_ascii_case(settings))
        })
    };
    let mut guarded =
        GUARDED.into_iter().filter(is_in_path).chain(GUARDED_IN_SETTINGS.into_iter().filter(is_in_settings));
    is_exact || rule.tool == "*" || guarded.all(is_in_rule)
}

/// The rule for just this file. Leave to list a directory is not leave to search it, so there it names the tool.
pub fn covering_path(tool: &str, real: &Path) -> Option<String> {
    let tool = if real.is_file() || kind_of(tool) == Some("write") { kind_of(tool)? } else { tool };
    Some(format!("{tool}(={})", real.to_str()?))
}
