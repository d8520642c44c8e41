use std::path::Path;

use rusqlite::ErrorCode as Code;
use rusqlite::ffi::{SQLITE_ERROR, SQLITE_IOERR_SHMOPEN, SQLITE_IOERR_SHMSIZE, SQLITE_IOERR_WRITE};

use crate::StoreError;
use crate::failure::Failure;

pub(crate) fn explain(failure: Failure, file: &Path) -> StoreError {
    let cure = "Check that its folder is writable and not locked, or set TENUTO_HOME to another.";
    failure.explain(&file.to_string_lossy(), cure)
}

impl From<rusqlite::Error> for Failure {
    fn from(cause: rusqlite::Error) -> Self {
        let kind = match cause.sqlite_error().map(|error| (error.code, error.extended_code.get())) {
            // A quota or a limit on file size shows as a failed write, or as a failure to size the log's index.
            Some((Code::DiskFull, _)) => Self::Full,
            Some((_, SQLITE_IOERR_WRITE | SQLITE_IOERR_SHMOPEN | SQLITE_IOERR_SHMSIZE)) => Self::Full,
            // Whatever did not come from SQLite itself is a value that is not what the format says.
            Some((Code::DatabaseCorrupt | Code::NotADatabase, _) | (_, SQLITE_ERROR)) | None => Self::Damaged,
            Some(_) => Self::Unusable,
        };
        kind(cause.to_string())
    }
}
