//! What can be known of a database's file without opening it.
//!
//! Closing a file that SQLite has open would drop this process's locks on it, so only SQLite may
//! open one.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::StoreError;

/// SQLite's smallest page.
const MIN_LENGTH: u64 = 512;

/// It differs once the file is written, cut, replaced, or given another owner or mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileStamp {
    device: u64,
    inode: u64,
    length: u64,
    changed: (i64, i64),
}

impl FileStamp {
    /// `None` if there is no such file.
    pub(crate) fn of(path: &Path) -> io::Result<Option<Self>> {
        let about = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {
                return Ok(None);
            }
            about => about?,
        };
        let changed = (about.ctime(), about.ctime_nsec());
        Ok(Some(Self {
            device: about.dev(),
            inode: about.ino(),
            length: about.len(),
            changed,
        }))
    }

    pub(crate) fn is_same_file(&self, other: &Self) -> bool {
        self.device == other.device && self.inode == other.inode
    }

    /// SQLite takes an empty file for a new database, and deletes its log, so it must not be shown
    /// one.
    pub(crate) fn check_length(&self) -> Result<(), StoreError> {
        match self.length {
            0 => Err(StoreError::Emptied),
            1..MIN_LENGTH => Err(StoreError::Truncated),
            _ => Ok(()),
        }
    }
}
