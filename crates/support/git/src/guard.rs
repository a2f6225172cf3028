//! Takes a snapshot of the protected files before a command, and reviews them after it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tempfile::TempDir;
use tollgate_kernel::Error;

use crate::approval::Approvals;
use crate::disk::Disk;
use crate::protected::{Finder, ProtectedFiles};
use crate::recovery::{is_unreachable, recover, revert, share};
use crate::scope::Scope;
use crate::search::Search;
use crate::snapshot::Snapshot;
use crate::store::{self, Entry, Record, Store};
use crate::watchdog::Watchdog;

/// Sees that no hook, and no setting that runs a program, outlasts a command without approval.
pub struct Guard {
    finder: Finder,
    /// The store's folder, if there is a state folder to hold it.
    durable: Option<PathBuf>,
    temporary: OnceLock<TempDir>,
    watchdog: Watchdog,
}

/// A command that is being watched. It must be [finished](Self::finish), however the command ends.
#[must_use]
pub struct Watch<'a> {
    search: &'a Search,
    folder: PathBuf,
    entry: PathBuf,
    _lock: File,
    /// A copy, in case the store cannot be used after the command.
    record: Record,
    /// What was reverted after an earlier command, whose runtime was killed.
    pub earlier_summary: Option<String>,
}

impl Guard {
    /// A guard over `scope`. Its snapshots are temporary, unless it is [given a
    /// folder](Self::keep_state_in).
    pub fn new(scope: Scope) -> Self {
        Self {
            finder: Finder::new(scope),
            durable: None,
            temporary: OnceLock::new(),
            watchdog: Watchdog::default(),
        }
    }

    /// Keeps the snapshots under `state`, and reviews what a runtime that was killed has left
    /// there.
    pub fn keep_state_in(&mut self, state: &Path) {
        let folder = state.join("git");
        if store::has_entries(&folder) {
            // The next writer tries again, and does not run if that fails too.
            _ = Store::open(&folder).and_then(|store| recover(&store));
        }
        self.durable = Some(folder);
    }

    /// The protected files as they are now.
    pub fn protected_files(&self) -> ProtectedFiles {
        self.finder.files()
    }

    /// Starts to watch a command. If this fails, the command must not run.
    pub fn watch(&self, approvals: Approvals) -> Result<Watch<'_>, Error> {
        let folder = self
            .folder()
            .map_err(|error| Error::new(format!("cannot make a temporary folder: {error}")))?;
        self.begin(&folder, approvals).map_err(|error| {
            Error::new(format!(
                "the command did not run, as git's hooks cannot be recorded in {folder:?}: {error}"
            ))
        })
    }

    fn folder(&self) -> io::Result<PathBuf> {
        if let Some(folder) = &self.durable {
            return Ok(folder.clone());
        }
        let made = TempDir::with_prefix("tollgate-git-")?;
        Ok(self.temporary.get_or_init(|| made).path().join("store"))
    }

    fn begin(&self, folder: &Path, approvals: Approvals) -> io::Result<Watch<'_>> {
        let Finder { scope, search } = &self.finder;
        let store = Store::open(folder)?;
        self.watchdog.start(folder)?;
        recover(&store)?;

        let mut snapshot = Snapshot::take(&Disk::new(scope), search);
        // What a running command has done so far is not the user's.
        for Entry { record: other, .. } in store.entries()? {
            snapshot.copy_overlap(&other.snapshot, [scope, &other.scope]);
        }
        let record = Record {
            scope: scope.clone(),
            snapshot,
            approvals,
        };
        let (entry, lock) = store.add(&record)?;
        let earlier_summary = store.take_unreported(scope);
        Ok(Watch {
            search,
            folder: folder.to_owned(),
            entry,
            _lock: lock,
            record,
            earlier_summary,
        })
    }
}

impl Watch<'_> {
    /// Reverts what nobody approved while the command still runs, and says what that was.
    pub fn review(&mut self) -> Option<String> {
        // What cannot be done now is left to `finish`.
        if is_unreachable(&self.record.scope) {
            return None;
        }
        let (store, mut others) = open_with_entries(&self.folder).ok()?;
        let mut stored = others.extract_if(.., |other| other.path == self.entry);
        self.record = stored.next()?.record;
        drop(stored);
        let before = serde_json::to_vec(&self.record).ok();
        let summary = revert(&mut self.record, &others, self.search, &self.folder);
        // A job runs for hours, and an SD card should not be written to each second.
        if serde_json::to_vec(&self.record).ok() != before {
            // If either fails an old snapshot stays, and it allows no more than the new one.
            _ = store.save(&self.entry, &self.record);
            _ = share(&store, &self.record, &mut others);
        }
        summary
    }

    /// Reverts what nobody approved, and says what that was. Every process of the command must have
    /// ended.
    pub fn finish(mut self) -> Option<String> {
        if is_unreachable(&self.record.scope) {
            let message = "git's hooks cannot be checked until the folders above the workspace \
                           can be entered";
            return Some(message.into());
        }
        let Ok((store, mut others)) = open_with_entries(&self.folder) else {
            return revert(&mut self.record, &[], self.search, &self.folder);
        };
        // Other commands have kept the stored record up to date with their approved changes.
        let stored = others
            .extract_if(.., |other| other.path == self.entry)
            .last();
        let mut record = stored.map_or(self.record, |entry| entry.record);
        let summary = revert(&mut record, &others, self.search, &self.folder);
        // If either fails an old snapshot stays, and it allows no more than the new one.
        _ = share(&store, &record, &mut others);
        _ = store.remove(&self.entry);
        summary
    }
}

fn open_with_entries(folder: &Path) -> io::Result<(Store, Vec<Entry>)> {
    let store = Store::open(folder)?;
    let entries = store.entries()?;
    Ok((store, entries))
}
