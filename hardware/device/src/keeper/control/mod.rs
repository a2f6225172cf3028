//! One output in the keeper, and what the runtime can ask of it.
//!
//! There are two locks, so that a slow disk never delays a cut. `claim` is held while the record is
//! read or stored, and is taken first. `live` is held while the device is driven.

mod live;
mod progress;
mod start;
mod threads;

use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(super) use live::Ending;
use live::Live;
use progress::Progress;
use tollgate_kernel::{Cancel, Error};
use tollgate_stop::Switch;
use tollgate_sync::lock;

use super::claim::Claim;
use crate::Exclusive;
use crate::limits::Reservation;
use crate::output::Output;

/// How long a halt waits for a thread that is driving the device, before it does so regardless.
const HALT_TIMEOUT: Duration = Duration::from_millis(50);

pub(super) struct Control {
    output: Arc<Output>,
    switch: Switch,
    /// Held from before the output is switched on until its end is stored.
    claim: Mutex<Option<Claim>>,
    live: Exclusive<Live>,
    progress: Arc<Progress>,
}

impl Control {
    pub(super) fn new(output: Arc<Output>, switch: Switch) -> Arc<Self> {
        let progress = Arc::default();
        let live = Live::new(Arc::clone(&output), Arc::clone(&progress));
        Arc::new(Self {
            output,
            switch,
            claim: Mutex::default(),
            live: Exclusive::new(live),
            progress,
        })
    }

    /// Takes note that the runtime has sent its bytes, or has gone and so will send no more.
    pub(super) fn written(&self) {
        self.live.lock().written();
    }

    /// Waits for a run's end, and fails if it was cut short.
    pub(super) fn wait(&self, number: u64) -> Result<(), Error> {
        self.progress.wait_for_end_of(number)?;
        self.settle();
        self.live.lock().outcome(number)
    }

    /// Ends the run with this number, or any. Returns whether there was one, and fails if the
    /// device could not be made safe. Call [`settle`](Self::settle) next.
    pub(super) fn end(
        &self,
        number: Option<u64>,
        ending: Ending,
        is_safe: bool,
    ) -> Result<bool, Error> {
        let mut live = self.live.lock();
        if !live.is_running(number) {
            return Ok(false);
        }
        live.end(ending, is_safe);
        live.check_health().map(|()| true)
    }

    /// Ends the run, and any order that is on its way. It waits only a moment for a thread that is
    /// stuck in the driver.
    pub(super) fn halt(&self) {
        self.progress.announce_halt();
        let soon = Cancel::default().or_after(HALT_TIMEOUT);
        if self.live.acquire(&soon).is_err() && !self.output.holds_its_level() {
            _ = self.output.actuator().and_then(|it| it.make_safe());
        }
        _ = self.end(None, Ending::Cancelled, false);
        self.settle();
    }

    /// Whether it has an order, or an end that is not stored yet.
    pub(super) fn is_busy(&self) -> bool {
        self.claim.try_lock().map_or(true, |claim| claim.is_some())
    }

    /// Waits until the device is safe, and that is stored.
    pub(super) fn wait_until_safe(&self, cancel: &Cancel) {
        self.progress.wait_until_idle(cancel);
        self.settle();
    }

    pub(super) fn check_health(&self) -> Result<(), Error> {
        self.live.lock().check_health()
    }

    /// Once the device is safe, stores what it has used and lets other processes have it.
    pub(super) fn settle(&self) {
        self.settle_claimed(&mut lock(&self.claim));
    }

    fn settle_claimed(&self, claim: &mut Option<Claim>) {
        let mut live = self.live.lock();
        let Some(held) = claim.take_if(|_| !live.is_running(None)) else {
            return;
        };
        let (usage, last_cut) = (live.usage().clone(), live.take_last_cut());
        drop(live);
        if let Ok(actuator) = self.output.actuator() {
            actuator.release();
        }
        if held.has_reserved {
            // If this fails the reservation stands, and the output counts as left on.
            let nothing = Reservation::default();
            _ = self.output.ledger.save(usage, nothing, last_cut);
        }
    }
}
