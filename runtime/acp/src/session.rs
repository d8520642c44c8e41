//! The task behind a session that the editor has open. It takes the editor's commands and the session's events one at a
//! time, so a cancel follows its prompt, and a turn's reply follows its updates.
//!
//! A run need not have a prompt: one goes on after a load, and a notice or another client may start one. Its updates and
//! its requests reach the editor all the same.

use std::time::Duration;

use agent_client_protocol_schema::v1 as acp;
use tenuto_protocol::events::RunEnded;
use tenuto_protocol::methods::{Abort, GetStatus, SendMessage};
use tenuto_protocol::{
    Error, ErrorCode, Event, Fault, MessageId, OpenRequest, Outcome, Payload, Question, RequestId, RequestKind, Result,
    SendParams, SessionId, SessionRef, json,
};
use tenuto_server::{Observer, Visitor};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;

use crate::asking::{self, Asker, Reply};
use crate::choices::Choices;
use crate::editor::Editor;
use crate::joining::Joiner;
use crate::prompt;
use crate::updates::Updates;

/// How often a session that is in use elsewhere is tried again. Its runtime may finish, or die.
const JOIN_AGAIN: Duration = Duration::from_secs(2);

/// Dropping it ends the task, and stops nothing in the session.
pub struct SessionHandle(mpsc::UnboundedSender<Command>);

enum Command {
    Prompt(Vec<acp::ContentBlock>, oneshot::Sender<Result<acp::StopReason>>),
    Cancel(oneshot::Sender<Result<()>>),
}

pub struct Session {
    id: SessionId,
    visitor: Visitor,
    editor: Editor,
    joiner: Joiner,
    choices: Choices,
    observer: Observer,
    updates: Updates,
    /// The prompts that wait for their replies.
    turns: Vec<Turn>,
    /// The open requests that need a person, oldest first.
    requests: Vec<(OpenRequest, Asking)>,
    /// Each gives the request that it asked about, and what came of that.
    askers: JoinSet<Option<(RequestId, Result<Reply>)>>,
    /// Set while the session is in use elsewhere.
    joins_at: Option<Instant>,
    /// The failure of the run whose ends are being read. A run has one end for each message that joined it.
    told_failure: Option<Fault>,
}

struct Turn {
    /// The run that ends it.
    run: MessageId,
    is_cancelled: bool,
    reply: oneshot::Sender<Result<acp::StopReason>>,
}

enum Asking {
    /// The editor has it. Aborting the task withdraws it.
    InDialog(AbortHandle),
    /// It is a question for an editor that shows no forms, and the next prompt is its answer.
    InChat,
    /// The next prompt has it asked.
    Due,
}

/// Cancels a turn whose `session/prompt` the editor has given up. It is weak, so that it does nothing once the session is
/// closed or the editor has quit.
struct CancelOnDrop(Option<mpsc::WeakUnboundedSender<Command>>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let Some(commands) = self.0.take().and_then(|weak| weak.upgrade()) {
            let _ = commands.send(Command::Cancel(oneshot::channel().0));
        }
    }
}

impl SessionHandle {
    pub fn prompt(&self, blocks: Vec<acp::ContentBlock>) -> impl Future<Output = Result<acp::StopReason>> + use<> {
        let (reply, replied) = oneshot::channel();
        let _ = self.0.send(Command::Prompt(blocks, reply));
        let mut cancel = CancelOnDrop(Some(self.0.downgrade()));
        async move {
            let ending = replied.await;
            cancel.disarm();
            ending.map_err(|_| closed())?
        }
    }

    pub fn cancel(&self) -> impl Future<Output = Result<()>> + use<> {
        let (reply, replied) = oneshot::channel();
        let _ = self.0.send(Command::Cancel(reply));
        async move { replied.await.map_err(|_| closed())? }
    }
}

impl CancelOnDrop {
    fn disarm(&mut self) {
        self.0 = None;
    }
}

fn closed() -> Error {
    Error::new(ErrorCode::SessionParked, "The session is no longer open here, and its work is kept. Load it again.")
}

