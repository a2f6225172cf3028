//! What an output's threads wait for. None of it needs the lock that a stuck driver may hold.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use tollgate_kernel::{Cancel, CancelSource, Error};
use tollgate_sync::{Notifier, wait_for};

/// Runs are numbered from 1.
const NO_RUN: u64 = 0;

#[derive(Default)]
pub(super) struct Progress {
    /// Counts the changes that the timer must know of.
    version: AtomicU64,
    /// The number of the run that is going on.
    run: AtomicU64,
    halts: AtomicU64,
    changed: Notifier,
}

impl Progress {
    pub(super) fn announce_change(&self) {
        self.version.fetch_add(1, SeqCst);
        self.changed.notify();
    }

    pub(super) fn announce_run(&self, number: Option<u64>) {
        self.run.store(number.unwrap_or(NO_RUN), SeqCst);
        self.announce_change();
    }

    pub(super) fn announce_halt(&self) {
        self.halts.fetch_add(1, SeqCst);
        self.changed.notify();
    }

    pub(super) fn version(&self) -> u64 {
        self.version.load(SeqCst)
    }

    pub(super) fn wait_for_change(&self, seen: u64, cancel: &Cancel) {
        _ = self.wait_until(cancel, || self.version() != seen);
    }

    pub(super) fn wait_for_end_of(&self, number: u64) -> Result<(), Error> {
        self.wait_until(&Cancel::default(), || self.run.load(SeqCst) != number)
    }

    pub(super) fn wait_until_idle(&self, cancel: &Cancel) {
        _ = self.wait_until(cancel, || self.run.load(SeqCst) == NO_RUN);
    }

    /// Cancels once this run is over.
    pub(super) fn end_of(self: &Arc<Self>, number: u64) -> impl CancelSource + use<> {
        let this = Arc::clone(self);
        self.changed.when(move || this.run.load(SeqCst) != number)
    }

    /// Cancels at the next halt.
    pub(super) fn next_halt(self: &Arc<Self>) -> impl CancelSource + use<> {
        let (this, seen) = (Arc::clone(self), self.halts.load(SeqCst));
        self.changed.when(move || this.halts.load(SeqCst) != seen)
    }

    fn wait_until(&self, cancel: &Cancel, holds: impl Fn() -> bool) -> Result<(), Error> {
        wait_for(&self.changed, cancel, || holds().then_some(()))
    }
}
