//! The stores that have lately failed in this process. Some faults, such as a full disk, show only
//! in a write.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tollgate_kernel::Error;
use tollgate_sync::lock;

use crate::stamp::FileStamp;

/// A store that is seldom written would otherwise count as failing long after the disk was cleared.
const MAX_AGE: Duration = Duration::from_secs(5 * 60);

/// By path, since the handle that is checked is seldom the one that failed.
static FAILURES: Mutex<BTreeMap<PathBuf, Failure>> = Mutex::new(BTreeMap::new());

struct Failure {
    error: Error,
    at: Instant,
    /// A failure says nothing of a file that has since been restored or moved away.
    file: Option<FileStamp>,
}

pub(crate) fn record(path: &Path, error: &Error) {
    let failure = Failure {
        error: error.clone(),
        at: Instant::now(),
        file: stamp(path),
    };
    lock(&FAILURES).insert(path.into(), failure);
}

/// A write has worked.
pub(crate) fn clear(path: &Path) {
    lock(&FAILURES).remove(path);
}

pub(crate) fn check(path: &Path) -> Result<(), Error> {
    let file = stamp(path);
    match lock(&FAILURES).get(path) {
        Some(failure) if failure.at.elapsed() < MAX_AGE && failure.file == file => {
            Err(failure.error.clone())
        }
        _ => Ok(()),
    }
}

fn stamp(path: &Path) -> Option<FileStamp> {
    FileStamp::of(path).ok().flatten()
}