impl Session {
    pub fn new(visitor: Visitor, editor: Editor, joiner: Joiner, choices: Choices, observer: Observer) -> Self {
        Self {
            id: joiner.id.clone(),
            updates: Updates::new(editor.clone(), joiner.directory.clone().into()),
            visitor,
            editor,
            joiner,
            choices,
            observer,
            turns: Vec::new(),
            requests: Vec::new(),
            askers: JoinSet::new(),
            joins_at: None,
            told_failure: None,
        }
    }

    /// Shows the conversation up to the stored event `end`.
    pub async fn replay(&mut self, end: u64) -> Result<()> {
        let truncated = self.visitor.truncated(&self.id, end).await?;
        loop {
            let event = self.observer.next().await?.into_event()?;
            let Some(seq) = event.seq else { continue };
            if !truncated.iter().any(|stretch| stretch.contains(&seq)) {
                self.updates.show(&event.payload);
            }
            if seq >= end {
                return Ok(());
            }
            self.editor.peer.caught_up().await;
            tokio::task::coop::consume_budget().await;
        }
    }

    /// `open` are the requests that were open where the observer is.
    pub fn start(mut self, open: Vec<OpenRequest>) -> SessionHandle {
        let (handle, commands) = mpsc::unbounded_channel();
        self.requests.extend(open.into_iter().map(|request| (request, Asking::Due)));
        tokio::spawn(self.run(commands));
        SessionHandle(handle)
    }

    async fn run(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        self.begin();
        loop {
            tokio::task::coop::consume_budget().await;
            let joins_at = self.joins_at;
            tokio::select! {
                biased;
                command = commands.recv() => match command {
                    Some(Command::Prompt(blocks, reply)) => self.start_turn(blocks, reply).await,
                    Some(Command::Cancel(reply)) => drop(reply.send(self.cancel().await)),
                    None => break,
                },
                Some(asked) = self.askers.join_next() => {
                    if let Ok(Some((request, reply))) = asked {
                        self.take_reply(&request, reply).await;
                    }
                }
                observed = self.observer.next() => match observed.and_then(|observed| observed.into_event()) {
                    Ok(event) => self.take_event(&event).await,
                    Err(failure) if failure.code == ErrorCode::StoreUnavailable => tokio::time::sleep(JOIN_AGAIN).await,
                    Err(failure) => return self.end_turns(|_| Err(failure.clone())),
                },
                () = async { tokio::time::sleep_until(joins_at.unwrap_or_else(Instant::now)).await }, if joins_at.is_some() => {
                    let _ = self.join().await;
                }
            }
        }
        self.end_turns(|turn| if turn.is_cancelled { Ok(acp::StopReason::Cancelled) } else { Err(closed()) });
    }

    fn begin(&mut self) {
        if self.joiner.is_attached() {
            let (asker, joiner) = (self.asker(), self.joiner.clone());
            self.askers.spawn(async move {
                let id = joiner.id.clone();
                if let Err(failure) = asker.ask_for_trust(id, joiner.servers_to_trust().await?).await {
                    asker.editor.warn(&failure.message);
                }
                None
            });
        } else {
            self.joins_at = Some(Instant::now() + JOIN_AGAIN);
            self.editor.warn(
                "Another runtime has this session, or its work needs an application's tools. Until it is free, it \
                 works there, without this editor's MCP servers.",
            );
        }
        self.ask_what_is_due();
    }

    async fn join(&mut self) -> Result<()> {
        let joined = self.joiner.join().await;
        self.joins_at = if self.joiner.is_attached() { None } else { Some(Instant::now() + JOIN_AGAIN) };
        joined
    }

    async fn start_turn(&mut self, blocks: Vec<acp::ContentBlock>, reply: oneshot::Sender<Result<acp::StopReason>>) {
        match self.deliver(blocks).await {
            Ok(Some(run)) => self.turns.push(Turn { run, is_cancelled: false, reply }),
            Ok(None) => drop(reply.send(Ok(acp::StopReason::EndTurn))),
            Err(refusal) => return drop(reply.send(Err(refusal))),
        }
        self.ask_what_is_due();
    }

