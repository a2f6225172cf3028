//! The steps that come before an output is switched on.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use tollgate_kernel::{Cancel, Error};
use tollgate_sync::lock;

use super::Control;
use crate::keeper::claim::Claim;
use crate::keeper::protocol::{Order, Reply};
use crate::limits::Reservation;

impl Control {
    /// Carries out an order, unless a limit or an interlock refuses it. One that is refused leaves
    /// an earlier one running.
    pub(in crate::keeper) fn start(
        self: &Arc<Self>,
        order: Order,
        port: Option<OwnedFd>,
        closing: &Cancel,
    ) -> Result<Reply, Error> {
        let cancel = closing.or_when(self.progress.next_halt());
        let mut claim = lock(&self.claim);
        let started = self.start_claimed(&mut claim, order, port, &cancel);
        self.settle_claimed(&mut claim);
        started
    }

    fn start_claimed(
        self: &Arc<Self>,
        slot: &mut Option<Claim>,
        order: Order,
        port: Option<OwnedFd>,
        cancel: &Cancel,
    ) -> Result<Reply, Error> {
        let claim = crate::opened(slot, || self.take_claim(cancel))?;
        self.output.actuator()?.acquire(port)?;
        self.reserve(claim, order)?;
        // The conditions come last, as storing the reservation may have taken a while.
        self.output.check_conditions()?;
        self.switch.check()?;

        let mut live = self.live.lock();
        cancel.check()?;
        live.admit(order)?;
        if self.is_held_level(order) {
            return live.hold(order.level).map(|()| Reply::default());
        }
        let run = live.next_number();
        self.start_threads(run)?;
        let left = live.begin(run, order)?;
        Ok(Reply {
            run,
            left_ms: left.map(|left| left.as_millis().try_into().unwrap_or(u64::MAX)),
            was_on: false,
        })
    }

    fn take_claim(&self, cancel: &Cancel) -> Result<Claim, Error> {
        let (claim, usage) = Claim::take(&self.output, cancel)?;
        self.live.lock().count_on_from(usage);
        Ok(claim)
    }

    /// Stores that the output is on, and the most that the order can use.
    fn reserve(&self, claim: &mut Claim, order: Order) -> Result<(), Error> {
        let mut live = self.live.lock();
        let demand = live.admit(order)?;
        let mut usage = live.usage().clone();
        drop(live);
        usage.count_writes(1);
        usage.switch(!self.is_held_level(order));
        let on_time = match order.pulses {
            Some(_) => Some(demand.total),
            None => self.output.limits.time_left(&usage).map(|(time, _)| time),
        };
        let reserved = Reservation::new(on_time, demand.writes.saturating_sub(1));
        claim.has_reserved = true;
        let saved = self.output.ledger.save(usage, reserved, None);
        saved.map_err(|error| self.output.unusable(error))
    }

    fn is_held_level(&self, order: Order) -> bool {
        self.output.holds_its_level() && order.pulses.is_none()
    }
}
