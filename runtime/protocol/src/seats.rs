//! Lasting addresses for agents, and the mail between them.

use std::fmt;

use crate::{Fault, JobId, MessageId, SessionId, Timestamp, apply, limits};

/// The label of a workspace's own agent. Any other is a worker's.
pub const LEAD: &str = "lead";

#[apply(object)]
#[derive(Eq, Hash)]
pub struct Address {
    pub workspace: String,
    #[serde(default = "lead")]
    pub label: String,
}

fn lead() -> String {
    LEAD.into()
}

impl Address {
    pub fn lead_of(workspace: &str) -> Self {
        Self { workspace: workspace.into(), label: lead() }
    }

    pub fn is_lead(&self) -> bool {
        self.label == LEAD
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.200}/{:.200}", self.workspace, self.label)
    }
}

#[apply(object)]
pub struct Seat {
    #[serde(flatten)]
    pub address: Address,
    pub org: String,
    pub state: SeatState,
    /// A lead has none until it is first woken.
    pub session_id: Option<SessionId>,
    pub charter: Option<String>,
    /// A lead's last activity, or when a worker was spawned.
    pub stamp: Option<Timestamp>,
    pub mail_waiting: u64,
}

#[apply(words)]
pub enum SeatState {
    /// Its session is at work, or has a client.
    Running,
    /// Nothing is loaded. Mail wakes it.
    Sleeping,
}

#[apply(object)]
#[derive(Default)]
pub struct ListSeatsParams {
    pub workspace: Option<String>,
}

/// The leads, in the order of `tenuto.toml`, and then the workers, oldest first.
#[apply(object)]
pub struct SeatList {
    pub seats: Vec<Seat>,
}

#[apply(object)]
pub struct Identity {
    /// Absent for a session that never had one. One that has left it has no `stamp`.
    pub seat: Option<Seat>,
}

#[apply(object)]
pub struct SendMailParams {
    #[serde(flatten)]
    pub to: Address,
    pub message: String,
    /// Sends from this session's seat, which gets replies and any notice.
    pub session_id: Option<SessionId>,
    pub idempotency_key: Option<String>,
    /// Waits until the seat's session has taken the message, and fails as `dispatch_failed` if it does not.
    pub confirm: Option<bool>,
}

/// The message is stored. It may not have been read.
#[apply(object)]
pub struct MailSent {
    /// Also the id of the run that it starts.
    pub message_id: MessageId,
    pub to: Address,
    pub already_present: bool,
}

#[apply(object)]
pub struct SpawnParams {
    #[serde(flatten)]
    pub worker: Address,
    /// What the worker is for. It goes into its system message.
    pub charter: String,
    /// Its first message. Without one, it idles.
    pub kick: Option<String>,
}

#[apply(object)]
pub struct CharterParams {
    #[serde(flatten)]
    pub worker: Address,
    pub charter: String,
}

#[apply(object)]
#[derive(Default)]
pub struct ListMailParams {
    /// Only the mail to this workspace, and with `label`, to that seat.
    pub workspace: Option<String>,
    pub label: Option<String>,
    #[schemars(range(min = 1, max = limits::PAGE_ITEMS))]
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// The newest first.
#[apply(object)]
pub struct MailPage {
    pub mail: Vec<Mail>,
    /// Fetches the next page. Absent on the last.
    pub cursor: Option<String>,
}

#[apply(object)]
pub struct Mail {
    pub message_id: MessageId,
    pub to: Address,
    #[serde(flatten)]
    pub envelope: Envelope,
    pub text: String,
    pub sent_at: Timestamp,
    pub state: MailState,
    pub error: Option<Fault>,
}

/// Where a message that is not a person's came from.
#[apply(object)]
#[derive(Default)]
pub struct Envelope {
    /// Absent for a client that has no seat, and for a notice.
    pub from: Option<Address>,
    /// Its place in a chain of messages that each caused the next, from 1.
    pub hops: u32,
    /// This is the runtime's notice that the message with that id was not delivered, or that its run failed or was aborted.
    pub notice_of: Option<MessageId>,
    /// This is the runtime's notice that the job with that id has ended.
    pub job_id: Option<JobId>,
    /// A park or a crash ended that job, so the notice starts no run after a resume that gives pending work up.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub cut_off: bool,
    /// This is the message of the timer with that id.
    pub timer_id: Option<u64>,
    /// That timer is one that a person's message removes.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub cancel_on_message: bool,
}

impl Envelope {
    /// It comes from within the session, and was never in a seat's mailbox.
    pub fn is_wake_up(&self) -> bool {
        self.job_id.is_some() || self.timer_id.is_some()
    }
}

#[apply(words)]
pub enum MailState {
    Sent,
    /// It is in the session's queue.
    Queued,
    Delivered,
    Failed,
}

#[apply(object)]
pub struct Seated {
    pub seat: Address,
    pub charter: Option<String>,
    /// How many workers the workspace could have.
    pub max_workers: Option<u32>,
}
