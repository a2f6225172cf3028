//! What a backup leaves out. Whatever is not named here is kept, so no new store can be forgotten.

use std::path::{Path, PathBuf};

/// The home folders of confined programs. Those choose the names there, and what they lead to.
const HOMES: &str = "homes";
/// Package caches, and what is true only of this machine and its running processes.
const LOCAL: [&str; 6] = [
    "caches",
    "sandbox-passes",
    "standing-holders",
    "running",
    "checkpoints/running",
    "git/running",
];
/// Locks, drafts, SQLite's side files, and requests to a process.
const PASSING_ENDS: [&str; 7] = [".lock", ".tmp", ".new", ".off", "-wal", "-shm", "-journal"];
/// How the paths of other drafts start.
const DRAFTS: [&str; 4] = [
    "checkpoints/objects/draft-",
    "calls-",
    "stopped.",
    "stops.json.",
];
/// Package caches in a home folder.
const HOME_CACHES: [&str; 5] = [".cache", ".npm", ".cargo/registry", ".cargo/git", "go/pkg"];

/// `path` starts at the state folder.
pub(crate) fn is_left_out(path: &Path) -> bool {
    if let Ok(in_homes) = path.strip_prefix(HOMES) {
        let in_home: PathBuf = in_homes.iter().skip(1).collect();
        return HOME_CACHES.iter().any(|cache| in_home == Path::new(cache));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    LOCAL.iter().any(|local| path == Path::new(local))
        || ["lock", "lost+found"].contains(&&*name)
        || PASSING_ENDS.iter().any(|end| name.ends_with(end))
        || DRAFTS
            .iter()
            .any(|start| path.to_string_lossy().starts_with(start))
}

/// Whether it is one of Tollgate's own databases.
pub(crate) fn is_database(path: &Path) -> bool {
    let is_at_top = path.parent() == Some(Path::new(""));
    is_at_top && path.extension().is_some_and(|it| it == "db")
        || path == Path::new("checkpoints/index.db")
}
