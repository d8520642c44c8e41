//! `/rewind`: choosing a point, seeing what would go back, and going there.

use tenuto_protocol::methods::{ListRewindPoints, PreviewRewind, Rewind, UndoRewind};
use tenuto_protocol::{
    Error, ErrorCode, Irreversibility, IrreversibleCall, PreviewRewindParams, Result, RewindMode, RewindOutcome,
    RewindParams, RewindPoint, Rewound, SessionId, SessionRef, SkipReason, SkippedFile,
};

use super::Chat;
use crate::agent::aftermath::{file_line, say_list, shown_path};
use crate::standing;
use crate::terminal::{Style, escape, notes};

const POINTS_SHOWN: usize = 15;
const MESSAGE_LENGTH: usize = 70;
const USAGE: &str = "Give /rewind, /rewind NUMBER, /rewind NUMBER conversation, or /rewind undo.";

impl Chat {
    pub(super) async fn rewind(&mut self, rest: &str) -> Result<()> {
        let (client, session) = (self.conversation.client().clone(), SessionRef { session_id: self.session()? });
        if !standing::status(&client, &session.session_id).await?.jobs.is_empty() {
            return Err(busy("A job is under way, and could change the files again. End it with /jobs stop all."));
        }
        if rest == "undo" {
            return say_outcome(client.call::<UndoRewind>(&session).await?, "The last rewind's files are given back.");
        }
        let listed = client.call::<ListRewindPoints>(&session).await?;
        if listed.unavailable_reason.is_some() {
            return Err(busy("The session has a run or a message that is not finished. Finish that first."));
        }
        if listed.points.is_empty() {
            return Err(Error::invalid_params("There is no message to go back to."));
        }
        let mut choice = rest.to_owned();
        if choice.is_empty() {
            show_points(&listed.points);
            choice = self.input.ask("Go back to before which message? [a number, or Enter] ").await.unwrap_or_default();
        }
        let (number, has_files) = match choice.split_whitespace().collect::<Vec<_>>()[..] {
            [] => return Ok(()),
            [number] => (number, listed.file_change_tracking_enabled),
            [number, "conversation"] => (number, false),
            _ => return Err(Error::invalid_params(USAGE)),
        };
        let point = number.parse::<usize>().ok().and_then(|number| listed.points.get(number.checked_sub(1)?));
        let count = listed.points.len();
        let point =
            point.ok_or_else(|| Error::invalid_params(format!("The messages go from 1 to {count}. {USAGE}")))?;
        self.go_back(session.session_id, point, has_files).await
    }

    async fn go_back(&mut self, session_id: SessionId, point: &RewindPoint, has_files: bool) -> Result<()> {
        let client = self.conversation.client().clone();
        let event_id = point.event_id.to_string();
        let mut params =
            RewindParams { session_id, event_id, mode: RewindMode::Conversation, include_job_changes: None };
        let mut question = "Go back, and keep the files as they are? [y, n] ";
        if has_files {
            params.mode = RewindMode::ConversationAndFiles;
            let (session_id, event_id) = (params.session_id.clone(), params.event_id.clone());
            let asked = PreviewRewindParams { session_id, event_id, include_job_changes: None };
            let preview = client.call::<PreviewRewind>(&asked).await?;
            say_list("These changes are taken back:", preview.files.iter().map(file_line).collect());
            say_list("These files stay as they are:", preview.skipped_files.iter().map(skipped_line).collect());
            say_list(
                "These calls may have effects that stay:",
                preview.irreversible_calls.iter().map(call_line).collect(),
            );
            question = "Go back? [y, n] ";
            if preview.skipped_files.iter().any(|file| file.changed_during_job) {
                question = "Go back? [y, a to take back what changed during a job too, n] ";
            }
        }
        // A script has named the point, and cannot be asked.
        match self.input.ask(question).await.as_deref() {
            None | Some("y" | "yes") => {}
            Some("a") => params.include_job_changes = Some(true),
            Some(_) => {
                notes::say(Style::Plain, "Nothing was changed.");
                return Ok(());
            }
        }
        let rewound = client.call::<Rewind>(&params).await?;
        let message = escape::brief(&point.user_message, MESSAGE_LENGTH);
        say_outcome(rewound, &format!("The session is back to before: {message}"))?;
        self.input.remember(&point.user_message);
        Ok(())
    }
}

fn show_points(points: &[RewindPoint]) {
    for (index, point) in points.iter().enumerate().skip(points.len().saturating_sub(POINTS_SHOWN)) {
        let mut line = format!("{:3}. {}", index + 1, escape::brief(&point.user_message, MESSAGE_LENGTH));
        if point.turn_changed_files {
            line += &format!(" (+{} -{})", point.lines_added, point.lines_removed);
        }
        notes::say(Style::Plain, &line);
    }
}

fn say_outcome(rewound: Rewound, success: &str) -> Result<()> {
    if rewound.outcome != RewindOutcome::Success {
        return Err(Error::new(ErrorCode::Failure, rewound.error.unwrap_or_default()));
    }
    notes::say(Style::Plain, success);
    let (restored, skipped) = (rewound.restored_files.len(), rewound.skipped_files.len());
    if restored + skipped > 0 {
        notes::say(Style::Dim, &format!("Files restored: {restored}. Files left as they were: {skipped}."));
    }
    Ok(())
}

fn skipped_line(file: &SkippedFile) -> String {
    let reason = match file.reason {
        _ if file.changed_during_job => "it changed during a job, and the change may be yours",
        SkipReason::UserModified => "somebody else has changed it",
        SkipReason::SkippedCapture => "there is no copy of it",
    };
    format!("{}: {reason}", shown_path(&file.path))
}

fn call_line(call: &IrreversibleCall) -> String {
    let note = if call.reason == Irreversibility::Untracked { " (its changes to files are not known)" } else { "" };
    format!("{} {}{note}", escape::name(&call.tool_name), escape::brief(&call.summary, MESSAGE_LENGTH))
}

fn busy(message: &str) -> Error {
    Error::new(ErrorCode::SessionBusy, message)
}
