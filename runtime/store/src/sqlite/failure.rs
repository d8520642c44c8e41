use std::path::Path;

use rusqlite::ErrorCode as Sqlite;
use tenuto_protocol::{Error, ErrorCode};

pub(super) type Attempt<T> = Result<T, Failure>;

/// Why a store operation failed, before it is put into words that name the file.
pub(super) enum Failure {
    Refused(Error),
    Sqlite(rusqlite::Error),
    Io(std::io::Error),
    Damaged(String),
}

impl Failure {
    pub fn explain(self, file: &Path) -> Error {
        let (code, cause) = match self {
            Self::Refused(error) => return error,
            Self::Damaged(cause) => (ErrorCode::StoreCorrupt, cause),
            Self::Io(cause) if cause.kind() == std::io::ErrorKind::StorageFull => {
                (ErrorCode::StoreFull, cause.to_string())
            }
            Self::Io(cause) => (ErrorCode::StoreUnavailable, cause.to_string()),
            Self::Sqlite(cause) => (classify(&cause), cause.to_string()),
        };
        let (fault, cure) = match code {
            ErrorCode::StoreFull => {
                ("cannot grow", "Free some disk space or quota, and try again. What was stored is safe.")
            }
            ErrorCode::StoreCorrupt => ("is damaged", "Restore it from a backup, or move it aside to start afresh."),
            _ => ("cannot be used", "Check that its folder is writable and not locked, or set TENUTO_HOME to another."),
        };
        Error::new(code, format!("The store {} {fault}: {cause}. {cure}", file.display()))
    }
}

fn classify(cause: &rusqlite::Error) -> ErrorCode {
    use rusqlite::ffi::{SQLITE_ERROR, SQLITE_IOERR_SHMSIZE, SQLITE_IOERR_WRITE};
    // Whatever did not come from SQLite itself is a value that is not what the format says.
    let Some(error) = cause.sqlite_error() else { return ErrorCode::StoreCorrupt };
    match (error.code, error.extended_code.get()) {
        // A quota or a limit on file size shows as a failed write.
        (Sqlite::DiskFull, _) | (_, SQLITE_IOERR_WRITE | SQLITE_IOERR_SHMSIZE) => ErrorCode::StoreFull,
        (Sqlite::DatabaseCorrupt | Sqlite::NotADatabase, _) | (_, SQLITE_ERROR) => ErrorCode::StoreCorrupt,
        _ => ErrorCode::StoreUnavailable,
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Sqlite(cause)
    }
}

impl From<std::io::Error> for Failure {
    fn from(cause: std::io::Error) -> Self {
        Self::Io(cause)
    }
}
