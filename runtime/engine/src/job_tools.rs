//! The tools with which a model works on jobs and timers, and their arguments.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};
use tenuto_protocol::{Effect, NewTimer, ToolMetadata, ToolSpec};

pub(crate) const BASH: &str = "bash";
pub(crate) const READ_BASH: &str = "read_bash";
pub(crate) const STOP_BASH: &str = "stop_bash";
pub(crate) const LIST_BASH: &str = "list_bash";
pub(crate) const SCHEDULE: &str = "schedule";

/// This is the wait of a call that says what to wait for, and not for how long.
const USUAL_WAIT_SECONDS: u64 = 120;
const LONGEST_WAIT_SECONDS: u64 = 3600;

#[derive(Deserialize)]
pub(crate) struct ReadJob {
    #[serde(flatten)]
    pub job: JobName,
    #[serde(alias = "timeout", alias = "delay")]
    wait: Option<f64>,
    pub until: Option<Until>,
    pub from_start: Option<bool>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Until {
    Output,
    #[serde(alias = "exit")]
    End,
}

#[derive(Deserialize)]
pub(crate) struct JobName {
    #[serde(alias = "job", alias = "job_id", alias = "jobId", alias = "bash_id", alias = "task_id")]
    #[serde(alias = "shell_id", alias = "shellId")]
    id: Value,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "give `stop` alone, or `prompt` with one of `at`, `afterMs` and `cron`")]
pub(crate) enum Schedule {
    Stop { stop: u64 },
    Add(NewTimer),
}

impl ReadJob {
    pub fn wait_millis(&self) -> u64 {
        let usual = if self.until.is_some() { USUAL_WAIT_SECONDS } else { 0 };
        let seconds = self.wait.unwrap_or(usual as f64);
        (seconds.clamp(0.0, LONGEST_WAIT_SECONDS as f64) * 1000.0) as u64
    }
}

impl JobName {
    /// A model may give the number alone.
    pub fn id(&self) -> String {
        let given = self.id.as_str().map_or_else(|| self.id.to_string(), |text| text.trim().into());
        if given.parse::<u64>().is_ok() { format!("job-{given}") } else { given }
    }
}

pub(crate) fn is_job_tool(name: &str) -> bool {
    [READ_BASH, STOP_BASH, LIST_BASH].contains(&name)
}

pub(crate) fn specs() -> &'static [ToolSpec] {
    static SPECS: LazyLock<[ToolSpec; 4]> = LazyLock::new(|| {
        let id = json!({ "type": "string", "description": "The job's id." });
        let read = json!({
            "id": id,
            "wait": { "type": "integer", "description": "The most seconds to wait. 0 if absent." },
            "until": { "type": "string", "enum": ["output", "end"], "description": "`output` if absent." },
            "from_start": { "type": "boolean", "description": "Also give what you have read already." },
        });
        let text = |about: &str| json!({ "type": "string", "description": about });
        let timer = json!({
            "prompt": text("The message. Make it complete in itself."),
            "at": text("An instant with its offset, such as 2026-01-31T09:00:00+01:00."),
            "afterMs": { "type": "integer" },
            "cron": text("Five fields, for a message that repeats."),
            "timezone": text("The IANA zone of `cron`. UTC if absent."),
            "cancelOnMessage": { "type": "boolean", "description": "Drop it if the user writes first." },
            "stop": { "type": "integer", "description": "Alone: remove the timer with this id." },
        });
        let reads = "Gives a job's state and new output. It can wait for more, so do not poll or sleep.";
        let schedules = "Sends you a message later, also days from now. Give one of `at`, `afterMs` and `cron`.";
        [
            spec(READ_BASH, reads, Effect::Read, read, &["id"]),
            spec(STOP_BASH, "Ends a job.", Effect::Control, json!({ "id": id }), &["id"]),
            spec(LIST_BASH, "Lists the jobs and timers.", Effect::Read, json!({}), &[]),
            ToolSpec { skip_permission: None, ..spec(SCHEDULE, schedules, Effect::Write, timer, &[]) },
        ]
    });
    &*SPECS
}

fn spec(name: &str, description: &str, effect: Effect, properties: Value, required: &[&str]) -> ToolSpec {
    ToolSpec {
        name: name.into(),
        description: Some(description.into()),
        parameters: Some(json!({ "type": "object", "properties": properties, "required": required })),
        skip_permission: Some(true),
        metadata: Some(ToolMetadata { effect: Some(effect), ..ToolMetadata::default() }),
        ..ToolSpec::default()
    }
}
