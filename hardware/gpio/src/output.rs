//! A pin that is driven.

use std::os::fd::OwnedFd;
use std::sync::{Mutex, OnceLock};

use serde::Deserialize;
use tollgate_device::{Actuator, State};
use tollgate_kernel::Error;
use tollgate_sync::lock;

use crate::OutputLine;
use crate::wiring::Wiring;

/// What an output does when tollgate stops or ends.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Safe {
    #[default]
    Off,
    On,
    Hold,
}

pub(crate) struct Output {
    pub(crate) wiring: Wiring,
    pub(crate) safe: Safe,
    line: OnceLock<Box<dyn OutputLine>>,
    /// The driver lets a process open a pin only once.
    opening: Mutex<()>,
}

impl Output {
    pub(crate) fn new(wiring: Wiring, safe: Safe) -> Self {
        Self {
            wiring,
            safe,
            line: OnceLock::new(),
            opening: Mutex::default(),
        }
    }

    /// Whether this is the state that no limit refuses. For a pin that holds its level, that is
    /// off.
    pub(crate) fn is_safe(&self, on: bool) -> bool {
        on == (self.safe == Safe::On)
    }

    /// Reads the level back, if the pin is an output yet. It neither claims the pin nor changes its
    /// direction.
    pub(crate) fn is_on(&self) -> Result<Option<bool>, Error> {
        let level = self.open()?.level().map_err(|it| self.wiring.error(&it))?;
        Ok(level.map(|high| self.wiring.translate(high)))
    }

    pub(crate) fn state(&self) -> Result<State, Error> {
        let undriven = || State::of(false).with_value("not driven yet");
        Ok(self.is_on()?.map_or_else(undriven, State::of))
    }

    fn switch(&self, on: bool) -> Result<(), Error> {
        let driven = self.open()?.drive(self.wiring.translate(on));
        driven.map_err(|error| self.wiring.error(&error))
    }

    fn open(&self) -> Result<&dyn OutputLine, Error> {
        let _opening = self.line.get().is_none().then(|| lock(&self.opening));
        if let Some(line) = self.line.get() {
            return Ok(line.as_ref());
        }
        let Wiring { board, pin, .. } = &self.wiring;
        let line = board.output(*pin).map_err(|it| self.wiring.error(&it))?;
        Ok(self.line.get_or_init(|| line).as_ref())
    }
}

/// A pin has only one level beside its safe one.
impl Actuator for Output {
    fn acquire(&self, _: Option<OwnedFd>) -> Result<(), Error> {
        self.open()?.claim().map_err(|it| self.wiring.error(&it))
    }

    fn release(&self) {
        if let Some(line) = self.line.get() {
            line.release();
        }
    }

    fn drive(&self, _: u64) -> Result<(), Error> {
        self.switch(self.safe != Safe::On)
    }

    fn make_safe(&self) -> Result<(), Error> {
        self.switch(self.safe == Safe::On)
    }

    fn is_active(&self) -> bool {
        matches!(self.is_on(), Ok(Some(on)) if !self.is_safe(on))
    }

    fn holds_its_level(&self) -> bool {
        self.safe == Safe::Hold
    }
}
