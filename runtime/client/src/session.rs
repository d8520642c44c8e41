use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;
use tenuto_protocol::methods::{self, Method};
use tenuto_protocol::{
    AddTimerParams, AnswerParams, Answered, CancelParams, CancelTaskParams, Error, ErrorCode, ExecuteParams, Message,
    NewTimer, ReleaseParams, RequestId, Result, RetryParams, SendParams, Sent, SessionId, SessionRef, Status, TimerRef,
    ToolResult, Transcript, json,
};
use uuid::Uuid;

use crate::attachment::{Attachment, Holder};
use crate::link::Link;
use crate::{Client, Events, Opening, Run, RunResult, SessionConfig, pending};

/// A session that this client is attached to. Dropping it leaves the client attached, and its handlers in place.
#[derive(Clone)]
pub struct Session {
    client: Client,
    attachment: Arc<Attachment>,
}

impl Session {
    pub(crate) fn new(client: Client, attachment: Arc<Attachment>) -> Self {
        Self { client, attachment }
    }

    /// Handlers are in place before the request leaves, since events may come before its reply.
    pub(crate) async fn attach(
        client: &Client,
        opening: Opening,
        mut config: SessionConfig,
        holder: Holder,
    ) -> Result<(Self, Events)> {
        if opening != Opening::Create && config.options.session_id.is_none() {
            return Err(Error::invalid_params("To resume or open a session, give its `sessionId`."));
        }
        let id = config.options.session_id.get_or_insert_with(|| Uuid::new_v4().into()).clone();
        let config = Arc::new(config);
        loop {
            let fresh = || Attachment::new(id.clone(), config.clone());
            let attachment = client.link().sessions.lock().entry(id.clone()).or_insert_with(fresh).clone();
            let session = Self::new(client.clone(), attachment.clone());
            let mut holders = attachment.holders.lock().await;
            // The attachment may have ended while this opening waited for its turn.
            if !session.has_ended() {
                let events = session.events();
                return session.open(opening, config, &mut holders, holder).await.map(|()| (session, events));
            }
        }
    }

    async fn open(
        &self,
        opening: Opening,
        config: Arc<SessionConfig>,
        holders: &mut HashSet<Holder>,
        holder: Holder,
    ) -> Result<()> {
        let Self { client, attachment } = self;
        let earlier_config = std::mem::replace(&mut *attachment.config.lock(), config.clone());
        let is_first = holders.is_empty();
        let is_new_holder = holders.insert(holder);
        let Err(refusal) = enter(client.link(), attachment, opening, &config).await else { return Ok(()) };
        *attachment.config.lock() = earlier_config;
        if is_first && !attachment.fanout.is_live() {
            client.link().detach(attachment, refusal.clone());
        } else if is_new_holder && !is_first {
            holders.remove(&holder);
        }
        Err(refusal)
    }

    pub(crate) fn attachment(&self) -> &Arc<Attachment> {
        &self.attachment
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.attachment.fanout.why_ended().is_some()
    }

    pub(crate) async fn is_held_by_host(&self) -> bool {
        self.attachment.holders.lock().await.contains(&Holder::Host)
    }

