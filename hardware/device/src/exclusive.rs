//! Gives a device to one call at a time.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, TryLockError};

use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{Notifier, lock, wait_for};

/// A mutex whose waiters can be cancelled. A panic does not poison it, since a device must stay
/// within reach.
#[derive(Default)]
pub struct Exclusive<T> {
    value: Mutex<T>,
    released: Notifier,
}

impl<T> Exclusive<T> {
    /// Wraps a value that nobody holds yet.
    pub fn new(value: T) -> Self {
        Self {
            value: Mutex::new(value),
            released: Notifier::default(),
        }
    }

    /// Waits for the value, unless it is time to stop first.
    pub fn acquire(&self, cancel: &Cancel) -> Result<ExclusiveGuard<'_, T>, Error> {
        let value = wait_for(&self.released, cancel, || match self.value.try_lock() {
            Ok(value) => Some(value),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        })?;
        let guard = self.guard(value);
        cancel.check()?;
        Ok(guard)
    }

    /// Waits for the value, however long that takes.
    pub fn lock(&self) -> ExclusiveGuard<'_, T> {
        self.guard(lock(&self.value))
    }

    fn guard<'a>(&'a self, value: MutexGuard<'a, T>) -> ExclusiveGuard<'a, T> {
        ExclusiveGuard {
            value,
            _released: NotifyOnDrop(&self.released),
        }
    }
}

/// Holds an [`Exclusive`] until it is dropped.
pub struct ExclusiveGuard<'a, T> {
    // Fields are dropped in order, so the waiters are woken after the mutex is unlocked.
    value: MutexGuard<'a, T>,
    _released: NotifyOnDrop<'a>,
}

impl<T> Deref for ExclusiveGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for ExclusiveGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

struct NotifyOnDrop<'a>(&'a Notifier);

impl Drop for NotifyOnDrop<'_> {
    fn drop(&mut self) {
        self.0.notify();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use tollgate_sync::Flag;

    use super::*;

    #[test]
    fn a_waiter_is_woken_by_a_cancellation_and_by_a_release() {
        let device = Exclusive::new(0);
        let flag = Flag::default();
        let cancel = Cancel::default().or_when(flag.clone());
        thread::scope(|scope| {
            let mut held = device.lock();
            let cancelled = scope.spawn(|| device.acquire(&cancel).map(|value| *value));
            let served = scope.spawn(|| device.acquire(&Cancel::default()).map(|value| *value));
            flag.set();
            assert_eq!(cancelled.join().unwrap(), Err(Error::Cancelled));
            *held = 1;
            drop(held);
            assert_eq!(served.join().unwrap(), Ok(1));
        });
    }
}
