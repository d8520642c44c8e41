//! The lines that start with a slash, and that the chat carries out itself.

use tenuto_protocol::methods::{Abort, Compact, GetMode, GetModel, ListModels, SetMode, StopTimer, SwitchModel};
use tenuto_protocol::{
    CompactParams, Empty, Error, ErrorCode, Result, SessionId, SessionMode, SessionRef, SetModeParams,
    SwitchModelParams, TimerRef,
};

use super::Chat;
use crate::agent::aftermath::{job_line, say_list, stop_job, timer_line};
use crate::flags::UsageFlags;
use crate::terminal::{Style, escape, notes};
use crate::{standing, usage};

const HELP: &str = "\
/model [NAME]      Show the model, or switch to another
/plan [TEXT|off]   Enter plan mode, in which nothing changes until you approve a plan, or leave it
/rewind [NUMBER]   Take the files and the conversation back. Add `conversation` to keep the files
/rewind undo       Give back the files that the last rewind overwrote
/jobs [stop ID]    List the jobs and timers, or end one. The ID `all` ends every job
/compact [FOCUS]   Replace the conversation so far with a summary
/handoff           Go on in a fresh context, from a note
/cost              Show this session's tokens and cost
/quit              Leave, as Ctrl-D does
Ctrl-C stops a reply. To send a message that starts with a slash, put a space before it.";

#[derive(Clone, Copy, PartialEq)]
pub enum Command {
    Help,
    Model,
    Plan,
    Rewind,
    Jobs,
    Compact,
    Cost,
    Quit,
    Unknown,
}

impl Command {
    /// Gives `None` for a message, such as one that starts with a path, and otherwise also the rest of the line.
    pub fn parse(line: &str) -> Option<(Self, &str)> {
        let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let command = match first.strip_prefix('/')?.to_lowercase().as_str() {
            "help" | "?" | "" => Self::Help,
            "model" => Self::Model,
            "plan" => Self::Plan,
            "rewind" => Self::Rewind,
            "jobs" => Self::Jobs,
            "compact" => Self::Compact,
            "cost" => Self::Cost,
            "quit" | "exit" => Self::Quit,
            // The runtime carries this one out.
            "handoff" => return None,
            name if name.chars().all(|it| it.is_ascii_alphabetic()) => Self::Unknown,
            _ => return None,
        };
        Some((command, rest.trim()))
    }
}

impl Chat {
    /// Gives the message that is to be sent next, if the command has one.
    pub(super) async fn carry_out(&mut self, command: Command, rest: &str) -> Result<Option<String>> {
        match command {
            Command::Help => notes::say(Style::Plain, HELP),
            Command::Model if rest.is_empty() => self.show_model().await?,
            Command::Model => self.switch_model(rest).await?,
            Command::Plan if rest == "off" => self.set_mode(SessionMode::Interactive).await?,
            Command::Plan => {
                self.set_mode(SessionMode::Plan).await?;
                return Ok(if rest.is_empty() { None } else { Some(rest.into()) });
            }
            Command::Rewind => self.rewind(rest).await?,
            Command::Jobs => self.jobs(rest).await?,
            Command::Compact => self.compact(rest).await?,
            Command::Cost => self.show_cost().await?,
            Command::Quit => {}
            Command::Unknown => {
                return Err(Error::invalid_params(
                    "There is no such command. See /help. To send the line as a message, put a space before it.",
                ));
            }
        }
        Ok(None)
    }

    /// Stops what a command had begun when a signal came.
    pub(super) async fn give_up(&mut self, command: Command) -> Result<()> {
        if let (Command::Compact, Some(id)) = (command, &self.conversation.id) {
            self.conversation.client().call::<Abort>(&SessionRef { session_id: id.clone() }).await?;
        }
        Ok(())
    }

    pub(super) async fn is_planning(&self) -> Result<bool> {
        let Some(id) = &self.conversation.id else { return Ok(self.conversation.starts_in_plan_mode) };
        let mode = self.conversation.client().call::<GetMode>(&SessionRef { session_id: id.clone() }).await?;
        Ok(mode == SessionMode::Plan)
    }

    pub(super) fn session(&self) -> Result<SessionId> {
        self.conversation.id.clone().ok_or_else(|| Error::invalid_params("Nothing was said yet. Send a message first."))
    }

