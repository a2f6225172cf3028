//! One service to a state folder. The system lets go of the lock however the process ends.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use tollgate_kernel::Error;

const NAME: &str = "serve.lock";
const RETRY_DELAY: Duration = Duration::from_millis(50);

/// Holds the lock until the file is dropped.
pub(crate) fn take(state: &Path) -> Result<File, Error> {
    let path = state.join(NAME);
    let problem = |error| Error::new(format!("cannot lock {path:?}: {error}"));
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(state)
        .map_err(problem)?;
    let file = File::options()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(&path)
        .map_err(problem)?;
    // Another process holds it for a moment when it only looks.
    for _ in 0..10 {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(RETRY_DELAY),
            Err(TryLockError::Error(error)) => return Err(problem(error)),
        }
    }
    Err(Error::new(format!(
        "another `tollgate serve` is using {state:?}; end it, or set TOLLGATE_STATE_DIR"
    )))
}

/// Whether a service is running in the folder `state`.
pub fn is_serving(state: &Path) -> bool {
    File::open(state.join(NAME))
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
