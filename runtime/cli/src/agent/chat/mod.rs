//! `tenuto chat`.

mod commands;
mod history;
mod input;
mod news;
mod rewind;

use std::collections::HashSet;
use std::future::pending;

use tenuto_protocol::{ErrorCode, Message, OpenRequest, RequestId, Result, SessionId};
use tenuto_server::Sources;

use self::commands::Command;
use self::input::{Input, Line};
use self::news::{News, Watch};
use super::aftermath::{job_line, say_list, say_what_remains, stop_job};
use super::conversation::Conversation;
use super::output::Output;
use super::question::Question;
use super::report::{Exit, Report};
use crate::flags::{AgentFlags, OnAsk};
use crate::reply::{Reply, too_late};
use crate::standing;
use crate::terminal::signals::{Signal, Signals};
use crate::terminal::tty::Tty;
use crate::terminal::{Style, escape, notes};

const PROMPT_LENGTH: usize = 300;

struct Chat {
    conversation: Conversation,
    input: Input,
    output: Output,
    /// The requests that were shown and left open, which are not asked again between two runs.
    put_off: HashSet<RequestId>,
}

enum Happening {
    Line(Line),
    News(News),
    Signal(Signal),
}

pub async fn run(flags: AgentFlags, sources: &Sources) -> Result<Exit> {
    let (mut signals, input) = (Signals::catch()?, Input::new()?);
    let conversation = Conversation::open(flags, sources).await?;
    let mut chat = Chat { conversation, input, output: Output::with_markdown(), put_off: HashSet::new() };
    let exit = chat.converse(&mut signals).await;
    let left = chat.conversation.id.clone().filter(|_| matches!(exit, Ok(Exit::Success)));
    if let Some(id) = &left
        && let Err(error) = chat.end_jobs(id).await
    {
        notes::error(&error);
    }
    chat.conversation.close().await;
    if let Some(id) = left.filter(|_| chat.input.is_typed) {
        notes::say(Style::Dim, &format!("To go on: tenuto chat --resume {}", escape::shell_word(id.as_str())));
    }
    exit
}

/// Each method that gives an `Option<Exit>` says with it how to exit, if the chat cannot go on.
impl Chat {
    async fn converse(&mut self, signals: &mut Signals) -> Result<Exit> {
        if self.input.is_typed {
            notes::say(Style::Dim, "Ctrl-C stops a reply, Ctrl-D leaves, and /help lists the commands.");
        }
        let mut exit = self.come_back(signals).await?;
        loop {
            if let Some(exit) = exit {
                return Ok(exit);
            }
            exit = match self.wait_at_prompt(signals).await? {
                Happening::Line(Line::Text(line)) => self.take_line(line, signals).await?,
                Happening::Line(Line::Cleared) => None,
                Happening::Line(Line::End) => Some(Exit::Success),
                Happening::News(news) => self.show(news, signals).await?,
                Happening::Signal(signal) => Some(signal.into()),
            };
        }
    }

    async fn come_back(&mut self, signals: &mut Signals) -> Result<Option<Exit>> {
        let Some(id) = self.conversation.id.clone() else { return Ok(None) };
        let standing = standing::Standing::read(self.conversation.client(), &id).await?;
        self.conversation.seen = standing.status.seq;
        if self.input.is_typed {
            history::show(self.conversation.client(), &id, &mut self.output).await?;
        }
        if standing.status.message_id.is_none() && standing.status.queued.is_empty() {
            return Ok(None);
        }
        let report = self.conversation.take_turn(None, &mut self.output, signals).await;
        Ok(self.after_run(report).await)
    }

    async fn wait_at_prompt(&mut self, signals: &mut Signals) -> Result<Happening> {
        let is_typed = self.input.is_typed;
        let prompt =
            self.input.prompt(if is_typed && self.is_planning().await.unwrap_or(false) { "plan> " } else { "> " });
        let watch = self.watch();
        // A store that fails for a moment must not end the chat. If it still does at the next line, that says so.
        let news = async {
            if let Some(watch) = watch
                && let Ok(news) = watch.next(&self.put_off).await
            {
                return news;
            }
            pending().await
        };
        let waiting = async {
            tokio::select! {
                biased;
                begun = self.input.begun(&prompt) => begun?,
                news = news => return Ok(Happening::News(news)),
            }
            self.input.read(&prompt).await.map(Happening::Line)
        };
        let happening = tokio::select! {
            biased;
            signal = ending_signal(signals, is_typed) => Ok(Happening::Signal(signal)),
            happening = waiting => happening,
        };
        if !matches!(happening, Ok(Happening::Line(_))) {
            prompt.withdraw();
        }
        happening
    }

    fn watch(&self) -> Option<Watch> {
        let id = self.conversation.id.as_ref()?;
        Some(Watch::after(self.conversation.seen, self.conversation.client(), id))
    }

