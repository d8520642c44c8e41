//! Asking the person at the terminal about one request.

use tenuto_protocol::{FormAction, FormAnswer, OpenRequest, RequestKind};

use super::form::Filling;
use crate::reply::Reply;
use crate::request_text::{self, details, earlier_call_warning};
use crate::terminal::tty::Tty;
use crate::terminal::{Style, escape, notes};

pub struct Question {
    pub request: OpenRequest,
    tty: Tty,
    /// Once the person has agreed to fill in a form.
    filling: Option<Filling>,
}

impl Question {
    pub fn ask(mut tty: Tty, request: OpenRequest) -> Self {
        let tool = escape::name(&request.tool_name);
        let heading = match request.kind {
            _ if request_text::plan(&request).is_some() => "This plan waits for approval:".into(),
            RequestKind::Permission => format!("This call waits for approval: {tool}"),
            RequestKind::Tool => format!("This call waits for its result: {tool}"),
            RequestKind::Question => "The agent asks:".into(),
            RequestKind::Form => match request_text::form(&request).and_then(|form| form.elicitation_source) {
                Some(server) => format!("The MCP server {} asks:", escape::name(&server)),
                None => "An application asks:".into(),
            },
        };
        let mut lines = vec![(Style::Yellow, heading)];
        let is_shown_otherwise =
            request.diff.as_deref().is_some_and(is_whole) || request_text::plan(&request).is_some();
        if matches!(request.kind, RequestKind::Permission | RequestKind::Tool) && !is_shown_otherwise {
            lines.push((Style::Plain, escape::json(&format!("{:#}", request.arguments))));
        }
        lines.extend(details(&request));
        lines.extend(earlier_call_warning(&request).map(|warning| (Style::Red, warning)));
        notes::make_room();
        for (style, line) in lines {
            tty.write(style, &line);
            tty.write(Style::Plain, "\n");
        }
        let mut question = Self { request, tty, filling: None };
        question.prompt();
        question
    }

    /// Gives `None` if the person leaves it open. It is cancel-safe.
    pub async fn reply(&mut self) -> Option<Reply> {
        loop {
            let Some(line) = self.tty.read_line().await else {
                notes::make_room();
                return None;
            };
            notes::set_mid_line(false);
            match self.understand(line) {
                None => self.prompt(),
                reply => return reply,
            }
        }
    }

    pub fn withdraw(mut self) {
        self.tty.discard_typing();
        notes::say(Style::Dim, "That request was settled elsewhere.");
    }

    fn understand(&mut self, line: String) -> Option<Reply> {
        let (first, rest) = line.split_once(' ').unwrap_or((&line, ""));
        let reason = Some(rest.trim().to_owned()).filter(|reason| !reason.is_empty());
        match (self.request.kind, first.trim_end_matches([',', ':']).to_lowercase().as_str(), reason) {
            (RequestKind::Tool | RequestKind::Question, ..) if line.is_empty() => None,
            (RequestKind::Tool, ..) => Some(Reply::Text(line)),
            (RequestKind::Question, ..) => self.answer_in(line).map(Reply::Text),
            (RequestKind::Form, ..) if self.filling.is_some() => {
                if let Err(complaint) = self.filling.as_mut()?.take(&line) {
                    self.tty.write(Style::Red, &format!("{complaint}\n"));
                }
                self.filled_form()
            }
            (RequestKind::Form, "y" | "yes", None) => {
                self.filling = Some(Filling::new(&self.request.arguments["requestedSchema"]));
                self.filled_form()
            }
            (RequestKind::Form, "n" | "no", None) => Some(Reply::Deny { reason: None }),
            (RequestKind::Permission, "y" | "yes", None) => Some(Reply::Approve { arguments: None }),
            (RequestKind::Permission, "s" | "session", None) => {
                self.request.session_rules.as_ref().map(|_| Reply::ApproveForSession)
            }
            (RequestKind::Permission, "n" | "no", reason) => Some(Reply::Deny { reason }),
            (RequestKind::Permission | RequestKind::Form, ..) => None,
        }
    }

    /// A choice's own text comes before a choice's number, since choices may be numbers.
    fn answer_in(&self, line: String) -> Option<String> {
        let question = request_text::question(&self.request)?;
        let choices = question.choices.unwrap_or_default();
        let numbered = || choices.get(line.parse::<usize>().ok()?.checked_sub(1)?);
        let chosen = choices.iter().find(|choice| **choice == line).or_else(numbered).cloned();
        chosen.or(question.allow_freeform.then_some(line))
    }

    fn filled_form(&mut self) -> Option<Reply> {
        let content = self.filling.take_if(|filling| filling.prompt().is_none())?.content;
        Some(Reply::Form(FormAnswer { action: FormAction::Accept, content: Some(content) }))
    }

    fn prompt(&mut self) {
        // Nothing that was typed before the call was on the screen can answer for it.
        self.tty.discard_typing();
        // Long arguments push the heading out of sight, so the name comes again.
        let tool = escape::name(&self.request.tool_name);
        let prompt = match self.request.kind {
            _ if request_text::plan(&self.request).is_some() => {
                "Carry this plan out? [y, n, n WHAT TO CHANGE, or Ctrl-D for later] ".into()
            }
            RequestKind::Permission => {
                let session = if self.request.session_rules.is_some() { " s for this session," } else { "" };
                format!("Run {tool}? [y,{session} n, n REASON, or Ctrl-D for later] ")
            }
            RequestKind::Tool => format!("Result of {tool} [or Ctrl-D for later]: "),
            RequestKind::Question => {
                let ways = match request_text::question(&self.request).filter(|it| it.choices.is_some()) {
                    Some(question) if question.allow_freeform => "a number, your own words, ",
                    Some(_) => "a number, ",
                    None => "",
                };
                format!("Answer [{ways}or Ctrl-D for later]: ")
            }
            RequestKind::Form => {
                self.filling.as_ref().and_then(Filling::prompt).unwrap_or_else(|| "Fill in its form? [y, n] ".into())
            }
        };
        self.tty.write(Style::Bold, &prompt);
        notes::set_mid_line(true);
    }
}

/// Whether a diff says all that its call's arguments do. That of an empty file has no hunk, and a long one may be cut.
fn is_whole(diff: &str) -> bool {
    diff.contains("\n@@") && diff.len() < 64 << 10
}
