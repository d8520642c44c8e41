//! Why a store operation failed, as its caller sees it.

use std::fmt;

use tenuto_protocol::{Error, ErrorCode, SessionId};

/// The result of a store operation.
pub type StoreResult<T> = Result<T, StoreError>;

/// Callers decide by the variant, and turn it into a wire [`Error`] only to tell somebody. Each `String` is a whole
/// message, which names the store, the cause and the cure.
#[derive(Clone, Debug, PartialEq)]
pub enum StoreError {
    /// The database server is out of reach. Nothing was stored, and the same operation may succeed later.
    Outage(String),
    /// Contact was lost during a write, so it may or may not have been stored.
    InDoubt,
    /// The disk or a quota is full. Nothing was stored.
    Full(String),
    /// The store cannot be opened or written, for a reason that an operator has to remove.
    Unusable(String),
    /// What is stored is not what the format says.
    Damaged(String),
    /// A later version of Tenuto wrote the store.
    TooNew(String),
    /// This runtime has lost its claim on the session, or the log does not end where the commit says.
    Fenced(SessionId),
    /// Another live runtime has the session.
    InUse(SessionId),
    /// There is no such session.
    NotFound(SessionId),
    /// The session was deleted while this runtime had it.
    Deleted(SessionId),
    /// A session with this id exists already.
    Exists(SessionId),
    /// The write would break a rule of seats or mail, such as two sessions in one seat.
    Refused(Error),
}

impl StoreError {
    /// Returns whether the same operation may succeed once the database server is back.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Outage(_) | Self::InDoubt)
    }

    /// Returns whether the fault lies with the store's surroundings, so that it can pass while the session stays as it is.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Outage(_) | Self::InDoubt | Self::Full(_) | Self::Unusable(_))
    }

    /// Returns whether the session is not, or is no longer, this runtime's to write.
    pub fn is_claim_lost(&self) -> bool {
        matches!(self, Self::Fenced(_) | Self::InUse(_) | Self::NotFound(_) | Self::Deleted(_))
    }

    /// Returns whether it refuses one operation, and says nothing of the store as a whole.
    pub(crate) fn is_about_a_session(&self) -> bool {
        self.is_claim_lost() || matches!(self, Self::Exists(_) | Self::Refused(_))
    }

    /// Returns the error for a later caller, whose own command was not tried and so is not in doubt.
    pub fn without_doubt(self) -> Self {
        match self {
            Self::InDoubt => Self::Outage("Contact with the store was lost. Try again in a moment.".into()),
            other => other,
        }
    }

    pub(crate) fn thread_lost(cause: impl fmt::Display) -> Self {
        Self::Unusable(format!("The store's thread has stopped ({cause}). Restart the runtime."))
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Outage(message) => Self::new(ErrorCode::StoreUnavailable, message).with("retryable", true),
            StoreError::InDoubt => {
                let message = "Contact with the store was lost during a commit, so this may or may not have been \
                               stored. Try again in a moment, with the same idempotency key.";
                Self::new(ErrorCode::StoreUnavailable, message).with("retryable", true).with("inDoubt", true)
            }
            StoreError::Full(message) => Self::new(ErrorCode::StoreFull, message),
            StoreError::Unusable(message) => Self::new(ErrorCode::StoreUnavailable, message),
            StoreError::Damaged(message) => Self::new(ErrorCode::StoreCorrupt, message),
            StoreError::TooNew(message) => Self::new(ErrorCode::StoreTooNew, message),
            StoreError::Fenced(id) => {
                let message = format!("This runtime no longer holds the session {id}. Resume it again.");
                Self::new(ErrorCode::SessionInUse, message)
            }
            StoreError::InUse(id) => Self::session_in_use(&id),
            StoreError::NotFound(id) => Self::no_such_session(&id),
            StoreError::Deleted(id) => {
                Self::session_not_found(&id, "It was deleted, or its store was. Create the session again.")
            }
            StoreError::Exists(id) => Self::session_exists(&id),
            StoreError::Refused(error) => error,
        }
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Error::from(self.clone()).fmt(f)
    }
}

impl std::error::Error for StoreError {}
