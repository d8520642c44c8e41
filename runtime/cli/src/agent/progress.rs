//! A run's calls and their output, on stderr.

use std::collections::{HashMap, VecDeque};
use std::io::{IsTerminal, stderr};

use tenuto_protocol::events::{PartialOutput, ToolComplete, ToolStart};
use tenuto_protocol::{CallId, JobEnded, JobStarted, JobState, Todo, TodoStatus};

use crate::request_text::exact_call;
use crate::terminal::{Style, escape, notes};

const CALL_LENGTH: usize = 100;
const LONGEST_LINE: usize = 8 * 1024;
const EDITED_LINES: usize = 20;
const MOST_HELD_LINES: usize = 1_000;

#[derive(Default)]
pub struct Progress {
    open: HashMap<CallId, OpenCall>,
    /// The call that the last line was about.
    last: Option<CallId>,
    /// While a question is on the screen, nothing may push it away or pass for a part of it.
    held: Option<VecDeque<(Style, String)>>,
}

struct OpenCall {
    start: ToolStart,
    /// Its change to a file has yet to be shown.
    has_unseen_edit: bool,
    is_job: bool,
    margin: &'static str,
    title: String,
    unfinished_line: String,
}

impl Progress {
    pub fn start(&mut self, call: ToolStart) {
        let margin = if call.parent_call_id.is_some() { "sub-agent | " } else { "" };
        // On a terminal an edit is shown once: in its question, or else when it has been made.
        let has_unseen_edit = call.builtin && tenuto_tools::is_file_writer(&call.tool_name) && stderr().is_terminal();
        let title = match call.arguments["path"].as_str() {
            Some(path) if has_unseen_edit => format!("{} {}", call.tool_name, escape::name(path)),
            _ => exact_call(&call.tool_name, &call.arguments),
        };
        let title = escape::brief(&title, CALL_LENGTH);
        self.say(format!("{margin}call {title}"));
        self.last = Some(call.call_id.clone());
        let unfinished_line = String::new();
        let open = OpenCall { start: call, has_unseen_edit, is_job: false, margin, title, unfinished_line };
        self.open.insert(open.start.call_id.clone(), open);
    }

    pub fn note_request(&mut self, id: &CallId) {
        if let Some(call) = self.open.get_mut(id) {
            call.has_unseen_edit = false;
        }
    }

    pub fn start_job(&mut self, job: JobStarted) {
        self.finish_line(&job.call_id);
        let how = if job.detached { "the detached job" } else { "the job" };
        self.say_of(&job.call_id, Style::Dim, &format!("goes on as {how} {}", job.job_id));
        if let Some(call) = self.open.get_mut(&job.call_id) {
            call.is_job = true;
        }
    }

    pub fn end_job(&mut self, job: &JobEnded) {
        let how = match job.state {
            JobState::Failed => "has failed",
            JobState::Cancelled => "was stopped",
            JobState::Completed | JobState::Running => "has ended",
        };
        self.say(format!("{} {how}", job.job_id));
        self.last = None;
    }

    pub fn show_todos(&mut self, todos: &[Todo]) {
        for todo in todos {
            let mark = match todo.status {
                TodoStatus::Pending => ' ',
                TodoStatus::InProgress => '>',
                TodoStatus::Done => 'x',
                TodoStatus::Blocked => '!',
            };
            self.say(format!("  [{mark}] {}", escape::brief(&todo.title, CALL_LENGTH)));
        }
    }

    pub fn output(&mut self, PartialOutput { call_id, partial_output, .. }: PartialOutput) {
        let Some(OpenCall { unfinished_line: text, .. }) = self.open.get_mut(&call_id) else { return };
        text.push_str(&partial_output);
        let finished = text.rfind('\n').map_or(0, |at| at + 1);
        let rest = text.split_off(if text.len() - finished > LONGEST_LINE { text.len() } else { finished });
        let lines = std::mem::replace(text, rest);
        self.quote(&call_id, &lines);
    }

    /// Gives the call's start, if that was seen. A job's end has a line of its own.
    pub fn end(&mut self, end: ToolComplete) -> Option<ToolStart> {
        self.finish_line(&end.call_id);
        let call = self.open.get(&end.call_id)?;
        let lines = match end.error {
            _ if call.is_job => Vec::new(),
            Some(fault) => {
                vec![(Style::Dim, format!("{}: {}", fault.code, escape::brief(&fault.message, CALL_LENGTH)))]
            }
            None if call.has_unseen_edit => edited_lines(&call.start),
            None => Vec::new(),
        };
        for (style, line) in lines {
            self.say_of(&end.call_id, style, &line);
        }
        self.open.remove(&end.call_id).map(|call| call.start)
    }

    /// Shows what commands have written since their last line break.
    pub fn finish_lines(&mut self) {
        for id in self.open.keys().cloned().collect::<Vec<_>>() {
            self.finish_line(&id);
        }
    }

    pub fn hold(&mut self) {
        self.held.get_or_insert_default();
    }

    pub fn release(&mut self) {
        let lines = self.held.take().unwrap_or_default();
        if lines.len() == MOST_HELD_LINES {
            self.say(format!("The last {MOST_HELD_LINES} lines that came during the question:"));
        }
        lines.into_iter().for_each(|(style, line)| self.say_in(style, line));
    }

    fn finish_line(&mut self, id: &CallId) {
        let line = self.open.get_mut(id).map(|call| std::mem::take(&mut call.unfinished_line));
        self.quote(id, &line.unwrap_or_default());
    }

    fn quote(&mut self, id: &CallId, text: &str) {
        for line in text.lines() {
            self.say_of(id, Style::Dim, &format!("  | {line}"));
        }
    }

    /// Calls run side by side, so a line that does not follow its call's others is given a heading.
    fn say_of(&mut self, id: &CallId, style: Style, line: &str) {
        let (margin, title) = self.open.get(id).map_or(("", None), |call| (call.margin, Some(&call.title)));
        if let Some(title) = title.filter(|_| self.last.as_ref() != Some(id)) {
            self.say(format!("{margin}from {title}"));
            self.last = Some(id.clone());
        }
        self.say_in(style, format!("{margin}{line}"));
    }

    fn say(&mut self, line: String) {
        self.say_in(Style::Dim, line);
    }

    fn say_in(&mut self, style: Style, line: String) {
        let Some(held) = &mut self.held else { return notes::say(style, &line) };
        if held.len() == MOST_HELD_LINES {
            held.pop_front();
        }
        held.push_back((style, line));
    }
}

fn edited_lines(call: &ToolStart) -> Vec<(Style, String)> {
    let mut lines = Vec::new();
    for (name, style, sign) in
        [("old_str", Style::Red, '-'), ("new_str", Style::Green, '+'), ("file_text", Style::Green, '+')]
    {
        let text = call.arguments[name].as_str().unwrap_or_default();
        lines.extend(text.lines().take(EDITED_LINES).map(|line| (style, format!("  {sign}{}", escape::code(line)))));
        if let more @ 1.. = text.lines().count().saturating_sub(EDITED_LINES) {
            lines.push((Style::Dim, format!("  and {more} more lines")));
        }
    }
    lines
}