    async fn show_model(&self) -> Result<()> {
        let (client, mut model) = (self.conversation.client(), self.conversation.model.clone());
        if let (None, Some(id)) = (&model, &self.conversation.id) {
            model = client.call::<GetModel>(&SessionRef { session_id: id.clone() }).await?.model_id;
        }
        let name = model.map_or_else(|| "the default one".into(), |name| escape::name(&name));
        notes::say(Style::Plain, &format!("The model is {name}."));
        // The runtime lists its own endpoint's models, and an endpoint need not list any.
        if !self.conversation.has_own_endpoint()
            && let Ok(listed) = client.call::<ListModels>(&Empty {}).await
        {
            say_list("The endpoint has:", listed.models.iter().map(|model| escape::name(&model.id)).collect());
        }
        Ok(())
    }

    async fn switch_model(&mut self, name: &str) -> Result<()> {
        match self.conversation.id.clone() {
            None => self.conversation.model = Some(name.into()),
            Some(session_id) => {
                self.conversation.attach(&session_id).await?;
                let (provider_id, reasoning_effort, model_capabilities, other) = Default::default();
                let model_id = name.into();
                let params = SwitchModelParams {
                    session_id,
                    model_id,
                    provider_id,
                    reasoning_effort,
                    model_capabilities,
                    other,
                };
                self.conversation.client().call::<SwitchModel>(&params).await?;
            }
        }
        notes::say(Style::Plain, &format!("The model is now {}.", escape::name(name)));
        Ok(())
    }

    async fn set_mode(&mut self, mode: SessionMode) -> Result<()> {
        self.conversation.starts_in_plan_mode = mode == SessionMode::Plan;
        if let Some(id) = &self.conversation.id {
            let client = self.conversation.client();
            let mut jobs = standing::status(client, id).await?.jobs;
            client.call::<SetMode>(&SetModeParams { session_id: id.clone(), mode }).await?;
            let left = standing::status(client, id).await?.jobs;
            jobs.retain(|job| left.iter().all(|other| other.id != job.id));
            say_list("These jobs have ended:", jobs.iter().map(job_line).collect());
        }
        let text = match mode {
            SessionMode::Plan => "Plan mode is on: nothing changes until you approve a plan, or give /plan off.",
            _ => "Plan mode is off.",
        };
        notes::say(Style::Plain, text);
        Ok(())
    }

    async fn jobs(&self, rest: &str) -> Result<()> {
        let (client, id) = (self.conversation.client(), self.session()?);
        let status = standing::status(client, &id).await?;
        let mut lines = Vec::new();
        match rest.split_whitespace().collect::<Vec<_>>()[..] {
            [] if status.jobs.is_empty() && status.timers.is_empty() => lines.push("There is no job or timer.".into()),
            [] => lines.extend(status.jobs.iter().map(job_line).chain(status.timers.iter().map(timer_line))),
            ["stop", name] => {
                for job in status.jobs.iter().filter(|job| name == "all" || job.id.as_str() == name) {
                    stop_job(client, &id, &job.id).await?;
                    lines.push(format!("Stopped {}", job_line(job)));
                }
                for timer in status.timers.iter().filter(|timer| name == format!("timer-{}", timer.id)) {
                    client.call::<StopTimer>(&TimerRef { session_id: id.clone(), id: timer.id }).await?;
                    lines.push(format!("Stopped {}", timer_line(timer)));
                }
            }
            _ => return Err(Error::invalid_params("Give /jobs, or /jobs stop ID.")),
        }
        if lines.is_empty() {
            return Err(Error::invalid_params("No such job or timer is under way. /jobs lists them."));
        }
        notes::say(Style::Plain, &lines.join("\n"));
        Ok(())
    }

    async fn compact(&mut self, focus: &str) -> Result<()> {
        let session_id = self.session()?;
        self.conversation.prepare_to_send(&session_id).await?;
        let custom_instructions = if focus.is_empty() { None } else { Some(focus.into()) };
        let params = CompactParams { session_id, custom_instructions };
        let done = notes::waiting_for("a summary", self.conversation.client().call::<Compact>(&params)).await?;
        let text = match done.error {
            Some(cause) => return Err(Error::new(ErrorCode::Failure, cause)),
            None if done.messages_removed == 0 => "There is nothing to compact.".into(),
            None => format!("A summary has taken the place of {} messages.", done.messages_removed),
        };
        notes::say(Style::Plain, &text);
        Ok(())
    }

    async fn show_cost(&self) -> Result<()> {
        let session = Some(self.session()?.to_string());
        let flags =
            UsageFlags { session, labels: Vec::new(), since: None, until: None, group_by: "model".into(), json: false };
        usage::run(self.conversation.client(), flags).await
    }
}
