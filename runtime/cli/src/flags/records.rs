//! The commands that read and change what is stored, and call no model.

use clap::Subcommand;

use crate::help;
use serde_json::Value;
use tenuto_protocol::{Address, LEAD};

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
    /// List every open request, the oldest first, with its exact arguments and its diff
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
        /// Also allow such calls for the rest of the session, by the rules that `list` shows
        #[arg(long, conflicts_with = "arguments")]
        for_session: bool,
    },
    /// Refuse a call, a question or a form
    Deny {
        /// A request's id, or its start
        id: String,
        /// Tell the model why, and let it go on. Without this, the run ends
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Answer a question or a form, or give the result of a tool that has no handler
    Answer {
        /// A request's id, or its start
        id: String,
        /// The text, or a form's fields as a JSON object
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

#[derive(Subcommand)]
pub enum StoreCommand {
    /// Read the whole store, and explain any damage
    #[command(after_help = help::STORE)]
    Check,
    /// Copy everything from the state folder into an empty PostgreSQL database, and verify it
    #[command(after_help = help::STORE)]
    Copy {
        /// The target [default: the configured store]
        #[arg(value_name = "URL")]
        to: Option<String>,
    },
}
