//! Ties approvals to a process. It locks a file, and the system unlocks that however it ends.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use tollgate_kernel::digest;

use crate::now;

/// This process's lock.
pub(crate) struct Holder {
    pub(crate) name: String,
    _lock: File,
}

impl Holder {
    /// `seed` is random, so that no later process takes the same name.
    pub(crate) fn new(folder: &Path, seed: &str) -> io::Result<Self> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)?;
        // No process may clear away another's file between its making and its locking.
        let folder_lock = File::open(folder)?;
        folder_lock.lock()?;
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if !is_locked(&path) {
                _ = fs::remove_file(path);
            }
        }
        let name = digest(format!("{seed} {} {}", std::process::id(), now()));
        let lock = File::create_new(folder.join(&name))?;
        lock.lock()?;
        Ok(Self { name, _lock: lock })
    }
}

/// Whether the process that made this file still runs.
pub(crate) fn is_locked(file: &Path) -> bool {
    File::open(file)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
