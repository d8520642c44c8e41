//! Stdout: the model's text, or with `--json` the run's events.

use std::io::{self, IsTerminal};

use serde::Serialize;
use tokio::io::{AsyncWriteExt, Stdout};

use crate::terminal::markdown::Markdown;
use crate::terminal::{Style, escape, json_line, notes, takes_colour, tty};

pub struct Output {
    /// It writes on another thread, so a reader that stalls does not keep Ctrl-C from being heard.
    stdout: Stdout,
    is_json: bool,
    make_safe: fn(&str) -> String,
    markdown: Option<Markdown>,
    /// What has been printed of the message that is being streamed.
    streamed: String,
    is_mid_line: bool,
    /// The first write that failed. Nothing is written after it.
    failure: Option<io::Error>,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        let make_safe: fn(&str) -> String = match io::stdout().is_terminal() {
            true => escape::prose,
            false if tty::is_stdout_piped_at_terminal() => escape::controls,
            false => str::to_owned,
        };
        Self {
            stdout: tokio::io::stdout(),
            is_json,
            make_safe,
            markdown: None,
            streamed: String::new(),
            is_mid_line: false,
            failure: None,
        }
    }

    /// Without colour, the marks say more than their rendering would, so they stay.
    pub fn with_markdown() -> Self {
        Self {
            markdown: if takes_colour(&io::stdout()) { Some(Markdown::default()) } else { None },
            ..Self::new(false)
        }
    }

    pub fn failure(&self) -> Option<&io::Error> {
        self.failure.as_ref()
    }

    pub fn look_for_reader(&mut self) {
        if self.failure.is_none() && tty::has_stdout_lost_its_reader() {
            self.failure = Some(io::ErrorKind::BrokenPipe.into());
        }
    }

    pub async fn json(&mut self, value: &impl Serialize) {
        if self.is_json {
            self.end_line().await;
            self.write(&json_line(value)).await;
        }
    }

    pub async fn delta(&mut self, text: &str) {
        if !self.is_json {
            self.streamed.push_str(text);
            let shown = match &mut self.markdown {
                Some(markdown) => painted(markdown.push(text)),
                None => (self.make_safe)(text),
            };
            self.write(&shown).await;
        }
    }

    /// Prints whatever the deltas did not bring, which is all of it if another runtime called the model.
    pub async fn message(&mut self, text: &str) {
        if !text.starts_with(&self.streamed) {
            self.retract().await;
        }
        self.delta(&text[self.streamed.len()..]).await;
        self.end_message().await;
    }

    /// Text cannot be taken back out of a pipe, so it is explained.
    pub async fn retract(&mut self) {
        let bytes = self.streamed.len();
        self.end_message().await;
        if bytes > 0 {
            notes::say(Style::Yellow, &format!("The reply broke off. Disregard the last {bytes} bytes of its text."));
        }
    }

    pub async fn end_message(&mut self) {
        self.streamed.clear();
        if let Some(rest) = self.markdown.as_mut().map(Markdown::finish) {
            self.write(&painted(rest)).await;
        }
        self.end_line().await;
    }

    async fn end_line(&mut self) {
        if self.is_mid_line {
            self.write("\n").await;
        }
    }

    async fn write(&mut self, text: &str) {
        if self.failure.is_some() || text.is_empty() {
            return;
        }
        notes::erase_passing();
        // A write that is cancelled may stop anywhere.
        self.is_mid_line = true;
        let written = self.stdout.write_all(text.as_bytes()).await;
        self.is_mid_line = !text.ends_with('\n');
        notes::set_mid_line(self.is_mid_line);
        self.failure = written.and(self.stdout.flush().await).err();
    }
}

fn painted(pieces: Vec<(Style, String)>) -> String {
    pieces.iter().map(|(style, text)| style.paint(text, &io::stdout())).collect()
}
