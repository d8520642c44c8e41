//! `tenuto chat`.

use std::io::{IsTerminal, stdin};
use std::pin::pin;

use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use tenuto_protocol::{Error, ErrorCode, Result};
use tenuto_server::Sources;
use tokio::task::spawn_blocking;

use super::conversation::Conversation;
use super::output::Output;
use super::report::Exit;
use crate::flags::AgentFlags;
use crate::terminal::signals::{Signal, Signals};
use crate::terminal::tty::Modes;
use crate::terminal::{Style, escape, notes};

struct Chat {
    conversation: Conversation,
    signals: Signals,
    output: Output,
    /// Otherwise the lines come from a pipe, and nobody is there to react to a failure.
    is_typed: bool,
}

pub async fn run(flags: AgentFlags, sources: &Sources) -> Result<Exit> {
    let signals = Signals::catch()?;
    let conversation = Conversation::open(flags, sources).await?;
    let mut chat = Chat { conversation, signals, output: Output::new(false), is_typed: stdin().is_terminal() };
    let exit = chat.converse().await;
    chat.conversation.close().await;
    if let Some(id) = chat.conversation.id.filter(|_| chat.is_typed && matches!(exit, Ok(Exit::Success))) {
        notes::say(Style::Dim, &format!("To go on: tenuto chat --resume {}", escape::shell_word(id.as_str())));
    }
    exit
}

impl Chat {
    async fn converse(&mut self) -> Result<Exit> {
        let behavior = if self.is_typed { Behavior::PreferTerm } else { Behavior::Stdio };
        let config = Config::builder().behavior(behavior).auto_add_history(true).build();
        let mut editor = DefaultEditor::with_config(config).map_err(unreadable)?;
        if self.is_typed {
            notes::say(Style::Dim, "Ctrl-C stops a reply, and Ctrl-D leaves.");
        }
        if self.conversation.has_work().await?
            && let Some(exit) = self.take_turn(None).await
        {
            return Ok(exit);
        }
        loop {
            let line;
            (editor, line) = match self.read_line(editor).await? {
                Ok(read) => read,
                Err(signal) => return Ok(signal.into()),
            };
            let exit = match line.as_deref().map(|line| line.trim_start_matches('\u{feff}').trim_end()) {
                Ok("") | Err(ReadlineError::Interrupted) => None,
                Ok(prompt) => self.take_turn(Some(prompt.into())).await,
                Err(ReadlineError::Eof) => Some(Exit::Success),
                Err(cause) => return Err(unreadable(cause)),
            };
            if let Some(exit) = exit {
                return Ok(exit);
            }
        }
    }

    /// Returns how to exit, if the chat cannot go on.
    async fn take_turn(&mut self, prompt: Option<String>) -> Option<Exit> {
        let report = self.conversation.take_turn(prompt, &mut self.output, &mut self.signals).await;
        report.explain();
        let is_gone = |code| matches!(code, ErrorCode::ConnectionLost | ErrorCode::SessionNotFound);
        let can_go_on = self.output.failure().is_none() && !report.error.is_some_and(|fault| is_gone(fault.code));
        match report.exit {
            Exit::Success => None,
            Exit::Failure | Exit::Stopped | Exit::BudgetSpent | Exit::Interrupted if self.is_typed && can_go_on => None,
            exit => Some(exit),
        }
    }

    async fn read_line(
        &mut self,
        mut editor: DefaultEditor,
    ) -> Result<Result<(DefaultEditor, rustyline::Result<String>), Signal>> {
        let (prompt, modes) = if self.is_typed { ("> ", Modes::save()) } else { ("", None) };
        let mut reading = pin!(spawn_blocking(move || {
            let line = editor.readline(prompt);
            (editor, line)
        }));
        loop {
            tokio::select! {
                biased;
                signal = self.signals.next() => {
                    // A second Ctrl-C that was meant for the last reply must not end the chat, or the next reply.
                    if signal == Signal::Terminate || !self.is_typed {
                        modes.into_iter().for_each(Modes::restore);
                        return Ok(Err(signal));
                    }
                }
                read = &mut reading => return read.map(Ok).map_err(unreadable),
            }
        }
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::invalid_params(format!("Cannot read a line: {cause}. Input must be UTF-8 text."))
}
