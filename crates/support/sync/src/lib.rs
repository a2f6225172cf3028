//! Locks, and waits that a cancellation ends at once.
//!
//! A [`Flag`] cancels work, and a [`Notifier`] tells waiters that some state has changed. Work that
//! waits does so through [`wait_for`], [`sleep`], a [`Receiver`] or a [`Poller`]. Each of
//! those subscribes to its [`Cancel`](tollgate_kernel::Cancel) token, and sleeps until it is woken.
#![forbid(unsafe_code)]

mod channel;
mod descriptor;
mod notifier;
mod wait;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use channel::{Receiver, Sender, channel, in_background};
pub use descriptor::Poller;
pub use notifier::{Flag, Notifier};
pub use wait::{Subscription, sleep, wait_for};

/// Locks a mutex, even one that a panic has poisoned. Clean-up after a panic needs the state too.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
