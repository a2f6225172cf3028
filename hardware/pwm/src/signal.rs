//! A channel's signal. A level is the length of its active pulse, in nanoseconds.

use std::io;
use std::os::fd::OwnedFd;

use tollgate_device::{Actuator, Declaration};
use tollgate_kernel::Error;

use crate::driver::Driver;
use crate::entry::Scale;

pub(crate) struct Signal {
    pub(crate) declaration: Declaration,
    pub(crate) driver: Box<dyn Driver>,
    pub(crate) scale: Scale,
    pub(crate) active_high: bool,
}

impl Signal {
    /// The pulse that it gives, if it gives a signal.
    pub(crate) fn read(&self) -> Result<Option<u64>, Error> {
        let signal = self.driver.read().map_err(|error| self.error(&error))?;
        Ok(signal.map(|(high, period)| {
            // Another config may have set another frequency.
            let ours = u128::from(high) * u128::from(self.scale.period) / u128::from(period.max(1));
            self.translate(ours.try_into().unwrap_or(u64::MAX))
        }))
    }

    pub(crate) fn error(&self, error: &io::Error) -> Error {
        self.declaration.error(&self.driver.explain(error))
    }

    /// Turns the active time into the high time, and back.
    fn translate(&self, time: u64) -> u64 {
        match self.active_high {
            true => time,
            false => self.scale.period.saturating_sub(time),
        }
    }
}

impl Actuator for Signal {
    fn acquire(&self, _: Option<OwnedFd>) -> Result<(), Error> {
        self.driver.open().map_err(|error| self.error(&error))
    }

    fn drive(&self, pulse: u64) -> Result<(), Error> {
        let written = self.driver.write(self.translate(pulse), self.scale.period);
        written.map_err(|error| self.error(&error))
    }

    fn make_safe(&self) -> Result<(), Error> {
        self.acquire(None)?;
        self.drive(self.scale.safe_pulse())
    }

    fn is_active(&self) -> bool {
        matches!(self.read(), Ok(Some(pulse)) if pulse != self.scale.safe_pulse())
    }
}
