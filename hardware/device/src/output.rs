//! A device that can be written, as both the runtime and its keeper know it.

use std::os::fd::OwnedFd;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tollgate_kernel::{Cancel, Error};
use tollgate_sync::sleep;

use crate::interlock::Interlocks;
use crate::limits::{Ledger, Lock, Reservation};
use crate::{Declaration, Limits, rules};

/// How long a lock is waited for. Its holder may only be storing the record.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
/// A wait for a file lock cannot be cancelled, so the lock is tried at this interval.
const LOCK_INTERVAL: Duration = Duration::from_millis(5);

/// The way to a device that has a safe state. No method may wait for long.
pub trait Actuator: Send + Sync {
    /// Opens it and reserves it for this process. `port` is the runtime's own descriptor, for a
    /// device that cannot be opened twice.
    fn acquire(&self, _port: Option<OwnedFd>) -> Result<(), Error> {
        Ok(())
    }

    /// Undoes [`acquire`](Self::acquire).
    fn release(&self) {}

    /// Leaves the safe state for a level, whose meaning is the family's. A device to which the
    /// runtime sends bytes itself has nothing to do here.
    fn drive(&self, _level: u64) -> Result<(), Error> {
        Ok(())
    }

    /// Goes to the safe state, and opens the device if need be.
    fn make_safe(&self) -> Result<(), Error>;

    /// Whether the hardware itself shows that it is out of its safe state.
    fn is_active(&self) -> bool {
        false
    }

    /// Whether a level is meant to outlast the process. Only pulses are then ended.
    fn holds_its_level(&self) -> bool {
        false
    }
}

pub(crate) struct Output {
    /// Its place among the machine's outputs, which is the same in the keeper.
    pub(crate) index: usize,
    pub(crate) declaration: Declaration,
    pub(crate) limits: Limits,
    pub(crate) ledger: Ledger,
    /// A device with no safe state has none, and only its writes are counted.
    pub(crate) actuator: Option<Arc<dyn Actuator>>,
    pub(crate) interlocks: OnceLock<Interlocks>,
}

impl Output {
    pub(crate) fn actuator(&self) -> Result<&dyn Actuator, Error> {
        let actuator = self.actuator.as_deref();
        actuator.ok_or_else(|| self.declaration.error(&"it has no safe state"))
    }

    pub(crate) fn holds_its_level(&self) -> bool {
        self.actuator().is_ok_and(Actuator::holds_its_level)
    }

    pub(crate) fn interlocks(&self) -> Result<&Interlocks, Error> {
        let interlocks = self.interlocks.get();
        interlocks.ok_or_else(|| self.declaration.error(&"its machine is not connected"))
    }

    /// The outputs that are never on together with it, each with the setting that says so.
    pub(crate) fn excluded(&self) -> Result<Vec<(Arc<Self>, &str)>, Error> {
        let excluded = self.interlocks()?.excluded.iter();
        let others = excluded.map(|(other, setting)| Some((other.upgrade()?, setting.as_str())));
        others.collect::<Option<_>>().ok_or(Error::Cancelled)
    }

    pub(crate) fn check_conditions(&self) -> Result<(), Error> {
        let mut conditions = self.interlocks()?.conditions.iter();
        conditions.try_for_each(|condition| condition.check(&self.declaration))
    }

    /// Words an error of the ledger as a refusal.
    pub(crate) fn unusable(&self, error: Error) -> Error {
        rules::record_unusable(&self.declaration, &error).into()
    }

    /// The right to switch it on, or a refusal.
    pub(crate) fn try_claim(&self) -> Result<Lock, Error> {
        let claim = self.ledger.try_claim().map_err(|it| self.unusable(it))?;
        claim.ok_or_else(|| rules::in_use(&self.declaration).into())
    }

    /// Makes it safe if it may have been left on, and no live process keeps it on. With
    /// `was_ours`, the caller knows that it may have been.
    pub(crate) fn recover(&self, was_ours: bool) {
        let Ok(actuator) = self.actuator() else {
            return;
        };
        let holds = actuator.holds_its_level();
        let may_be_on = || match self.ledger.look() {
            Ok(account) if account.is_abandoned => true,
            _ if holds => false,
            Ok(_) => was_ours || actuator.is_active(),
            // A record that cannot be read says nothing.
            Err(_) => true,
        };
        if !may_be_on() {
            return;
        }
        let lock = match self.ledger.try_keep_off() {
            Ok(None) => return,
            lock => lock.ok().flatten(),
        };
        // This fails if a process with another state folder has the pin.
        if may_be_on() && actuator.acquire(None).is_ok() {
            _ = self.make_safe_here(lock.as_ref());
            actuator.release();
        }
    }

    /// Makes it safe from this process, and closes a record that a crash has left open.
    pub(crate) fn make_safe_here(&self, lock: Option<&Lock>) -> Result<(), Error> {
        self.actuator()?.make_safe()?;
        self.close_record(lock);
        Ok(())
    }

    /// If this fails, the record stays open, which only ever counts more.
    pub(crate) fn close_record(&self, lock: Option<&Lock>) {
        if let Some(Ok(account)) = lock.map(|lock| self.ledger.load(lock))
            && account.is_abandoned
        {
            let nothing = Reservation::default();
            _ = self.ledger.save(account.usage, nothing, account.last_cut);
        }
    }
}

/// Repeats `attempt` for a short while, until it gets its locks.
pub(crate) fn patiently<T>(
    cancel: &Cancel,
    mut attempt: impl FnMut() -> Result<T, Error>,
) -> Result<T, Error> {
    let patience = cancel.or_after(LOCK_TIMEOUT);
    loop {
        let outcome = attempt();
        if outcome.is_ok() || sleep(LOCK_INTERVAL, &patience).is_err() {
            return outcome;
        }
    }
}
