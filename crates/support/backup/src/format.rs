//! A backup is a tar file, compressed with gzip. It holds only regular files: the opening, those of
//! the state folder, and the totals.

use serde::{Deserialize, Serialize};

pub(crate) const VERSION: u64 = 1;
/// The first file, which holds an [`Opening`].
pub(crate) const OPENING: &str = "tollgate-backup.json";
/// The folder of the state folder's files.
pub(crate) const STATE: &str = "state";
/// The last file, which holds the [`Totals`].
pub(crate) const TOTALS: &str = "totals.json";

pub(crate) const MAX_FILES: u64 = 1_000_000;
pub(crate) const MAX_DEPTH: usize = 64;
pub(crate) const MAX_PATH_BYTES: usize = 2048;

#[derive(Serialize, Deserialize)]
pub(crate) struct Opening {
    pub(crate) version: u64,
}

/// How much of a state folder a backup holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Totals {
    /// The number of files.
    pub files: u64,
    /// Their size before compression.
    pub bytes: u64,
}

impl Totals {
    pub(crate) fn add(&mut self, bytes: u64) {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

/// Only its owner can use a file. A program stays one.
pub(crate) fn private(mode: u32) -> u32 {
    0o600 | mode & 0o100
}
