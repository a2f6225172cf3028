//! A pin that is read.

use std::io;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tollgate_device::{Seconds, opened};
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{lock, sleep};

use crate::wiring::{Wiring, state_name};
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

    pub(crate) fn read(&self) -> Result<String, Error> {
        let high = self.with_line(|line| Ok(line.level()))?;
        Ok(self.wiring.describe(self.wiring.translate(high)))
    }

    /// Waits for a change to `wanted`, or for any. It holds no lock, so other calls can read and
    /// wait too.
    pub(crate) fn wait(
        &self,
        wanted: Option<bool>,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<String, Error> {
        let edges = || self.with_line(|line| line.edges(self.debounce));
        let before = edges()?;
        let start = Instant::now();
        while start.elapsed() < timeout {
            sleep(POLL_INTERVAL, cancel)?;
            let now = edges()?;
            for (high, seen) in [
                (true, now.rising != before.rising),
                (false, now.falling != before.falling),
            ] {
                let on = self.wiring.translate(high);
                if seen && wanted.is_none_or(|wanted| wanted == on) {
                    return Ok(format!(
                        "{} went {} after {}",
                        self.wiring.declaration.name(),
                        state_name(on),
                        Seconds(start.elapsed())
                    ));
                }
            }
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
