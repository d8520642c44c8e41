use tenuto_protocol::{Error, ErrorCode};

pub(crate) type Attempt<T> = Result<T, Failure>;

/// Why a store operation failed, before a backend puts it into words that name the store.
#[derive(Debug)]
pub(crate) enum Failure {
    Refused(Error),
    /// The writer does not own the session, or the log does not end where it thinks.
    Fenced,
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
    /// `cure` is for a store that cannot be used.
    pub fn explain(self, store: &str, cure: &str) -> Error {
        let error = |code, fault, cause, cure| Error::new(code, format!("The store {store} {fault}: {cause}. {cure}"));
        let outage = |cause| {
            error(ErrorCode::StoreUnavailable, "cannot be reached", cause, "Try again in a moment.")
                .with(RETRYABLE, true)
        };
        match self {
            Self::Refused(error) => error,
            Self::Fenced => Error::new(ErrorCode::SessionInUse, "This runtime no longer holds the session."),
            Self::Damaged(cause) => {
                let cure =
                    "`tenuto store check` tells more. Restore it from a backup, or move it aside to start afresh.";
                error(ErrorCode::StoreCorrupt, "is damaged", cause, cure)
            }
            Self::Full(cause) => {
                let cure = "Free some disk space or quota, and try again. What was stored is safe.";
                error(ErrorCode::StoreFull, "cannot grow", cause, cure)
            }
            Self::Unusable(cause) => error(ErrorCode::StoreUnavailable, "cannot be used", cause, cure),
            Self::Away(cause) | Self::Contended(cause) => outage(cause),
            Self::LeaseLost => outage("this node's lease has lapsed".into()),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Refused(error)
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

const RETRYABLE: &str = "retryable";
const IN_DOUBT: &str = "inDoubt";

/// Whether the same operation may succeed once the database server is back.
pub fn is_outage(error: &Error) -> bool {
    error.details.contains_key(RETRYABLE)
}

/// Whether a write that failed may have been stored all the same.
pub fn is_in_doubt(error: &Error) -> bool {
    error.details.contains_key(IN_DOUBT)
}

/// The error for a later caller, whose own command was not tried.
pub fn without_doubt(outage: &Error) -> Error {
    match is_in_doubt(outage) {
        true => {
            Error::new(outage.code, "Contact with the store was lost. Try again in a moment.").with(RETRYABLE, true)
        }
        false => outage.clone(),
    }
}

pub fn in_doubt() -> Error {
    let message = "Contact with the store was lost during a commit, so this may or may not have been stored. Try again \
                   in a moment, with the same idempotency key.";
    Error::new(ErrorCode::StoreUnavailable, message).with(RETRYABLE, true).with(IN_DOUBT, true)
}

pub(crate) fn too_new(store: &str, format: usize, known: usize) -> Failure {
    let message = format!(
        "The store {store} has format {format}, and this Tenuto reads up to format {known}. Upgrade Tenuto, or use \
         another store. It was not changed."
    );
    Error::new(ErrorCode::StoreTooNew, message).into()
}

pub(crate) fn thread_lost(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::StoreUnavailable, format!("The store's thread has stopped ({cause}). Restart the runtime."))
}
