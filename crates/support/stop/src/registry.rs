//! Which processes are running, so that a stop can say which it reached.
//!
//! Each keeps a file locked, and the system lets go of that lock however the process ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::make_folder;

const FOLDER: &str = "running";
const EXTENSION: &str = "json";

/// A running Tollgate.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Process {
    /// When it started, in milliseconds since 1970.
    pub started: u64,
    /// Its process id.
    pub pid: u32,
    /// Its command, such as `serve` or `mcp`.
    pub command: String,
    /// Its state folder.
    pub state: String,
}

/// Keeps this process on the list.
pub struct Registration(Vec<(PathBuf, File)>);

impl Registration {
    /// A folder that cannot be written is passed over: the process obeys a stop all the same.
    pub(crate) fn new<'a>(
        folders: impl Iterator<Item = &'a Path>,
        command: &str,
        state: &Path,
    ) -> Self {
        let process = Process {
            started: tollgate_system::now(),
            pid: std::process::id(),
            command: command.into(),
            state: state.display().to_string(),
        };
        Self(
            folders
                .filter_map(|folder| enter(folder, &process).ok())
                .collect(),
        )
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        for (path, _) in &self.0 {
            _ = fs::remove_file(path);
        }
    }
}

/// The processes that are registered in any of `folders`, oldest first.
pub(crate) fn list<'a>(folders: impl Iterator<Item = &'a Path>) -> Vec<Process> {
    let mut processes = Vec::new();
    for process in folders.flat_map(sweep).filter_map(read) {
        // A process is registered in each of its folders.
        if let Err(place) = processes.binary_search(&process) {
            processes.insert(place, process);
        }
    }
    processes
}

fn read(file: PathBuf) -> Option<Process> {
    serde_json::from_str(&fs::read_to_string(file).ok()?).ok()
}

fn enter(folder: &Path, process: &Process) -> io::Result<(PathBuf, File)> {
    sweep(folder);
    make_folder(&folder.join(FOLDER))?;
    // It gets its extension only once it is locked, so that no sweep takes it for a dead process's.
    let draft = folder
        .join(FOLDER)
        .join(format!("{}-{}", process.pid, process.started));
    let path = draft.with_extension(EXTENSION);
    let mut file = File::create_new(&draft)?;
    let filled = file
        .lock()
        .and_then(|()| file.write_all(&serde_json::to_vec(process)?));
    filled
        .and_then(|()| fs::rename(&draft, &path))
        .inspect_err(|_| _ = fs::remove_file(&draft))?;
    Ok((path, file))
}

/// Removes the files of processes that were killed, and returns the others.
fn sweep(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.join(FOLDER).read_dir() else {
        return Vec::new();
    };
    let mut alive = Vec::new();
    for entry in entries.flatten() {
        let path = entry.path();
        if path.extension() != Some(EXTENSION.as_ref()) {
            continue;
        }
        let Ok(file) = File::open(&path) else {
            continue;
        };
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => alive.push(path),
            _ => _ = fs::remove_file(path),
        }
    }
    alive
}
