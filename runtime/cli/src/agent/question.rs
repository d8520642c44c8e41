//! Asking the person at the terminal about one request.

use tenuto_protocol::{OpenRequest, RequestKind};

use crate::requests::Reply;
use crate::standing::earlier_call_warning;
use crate::terminal::tty::Tty;
use crate::terminal::{Style, escape, notes};

pub struct Question {
    pub request: OpenRequest,
    tty: Tty,
}

impl Question {
    pub fn ask(mut tty: Tty, request: OpenRequest) -> Self {
        let awaited = if request.kind == RequestKind::Permission { "approval" } else { "its result" };
        notes::make_room();
        tty.write(Style::Yellow, &format!("This call waits for {awaited}: {}", escape::name(&request.tool_name)));
        tty.write(Style::Plain, &format!("\n{}\n", escape::json(&format!("{:#}", request.arguments))));
        if let Some(warning) = earlier_call_warning(&request) {
            tty.write(Style::Red, &format!("{warning}\n"));
        }
        let mut question = Self { request, tty };
        question.prompt();
        question
    }

    /// Gives `None` if the person leaves it open. It is cancel-safe.
    pub async fn reply(&mut self) -> Option<Reply> {
        loop {
            let line = self.tty.read_line().await?;
            notes::set_mid_line(false);
            let (first, rest) = line.split_once(' ').unwrap_or((&line, ""));
            let reason = Some(rest.trim().to_owned()).filter(|reason| !reason.is_empty());
            match (self.request.kind, first.trim_end_matches([',', ':']).to_lowercase().as_str(), reason) {
                (RequestKind::Tool, ..) if !line.is_empty() => return Some(Reply::Result(line)),
                (RequestKind::Permission, "y" | "yes", None) => return Some(Reply::Approve { arguments: None }),
                (RequestKind::Permission, "n" | "no", reason) => return Some(Reply::Deny { reason }),
                _ => self.prompt(),
            }
        }
    }

    pub fn withdraw(mut self) {
        self.tty.discard_typing();
        notes::say(Style::Dim, "That request was settled elsewhere.");
    }

    fn prompt(&mut self) {
        // Nothing that was typed before the call was on the screen can answer for it.
        self.tty.discard_typing();
        // Long arguments push the heading out of sight, so the name comes again.
        let tool = escape::name(&self.request.tool_name);
        let prompt = match self.request.kind {
            RequestKind::Permission => format!("Run {tool}? [y, n, n REASON, or Ctrl-D for later] "),
            _ => format!("Result of {tool} [or Ctrl-D for later]: "),
        };
        self.tty.write(Style::Bold, &prompt);
        notes::set_mid_line(true);
    }
}
