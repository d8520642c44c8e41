//! The tools' arguments, and the faults that show in them without a look at the disk.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::fetch::WebFetch;
use super::search::{ContentSearch, FilePattern};
use super::{Result, Tool, files, parameters, view};
use crate::ToolContext;
use crate::rules::Target;

const MAX_TIMEOUT_SECONDS: u64 = 600;

pub enum Call {
    View(View),
    Create(Create),
    Edit(Edit),
    Grep(Grep),
    Glob(Glob),
    Bash(Bash),
    WebFetch(WebFetch),
}

#[derive(Deserialize)]
pub struct View {
    pub path: String,
    pub view_range: Option<Vec<i64>>,
}

#[derive(Deserialize)]
pub struct Create {
    pub path: String,
    pub file_text: String,
}

#[derive(Deserialize)]
pub struct Edit {
    pub path: String,
    pub old_str: String,
    pub new_str: String,
    pub replace_all: Option<bool>,
}

#[derive(Deserialize)]
pub struct Grep {
    pub pattern: String,
    #[serde(flatten)]
    pub roots: Roots,
    pub output_mode: Option<OutputMode>,
    pub glob: Option<String>,
    #[serde(rename = "-i")]
    pub ignore_case: Option<bool>,
    #[serde(rename = "-n")]
    pub line_numbers: Option<bool>,
    #[serde(rename = "-A")]
    pub after: Option<u16>,
    #[serde(rename = "-B")]
    pub before: Option<u16>,
    #[serde(rename = "-C")]
    pub around: Option<u16>,
    pub head_limit: Option<usize>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum OutputMode {
    #[default]
    FilesWithMatches,
    Content,
    Count,
}

#[derive(Deserialize)]
pub struct Glob {
    pub pattern: String,
    #[serde(flatten)]
    pub roots: Roots,
}

#[derive(Deserialize)]
pub struct Bash {
    pub command: String,
    pub description: Option<String>,
    pub cwd: Option<String>,
    /// In seconds.
    pub timeout: Option<u64>,
    pub background: Option<bool>,
    pub detach: Option<bool>,
}

#[derive(Deserialize)]
pub struct Roots {
    path: Option<Paths>,
    paths: Option<Paths>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`path` must be a string, and `paths` a list of strings")]
enum Paths {
    One(String),
    Many(Vec<String>),
}

impl Call {
    pub fn parse(name: &str, arguments: Value) -> Result<Self> {
        let Some(tool) = Tool::named(name) else {
            return Err(format!("There is no built-in tool `{name}`. Use one of {}.", Tool::all_names().join(", ")));
        };
        let refuse = |cause: String| {
            format!("The arguments of `{name}` are wrong: {cause}. Call it again with arguments that fit its schema.")
        };
        let arguments = parameters::respell(name, arguments);
        let Value::Object(given) = &arguments else { return Err(refuse("they are not a JSON object".into())) };
        parameters::check(tool, given)?;
        let call = (tool.parse)(arguments).map_err(refuse)?;
        call.check()?;
        Ok(call)
    }

    fn check(&self) -> Result<()> {
        match self {
            Self::View(call) => view::range(call.view_range.as_deref().unwrap_or_default()).map(drop),
            Self::Grep(call) => ContentSearch::new(call).map(drop),
            Self::Glob(call) => FilePattern::parse(&call.pattern).map(drop),
            Self::WebFetch(call) => call.url().map(drop),
            Self::Create(Create { path, .. }) if path.ends_with(std::path::is_separator) => {
                Err(format!("{path} names a directory. Add the name of the file."))
            }
            Self::Edit(call) if call.old_str == call.new_str => {
                Err("`old_str` and `new_str` are the same. Put the changed text in `new_str`.".into())
            }
            Self::Bash(call) if call.command.trim().is_empty() || call.command.contains('\0') => {
                Err("`command` is empty, or holds a NUL character. Give the command as plain text.".into())
            }
            Self::Bash(Bash { timeout: Some(seconds), .. }) if !(1..=MAX_TIMEOUT_SECONDS).contains(seconds) => {
                Err(format!("`timeout` cannot be {seconds}. Give it in seconds, from 1 to {MAX_TIMEOUT_SECONDS}."))
            }
            Self::Create(_) | Self::Edit(_) | Self::Bash(_) => Ok(()),
        }
    }

    pub fn writes(&self) -> bool {
        match self {
            Self::View(_) | Self::Grep(_) | Self::Glob(_) | Self::WebFetch(_) => false,
            Self::Create(_) | Self::Edit(_) | Self::Bash(_) => true,
        }
    }

    /// The files that a file tool works on, or the directories in which it starts, as the model named them.
    pub fn paths(&self) -> Vec<String> {
        match self {
            Self::View(View { path, .. }) | Self::Create(Create { path, .. }) | Self::Edit(Edit { path, .. }) => {
                vec![path.clone()]
            }
            Self::Grep(call) => call.roots.list().into_iter().map(String::from).collect(),
            Self::Glob(call) => match FilePattern::parse(&call.pattern) {
                Ok(pattern) => call.roots.list().into_iter().map(|root| pattern.start(root)).collect(),
                Err(_) => Vec::new(),
            },
            Self::Bash(_) | Self::WebFetch(_) => Vec::new(),
        }
    }

    /// Where [`Self::paths`] lead now.
    pub fn targets(&self, context: &ToolContext) -> Result<Vec<Target>> {
        let target =
            |given: &String| Target::new(&context.directory, given).map_err(|cause| files::failure(given, &cause));
        self.paths().iter().map(target).collect()
    }
}

impl Roots {
    /// Never empty: the working directory stands in.
    pub fn list(&self) -> Vec<&str> {
        let given = self.path.iter().chain(&self.paths).flat_map(|paths| match paths {
            Paths::One(path) => std::slice::from_ref(path),
            Paths::Many(paths) => paths,
        });
        let roots: Vec<&str> = given.map(String::as_str).filter(|path| !path.is_empty()).collect();
        if roots.is_empty() { vec!["."] } else { roots }
    }
}

pub fn typed<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments).map_err(|cause| cause.to_string())
}