    /// Gives the run that the prompt started, or whose question it answered. A job's question may have no run.
    async fn deliver(&mut self, blocks: Vec<acp::ContentBlock>) -> Result<Option<MessageId>> {
        let params = prompt::read(&self.id, blocks)?;
        if !self.joiner.is_attached() {
            self.join().await?;
        }
        if let Some(position) = self.requests.iter().position(|(_, asking)| matches!(asking, Asking::InChat)) {
            let run = self.visitor.ask::<GetStatus>(&SessionRef { session_id: self.id.clone() }).await?.message_id;
            if self.answer_in_chat(position, &params).await? {
                return Ok(run);
            }
        }
        let sent = self.visitor.ask::<SendMessage>(&params).await?.message_id;
        self.updates.note_own_message(sent.clone());
        Ok(Some(sent))
    }

    /// Returns whether the question at this position in `requests` was still open, and so took the prompt as its answer.
    async fn answer_in_chat(&mut self, position: usize, params: &SendParams) -> Result<bool> {
        if params.attachments.as_ref().is_some_and(|attachments| !attachments.is_empty()) {
            return Err(Error::invalid_params(
                "The agent waits for the answer to its question. Send that as text alone.",
            ));
        }
        let was_open = self.asker().answer_question(&self.requests[position].0, &params.message.prompt).await?;
        self.requests.remove(position);
        Ok(was_open)
    }

    async fn cancel(&mut self) -> Result<()> {
        let aborted = self.visitor.ask::<Abort>(&SessionRef { session_id: self.id.clone() }).await;
        match &aborted {
            Ok(_) => self.turns.iter_mut().for_each(|turn| turn.is_cancelled = true),
            Err(failure) => self.editor.notice(acp::NoticeSeverity::Error, &failure.message),
        }
        aborted.map(drop)
    }

    async fn take_event(&mut self, event: &Event) {
        let payload = &event.payload;
        self.updates.show(payload);
        self.updates.announce(payload);
        if let Some(settled) = payload.settlement() {
            self.withdraw(settled.request);
        }
        if !matches!(payload, Payload::RunEnded(_)) {
            self.told_failure = None;
        }
        match payload {
            Payload::RunEnded(ended) => self.end_turns_of(ended),
            Payload::Parked(_) => self.end_turns(|_| Err(closed())),
            Payload::ModeChanged(_) | Payload::ModelChange(_) => self.show_choices().await,
            _ if payload.opened_request().is_some() => {
                let request = OpenRequest::opened_by(&self.id, event.timestamp, payload.clone());
                self.requests.extend(request.filter(|it| it.needs_person).map(|request| (request, Asking::Due)));
                self.ask_what_is_due();
            }
            _ => {}
        }
    }

