//! Why a statement failed, as the backends see it.

use tenuto_protocol::{Error, SessionId};

use crate::StoreError;

pub(crate) type Attempt<T> = Result<T, Failure>;

/// A backend acts on this, and then turns it into a [`StoreError`] whose words name the store.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// The database works, and the answer is no.
    Refused(StoreError),
    Damaged(String),
    Full(String),
    Unusable(String),
    /// The database server is out of reach.
    Away(String),
    /// The database gave this transaction up in favour of another.
    Contended(String),
    /// Another node has declared this one dead.
    LeaseLost,
}

impl Failure {
    pub fn fenced(session: &SessionId) -> Self {
        Self::Refused(StoreError::Fenced(session.clone()))
    }

    pub fn too_new(store: &str, format: usize, known: usize) -> Self {
        Self::Refused(StoreError::TooNew(format!(
            "The store {store} has format {format}, and this Tenuto reads up to format {known}. Upgrade Tenuto, or use \
             another store. It was not changed."
        )))
    }

    /// `cure` says what to do if the store cannot be used.
    pub fn explain(self, store: &str, cure: &str) -> StoreError {
        let words = |fault: &str, cause: &str, cure: &str| format!("The store {store} {fault}: {cause}. {cure}");
        let outage = |cause: &str| StoreError::Outage(words("cannot be reached", cause, "Try again in a moment."));
        match self {
            Self::Refused(error) => error,
            Self::Damaged(cause) => {
                let cure =
                    "`tenuto store check` tells more. Restore it from a backup, or move it aside to start afresh.";
                StoreError::Damaged(words("is damaged", &cause, cure))
            }
            Self::Full(cause) => {
                let cure = "Free some disk space or quota, and try again. What was stored is safe.";
                StoreError::Full(words("cannot grow", &cause, cure))
            }
            Self::Unusable(cause) => StoreError::Unusable(words("cannot be used", &cause, cure)),
            Self::Away(cause) | Self::Contended(cause) => outage(&cause),
            Self::LeaseLost => outage("this node's lease has lapsed"),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Refused(error)
    }
}

impl From<Error> for Failure {
    fn from(broken_rule: Error) -> Self {
        Self::Refused(StoreError::Refused(broken_rule))
    }
}

impl From<std::io::Error> for Failure {
    fn from(cause: std::io::Error) -> Self {
        match cause.kind() {
            std::io::ErrorKind::StorageFull => Self::Full(cause.to_string()),
            _ => Self::Unusable(cause.to_string()),
        }
    }
}
