//! A device's one way to write: within its limits, and through the keeper.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tollgate_kernel::{Cancel, Error};

use crate::keeper::protocol::{Order, Request};
use crate::limits::{Demand, Reservation};
use crate::output::{Output, patiently};
use crate::{Declaration, Machine, Pulses, Seconds, State, Status, rules};

/// What a device on a bus lacks if it declares a time limit or an interlock, and no safe state.
pub const SAFE_BYTES_NEEDED: &str = "safe_data, the bytes that switch the device off";

/// The limits and interlocks of one device. [`Machine::add_output`] makes it.
pub struct Limiter {
    pub(crate) machine: Arc<Machine>,
    pub(crate) output: Arc<Output>,
}

impl Limiter {
    /// The device's declaration.
    pub fn declaration(&self) -> &Declaration {
        &self.output.declaration
    }

    /// Refuses a write, or these pulses, that would not be allowed now. It uses nothing up.
    ///
    /// Never ask it about a write to the safe state.
    pub fn judge(&self, pulses: Option<Pulses>) -> Result<(), Error> {
        let output = &self.output;
        if !self.is_counted() {
            return Ok(());
        }
        let look = || output.ledger.look().map_err(|it| output.unusable(it));
        let mut account = look()?;
        if account.is_abandoned && !self.machine.only_inspects {
            // Its rest cannot begin before somebody has switched it off.
            output.recover(false);
            account = look()?;
        }
        let demand = pulses.map_or(Demand::WRITE, |pulses| pulses.demand(&output.limits));
        output
            .limits
            .admit(&output.declaration, &account.usage, demand)?;
        for (other, setting) in output.excluded()? {
            if other.ledger.is_held() && other.ledger.look().is_ok_and(|it| it.usage.on) {
                return Err(
                    rules::excluded(&output.declaration, &other.declaration, setting).into(),
                );
            }
        }
        if self.machine.may_read_inputs() {
            output.check_conditions()?;
        }
        Ok(())
    }

    /// Has the keeper drive a level. Returns words on how long it will last, to end a sentence.
    pub fn drive(&self, level: u64, cancel: &Cancel) -> Result<String, Error> {
        let (_, left) = self.start(Order::level(level), None, cancel)?;
        Ok(self.until(left))
    }

    /// Has the keeper pulse a level, and waits until the last pulse is over.
    pub fn pulse(&self, level: u64, pulses: Pulses, cancel: &Cancel) -> Result<(), Error> {
        let order = Order {
            pulses: Some(pulses),
            ..Order::level(level)
        };
        let (run, _) = self.start(order, None, cancel)?;
        let (output, keeper) = (self.output.index, &self.machine.keeper);
        let wait = |cancel| keeper.wait(Request::Wait { output, run }, cancel);
        match wait(cancel) {
            Err(Error::Cancelled | Error::TimedOut) => {
                keeper.ask_if_running(Request::End { output, run })?;
                wait(&Cancel::default().or_after(Duration::from_secs(1)))
            }
            outcome => outcome,
        }
        .map(drop)
    }

    /// Lets `write` send bytes that may switch the device on. `port` and `level` are for the
    /// keeper's [`Actuator`](crate::Actuator). The token that `write` gets ends with the on-time.
    pub fn send<T>(
        &self,
        level: u64,
        port: Option<BorrowedFd<'_>>,
        cancel: &Cancel,
        write: impl FnOnce(&Cancel) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.output.actuator.is_none() {
            self.count_write(cancel)?;
            return write(cancel);
        }
        let order = Order {
            runtime_writes: true,
            ..Order::level(level)
        };
        let asked = Instant::now();
        let (_, left) = self.start(order, port, cancel)?;
        // This process may have been frozen meanwhile, and the keeper have sent the safe bytes.
        let cancel = match left {
            Some(left) => cancel.or_after(left.saturating_sub(asked.elapsed())),
            None => cancel.clone(),
        };
        let outcome = cancel.check().and_then(|()| write(&cancel));
        self.finish_write()?;
        outcome
    }

    /// Puts the device in its safe state, whichever process has it on. No limit refuses this.
    pub fn make_safe(&self) -> Result<(), Error> {
        self.stop(false)
    }

    /// Says that this process has just sent the safe bytes itself.
    pub fn note_safe(&self) -> Result<(), Error> {
        self.stop(true)
    }

    /// Whether some live process has it on.
    pub fn is_held(&self) -> bool {
        self.output.ledger.is_held()
    }

    /// Why it was last cut off, unless it has been switched on since.
    pub fn last_cut(&self) -> Option<String> {
        self.output.ledger.look().ok()?.last_cut
    }

