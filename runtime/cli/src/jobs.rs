//! `tenuto jobs`.

use tenuto_client::Client;
use tenuto_protocol::methods::{CancelTask, GetStatus, GetTaskProgress};
use tenuto_protocol::{CancelTaskParams, Error, Job, Result, SessionId, SessionRef, TaskRef};

use crate::flags::JobsCommand;
use crate::lookup;
use crate::terminal::{age, escape, print, print_list, table, word};

const DESCRIPTION_LENGTH: usize = 60;

pub async fn run(client: &Client, command: JobsCommand) -> Result<()> {
    match command {
        JobsCommand::List { session, json } => list(client, lookup::session(client, &session).await?, json).await,
        JobsCommand::Output { session, job } => output(client, lookup::session(client, &session).await?, job).await,
        JobsCommand::Stop { session, job } => stop(client, lookup::session(client, &session).await?, job).await,
    }
}

pub fn as_table(jobs: &[Job]) -> String {
    let row = |job: &Job| {
        let kind = if job.detached { "detached command".into() } else { word(&job.kind) };
        [job.id.to_string(), kind, age(job.started_at), escape::brief(&job.description, DESCRIPTION_LENGTH)]
    };
    table(["JOB", "KIND", "STARTED", "DESCRIPTION"], jobs.iter().map(row))
}

async fn list(client: &Client, session_id: SessionId, as_json: bool) -> Result<()> {
    let jobs = client.call::<GetStatus>(&SessionRef { session_id }).await?.jobs;
    print_list(&jobs, as_json, "The session has no job under way.", as_table)
}

async fn output(client: &Client, session_id: SessionId, job: String) -> Result<()> {
    let found = client.call::<GetTaskProgress>(&TaskRef { session_id, id: job.clone() }).await?;
    match found.progress.and_then(|progress| progress.recent_output) {
        Some(text) => print(escape::prose(&text).lines().map(|line| format!("{line}\n")).collect::<String>()),
        None => Err(no_such("command", &job)),
    }
}

/// This command's runtime ends at once, so it could not see a run through that the job's notice would start.
async fn stop(client: &Client, session_id: SessionId, job: String) -> Result<()> {
    let params = CancelTaskParams { session_id, id: job.clone(), wake: Some(false) };
    if !client.call::<CancelTask>(&params).await?.cancelled {
        return Err(no_such("running job", &job));
    }
    print(format!("Stopped {}\n", escape::name(&job)))
}

fn no_such(kind: &str, job: &str) -> Error {
    Error::invalid_params(format!("The session has no {kind} {}. See `tenuto jobs list`.", escape::name(job)))
}
