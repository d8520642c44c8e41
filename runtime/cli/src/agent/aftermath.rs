//! What a run has left behind: changed files, refused calls, and jobs and timers that go on.

use std::path::Path;

use serde::Serialize;
use tenuto_client::Client;
use tenuto_protocol::methods::{CancelTask, PreviewRewind};
use tenuto_protocol::{
    CallId, CancelTaskParams, FilePreview, Job, JobId, PreviewRewindParams, Result, SessionId, Status, Timer,
};

use super::report::Report;
use crate::terminal::{Style, escape, notes, word};
use crate::{lookup, standing};

const MOST_LINES: usize = 20;
const DESCRIPTION_LENGTH: usize = 80;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Aftermath {
    /// It is absent if the session does not track its changes.
    changed_files: Option<Vec<String>>,
    refused_calls: Vec<RefusedCall>,
    jobs: Vec<Job>,
    timers: Vec<Timer>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RefusedCall {
    pub call_id: CallId,
    pub tool_name: String,
    pub arguments: serde_json::Value,
    pub reason: String,
}

impl Aftermath {
    /// It also says on stderr whatever there is to say.
    pub async fn survey(client: &Client, id: &SessionId, report: &Report) -> Result<Self> {
        let standing = standing::Standing::read(client, id).await?;
        let mut changed_files = None;
        if standing.setup.settings.enable_file_change_tracking == Some(true) {
            changed_files = Some(changed_files_of(client, id, report).await?);
        }
        let refused = report.refused_calls.iter().map(|call| {
            escape::brief(&crate::request_text::exact_call(&call.tool_name, &call.arguments), DESCRIPTION_LENGTH)
        });
        say_list("Refused calls:", refused.collect());
        let Status { mut jobs, timers, .. } = standing.status;
        jobs.retain(|job| job.detached);
        say_what_remains(id, &jobs, &timers);
        Ok(Self { changed_files, refused_calls: report.refused_calls.clone(), jobs, timers })
    }
}

async fn changed_files_of(client: &Client, id: &SessionId, report: &Report) -> Result<Vec<String>> {
    let Some(event) = report.first_event.filter(|_| report.may_have_written) else { return Ok(Vec::new()) };
    // A job's last changes are on record once its processes are gone, and a cancel waits for that.
    if let Some(job) = &report.last_stopped_job {
        stop_job(client, id, job).await?;
    }
    let params =
        PreviewRewindParams { session_id: id.clone(), event_id: event.to_string(), include_job_changes: Some(true) };
    let preview = client.call::<PreviewRewind>(&params).await?;
    let others = || preview.skipped_files.iter().map(|file| &file.path);
    let lines =
        preview.files.iter().map(file_line).chain(others().map(|path| format!("changed  {}", shown_path(path))));
    say_list("Changed files:", lines.collect());
    Ok(preview.files.iter().map(|file| &file.path).chain(others()).cloned().collect())
}

/// The model hears of it with its next message. Returns whether the job was under way.
pub async fn stop_job(client: &Client, session: &SessionId, job: &JobId) -> Result<bool> {
    let params = CancelTaskParams { session_id: session.clone(), id: job.to_string(), wake: Some(false) };
    Ok(client.call::<CancelTask>(&params).await?.cancelled)
}

pub fn say_what_remains(id: &SessionId, detached: &[Job], timers: &[Timer]) {
    let session = escape::shell_word(&lookup::short(id.as_str()));
    let heading = format!("These detached jobs run on. To end one: tenuto jobs stop {session} JOB");
    say_list(&heading, detached.iter().map(job_line).collect());
    let heading = format!("These timers wait for a runtime, such as `tenuto serve`. See: tenuto timers list {session}");
    say_list(&heading, timers.iter().map(timer_line).collect());
}

pub fn job_line(job: &Job) -> String {
    let kind = if job.detached { "detached command".into() } else { word(&job.kind) };
    format!("{} ({kind}): {}", job.id, escape::brief(&job.description, DESCRIPTION_LENGTH))
}

pub fn timer_line(timer: &Timer) -> String {
    format!("timer-{} (due {}): {}", timer.id, timer.next_run_at, escape::brief(&timer.prompt, DESCRIPTION_LENGTH))
}

pub fn file_line(file: &FilePreview) -> String {
    format!("{:8} {} (+{} -{})", word(&file.change_type), shown_path(&file.path), file.lines_added, file.lines_removed)
}

/// It is relative to the current directory, if it lies there.
pub fn shown_path(path: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    escape::name(&Path::new(path).strip_prefix(here).unwrap_or(Path::new(path)).to_string_lossy())
}

/// It says nothing of an empty list, and cuts a long one short.
pub fn say_list(heading: &str, lines: Vec<String>) {
    if lines.is_empty() {
        return;
    }
    notes::say(Style::Bold, heading);
    for line in lines.iter().take(MOST_LINES) {
        notes::say(Style::Plain, &format!("  {line}"));
    }
    if lines.len() > MOST_LINES {
        notes::say(Style::Dim, &format!("  and {} more", lines.len() - MOST_LINES));
    }
}
