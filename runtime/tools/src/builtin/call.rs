//! The tools' arguments. Models add parameters that they know from other runtimes, so unknown ones are ignored.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Result;

pub enum Call {
    View(View),
    Create(Create),
    Edit(Edit),
    Grep(Grep),
    Glob(Glob),
    Bash(Bash),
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
        match name {
            "view" => typed(name, arguments).map(Self::View),
            "create" => typed(name, arguments).map(Self::Create),
            "edit" => typed(name, arguments).map(Self::Edit),
            "grep" => typed(name, arguments).map(Self::Grep),
            "glob" => typed(name, arguments).map(Self::Glob),
            "bash" => typed(name, arguments).map(Self::Bash),
            _ => Err(format!("There is no built-in tool `{name}`. Use view, create, edit, grep, glob or bash.")),
        }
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

fn typed<T: DeserializeOwned>(name: &str, arguments: Value) -> Result<T> {
    let refuse = |cause: String| {
        format!("The arguments of `{name}` are wrong: {cause}. Call it again with arguments that fit its schema.")
    };
    if !arguments.is_object() {
        return Err(refuse("they are not a JSON object".into()));
    }
    serde_path_to_error::deserialize(arguments).map_err(|cause| refuse(cause.to_string()))
}
