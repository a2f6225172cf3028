//! Wakes a waiter when a file appears, is replaced, is touched or goes, in whichever process.

#[cfg(target_os = "linux")]
mod inotify;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::task::Waker;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, utimensat};
use tollgate_sync::{Notifier, lock};

/// The waiters of each file that this process has watched or changed. There are only a few files.
static FILES: Mutex<Vec<(PathBuf, Notifier)>> = Mutex::new(Vec::new());

/// Wakes `waker` whenever `file` may have changed, for as long as the caller keeps it. Neither the
/// file nor its folder has to exist yet.
///
/// Returns false if only this process's changes will be reported. The caller must then poll.
pub fn subscribe(file: &Path, waker: &Arc<Waker>) -> bool {
    let Ok(file) = std::path::absolute(file) else {
        return false;
    };
    notifier_of(&file).subscribe(waker);
    watch_other_processes(&file)
}

/// Wakes those who watch `file`, after a change that was written in place.
pub fn touch(file: &Path) {
    let now = Timespec {
        tv_sec: 0,
        tv_nsec: UTIME_NOW,
    };
    let times = Timestamps {
        last_access: now,
        last_modification: now,
    };
    // The file is not opened, since closing it again would release SQLite's locks on it.
    _ = utimensat(CWD, file, &times, AtFlags::empty());
    notify(file);
}

/// Wakes those in this process who watch `file`.
pub(crate) fn notify(file: &Path) {
    if let Ok(file) = std::path::absolute(file) {
        notifier_of(&file).notify();
    }
}

fn notifier_of(file: &Path) -> Notifier {
    let mut files = lock(&FILES);
    if let Some((_, notifier)) = files.iter().find(|(known, _)| known == file) {
        return notifier.clone();
    }
    let notifier = Notifier::default();
    files.push((file.into(), notifier.clone()));
    notifier
}

#[cfg(target_os = "linux")]
use inotify::watch as watch_other_processes;

#[cfg(not(target_os = "linux"))]
fn watch_other_processes(_file: &Path) -> bool {
    false
}
