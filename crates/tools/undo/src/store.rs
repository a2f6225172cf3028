//! The folder that holds all workspaces' checkpoints: a database, large files, and locks.
//!
//! Content is stored once, under its hash. Small files are rows, since making a file for each
//! would take longer than reading them does.

use std::fmt::Display;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rusqlite::{Connection, OptionalExtension, params};
use tollgate_kernel::{Cancel, Error};
use tollgate_store::Database;
use tollgate_sync::{in_background, lock};

use crate::tree::{Folder, Hash};

/// Larger content is a file of its own, which a file system may share with the original.
pub(crate) const MAX_ROW_BYTES: u64 = 1 << 20;
const MAX_BATCH_BYTES: usize = 8 << 20;
/// What must stay free, so that a call's changes can still be entered after it.
const MIN_FREE_BYTES: u64 = 8 << 20;

pub(crate) struct Store {
    folder: PathBuf,
    pub(crate) database: Database,
}

/// A lock on a file, which ends with its process.
pub(crate) struct Lock(File);

/// Content on its way into the store. Nothing may refer to it before [`Batch::finish`].
pub(crate) struct Batch<'a> {
    store: &'a Store,
    waiting: Mutex<Rows>,
}

#[derive(Default)]
struct Rows {
    rows: Vec<(Hash, u64, Option<Vec<u8>>)>,
    bytes: usize,
}

impl Store {
    pub(crate) fn new(folder: PathBuf) -> Self {
        let migrations = &[include_str!("schema-1.sql")];
        let database = Database::new(folder.join("index.db"), "the checkpoints", migrations);
        Self { folder, database }
    }

    pub(crate) fn exists(&self) -> bool {
        self.database.path().exists()
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Keeps other threads and processes out. It is never held while a tool runs.
    pub(crate) fn lock(&self, cancel: &Cancel) -> Result<Lock, Error> {
        for name in ["objects", "running"] {
            let made = DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(self.folder.join(name));
            made.map_err(|error| self.failed(error))?;
        }
        let file = self.create(&self.folder.join("lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Lock(file)),
            Err(TryLockError::Error(error)) => Err(self.failed(error)),
            Err(TryLockError::WouldBlock) => {
                in_background(cancel, move || file.lock().map(|()| Lock(file)))?
                    .map_err(|error| self.failed(error))
            }
        }
    }

    /// The lock that a running call holds, or `None` if it is held.
    pub(crate) fn lock_call(&self, id: &str) -> Result<Option<Lock>, Error> {
        let file = self.create(&self.call_file(id))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(self.failed(error)),
        }
    }

    pub(crate) fn forget_call(&self, id: &str) {
        // One that stays is empty.
        _ = fs::remove_file(self.call_file(id));
    }

    /// Fails unless the disk has room for `bytes` more.
    pub(crate) fn require_room(&self, bytes: u64) -> Result<(), Error> {
        let disk = rustix::fs::statvfs(&self.folder).map_err(|error| self.failed(error))?;
        let needed = bytes.saturating_add(MIN_FREE_BYTES);
        if disk.f_bavail.saturating_mul(disk.f_frsize) < needed {
            let cause = format!(
                "the disk is full; free {} MiB on it",
                needed.div_ceil(1 << 20)
            );
            return Err(self.failed(cause));
        }
        Ok(())
    }

    pub(crate) fn batch(&self) -> Batch<'_> {
        Batch {
            store: self,
            waiting: Mutex::default(),
        }
    }

    /// Content that is small enough to hold in memory.
    pub(crate) fn read(&self, hash: Hash) -> Result<Vec<u8>, Error> {
        let bytes = self
            .database
            .with(|connection| self.fetch(connection, hash))?;
        bytes.ok_or_else(|| self.damaged())
    }

    /// Writes content to an empty file, and fails unless it is what was saved.
    pub(crate) fn copy_to(&self, hash: Hash, file: &mut File) -> Result<(), Error> {
        let Ok(mut object) = File::open(self.object_file(hash)) else {
            return file.write_all(&self.read(hash)?).map_err(Error::new);
        };
        match copy(&mut object, file, u64::MAX).map_err(Error::new)? {
            (copied, _) if copied == hash => Ok(()),
            _ => Err(self.damaged()),
        }
    }

    /// `None` if a part of the tree is missing or damaged.
    pub(crate) fn tree(&self, hash: Hash) -> Result<Option<Arc<Folder>>, Error> {
        self.database.with(|connection| {
            let reading = connection.transaction()?;
            let mut failure = Ok(None);
            let tree = Folder::decode(hash, &mut |hash| {
                self.fetch(&reading, hash)
                    .map_err(|error| failure = Err(error))
                    .ok()?
            });
            failure.map(|none| tree.or(none))
        })
    }

