//! A pin that is read.

use std::io;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tollgate_device::{
    Changes, Declaration, Input as _, Seconds, SimulatedPart, opened, state_name,
};
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{lock, sleep};

use crate::simulated::level_name;
use crate::wiring::Wiring;
use crate::{InputLine, Pull};

/// How often a wait looks for edges. The kernel queues them, so a shorter pulse is still seen.
///
/// It has to poll: rppal gives out no descriptor to wait on, and its callback thread can fail
/// without telling anyone.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub(crate) struct Input {
    pub(crate) wiring: Wiring,
    pull: Pull,
    debounce: Duration,
    line: Mutex<Option<Box<dyn InputLine>>>,
}

impl Input {
    pub(crate) fn new(wiring: Wiring, pull: Pull, debounce: Duration) -> Self {
        Self {
            wiring,
            pull,
            debounce,
            line: Mutex::default(),
        }
    }

    pub(crate) fn is_on(&self) -> Result<bool, Error> {
        Ok(self.wiring.translate(self.with_line(|line| line.level())?))
    }

    pub(crate) fn read(&self) -> Result<String, Error> {
        Ok(self.wiring.describe(self.is_on()?))
    }

    /// Gives the simulated wire the level that means `on` or `off`.
    pub(crate) fn set(&self, part: &SimulatedPart, value: &str) -> Result<(), Error> {
        part.set(value, &|state| {
            self.check_condition(state)?;
            Ok(level_name(self.wiring.translate(state == "on")).into())
        })
    }

    /// Waits for a change to `wanted`, or for any. It holds no lock, so other calls can read and
    /// wait too.
    pub(crate) fn wait(
        &self,
        wanted: Option<bool>,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<String, Error> {
        let start = Instant::now();
        let deadline = cancel.or_after(timeout);
        let mut seen = self.changes(None, cancel)?;
        loop {
            let now = match self.changes(Some(seen), &deadline) {
                Err(Error::TimedOut) if cancel.check().is_ok() => break,
                now => now?,
            };
            for (on, has_gone) in [
                (true, now.to_on != seen.to_on),
                (false, now.to_off != seen.to_off),
            ] {
                if has_gone && wanted.is_none_or(|wanted| wanted == on) {
                    let (name, after) = (self.wiring.declaration.name(), Seconds(start.elapsed()));
                    return Ok(format!("{name} went {} after {after}", state_name(on)));
                }
            }
            seen = now;
        }
        let change = wanted.map_or_else(String::new, |on| format!(" to {}", state_name(on)));
        Ok(format!(
            "no change{change} in {}; {}",
            Seconds(timeout),
            self.read()?
        ))
    }

    fn with_line<T>(
        &self,
        work: impl FnOnce(&mut dyn InputLine) -> io::Result<T>,
    ) -> Result<T, Error> {
        let Wiring { board, pin, .. } = &self.wiring;
        let done = opened(&mut lock(&self.line), || board.input(*pin, self.pull))
            .and_then(|line| work(line.as_mut()));
        done.map_err(|error| self.wiring.error(&error))
    }
}

impl tollgate_device::Input for Input {
    fn declaration(&self) -> &Declaration {
        &self.wiring.declaration
    }

    fn check_condition(&self, wanted: &str) -> Result<(), Error> {
        if matches!(wanted, "on" | "off") {
            return Ok(());
        }
        let name = self.wiring.declaration.name();
        Err(Error::new(format!(
            r#"{name} is "on" or "off", not {wanted:?}"#
        )))
    }

    fn holds(&self, wanted: &str) -> Result<bool, Error> {
        Ok(state_name(self.is_on()?) == wanted)
    }

    fn changes(&self, seen: Option<Changes>, cancel: &Cancel) -> Result<Changes, Error> {
        loop {
            let edges = self.with_line(|line| line.edges(self.debounce))?;
            let (to_on, to_off) = match self.wiring.active_high {
                true => (edges.rising, edges.falling),
                false => (edges.falling, edges.rising),
            };
            let now = Changes { to_on, to_off };
            if seen != Some(now) {
                return Ok(now);
            }
            sleep(POLL_INTERVAL, cancel)?;
        }
    }
}
