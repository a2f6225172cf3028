//! A pin that is read.

use std::io;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tollgate_device::{Seconds, lock, opened};
use tollgate_kernel::{Cancel, Error};

use crate::pin::{Wiring, word};
use crate::{InputLine, Pull};

/// How often a wait looks for edges. The kernel queues them, so a shorter pulse is still seen.
const LOOK: Duration = Duration::from_millis(5);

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
        Ok(self.wiring.tell(self.wiring.translate(high)))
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
        let (before, start) = (edges()?, Instant::now());
        while start.elapsed() < timeout {
            tollgate_sync::sleep(LOOK, cancel)?;
            let now = edges()?;
            for (high, seen) in [
                (true, now.rising != before.rising),
                (false, now.falling != before.falling),
            ] {
                let on = self.wiring.translate(high);
                if seen && wanted.is_none_or(|wanted| wanted == on) {
                    return Ok(format!(
                        "{} went {} after {}",
                        self.wiring.terms.name(),
                        word(on),
                        Seconds(start.elapsed())
                    ));
                }
            }
        }
        let change = wanted.map_or_else(String::new, |on| format!(" to {}", word(on)));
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
        done.map_err(|error| self.wiring.fault(&error))
    }
}
