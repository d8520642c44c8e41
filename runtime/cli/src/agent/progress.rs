//! A run's calls and their output, on stderr.

use std::collections::{HashMap, VecDeque};

use tenuto_protocol::CallId;
use tenuto_protocol::events::{PartialOutput, ToolComplete, ToolStart};

use crate::request_text::exact_call;
use crate::terminal::{Style, escape, notes};

const CALL_LENGTH: usize = 100;
const LONGEST_LINE: usize = 8 * 1024;
const MOST_HELD_LINES: usize = 1_000;

#[derive(Default)]
pub struct Progress {
    open: HashMap<CallId, OpenCall>,
    /// The call that the last line was about.
    last: Option<CallId>,
    /// While a question is on the screen, nothing may push it away or pass for a part of it.
    held: Option<VecDeque<String>>,
}

struct OpenCall {
    margin: &'static str,
    title: String,
    unfinished_line: String,
}

impl Progress {
    pub fn start(&mut self, call: ToolStart) {
        let margin = if call.parent_call_id.is_some() { "sub-agent | " } else { "" };
        let title = escape::brief(&exact_call(&call.tool_name, &call.arguments), CALL_LENGTH);
        self.say(format!("{margin}call {title}"));
        self.last = Some(call.call_id.clone());
        self.open.insert(call.call_id, OpenCall { margin, title, unfinished_line: String::new() });
    }

    pub fn output(&mut self, PartialOutput { call_id, partial_output, .. }: PartialOutput) {
        let Some(OpenCall { unfinished_line: text, .. }) = self.open.get_mut(&call_id) else { return };
        text.push_str(&partial_output);
        let finished = text.rfind('\n').map_or(0, |at| at + 1);
        let rest = text.split_off(if text.len() - finished > LONGEST_LINE { text.len() } else { finished });
        let lines = std::mem::replace(text, rest);
        self.quote(&call_id, &lines);
    }

    pub fn end(&mut self, call: ToolComplete) {
        self.finish_line(&call.call_id);
        if let Some(fault) = call.error {
            self.say_of(&call.call_id, &format!("{}: {}", fault.code, escape::brief(&fault.message, CALL_LENGTH)));
        }
        self.open.remove(&call.call_id);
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
        lines.into_iter().for_each(|line| self.say(line));
    }

    fn finish_line(&mut self, id: &CallId) {
        let line = self.open.get_mut(id).map(|call| std::mem::take(&mut call.unfinished_line));
        self.quote(id, &line.unwrap_or_default());
    }

    fn quote(&mut self, id: &CallId, text: &str) {
        for line in text.lines() {
            self.say_of(id, &format!("  | {line}"));
        }
    }

    /// Calls run side by side, so a line that does not follow its call's others is given a heading.
    fn say_of(&mut self, id: &CallId, line: &str) {
        let (margin, title) = self.open.get(id).map_or(("", None), |call| (call.margin, Some(&call.title)));
        if let Some(title) = title.filter(|_| self.last.as_ref() != Some(id)) {
            self.say(format!("{margin}from {title}"));
            self.last = Some(id.clone());
        }
        self.say(format!("{margin}{line}"));
    }

    fn say(&mut self, line: String) {
        let Some(held) = &mut self.held else { return notes::say(Style::Dim, &line) };
        if held.len() == MOST_HELD_LINES {
            held.pop_front();
        }
        held.push_back(line);
    }
}