    pub fn id(&self) -> &SessionId {
        &self.attachment.id
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub(crate) fn seq(&self) -> u64 {
        self.attachment.fanout.seq()
    }

    /// Every event from now on.
    pub fn events(&self) -> Events {
        Events::new(self.client.clone(), self.id().clone(), self.attachment.fanout.subscribe(None))
    }

    /// The stored events after `seq`, and then every event as it comes.
    pub fn events_after(&self, seq: u64) -> Events {
        let mut events =
            Events::new(self.client.clone(), self.id().clone(), self.attachment.fanout.subscribe(Some(seq)));
        events.skip_to(seq, None);
        events
    }

    /// Returns once the message is stored.
    pub async fn send(&self, prompt: impl Into<String>) -> Result<Sent> {
        Ok(self.stream(prompt).await?.sent().clone())
    }

    /// Sends a message and waits for its run to end, through approvals and dropped connections.
    pub async fn run(&self, prompt: impl Into<String>) -> Result<RunResult> {
        self.stream(prompt).await?.result().await
    }

    /// Sends a message and gives its run's events.
    pub async fn stream(&self, prompt: impl Into<String>) -> Result<Run> {
        self.stream_message(Message { prompt: prompt.into(), ..Message::default() }).await
    }

    /// As [`Session::stream`], with a mode or an idempotency key. A key that is known gives that run from its start.
    pub async fn stream_message(&self, message: Message) -> Result<Run> {
        self.start_run(SendParams::new(self.id().clone(), message)).await
    }

    pub(crate) async fn start_run(&self, params: SendParams) -> Result<Run> {
        if let Some(reason) = self.attachment.fanout.why_ended() {
            return Err(reason);
        }
        let events = self.events();
        let sent = self.client.call::<methods::SendMessage>(&params).await?;
        let events = if sent.already_present { self.events_after(0) } else { events };
        Ok(Run::new(sent, events))
    }

    /// Starts a run that goes on from the last one, which failed, with no new prompt.
    pub async fn retry(&self) -> Result<Run> {
        let events = self.events();
        let params = RetryParams { session_id: self.id().clone(), idempotency_key: None };
        Ok(Run::new(self.client.call::<methods::Retry>(&params).await?, events))
    }

    /// Calls a tool with no model involved.
    pub async fn execute(&self, tool: &str, arguments: Value) -> Result<ToolResult> {
        let (session_id, name, arguments) = (self.id().clone(), tool.into(), Some(arguments));
        let params = ExecuteParams { session_id, name, arguments, tool_call_id: None, timeout_ms: None };
        self.client.call::<methods::Execute>(&params).await
    }

    /// Answers an open request: a `Decision` for a permission, or a `ToolAnswer` for a tool.
    pub async fn answer(&self, request: &RequestId, answer: Value) -> Result<Answered> {
        let (session_id, request_id) = (self.id().clone(), request.clone());
        let params = AnswerParams { session_id, request_id, answer, arguments: None, by: None };
        self.client.call::<methods::AnswerRequest>(&params).await
    }

    /// Ends one call, named by its `callId` or `toolCallId`, and returns whether it was open. The run goes on.
    pub async fn cancel(&self, call: &str) -> Result<bool> {
        let params = CancelParams { tool_call_id: call.into(), session_id: Some(self.id().clone()) };
        Ok(self.client.call::<methods::Cancel>(&params).await?.cancelled)
    }

    /// Ends every open call and sets the marker. The run goes on.
    pub async fn interrupt(&self) -> Result<()> {
        self.call::<methods::Interrupt>().await.map(drop)
    }

    /// Ends the run and discards the queue.
    pub async fn abort(&self) -> Result<()> {
        self.call::<methods::Abort>().await.map(drop)
    }

    /// Ends the run and holds the queue.
    pub async fn suspend(&self) -> Result<()> {
        self.call::<methods::Suspend>().await
    }

    /// Detaches every client and unloads the session. Its requests stay open.
    pub async fn park(&self) -> Result<()> {
        self.call::<methods::Park>().await.map(drop)
    }

    /// Detaches this client and stops its handlers. The session parks if no other client is attached.
    ///
    /// If a [`Host`](crate::Host) of this client has the session too, that happens when the host lets it go.
    pub async fn disconnect(&self) -> Result<()> {
        self.leave(Holder::Application).await
    }

    pub(crate) async fn leave(&self, holder: Holder) -> Result<()> {
        let mut holders = self.attachment.holders.lock().await;
        holders.remove(&holder);
        if self.has_ended() || !holders.is_empty() {
            return Ok(());
        }
        let link = self.client.link();
        let detach =
            link.request(methods::Detach::NAME, json::encode(&SessionRef { session_id: self.id().clone() }).get());
        // A connection that drops takes its attachments with it. The request stays queued in case the next one has
        // resumed the session already.
        if !*link.is_up.borrow() {
            tokio::spawn(detach);
        } else if let Err(refusal) = detach.await
            && refusal.code != ErrorCode::ConnectionLost
        {
            return Err(refusal);
        }
        self.end_attachment();
        Ok(())
    }

    /// Has the host leave, unless the log has grown past `seq`. Returns whether it has left.
    pub(crate) async fn release(&self, seq: u64) -> Result<bool> {
        let mut holders = self.attachment.holders.lock().await;
        if !self.has_ended() && !holders.contains(&Holder::Application) {
            let params = ReleaseParams { session_id: self.id().clone(), seq };
            if !self.client.call::<methods::Release>(&params).await?.success {
                return Ok(false);
            }
            self.end_attachment();
        }
        holders.remove(&Holder::Host);
        Ok(true)
    }

    fn end_attachment(&self) {
        let message = format!("This client has disconnected from the session {}. Resume it to go on.", self.id());
        self.client.link().detach(&self.attachment, Error::new(ErrorCode::SessionParked, message));
    }

    /// Ends a job, and returns whether it was under way. The model is told.
    pub async fn stop_job(&self, job: &str) -> Result<bool> {
        let params = CancelTaskParams { session_id: self.id().clone(), id: job.into(), wake: None };
        Ok(self.client.call::<methods::CancelTask>(&params).await?.cancelled)
    }

    /// Stores a message that is delivered at a time, and returns the timer's id.
    pub async fn add_timer(&self, timer: NewTimer) -> Result<u64> {
        let params = AddTimerParams { session_id: self.id().clone(), timer };
        Ok(self.client.call::<methods::AddTimer>(&params).await?.id)
    }

    /// Removes a timer, and returns whether there was one.
    pub async fn stop_timer(&self, id: u64) -> Result<bool> {
        let params = TimerRef { session_id: self.id().clone(), id };
        Ok(self.client.call::<methods::StopTimer>(&params).await?.entry.is_some())
    }

    pub async fn status(&self) -> Result<Status> {
        self.call::<methods::GetStatus>().await
    }

    pub async fn transcript(&self) -> Result<Transcript> {
        self.call::<methods::GetTranscript>().await
    }

    async fn call<M: Method<Params = SessionRef>>(&self) -> Result<M::Result> {
        self.client.call::<M>(&SessionRef { session_id: self.id().clone() }).await
    }
}

async fn enter(link: &Arc<Link>, session: &Attachment, opening: Opening, config: &SessionConfig) -> Result<()> {
    let create = async || {
        session.fanout.attached_at(link.call::<methods::Create>(&config.options_to_create()).await?.seq);
        Ok::<_, Error>(())
    };
    let resume = async || {
        let review = session.begin_review();
        let options = config.wire_options(Some(config.continues()));
        session.fanout.attached_at(link.call::<methods::Resume>(&options).await?.seq);
        pending::take_up(link, session, review).await
    };
    match opening {
        Opening::Create => create().await,
        Opening::Resume => resume().await,
        Opening::Open => match resume().await {
            Err(absent) if absent.code == ErrorCode::SessionNotFound => match create().await {
                Err(outrun) if outrun.code == ErrorCode::SessionExists => resume().await,
                created => created,
            },
            resumed => resumed,
        },
    }
}