    async fn take_line(&mut self, line: String, signals: &mut Signals) -> Result<Option<Exit>> {
        let (command, rest) = match Command::parse(&line) {
            _ if line.is_empty() => return Ok(None),
            // A script's line that names no command is a message, since nobody could correct it.
            Some((Command::Unknown, _)) if !self.input.is_typed => return self.send(line, signals).await,
            None => return self.send(line, signals).await,
            Some((Command::Quit, _)) => return Ok(Some(Exit::Success)),
            Some(parsed) => parsed,
        };
        let done = tokio::select! {
            done = self.carry_out(command, rest) => done,
            signal = signals.next() => {
                notes::make_room();
                self.give_up(command).await?;
                return Ok(self.exit_at(signal));
            }
        };
        match done {
            Ok(Some(prompt)) => self.send(prompt, signals).await,
            Ok(None) => Ok(None),
            Err(error) => Ok(self.after_run(Report::failed(error)).await),
        }
    }

    /// The runs that began while the line was being typed are shown first.
    async fn send(&mut self, prompt: String, signals: &mut Signals) -> Result<Option<Exit>> {
        while let Some(mut watch) = self.watch()
            && let Ok(Some(run)) = watch.run_begun().await
        {
            let seen = self.conversation.seen;
            if let Some(exit) = self.show(run, signals).await? {
                return Ok(Some(exit));
            }
            if self.conversation.seen == seen {
                break;
            }
        }
        let message = Message { prompt, ..Message::default() };
        let report = self.conversation.take_turn(Some(message), &mut self.output, signals).await;
        Ok(self.after_run(report).await)
    }

    async fn show(&mut self, news: News, signals: &mut Signals) -> Result<Option<Exit>> {
        match news {
            News::Run(target, prompt) => {
                prompt.as_deref().into_iter().for_each(say_prompt);
                let report = self.conversation.follow(*target, &mut self.output, signals).await;
                Ok(self.after_run(report).await)
            }
            News::Request(request) => {
                self.put_off.insert(request.request_id.clone());
                tokio::select! {
                    raised = self.raise(*request) => raised.map(|()| None),
                    signal = signals.next() => {
                        notes::make_room();
                        Ok(self.exit_at(signal))
                    }
                }
            }
        }
    }

    /// Deals with the request of a job, such as a sub-agent in the background.
    async fn raise(&self, request: OpenRequest) -> Result<()> {
        let reply = match (self.conversation.on_ask, Tty::open()) {
            (OnAsk::Ask, Some(tty)) => Question::ask(tty, request.clone()).reply().await,
            (OnAsk::Deny, _) => Some(Reply::for_nobody(&request)),
            _ => None,
        };
        let Some(reply) = reply else {
            notes::say(Style::Yellow, &standing::how_to_answer(&request));
            return Ok(());
        };
        match reply.give(self.conversation.client(), &request).await {
            Ok(late) if !late.success => notes::say(Style::Yellow, &too_late(late.decided_by, late.decided_at).message),
            Ok(_) => {}
            Err(error) => notes::error(&error),
        }
        Ok(())
    }

    async fn after_run(&mut self, report: Report) -> Option<Exit> {
        if let Some(line) = report.value_line() {
            self.output.message(&line).await;
        }
        report.explain();
        let is_gone = |code| matches!(code, ErrorCode::ConnectionLost | ErrorCode::SessionNotFound);
        let can_go_on = self.output.failure().is_none() && !report.error.is_some_and(|fault| is_gone(fault.code));
        match report.exit {
            Exit::Success => None,
            Exit::Failure | Exit::BadInput | Exit::Stopped | Exit::BudgetSpent | Exit::Refused | Exit::Interrupted
                if self.input.is_typed && can_go_on =>
            {
                None
            }
            exit => Some(exit),
        }
    }

    fn exit_at(&self, signal: Signal) -> Option<Exit> {
        if signal == Signal::Terminate || !self.input.is_typed { Some(signal.into()) } else { None }
    }

    /// A park would end the commands too, but its notices would start a run when the session is next resumed.
    async fn end_jobs(&self, id: &SessionId) -> Result<()> {
        let client = self.conversation.client();
        let status = standing::status(client, id).await?;
        let (detached, attached): (Vec<_>, Vec<_>) = status.jobs.into_iter().partition(|job| job.detached);
        if !self.conversation.is_elsewhere {
            for job in &attached {
                stop_job(client, id, &job.id).await?;
            }
            say_list("These jobs have ended with the chat:", attached.iter().map(job_line).collect());
        }
        say_what_remains(id, &detached, &status.timers);
        Ok(())
    }
}

/// A second Ctrl-C that was meant for the last reply must not end a typed chat, or its next reply.
async fn ending_signal(signals: &mut Signals, is_typed: bool) -> Signal {
    loop {
        let signal = signals.next().await;
        if signal == Signal::Terminate || !is_typed {
            return signal;
        }
    }
}

/// Shows a message that was not typed just now.
fn say_prompt(text: &str) {
    notes::say(Style::Bold, &format!("> {}", escape::brief(text, PROMPT_LENGTH)));
}
