use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use serde_json::Value;
use tenuto_protocol::{Address, LEAD};

use crate::help;

/// An agent runtime that can be stopped at any instant. Applications launch it, and speak JSON-RPC to it.
#[derive(Parser)]
#[command(name = "tenuto", version, arg_required_else_help = true, args_override_self = true)]
#[command(after_help = help::TENUTO)]
pub struct Flags {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The configuration file [default: TENUTO_CONFIG, else tenuto.toml in the state folder]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// How much to log on stderr
    #[arg(long, global = true, value_name = "LEVEL", default_value = "info", ignore_case = true)]
    pub log_level: LogLevel,
    #[command(flatten)]
    pub sidecar: SidecarFlags,
}

// A sidecar has no command, and should not spend its start-up on describing their flags.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Send one prompt, and stream the answer to stdout
    #[command(after_help = help::RUN)]
    Run(RunFlags),
    /// Talk with an agent, line by line
    #[command(after_help = help::CHAT)]
    Chat(AgentFlags),
    /// List, show, export and delete sessions
    #[command(subcommand, after_help = help::SESSIONS)]
    Sessions(SessionsCommand),
    /// List and answer the requests that sessions wait on
    #[command(subcommand, after_help = help::REQUESTS)]
    Requests(RequestsCommand),
    /// List seats, send them mail, and manage workers
    #[command(subcommand, after_help = help::SEATS)]
    Seats(SeatsCommand),
    /// Serve threads and the console over HTTP
    #[command(after_help = "Examples:\n  tenuto serve\n  tenuto serve --http 0.0.0.0:8787 --port 4870")]
    Serve(ServerFlags),
    /// Run an agent, kill its runtime at an approval, and finish in a new one
    Demo,
    /// Print the protocol's JSON Schema
    Schema,
    /// Print a shell's completion script
    #[command(after_help = help::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct RunFlags {
    /// What to ask. A piped stdin is added to it
    pub prompt: Vec<String>,
    #[command(flatten)]
    pub agent: AgentFlags,
    /// Print events as lines of JSON, and last {sessionId, outcome, error, output, usage}
    #[arg(long)]
    pub json: bool,
    /// Read stdin to its end, however long it is silent
    #[arg(long, conflicts_with = "no_stdin")]
    pub stdin: bool,
    /// Do not read stdin
    #[arg(long)]
    pub no_stdin: bool,
}

