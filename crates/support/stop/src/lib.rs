//! The switch that stops every Tollgate process of a user.
//!
//! It is on while a file named `stopped` exists, so it needs no running service and outlasts a
//! restart. A process looks for that file in its own state folder, and in one that all of the
//! user's processes share.

mod flag;
mod history;
mod registry;
mod rules;
pub mod watch;

use std::collections::BTreeSet;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::task::Waker;

use flag::StopFile;
pub use history::Change;
pub use registry::{Process, Registration};
use tollgate_kernel::{Cancel, CancelSource, Error, Layer, Request, Sender, Verdict};

/// The switch. As a layer, it blocks every call while it is on.
#[derive(Debug, Clone)]
pub struct Switch {
    state: PathBuf,
    shared: Option<PathBuf>,
}

impl Switch {
    /// The switch of this state folder.
    pub fn new(state: &Path) -> Self {
        Self {
            state: state.into(),
            shared: None,
        }
    }

    /// The same switch, joined to every other that names `folder` here.
    pub fn shared_through(mut self, folder: Option<PathBuf>) -> Self {
        self.shared = folder.filter(|folder| *folder != self.state);
        self
    }

    /// Stops everything until [`resume`](Self::resume). It fails only if no folder could be
    /// written: see [`unreached`](Self::unreached).
    pub fn stop(&self, by: &Sender) -> Result<Change, Error> {
        let change = Change {
            repeated: self.unreached().is_empty(),
            ..Change::now(true, by)
        };
        let flag = StopFile {
            change: change.clone(),
            folders: self.stopped_folders(),
        };
        let mut outcome = Ok(());
        for folder in self.folders() {
            if let Err(error) = flag.write(folder) {
                outcome = Err(Error::new(format!(
                    "cannot write {:?}: {error}",
                    flag::path(folder)
                )));
            }
        }
        if self.folders().all(|folder| !flag::exists(folder)) {
            outcome?;
        }
        self.remember(&change);
        Ok(change)
    }

    /// Lets calls run again. Returns nothing if nothing was stopped.
    pub fn resume(&self, by: &Sender) -> Result<Option<Change>, Error> {
        if !self.is_on() {
            return Ok(None);
        }
        for folder in self.stopped_folders() {
            let file = flag::path(&folder);
            if let Err(error) = std::fs::remove_file(&file) {
                let still_stops =
                    flag::exists(&folder) || (folder == self.state && flag::may_exist(&folder));
                if still_stops {
                    return Err(Error::new(format!("cannot remove {file:?}: {error}")));
                }
            }
        }
        let change = Change::now(false, by);
        self.remember(&change);
        Ok(Some(change))
    }

    /// Whether everything is stopped. A state folder that cannot be read counts as stopped. A
    /// shared one does not, since a service is often shut out of its user's home.
    pub fn is_on(&self) -> bool {
        flag::may_exist(&self.state) || self.shared.as_deref().is_some_and(flag::exists)
    }

    /// The stop that is in force.
    pub fn current(&self) -> Option<Change> {
        self.folders()
            .find_map(|folder| StopFile::read(folder).ok())
            .map(|flag| flag.change)
    }

    /// The latest stops and resumes, oldest first, so that a watcher misses none between two looks.
    pub fn history(&self) -> Vec<Change> {
        let mut changes: Vec<Change> = self
            .folders()
            .flat_map(history::read)
            .chain(self.current())
            .collect();
        let mut seen = BTreeSet::new();
        changes.retain(|change| seen.insert(change.id.clone()));
        changes.sort_by_key(|change| change.time);
        changes
    }

    /// Fails, with who stopped it and how to resume, while the switch is on.
    pub fn check(&self) -> Result<(), Error> {
        if !self.is_on() {
            return Ok(());
        }
        let reason = match self.current() {
            Some(change) => rules::stopped(&change.by),
            None => rules::unreadable(&flag::path(&self.state)),
        };
        Err(reason.into())
    }

    /// `cancel`, also cancelled while the switch is on.
    pub fn or_cancel(&self, cancel: &Cancel) -> Cancel {
        cancel.or_when(self.clone())
    }

    /// Lists this process for [`running`](Self::running), until the result is dropped.
    pub fn register(&self, command: &str) -> Registration {
        // A short command that keeps its state elsewhere should leave the home folder alone.
        let is_server = matches!(command, "serve" | "mcp" | "acp");
        let folders = self
            .folders()
            .filter(|folder| is_server || *folder == self.state || folder.is_dir());
        Registration::new(folders, command, &self.state)
    }

    /// The processes that are running.
    pub fn running(&self) -> Vec<Process> {
        registry::list(self.folders())
    }

    /// Those of them that the stop in force has reached.
    pub fn reached(&self) -> Vec<Process> {
        registry::list(self.folders().filter(|folder| flag::exists(folder)))
    }

    /// The folders in which the stop could not be written. A process that looks only there goes on.
    pub fn unreached(&self) -> Vec<&Path> {
        self.folders()
            .filter(|folder| !flag::exists(folder))
            .collect()
    }

    fn folders(&self) -> impl Iterator<Item = &Path> {
        self.shared
            .iter()
            .chain([&self.state])
            .map(PathBuf::as_path)
    }

    /// Our folders and those of earlier stops, so that one resume lifts a stop wherever it was
    /// made.
    fn stopped_folders(&self) -> Vec<PathBuf> {
        let earlier = self
            .folders()
            .filter_map(|folder| StopFile::read(folder).ok())
            .flat_map(|flag| flag.folders);
        let mut folders = Vec::from_iter(self.folders().map(PathBuf::from));
        for folder in earlier {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        folders
    }

    fn remember(&self, change: &Change) {
        for folder in self.folders() {
            // The switch has moved already, and a full disk must not make that look like a failure.
            _ = history::append(folder, change);
            watch::notify(&flag::path(folder));
        }
    }
}

/// Its subscribers are woken by each stop and resume, whichever process makes it.
impl CancelSource for Switch {
    fn is_cancelled(&self) -> bool {
        self.is_on()
    }

    fn subscribe(&self, waker: &Arc<Waker>) -> bool {
        let mut sees_everything = true;
        for folder in self.folders() {
            sees_everything &= watch::subscribe(&flag::path(folder), waker);
            sees_everything &= watch::subscribe(&history::path(folder), waker);
        }
        sees_everything
    }
}

impl Layer for Switch {
    fn number(&self) -> u8 {
        1
    }

    fn judge(&self, _: &Request<'_>) -> Result<Verdict, Error> {
        self.check().map(|()| Verdict::Pass)
    }
}

fn make_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
