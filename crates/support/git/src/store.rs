//! The folder that holds a record of each running command, for all of a user's runtimes.
//!
//! Commands that can write the same repository share their snapshots through it. Otherwise one
//! would take what another has just planted for the user's own. The records also outlast a runtime
//! that is killed.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};
use tollgate_kernel::digest;

use crate::approval::Approvals;
use crate::scope::Scope;
use crate::snapshot::Snapshot;

const RUNNING: &str = "running";
const RECORD: &str = "record.json";

/// All that is needed to review one command.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) scope: Scope,
    pub(crate) snapshot: Snapshot,
    pub(crate) approvals: Approvals,
}

/// A command that has begun and has not had its last review.
pub(crate) struct Entry {
    pub(crate) path: PathBuf,
    pub(crate) record: Record,
    /// Whether its runtime has died.
    pub(crate) is_abandoned: bool,
}

/// The folder, locked against other threads and processes until this is dropped.
pub(crate) struct Store {
    folder: PathBuf,
    _lock: File,
}

/// Whether any command is on record. This takes no lock and makes no file.
pub(crate) fn has_entries(folder: &Path) -> bool {
    folder
        .join(RUNNING)
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some())
}

pub(crate) fn backups_folder(folder: &Path) -> PathBuf {
    folder.join("reverted")
}

impl Store {
    pub(crate) fn open(folder: &Path) -> io::Result<Self> {
        // A config may hold a password.
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder.join(RUNNING))?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        Ok(Self {
            folder: folder.to_owned(),
            _lock: lock,
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Returns the path of the new entry, and a lock. The entry counts as abandoned once that is
    /// released.
    pub(crate) fn add(&self, record: &Record) -> io::Result<(PathBuf, File)> {
        let entry = TempDir::with_prefix_in("command-", self.folder.join(RUNNING))?;
        let lock = File::open(entry.path())?;
        lock.lock()?;
        self.save(entry.path(), record)?;
        Ok((entry.keep(), lock))
    }

    pub(crate) fn save(&self, entry: &Path, record: &Record) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(entry)?;
        file.write_all(&serde_json::to_vec(record)?)?;
        file.persist(entry.join(RECORD))?;
        Ok(())
    }

    pub(crate) fn remove(&self, entry: &Path) -> io::Result<()> {
        fs::remove_dir_all(entry)
    }

    pub(crate) fn entries(&self) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in self.folder.join(RUNNING).read_dir()? {
            let path = entry?.path();
            let bytes = match fs::read(path.join(RECORD)) {
                // Its runtime died before the command began, or after the review.
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    self.remove(&path)?;
                    continue;
                }
                bytes => bytes?,
            };
            let record = serde_json::from_slice(&bytes).map_err(|_| {
                let fix = "check the hooks and config of the workspace that was in use, then \
                           remove that folder";
                io::Error::other(format!(
                    "the record of an earlier command in {path:?} is damaged; {fix}"
                ))
            })?;
            let is_abandoned = File::open(&path)?.try_lock().is_ok();
            entries.push(Entry {
                path,
                record,
                is_abandoned,
            });
        }
        Ok(entries)
    }

    /// Keeps the summary of a review that no command's result could carry, for the next one in that
    /// workspace.
    pub(crate) fn add_unreported(&self, scope: &Scope, summary: &str) -> io::Result<()> {
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(self.unreported_path(scope))?;
        writeln!(file, "tollgate: an earlier command was cut off; {summary}")
    }

    pub(crate) fn take_unreported(&self, scope: &Scope) -> Option<String> {
        let path = self.unreported_path(scope);
        let text = fs::read_to_string(&path).ok()?;
        fs::remove_file(path).ok().map(|()| text)
    }

    fn unreported_path(&self, scope: &Scope) -> PathBuf {
        self.folder.join(format!(
            "unreported-{:.16}.txt",
            digest(format!("{:?}", scope.root()))
        ))
    }
}
