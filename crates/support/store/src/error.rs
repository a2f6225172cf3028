//! What can be wrong with a database, and the fix for each.

use std::fmt;
use std::io::{self, ErrorKind};

use rusqlite::ErrorCode;

const RESTORE: &str = "restore it, or move it away to start afresh";
const CHECK_OWNER: &str = "check who owns it, or set TOLLGATE_STATE_DIR";
const MAKE_ROOM: &str = "check the disk's free space, and the limit on a file's size (`ulimit -f`)";

#[derive(Debug)]
pub(crate) enum StoreError {
    Sqlite(rusqlite::Error),
    Io(io::Error),
    Emptied,
    Truncated,
    Damaged(String),
    ReadOnly,
    Replaced,
    Newer { found: usize, known: usize },
}

impl StoreError {
    /// Whether the file or the disk is at fault, rather than one statement.
    pub(crate) fn is_of_storage(&self) -> bool {
        !matches!(self, Self::Sqlite(_)) || self.fix().is_some()
    }

    fn fix(&self) -> Option<&'static str> {
        match self {
            Self::Sqlite(error) => match error.sqlite_error_code()? {
                ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt => Some(RESTORE),
                ErrorCode::CannotOpen | ErrorCode::ReadOnly => Some(CHECK_OWNER),
                ErrorCode::DiskFull | ErrorCode::SystemIoFailure => Some(MAKE_ROOM),
                _ => None,
            },
            Self::Io(error) if error.kind() == ErrorKind::StorageFull => Some(MAKE_ROOM),
            Self::Io(_) | Self::ReadOnly => Some(CHECK_OWNER),
            Self::Emptied | Self::Truncated | Self::Damaged(_) => Some(RESTORE),
            Self::Replaced => {
                Some("the next try uses the file that is there now, or starts afresh")
            }
            Self::Newer { .. } => Some("upgrade tollgate"),
        }
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(error) => write!(out, "{error}"),
            Self::Io(error) => write!(out, "{error}"),
            Self::Emptied => write!(out, "it has been emptied"),
            Self::Truncated => write!(out, "it has been truncated"),
            Self::Damaged(finding) => write!(out, "it is damaged ({finding})"),
            Self::ReadOnly => write!(out, "it cannot be written"),
            Self::Replaced => write!(out, "it was removed or replaced while in use"),
            Self::Newer { found, known } => write!(
                out,
                "its format is version {found}, and this build knows {known}"
            ),
        }?;
        self.fix().map_or(Ok(()), |fix| write!(out, "; {fix}"))
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