#[derive(Args)]
pub struct AgentFlags {
    /// Go on with this session
    #[arg(short, long, value_name = "ID")]
    pub resume: Option<String>,
    /// The model [default: the session's, else the configured one, else the endpoint's first]
    #[arg(short, long, value_name = "NAME")]
    pub model: Option<String>,
    /// A Chat Completions endpoint to use in place of the configured one, whose key it does not get
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The environment variable that holds the key for --base-url
    #[arg(long, value_name = "NAME", requires = "base_url")]
    pub api_key_env: Option<String>,
    /// What to do when a call waits for approval or a result
    #[arg(long, value_name = "ACTION", default_value = "ask")]
    pub on_ask: OnAsk,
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

#[derive(Subcommand)]
pub enum SessionsCommand {
    /// List every session, the newest first
    List {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Show a session's messages and calls, and what it waits on
    Show {
        /// A session's id, or its start
        id: String,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print every stored event of a session, as lines of JSON
    Export {
        /// A session's id, or its start
        id: String,
    },
    /// Erase sessions, with any work that they have open
    Delete {
        /// A session's id, or its start
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
}

#[derive(Subcommand)]
pub enum RequestsCommand {
    /// List every open request, the oldest first, with its exact arguments
    List {
        /// Only those of this session
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Let a call run
    Approve {
        /// A request's id, or its start
        id: String,
        /// Run it with these arguments in place of the model's
        #[arg(long, value_name = "JSON", value_parser = json_object)]
        arguments: Option<Value>,
    },
    /// Refuse a call
    Deny {
        /// A request's id, or its start
        id: String,
        /// Tell the model why, and let it go on. Without this, the run ends
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Give the result of a tool that has no handler
    Answer {
        /// A request's id, or its start
        id: String,
        /// What the model is told
        #[arg(allow_negative_numbers = true)]
        result: String,
    },
}

#[derive(Subcommand)]
pub enum SeatsCommand {
    /// List the leads, and then the workers
    List {
        /// Only those of this workspace
        workspace: Option<String>,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Send mail to a seat
    Send {
        /// WORKSPACE/LABEL, or WORKSPACE for its lead
        #[arg(value_parser = address)]
        seat: Address,
        /// The text, which the model gets as mail and not as a person's word
        message: String,
    },
    /// List mail, the newest first
    Mail {
        /// Only the mail to WORKSPACE/LABEL, or to WORKSPACE's lead
        #[arg(value_parser = address)]
        seat: Option<Address>,
        /// At most this many messages
        #[arg(long, value_name = "COUNT", default_value_t = 50)]
        limit: usize,
        /// Print one JSON object a line, with the whole text
        #[arg(long)]
        json: bool,
    },
    /// Start a worker
    Spawn {
        /// WORKSPACE/LABEL
        #[arg(value_parser = address)]
        worker: Address,
        /// What the worker is for
        charter: String,
        /// Its first mail. Without this, it idles
        #[arg(long, value_name = "TEXT")]
        kick: Option<String>,
    },
    /// Give a worker a new charter
    Update {
        /// WORKSPACE/LABEL
        #[arg(value_parser = address)]
        worker: Address,
        /// What the worker is for
        charter: String,
    },
    /// Abort a seat's run and free the seat. Its session is kept
    Despawn {
        /// WORKSPACE/LABEL, or WORKSPACE for its lead
        #[arg(value_parser = address)]
        seat: Address,
    },
}

#[derive(Args)]
pub struct ServerFlags {
    /// Where to serve HTTP: HOST:PORT, or a port on 127.0.0.1
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8787", value_parser = host_and_port)]
    pub http: (String, u16),
    /// Refuse every write, from any token
    #[arg(long)]
    pub read_only: bool,
    #[command(flatten)]
    pub common: CommonFlags,
}

#[derive(Args)]
pub struct SidecarFlags {
    /// Serve one client on stdin and stdout
    #[arg(long, conflicts_with_all = ["port", "host", "no_auth"])]
    pub stdio: bool,
    /// Serve clients on TCP, unless --stdio is given too
    #[arg(long, visible_alias = "server")]
    headless: bool,
    #[command(flatten)]
    pub common: CommonFlags,
    /// For a runtime that will not last: leave the model calls of sessions with no client to a server
    #[arg(long, hide = true)]
    pub only_attended: bool,

    // Stock SDKs pass these. Tenuto never updates itself, stores no login and has no remote sessions.
    #[arg(long, hide = true)]
    no_auto_update: bool,
    #[arg(long, hide = true)]
    no_auto_login: bool,
    #[arg(long, hide = true)]
    cli_login_sync_integration_id: Option<String>,
    #[arg(long, hide = true)]
    pub remote: bool,
}

#[derive(Args)]
pub struct CommonFlags {
    /// The port for JSON-RPC on TCP; 0 for any free one
    #[arg(long)]
    pub port: Option<u16>,
    /// The address for JSON-RPC on TCP [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    pub host: Option<String>,
    /// Let clients in without a token; only on a loopback address
    #[arg(long)]
    pub no_auth: bool,
    /// Park every session and exit when stdin closes
    #[arg(long)]
    pub exit_with_stdin: bool,
    /// Unload a session that has been idle for this long; 0 for never
    #[arg(long, value_name = "SECONDS", default_value_t = 900)]
    pub session_idle_timeout: u64,
    /// The environment variable that holds the token for COPILOT_API_URL
    #[arg(long, value_name = "NAME")]
    pub auth_token_env: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogLevel {
    None,
    Error,
    #[value(alias = "warn")]
    Warning,
    #[value(alias = "default")]
    Info,
    Debug,
    All,
}

fn host_and_port(address: &str) -> Result<(String, u16), &'static str> {
    let (host, port) = address.rsplit_once(':').unwrap_or(("", address));
    let port = port.parse().ok().filter(|_| !host.contains('/')).ok_or("give one like 127.0.0.1:8787")?;
    Ok((if host.is_empty() { "127.0.0.1" } else { host.trim_matches(['[', ']']) }.into(), port))
}

fn address(text: &str) -> Result<Address, &'static str> {
    let (workspace, label) = text.rsplit_once('/').unwrap_or((text, LEAD));
    if workspace.is_empty() || label.is_empty() {
        return Err("give one like shop/reviewer, or shop for its lead");
    }
    Ok(Address { workspace: workspace.into(), label: label.into() })
}

fn json_object(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map(Value::Object).map_err(|cause| format!("give a JSON object ({cause})"))
}
