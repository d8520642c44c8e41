//! The commands for a session's jobs and timers.

use clap::{Args, Subcommand};
use tenuto_protocol::Timestamp;

#[derive(Subcommand)]
pub enum JobsCommand {
    /// List a session's jobs that have not ended
    List {
        /// A session's id, or its start
        session: String,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Print the end of what a job's command has printed
    Output {
        /// A session's id, or its start
        session: String,
        /// The job's id, such as job-1
        job: String,
    },
    /// End a job. The model is told with its next message
    Stop {
        /// A session's id, or its start
        session: String,
        /// The job's id, such as job-1
        job: String,
    },
}

#[derive(Subcommand)]
pub enum TimersCommand {
    /// List a session's timers
    List {
        /// A session's id, or its start
        session: String,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Have a message delivered later
    Add {
        /// A session's id, or its start
        session: String,
        /// The text, which the model does not take for a person's word
        prompt: String,
        #[command(flatten)]
        when: When,
        /// The IANA zone in which --cron is read [default: UTC]
        #[arg(long, value_name = "ZONE", conflicts_with_all = ["at", "after"])]
        timezone: Option<String>,
        /// A second timer with the same key adds nothing
        #[arg(long)]
        key: Option<String>,
        /// Remove the timer if a person writes first
        #[arg(long)]
        cancel_on_message: bool,
    },
    /// Remove a timer
    Stop {
        /// A session's id, or its start
        session: String,
        /// The timer's number
        timer: u64,
    },
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct When {
    /// At an instant, such as 2027-01-31T09:00:00+01:00
    #[arg(long, value_name = "TIME")]
    pub at: Option<Timestamp>,
    /// After a time, such as 90s or 3d
    #[arg(long, value_name = "DURATION", value_parser = super::agent::milliseconds)]
    pub after: Option<u64>,
    /// Again and again, such as '0 9 * * MON-FRI'
    #[arg(long)]
    pub cron: Option<String>,
}
