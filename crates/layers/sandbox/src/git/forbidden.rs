//! The forbidden paths that git may track. It cannot read them, and so cannot tell that they are
//! unchanged.

use std::path::{Path, PathBuf};

use tollgate_git::ExternalRepository;

use crate::host::Host;

/// Bounds the work before each reader that runs git.
const MAX_ENTRIES: usize = 1000;

/// Whether git may track files under `path`.
pub(crate) fn may_track(host: &Host, path: &Path) -> bool {
    match &host.repository {
        Some(ExternalRepository::Enclosing { top, .. }) if path.starts_with(top) => true,
        _ => host.writable.holds(path),
    }
}

/// The forbidden files, and those in forbidden folders, without Tollgate's own.
pub(crate) fn forbidden_files(host: &Host) -> Vec<PathBuf> {
    let is_own = |path: &Path| host.rules.controls().any(|control| control == path);
    let forbidden = host
        .rules
        .forbidden()
        .filter(|path| may_track(host, path) && !is_own(path));
    let mut paths: Vec<PathBuf> = forbidden.map(Path::to_owned).collect();
    let mut next = 0;
    while let Some(path) = paths.get(next) {
        if !path.is_symlink()
            && let Ok(entries) = path.read_dir()
        {
            let room = MAX_ENTRIES.saturating_sub(paths.len());
            paths.extend(entries.flatten().take(room).map(|entry| entry.path()));
        }
        next += 1;
    }
    paths.retain(|path| path.symlink_metadata().is_ok_and(|found| found.is_file()));
    paths
}
