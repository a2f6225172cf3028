//! Removes the caches that are no longer used, or have grown too large.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::LEASE;
use crate::space::Scratch;

const DAY: Duration = Duration::from_secs(24 * 3600);
const MAX_IDLE: Duration = Duration::from_secs(30 * DAY.as_secs());
const MAX_BYTES: u64 = 20 << 30;
/// Nor may one cache take more than one part in this many of its disk.
const DISK_SHARE: u64 = 10;

/// At most once a day, since it measures every cache.
pub(super) fn if_due(base: &Path) {
    let stamp = base.join("pruned");
    if age(&stamp).is_some_and(|age| age < DAY) {
        return;
    }
    if File::create(stamp)
        .and_then(|file| file.set_modified(SystemTime::now()))
        .is_ok()
    {
        let disk =
            rustix::fs::statvfs(base).map(|disk| disk.f_blocks.saturating_mul(disk.f_frsize));
        prune(
            base,
            disk.map_or(MAX_BYTES, |bytes| MAX_BYTES.min(bytes / DISK_SHARE)),
        );
    }
}

fn prune(base: &Path, max_bytes: u64) {
    for entry in base.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == LEASE) {
            // One that is in use, or cannot be removed, is left for another day.
            _ = prune_one(&path, max_bytes);
        }
    }
}

fn prune_one(lease: &Path, max_bytes: u64) -> io::Result<()> {
    let lock = File::open(lease)?;
    lock.try_lock()?;
    let folder = lease.with_extension("");
    let workspace = PathBuf::from(OsString::from_vec(fs::read(lease)?));
    let is_wanted = workspace.exists() && age(lease).is_none_or(|age| age < MAX_IDLE);
    if is_wanted && fits(&folder, max_bytes).unwrap_or(false) {
        return Ok(());
    }
    if folder.exists() {
        drop(Scratch::claim(folder.clone())?);
    }
    if !folder.exists() {
        fs::remove_file(lease)?;
    }
    Ok(())
}

fn fits(folder: &Path, max_bytes: u64) -> io::Result<bool> {
    let mut bytes = 0_u64;
    let mut pending = vec![folder.to_owned()];
    while bytes <= max_bytes
        && let Some(folder) = pending.pop()
    {
        for entry in folder.read_dir()? {
            let entry = entry?;
            let found = entry.metadata()?;
            bytes = bytes.saturating_add(found.blocks().saturating_mul(512));
            pending.extend(found.is_dir().then(|| entry.path()));
        }
    }
    Ok(bytes <= max_bytes)
}

fn age(file: &Path) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_goes_if_it_is_idle_orphaned_or_large_and_not_in_use() {
        let base = tempfile::tempdir().unwrap();
        let make = |name: &str, workspace: &Path, bytes: usize, idle: Duration| {
            let folder = base.path().join(name);
            fs::create_dir_all(folder.join("deep")).unwrap();
            let bytes = Vec::from_iter((0..bytes).map(|at| (at.wrapping_mul(at) >> 3) as u8));
            fs::write(folder.join("deep/file"), bytes).unwrap();
            std::os::unix::fs::symlink(base.path(), folder.join("link")).unwrap();
            let lease = folder.with_extension(LEASE);
            fs::write(&lease, workspace.as_os_str().as_encoded_bytes()).unwrap();
            let file = File::options().write(true).open(lease).unwrap();
            file.set_modified(SystemTime::now() - idle).unwrap();
            file
        };
        make("kept", base.path(), 10, DAY);
        make("idle", base.path(), 10, MAX_IDLE + DAY);
        make("orphan", &base.path().join("gone"), 10, DAY);
        make("large", base.path(), 2 << 20, DAY);
        let running = make("running", base.path(), 2 << 20, MAX_IDLE + DAY);
        running.lock_shared().unwrap();
        prune(base.path(), 1 << 20);
        let entries = base.path().read_dir().unwrap().flatten();
        let mut left = Vec::from_iter(entries.map(|entry| entry.file_name()));
        left.sort();
        assert_eq!(left, ["kept", "kept.lease", "running", "running.lease"]);
    }
}