    pub(crate) fn object_file(&self, hash: Hash) -> PathBuf {
        self.folder.join("objects").join(hex::encode(hash))
    }

    pub(crate) fn failed(&self, cause: impl Display) -> Error {
        Error::new(format!(
            "cannot use the checkpoints in {:?}: {cause}",
            self.folder
        ))
    }

    fn damaged(&self) -> Error {
        self.failed("the saved copy is missing or damaged")
    }

    fn fetch(&self, connection: &Connection, hash: Hash) -> rusqlite::Result<Option<Vec<u8>>> {
        let row: Option<Option<Vec<u8>>> = connection
            .prepare_cached("SELECT bytes FROM objects WHERE hash = ?")?
            .query_row([hash], |row| row.get(0))
            .optional()?;
        let bytes = row
            .flatten()
            .or_else(|| fs::read(self.object_file(hash)).ok());
        Ok(bytes.filter(|bytes| blake3::hash(bytes) == hash))
    }

    fn call_file(&self, id: &str) -> PathBuf {
        self.folder.join("running").join(id)
    }

    fn create(&self, path: &Path) -> Result<File, Error> {
        let mut options = File::options();
        options.read(true).write(true).create(true).mode(0o600);
        options.open(path).map_err(|error| self.failed(error))
    }
}

impl Batch<'_> {
    pub(crate) fn add(&self, bytes: Vec<u8>) -> Result<Hash, Error> {
        let hash = blake3::hash(&bytes).into();
        self.push(hash, bytes.len() as u64, Some(bytes))?;
        Ok(hash)
    }

    /// Saves up to `size` bytes of a large file. The copy is what is hashed, since the file may
    /// change meanwhile.
    pub(crate) fn add_file(&self, file: &mut File, size: u64) -> Result<(Hash, u64), Error> {
        let store = self.store;
        store.require_room(size)?;
        let draft = store
            .folder
            .join("objects")
            .join(format!("draft-{}", crate::new_id()?));
        let saved = copy(file, &mut store.create(&draft)?, size).and_then(|(hash, size)| {
            fs::rename(&draft, store.object_file(hash))?;
            Ok((hash, size))
        });
        let (hash, size) = saved.map_err(|error| {
            _ = fs::remove_file(&draft);
            store.failed(error)
        })?;
        // Its row is written at once, so that the limit counts it even if this scan is cut short.
        self.write(Rows {
            rows: vec![(hash, size, None)],
            bytes: 0,
        })?;
        Ok((hash, size))
    }

    pub(crate) fn finish(&self) -> Result<(), Error> {
        self.write(std::mem::take(&mut lock(&self.waiting)))
    }

    fn push(&self, hash: Hash, size: u64, bytes: Option<Vec<u8>>) -> Result<(), Error> {
        let mut waiting = lock(&self.waiting);
        waiting.bytes += bytes.as_ref().map_or(0, Vec::len) + size_of::<Hash>();
        waiting.rows.push((hash, size, bytes));
        if waiting.bytes < MAX_BATCH_BYTES {
            return Ok(());
        }
        let full = std::mem::take(&mut *waiting);
        drop(waiting);
        self.write(full)
    }

    fn write(&self, Rows { mut rows, bytes }: Rows) -> Result<(), Error> {
        if rows.is_empty() {
            return Ok(());
        }
        self.store.require_room(bytes as u64)?;
        // In the index's own order, each of its pages is written once.
        rows.sort_unstable_by_key(|(hash, ..)| *hash);
        self.store.database.with(|connection| {
            let writing = crate::history::write(connection)?;
            let mut insert = writing.prepare("INSERT OR IGNORE INTO objects VALUES (?, ?, ?)")?;
            for (hash, size, bytes) in &rows {
                insert.execute(params![hash, size.cast_signed(), bytes])?;
            }
            drop(insert);
            writing.commit()
        })
    }
}

impl Drop for Lock {
    /// A child that was forked meanwhile shares the file, so closing it would not be enough.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

/// Copies a file, by a reflink where that works, and returns the copy's hash and size.
fn copy(from: &mut File, to: &mut File, limit: u64) -> io::Result<(Hash, u64)> {
    #[cfg(target_os = "linux")]
    let is_shared = rustix::fs::ioctl_ficlone(&*to, &*from).is_ok();
    #[cfg(not(target_os = "linux"))]
    let is_shared = false;
    if !is_shared {
        io::copy(&mut from.take(limit), to)?;
    }
    to.rewind()?;
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(to)?;
    Ok((hasher.finalize().into(), hasher.count()))
}
