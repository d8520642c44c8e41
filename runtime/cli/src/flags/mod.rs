//! The commands, and their flags.

mod agent;
mod records;
mod reports;
mod serving;
mod setup;
mod wake_ups;

use std::path::PathBuf;

pub use agent::{AgentFlags, Api, EditorFlags, OnAsk, PolicyFlags, RunFlags};
use clap::{Parser, Subcommand, ValueEnum};
pub use records::{RequestsCommand, SeatsCommand, SessionsCommand, StoreCommand};
pub use reports::{StallsFlags, UsageFlags};
pub use serving::{CommonFlags, IDLE_MIB, IDLE_SECONDS, ServerFlags, SidecarFlags};
pub use setup::{DoctorFlags, LoginFlags, McpCommand};
pub use wake_ups::{JobsCommand, TimersCommand};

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
    /// A postgres:// URL, or `sqlite` for the state folder [default: TENUTO_STORE, else the configuration]
    #[arg(long, global = true, value_name = "URL")]
    pub store: Option<String>,
    /// How much to log on stderr
    #[arg(long, global = true, value_name = "LEVEL", default_value = "info", ignore_case = true)]
    pub log_level: LogLevel,
    /// The form of the log [default: TENUTO_LOG_FORMAT, else text]
    #[arg(long, global = true, value_name = "FORMAT", ignore_case = true)]
    pub log_format: Option<crate::logging::LogFormat>,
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
    /// Be an editor's agent: speak the Agent Client Protocol on stdin and stdout
    #[command(after_help = help::ACP)]
    Acp(EditorFlags),
    /// List, show, export and delete sessions
    #[command(subcommand, after_help = help::SESSIONS)]
    Sessions(SessionsCommand),
    /// List and answer the requests that sessions wait on
    #[command(subcommand, after_help = help::REQUESTS)]
    Requests(RequestsCommand),
    /// List, read and stop the calls of a session that go on after their turn
    #[command(subcommand, after_help = help::JOBS)]
    Jobs(JobsCommand),
    /// List, add and remove the messages that a session gets at a time
    #[command(subcommand, after_help = help::TIMERS)]
    Timers(TimersCommand),
    /// List the runs that need no person and cannot go on
    #[command(after_help = help::STALLS)]
    Stalls(StallsFlags),
    /// Sum the tokens and the cost of model calls
    #[command(after_help = help::USAGE)]
    Usage(UsageFlags),
    /// List seats, send them mail, and manage workers
    #[command(subcommand, after_help = help::SEATS)]
    Seats(SeatsCommand),
    /// Log in to MCP servers, and get their prompts
    #[command(subcommand, after_help = help::MCP)]
    Mcp(McpCommand),
    /// Show what this directory offers an agent, and check the model, the sandbox and the MCP servers
    #[command(after_help = help::DOCTOR)]
    Doctor(DoctorFlags),
    /// Check the store, or copy it to PostgreSQL
    #[command(subcommand, after_help = help::STORE)]
    Store(StoreCommand),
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
