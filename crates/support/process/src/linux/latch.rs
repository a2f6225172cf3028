//! A descriptor that either of two processes with one table of descriptors may close.

use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};
use std::sync::atomic::{AtomicI32, Ordering};

const CLOSED: i32 = -1;

/// Closed once, by whoever comes first.
pub(super) struct Latch(AtomicI32);

impl Latch {
    pub(super) fn new(file: impl Into<OwnedFd>) -> Self {
        Self(AtomicI32::new(file.into().into_raw_fd()))
    }

    pub(super) fn is_open(&self) -> bool {
        self.0.load(Ordering::SeqCst) != CLOSED
    }

    pub(super) fn close(&self) {
        let number = self.0.swap(CLOSED, Ordering::SeqCst);
        if number != CLOSED {
            // SAFETY: the swap has made us its only owner.
            drop(unsafe { OwnedFd::from_raw_fd(number) });
        }
    }
}

impl Drop for Latch {
    fn drop(&mut self) {
        self.close();
    }
}
