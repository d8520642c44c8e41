use async_trait::async_trait;
use tenuto_protocol::{Address, Fault, Mail, MessageId, Result, SessionId, SessionState, Timestamp};

use crate::{Page, Paged};

/// Who sits where, and their mail.
///
/// A seat changes hands, and mail moves into a session, only in the commit that logs it there. That commit fails if
/// the seat is taken or the mail has moved, which is what makes each happen once.
#[async_trait]
pub trait SeatStore: Send + Sync {
    /// The oldest first.
    async fn occupants(&self) -> Result<Vec<Occupant>>;
    /// The seat that a session took last, whether or not it still has it.
    async fn last_seat(&self, id: &SessionId) -> Result<Option<Address>>;

    /// Returns whether it was there already. Refuses a full mailbox, and a worker that does not exist.
    async fn post(&self, mail: Mail) -> Result<bool>;
    async fn mail(&self, id: &MessageId) -> Result<Option<Mail>>;
    /// The newest first.
    async fn list_mail(&self, workspace: Option<String>, label: Option<String>, page: Page) -> Result<Paged<Mail>>;
    /// Each seat that has mail which no session has taken.
    async fn unopened(&self) -> Result<Vec<Unopened>>;
    /// The oldest first.
    async fn unopened_at(&self, seat: &Address) -> Result<Vec<Mail>>;
    /// Gives up on those of these that no session has taken, and leaves a notice for the sender of each.
    async fn return_mail(&self, ids: Vec<MessageId>, fault: Fault) -> Result<()>;

    /// Makes `has_server` true for every runtime on the store, for as long as this one lives.
    async fn announce_server(&self) -> Result<()>;
    async fn has_server(&self) -> Result<bool>;
}

pub struct Occupant {
    pub seat: Address,
    pub session: SessionId,
    pub state: SessionState,
    pub charter: Option<String>,
    pub seated_at: Timestamp,
    pub active_at: Timestamp,
    /// In its session's queue.
    pub mail_queued: u64,
}

pub struct Unopened {
    pub seat: Address,
    pub session: Option<SessionId>,
    pub count: u64,
}
