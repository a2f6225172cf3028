//! What Tollgate's device families share.
//!
//! The operator declares each device by name. A family implements [`Device`] for one declaration,
//! and [`Family`] makes its devices into tools and into the layer 3 guard of those tools.
#![forbid(unsafe_code)]

mod args;
mod catalogue;
mod family;
mod node;
mod section;
mod terms;

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

pub use args::{Args, MOST_BYTES, MOST_WAIT, hex};
pub use catalogue::{Catalogue, Param, Tool};
pub use family::{Device, Family, Weight};
pub use node::{Node, pi_model};
pub use section::Section;
pub use terms::{Seconds, Terms};
use tollgate_kernel::{Cancel, Error};

/// Locks `mutex`, even after a panic: a device must stay within reach.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits for a device that another call is using, unless it is time to stop first.
pub fn take_turn<'a, T>(mutex: &'a Mutex<T>, cancel: &Cancel) -> Result<MutexGuard<'a, T>, Error> {
    loop {
        cancel.check()?;
        match mutex.try_lock() {
            Ok(guard) => return Ok(guard),
            Err(TryLockError::Poisoned(guard)) => return Ok(guard.into_inner()),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}

/// What is in `slot`, which `open` fills the first time. A failure leaves it empty, for the next
/// call to try again.
pub fn opened<T, E>(
    slot: &mut Option<T>,
    open: impl FnOnce() -> Result<T, E>,
) -> Result<&mut T, E> {
    let handle = slot.take().map_or_else(open, Ok)?;
    Ok(slot.insert(handle))
}
