//! The flags of `run`, `chat` and `acp`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use tenuto_server::Config;

#[derive(Args)]
pub struct RunFlags {
    /// What to ask. A piped stdin is added to it
    pub prompt: Vec<String>,
    /// Print only a JSON value that fits the JSON Schema in this file
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
    /// Complete only once this shell command passes. Its output goes back to the model until it does
    #[arg(long, value_name = "COMMAND", value_parser = not_blank)]
    pub verify: Option<String>,
    /// Print events as lines of JSON, and last a summary with the outcome, the output and the changed files
    #[arg(long)]
    pub json: bool,
    /// Read stdin to its end, however long it is silent
    #[arg(long, conflicts_with = "no_stdin")]
    pub stdin: bool,
    /// Do not read stdin
    #[arg(long)]
    pub no_stdin: bool,
    #[command(flatten)]
    pub agent: AgentFlags,
}

#[derive(Args)]
pub struct AgentFlags {
    /// Go on with this session
    #[arg(short, long, value_name = "ID", group = "session")]
    pub resume: Option<String>,
    /// Go on with the session that was last used in the current directory
    #[arg(short, long = "continue", group = "session")]
    pub continues: bool,
    /// With --resume: the project has moved, so go on in the current directory
    #[arg(long, requires = "resume")]
    pub move_here: bool,
    /// The model [default: the session's, else the configured one, else the endpoint's only one]
    #[arg(short, long, value_name = "NAME")]
    pub model: Option<String>,
    /// An endpoint to use in place of the configured one, whose key it does not get
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The API that --base-url speaks [default: completions]
    #[arg(long, value_name = "API", requires = "base_url")]
    pub api: Option<Api>,
    /// The environment variable that holds the key for --base-url
    #[arg(long, value_name = "NAME", requires = "base_url")]
    pub api_key_env: Option<String>,
    /// Send a text file, an image or a directory's listing with the first message. Repeatable
    #[arg(long, value_name = "PATH")]
    pub attach: Vec<PathBuf>,
    /// What to do when a call waits for approval, an answer or a result
    #[arg(long, value_name = "ACTION", default_value = "ask")]
    pub on_ask: OnAsk,
    /// Start the MCP servers that the workspace's files name, now and until those files change
    #[arg(long, conflicts_with = "untrusted")]
    pub trust: bool,
    #[command(flatten)]
    pub policy: PolicyFlags,
}

#[derive(Args)]
pub struct EditorFlags {
    /// The model of new sessions [default: the configured one, else the endpoint's only one]
    #[arg(short, long, value_name = "NAME")]
    pub model: Option<String>,
    #[command(flatten)]
    pub policy: PolicyFlags,
}

#[derive(Args)]
#[command(next_help_heading = "What the agent may do (the session keeps these)")]
pub struct PolicyFlags {
    /// Run the calls that a rule covers without asking, such as 'bash(cargo test *)'. Repeatable
    #[arg(long, value_name = "RULE")]
    pub allow: Vec<String>,
    /// Refuse the calls that a rule covers, whatever allows them. Repeatable
    #[arg(long, value_name = "RULE")]
    pub deny: Vec<String>,
    /// Let the built-in tools write only in the working directory
    #[arg(long)]
    pub sandbox: bool,
    /// As --sandbox, and commands get no network
    #[arg(long)]
    pub no_network: bool,
    /// As --sandbox, and the tools may write in this folder too. Repeatable
    #[arg(long, value_name = "FOLDER", value_parser = folder)]
    pub writable: Vec<String>,
    /// Load no instruction file, skill, agent or MCP server from the workspace
    #[arg(long)]
    pub untrusted: bool,
    /// End a run after this many model calls
    #[arg(long, value_name = "COUNT", value_parser = count)]
    pub max_turns: Option<u64>,
    /// End a run that has used this many tokens, input and output together
    #[arg(long, value_name = "COUNT", value_parser = count)]
    pub max_tokens: Option<u64>,
    /// End a run that has worked for this long, such as 90s, 10m or 2h
    #[arg(long = "max-time", value_name = "TIME", value_parser = milliseconds)]
    pub max_time_ms: Option<u64>,
    /// End a run that has cost this many US dollars, by the prices in tenuto.toml
    #[arg(long = "max-cost", value_name = "DOLLARS", value_parser = dollars)]
    pub max_cost_usd: Option<f64>,
}

impl PolicyFlags {
    /// A session's own list takes the place of that in `tenuto.toml`, and `--writable` is to add to it.
    pub fn add_usual_writable(&mut self, config: &Config) {
        if !self.writable.is_empty() {
            self.writable.extend_from_slice(config.usual_writable());
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Api {
    /// OpenAI's Chat Completions
    Completions,
    /// OpenAI's Responses
    Responses,
    /// Anthropic's Messages
    Anthropic,
    /// Chat Completions on Azure
    Azure,
    /// Responses on Azure
    AzureResponses,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum OnAsk {
    /// Ask at the terminal, and park if there is none
    Ask,
    /// Leave the request open, say how to answer it, and exit with 3
    Park,
    /// Refuse the call, and let the model go on
    Deny,
}

fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("give a command, such as 'cargo test'") } else { Ok(text.into()) }
}

/// Gives its real path, since a resumed session may work in another directory.
fn folder(text: &str) -> Result<String, String> {
    match std::fs::canonicalize(text) {
        Ok(real) if real.is_dir() => real.into_os_string().into_string().map_err(|_| "its path is not UTF-8".into()),
        Ok(_) => Err("it is not a folder".into()),
        Err(cause) => Err(format!("{cause}. Make the folder first")),
    }
}

fn count(text: &str) -> Result<u64, &'static str> {
    text.parse().ok().filter(|count| *count > 0).ok_or("give a whole number above 0")
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(dollars) if dollars > 0.0 && dollars.is_finite() => Ok(dollars),
        _ => Err("give a number above 0, such as 2.50"),
    }
}

pub(super) fn milliseconds(text: &str) -> Result<u64, &'static str> {
    let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0), ("", 1.0)];
    let seconds = units.iter().find_map(|(unit, size)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * size));
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let millis = time.and_then(|time| u64::try_from(time.as_millis()).ok());
    millis.filter(|millis| *millis > 0).ok_or("give a time above 0, such as 90s, 10m or 2h")
}
