//! The lines that a person types, or that a pipe gives.
//!
//! The line editor cannot be interrupted, so it is started only at the first key. Until then the chat is free to show
//! what a job or a timer has begun.

use std::io::{IsTerminal, stdin};

use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use tenuto_protocol::{Error, Result};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::terminal::tty::{Modes, Tty};
use crate::terminal::{Style, notes};

/// The editor reads whole lines on these kinds of terminal.
const WITHOUT_EDITING: [&str; 3] = ["dumb", "cons25", "emacs"];

type Read = rustyline::Result<String>;

pub struct Input {
    /// Otherwise the lines come from a pipe, and nobody is there to react to a failure.
    pub is_typed: bool,
    can_edit: bool,
    /// It is away while a line is being read.
    editor: Option<DefaultEditor>,
    reading: Option<JoinHandle<(DefaultEditor, Read)>>,
    line: Option<Read>,
}

/// The prompt on the screen. The terminal is as it was once this is dropped.
pub struct Prompt {
    text: &'static str,
    modes: Option<Modes>,
}

pub enum Line {
    Text(String),
    /// Ctrl-C has cleared it.
    Cleared,
    End,
}

impl Input {
    pub fn new() -> Result<Self> {
        let is_typed = stdin().is_terminal();
        let behavior = if is_typed { Behavior::PreferTerm } else { Behavior::Stdio };
        let config = Config::builder().behavior(behavior).auto_add_history(true).build();
        let editor = Some(DefaultEditor::with_config(config).map_err(unreadable)?);
        let kind = std::env::var("TERM").unwrap_or_default().to_lowercase();
        let can_edit = !WITHOUT_EDITING.contains(&kind.as_str());
        Ok(Self { is_typed, can_edit, editor, reading: None, line: None })
    }

    pub fn prompt(&self, text: &'static str) -> Prompt {
        if !self.is_typed {
            return Prompt { text: "", modes: None };
        }
        let Some(mut modes) = Modes::save() else { return Prompt { text, modes: None } };
        modes.show_prompt(text, self.can_edit);
        Prompt { text: if self.can_edit { text } else { "" }, modes: Some(modes) }
    }

    /// Returns once a key is pressed, or where keys cannot be seen, once a whole line has come. It is cancel-safe.
    pub async fn begun(&mut self, prompt: &Prompt) -> Result<()> {
        match &prompt.modes {
            Some(modes) => modes.key_pressed().await,
            None => self.await_line(prompt).await?,
        }
        Ok(())
    }

    /// It is cancel-safe.
    pub async fn read(&mut self, prompt: &Prompt) -> Result<Line> {
        self.await_line(prompt).await?;
        match self.line.take() {
            Some(Ok(line)) => Ok(Line::Text(line.trim_start_matches('\u{feff}').trim_end().into())),
            Some(Err(ReadlineError::Interrupted)) => Ok(Line::Cleared),
            Some(Err(ReadlineError::Eof)) | None => Ok(Line::End),
            Some(Err(cause)) => Err(unreadable(cause)),
        }
    }

    /// The up arrow then gives this text.
    pub fn remember(&mut self, text: &str) {
        if let Some(editor) = &mut self.editor {
            let _ = editor.add_history_entry(text);
        }
    }

    /// Gives `None` if nobody is there to ask, and an empty answer at Ctrl-D.
    pub async fn ask(&self, question: &str) -> Option<String> {
        let mut tty = Tty::open().filter(|_| self.is_typed)?;
        tty.discard_typing();
        tty.write(Style::Bold, question);
        notes::set_mid_line(true);
        let answer = tty.read_line().await;
        notes::set_mid_line(answer.is_none());
        Some(answer.unwrap_or_default().to_lowercase())
    }

    async fn await_line(&mut self, prompt: &Prompt) -> Result<()> {
        if self.line.is_some() {
            return Ok(());
        }
        if let Some(mut editor) = self.editor.take() {
            let text = prompt.text;
            self.reading = Some(spawn_blocking(move || {
                let line = editor.readline(text);
                (editor, line)
            }));
        }
        if let Some(reading) = &mut self.reading {
            let read = reading.await;
            self.reading = None;
            let (editor, line) = read.map_err(unreadable)?;
            (self.editor, self.line) = (Some(editor), Some(line));
        }
        Ok(())
    }
}

impl Prompt {
    /// Leaves the cursor at the start of an empty line, although no line was entered.
    pub fn withdraw(mut self) {
        if let Some(modes) = &mut self.modes {
            modes.erase_prompt();
        }
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::invalid_params(format!("Cannot read a line: {cause}. Input must be UTF-8 text."))
}