    async fn show_choices(&self) {
        if let Ok(chosen) = self.choices.of(&self.id).await {
            let mode = acp::CurrentModeUpdate::new(chosen.modes.current_mode_id);
            self.editor.update(acp::SessionUpdate::CurrentModeUpdate(mode));
            self.editor.update(acp::SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(chosen.options)));
        }
    }

    fn end_turns_of(&mut self, ended: &RunEnded) {
        let turns: Vec<Turn> = self.turns.extract_if(.., |turn| turn.run == ended.message_id).collect();
        let ending = stop_reason(ended);
        // A failure that no reply will name has to be told in another way.
        if let Some(fault) = &ended.error
            && (turns.is_empty() || ending.is_ok())
            && self.told_failure != ended.error
        {
            self.editor.notice(acp::NoticeSeverity::Error, &fault.message);
        }
        self.told_failure.clone_from(&ended.error);
        for turn in turns {
            let _ = turn.reply.send(if turn.is_cancelled { Ok(acp::StopReason::Cancelled) } else { ending.clone() });
        }
    }

    fn end_turns(&mut self, ending: impl Fn(&Turn) -> Result<acp::StopReason>) {
        for turn in self.turns.drain(..) {
            let ending = ending(&turn);
            let _ = turn.reply.send(ending);
        }
    }

    fn ask_what_is_due(&mut self) {
        for position in 0..self.requests.len() {
            if let (request, Asking::Due) = &self.requests[position] {
                self.requests[position].1 = self.ask(request.clone());
            }
        }
    }

    fn ask(&mut self, request: OpenRequest) -> Asking {
        let asker = self.asker();
        let id = request.request_id.clone();
        let task = match (request.kind, json::decode::<Question>(&request.arguments)) {
            (RequestKind::Permission, _) => {
                let call = self.updates.call_to_approve(&request);
                self.askers.spawn(async move { Some((id, asker.ask_permission(&request, call).await)) })
            }
            (RequestKind::Form, _) => self.askers.spawn(async move { Some((id, asker.ask_form(&request).await)) }),
            (RequestKind::Question, Ok(question)) if self.editor.abilities.forms => {
                self.askers.spawn(async move { Some((id, asker.ask_question(&request, question).await)) })
            }
            (RequestKind::Question, Ok(question)) => return self.ask_in_chat(&id, question),
            (RequestKind::Tool | RequestKind::Question, _) => {
                let name = request.tool_name;
                self.editor.warn(&format!("The run waits for a result of `{name}`. {}", how_to_answer(&id)));
                return Asking::Due;
            }
        };
        Asking::InDialog(task)
    }

    /// The turn ends, so that the person can type. Questions are put one at a time, so that each answer finds its own.
    fn ask_in_chat(&mut self, id: &RequestId, question: Question) -> Asking {
        if self.requests.iter().any(|(_, asking)| matches!(asking, Asking::InChat)) {
            return Asking::Due;
        }
        let choices = asking::numbered(&question.choices.unwrap_or_default());
        self.editor.say(id.as_str(), &format!("\n\n{}{choices}\n", question.question));
        self.end_turns(|turn| {
            Ok(if turn.is_cancelled { acp::StopReason::Cancelled } else { acp::StopReason::EndTurn })
        });
        Asking::InChat
    }

    fn withdraw(&mut self, id: &RequestId) {
        for (_, asking) in self.requests.extract_if(.., |(request, _)| request.request_id == *id) {
            if let Asking::InDialog(task) = asking {
                task.abort();
            }
        }
    }

    async fn take_reply(&mut self, id: &RequestId, reply: Result<Reply>) {
        let Some((_, asking)) = self.requests.iter_mut().find(|(request, _)| request.request_id == *id) else { return };
        match reply {
            Ok(Reply::Answered) => {}
            Ok(Reply::TurnCancelled) if !self.turns.is_empty() => drop(self.cancel().await),
            // With no turn to cancel, the editor has only declined to ask.
            Ok(Reply::TurnCancelled) => *asking = Asking::Due,
            Err(failure) => {
                *asking = Asking::Due;
                self.editor
                    .warn(&format!("A request got no usable answer, and stays open. {failure} {}", how_to_answer(id)));
            }
        }
    }

    fn asker(&self) -> Asker {
        Asker { visitor: self.visitor.clone(), editor: self.editor.clone() }
    }
}

fn how_to_answer(id: &RequestId) -> String {
    format!("Answer the request {id} with `tenuto requests`, or stop the turn.")
}

fn stop_reason(ended: &RunEnded) -> Result<acp::StopReason> {
    let Some(fault) = ended.error.as_ref().filter(|_| ended.outcome == Outcome::Failed) else {
        return Ok(if ended.outcome == Outcome::Completed {
            acp::StopReason::EndTurn
        } else {
            acp::StopReason::Cancelled
        });
    };
    match fault.code {
        // Only the message says which bound it was. ACP has no reason for those of time and money.
        ErrorCode::BudgetExhausted if fault.message.contains(" turns. Send") => Ok(acp::StopReason::MaxTurnRequests),
        ErrorCode::BudgetExhausted if fault.message.contains(" tokens. Send") => Ok(acp::StopReason::MaxTokens),
        code => Err(Error::new(code, fault.message.clone())),
    }
}