    /// The state of a device that cannot be asked for it, from the record of its writes.
    pub fn recorded_state(&self) -> Result<State, Error> {
        if self.output.actuator.is_none() {
            return Ok(State::unknown());
        }
        let account = self.output.ledger.look().ok();
        let is_on = account.map(|account| account.usage.on || account.is_abandoned);
        Ok(is_on.map_or_else(State::unknown, State::of))
    }

    /// Fails if the record of its limits cannot be read.
    pub(crate) fn check_record(&self) -> Result<(), Error> {
        match self.output.ledger.look() {
            Err(error) if self.is_counted() => Err(self.output.unusable(error)),
            _ => Ok(()),
        }
    }

    pub(crate) fn fill_in(&self, status: &mut Status) -> Result<(), Error> {
        if self.is_counted() {
            let account = self.output.ledger.look();
            let account = account.map_err(|it| self.output.unusable(it))?;
            status.left = self.output.limits.left(&account.usage);
            status.last_cut = account.last_cut;
        }
        Ok(())
    }

    fn is_counted(&self) -> bool {
        self.output.actuator.is_some() || self.output.limits.per_minute.is_some()
    }

    /// Returns the number of the run, and how long it may last.
    fn start(
        &self,
        order: Order,
        port: Option<BorrowedFd<'_>>,
        cancel: &Cancel,
    ) -> Result<(u64, Option<Duration>), Error> {
        cancel.check()?;
        let (output, keeper) = (self.output.index, &self.machine.keeper);
        let started = keeper.start(&self.machine, output, order, port)?;
        // A halt may have overtaken the request.
        if let Err(cancelled) = cancel.check() {
            let run = started.run;
            keeper.ask_if_running(Request::End { output, run })?;
            if order.runtime_writes {
                self.finish_write()?;
            }
            return Err(cancelled);
        }
        Ok((started.run, started.left_ms.map(Duration::from_millis)))
    }

    fn finish_write(&self) -> Result<(), Error> {
        let output = self.output.index;
        let keeper = &self.machine.keeper;
        if let Ok(Some(_)) = keeper.ask_if_running(Request::Written { output }) {
            return Ok(());
        }
        // The keeper has died, and the bytes may have come after the safe ones.
        self.output.actuator()?.make_safe()?;
        let problem = "its keeper process has ended, so it was made safe";
        Err(self.declaration().error(&problem))
    }

    fn stop(&self, is_safe: bool) -> Result<(), Error> {
        let (output, ledger) = (self.output.index, &self.output.ledger);
        let request = Request::Stop { output, is_safe };
        if let Ok(Some(reply)) = self.machine.keeper.ask_if_running(request)
            && reply.was_on
        {
            return Ok(());
        }
        let mut lock = ledger.try_keep_off();
        if matches!(lock, Ok(None)) {
            lock = patiently(&Cancel::default(), || {
                ledger.request_off();
                ledger.try_keep_off()?.ok_or(Error::TimedOut).map(Some)
            });
            ledger.forget_off_request();
            // The other process has closed the record, which it does only once the device is safe.
            let is_off = ledger.look().is_ok_and(|it| !it.is_abandoned);
            if lock.is_ok() && is_off && !self.output.holds_its_level() {
                return Ok(());
            }
        }
        let lock = lock.ok().flatten();
        if is_safe {
            self.output.close_record(lock.as_ref());
            return Ok(());
        }
        self.output.make_safe_here(lock.as_ref())
    }

    /// Counts a write to a device that has no safe state, and so needs no keeper.
    fn count_write(&self, cancel: &Cancel) -> Result<(), Error> {
        if !self.is_counted() {
            return Ok(());
        }
        let output = &self.output;
        let claim = patiently(cancel, || output.try_claim())?;
        let account = output.ledger.load(&claim);
        let mut account = account.map_err(|it| output.unusable(it))?;
        output
            .limits
            .admit(&output.declaration, &account.usage, Demand::WRITE)?;
        account.usage.count_writes(1);
        // Another config may declare a safe state, and must still see that it was left on.
        account.usage.switch(account.is_abandoned);
        let nothing = Reservation::default();
        let saved = output.ledger.save(account.usage, nothing, None);
        saved.map_err(|it| output.unusable(it))
    }

    fn until(&self, left: Option<Duration>) -> String {
        match left {
            _ if self.output.holds_its_level() => String::new(),
            // To the nearest tenth of a second, or a limit of 30 would read 29.999.
            Some(left) => {
                let tenths = (left.as_millis() as u64 + 50) / 100;
                let left = Seconds(Duration::from_millis(tenths * 100));
                format!(" for at most {left}, or until tollgate exits")
            }
            None => " until tollgate exits".into(),
        }
    }
}
