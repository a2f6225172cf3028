//! Checkpoints of the workspace, and taking changes back.
//!
//! [`Checkpointed`] saves what a call could change, runs it, and enters what did change.
//! [`Checkpoints`] lists, shows and undoes that, and [`UndoNotices`] tells the model.

mod api;
mod coverage;
mod diff;
mod disk;
mod fact;
mod history;
mod jobs;
mod notice;
mod prune;
mod record;
mod repository;
mod restore;
mod scan;
mod scope;
mod settings;
mod store;
mod tools;
mod tree;
mod undo;
mod workspaces;

use std::collections::VecDeque;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

pub use api::{Checkpoint, FileChange, LeftAlone, Uncovered, Undo, Undone, Which};
pub use notice::UndoNotices;
pub use settings::Settings;
use tollgate_kernel::{Cancel, Error};
use tollgate_paths::Rules;
use tollgate_secrets::Scanner;
use tollgate_system::now;
use tollgate_text::Secrets;
pub use tools::Checkpointed;
pub use workspaces::Workspaces;

use crate::store::Store;
use crate::tree::{Folder, Hash};

/// Is told how many bytes are saved so far, and is dropped at the end.
pub type Progress = Box<dyn Fn(u64) + Send + Sync>;

/// Records the undo of the checkpoint with this id, before it starts. An error stops the undo.
pub type Journal = Box<dyn Fn(&str, &Undo<'_>) -> Result<(), Error> + Send + Sync>;

/// The checkpoints of one workspace. Any number of threads and processes may share their store.
pub struct Checkpoints {
    /// Starts a bar over this many bytes, for a large first checkpoint.
    pub progress: Option<fn(u64) -> Progress>,
    /// Told of each undo.
    pub journal: Option<Journal>,
    /// Where the copies of reverted git hooks and settings are kept. Undo never brings one back.
    pub reverted: Option<PathBuf>,
    /// The jobs that calls start. Without them, a job's changes are not entered.
    pub jobs: Option<Arc<tollgate_jobs::Jobs>>,
    settings: Settings,
    store: Store,
    rules: Arc<Rules>,
    scanner: Arc<Scanner>,
    secrets: Secrets,
    /// The last whole tree, so that it need not be read from the store again.
    last: Mutex<Option<Arc<Folder>>>,
    /// The calls that were said to be covered, newest first.
    promises: Mutex<VecDeque<Hash>>,
    followed: Mutex<Vec<jobs::Followed>>,
    threads: OnceLock<rayon::ThreadPool>,
}

impl Checkpoints {
    /// For the workspace of `rules`, stored in `folder`, which those must forbid if it lies inside.
    /// Nothing is read or made yet.
    pub fn new(
        settings: &Settings,
        folder: PathBuf,
        rules: Arc<Rules>,
        scanner: Arc<Scanner>,
        secrets: Secrets,
    ) -> Self {
        Self {
            progress: None,
            journal: None,
            reverted: None,
            jobs: None,
            settings: settings.clone(),
            store: Store::new(folder),
            rules,
            scanner,
            secrets,
            last: Mutex::default(),
            promises: Mutex::default(),
            followed: Mutex::default(),
            threads: OnceLock::new(),
        }
    }

    /// Whether new checkpoints are to be taken. Old ones can be undone either way.
    pub fn is_enabled(&self) -> bool {
        self.settings.enabled != Some(false)
    }

    /// The newest `limit` checkpoints, of one session or of all, newest first.
    pub fn list(&self, session: Option<&str>, limit: usize) -> Result<Vec<Checkpoint>, Error> {
        self.select(|found| session.is_none_or(|id| found.session == id), limit)
    }

    /// One checkpoint.
    pub fn find(&self, which: Which<'_>) -> Result<Checkpoint, Error> {
        let found = self.select(|found| which.matches(found), 1)?.pop();
        found.ok_or_else(|| self.not_found(which))
    }

    fn select(
        &self,
        is_wanted: impl Fn(&Checkpoint) -> bool,
        limit: usize,
    ) -> Result<Vec<Checkpoint>, Error> {
        if !self.store.exists() {
            return Ok(Vec::new());
        }
        let _lock = self.open(&Cancel::default())?;
        self.query(|connection| {
            let all = history::all(connection, self.workspace())?.into_iter();
            let wanted = all
                .map(|stored| stored.summary)
                .filter(is_wanted)
                .take(limit);
            let with_files = |checkpoint: Checkpoint| {
                let files = history::files(&history::changes(connection, &checkpoint.id)?);
                Ok(Checkpoint {
                    files,
                    ..checkpoint
                })
            };
            wanted.map(with_files).collect()
        })
    }

    fn not_found(&self, which: Which<'_>) -> Error {
        let root = self.rules.root();
        Error::new(match which {
            Which::Id(id) => {
                format!("{root:?} has no checkpoint {id:?}; `tollgate changes` lists them")
            }
            _ if !self.is_enabled() => Uncovered::Off.to_string(),
            Which::Session(_) => "there is nothing to undo or show in this conversation".into(),
            Which::Newest => format!(
                "there is nothing to undo: no checkpoint of {root:?} is kept. A command's changes \
                in a folder that a tool can make again, such as node_modules, are left out"
            ),
        })
    }

    fn workspace(&self) -> &[u8] {
        self.rules.root().as_os_str().as_bytes()
    }

    fn query<T>(
        &self,
        work: impl FnOnce(&mut rusqlite::Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        self.store.database.with(work)
    }
}

fn new_id() -> Result<String, Error> {
    tollgate_system::random::<5>().map(hex::encode)
}
