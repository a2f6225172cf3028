//! The `[gpio.NAME]` sections.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tollgate_device::{
    Conditions, Declaration, Family, Machine, Names, Seconds, Section, limit_keys,
};
use tollgate_kernel::{Error, Risk};

#[cfg(not(target_os = "linux"))]
use crate::board::Host;
use crate::input::Input;
use crate::output::{Output, Safe};
use crate::pin::{CATALOGUE, Pin};
#[cfg(target_os = "linux")]
use crate::raspberry::Host;
use crate::simulated::Simulated;
use crate::wiring::Wiring;
use crate::{Board, Pull};

/// The declared pins, by name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Settings(Section<Entry>);

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    pin: u8,
    direction: Direction,
    active: Option<Level>,
    #[serde(default)]
    description: String,
    // For an output.
    safe: Option<Safe>,
    max_on_secs: Option<Seconds>,
    rest_secs: Option<Seconds>,
    max_on_secs_per_day: Option<Seconds>,
    #[serde(default)]
    requires: Conditions,
    #[serde(default)]
    excludes: Names,
    max_per_minute: Option<u32>,
    risk: Option<Risk>,
    // For an input.
    pull: Option<Pull>,
    debounce_ms: Option<u16>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Direction {
    Input,
    Output,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    High,
    Low,
}

impl Settings {
    /// The GPIO tools and their guard, on this machine's pins. Nothing is opened yet.
    pub fn family(&self, machine: &Arc<Machine>) -> Result<Family, Error> {
        self.family_on(machine, Arc::new(Host))
    }

    /// The same on another board.
    pub fn family_on(
        &self,
        machine: &Arc<Machine>,
        board: Arc<dyn Board>,
    ) -> Result<Family, Error> {
        let declare = |(name, entry): (_, &Entry)| entry.declare(name, machine, Arc::clone(&board));
        let pins = self.0.iter().map(declare).collect::<Result<_, _>>()?;
        Family::new(&CATALOGUE, machine, pins)
    }
}

impl Entry {
    fn declare(
        &self,
        name: &str,
        machine: &Arc<Machine>,
        board: Arc<dyn Board>,
    ) -> Result<Pin, Error> {
        let risk = self.risk.unwrap_or(Risk::Medium);
        let declaration = Declaration::new(CATALOGUE.section, name, &self.description, risk);
        self.check_keys(&declaration)?;
        let id = format!("gpio-{}", self.pin);
        let active_high = self.active != Some(Level::Low);
        let part = machine.simulation().map(|board| board.part(&id));
        let wiring = Wiring {
            declaration: declaration.clone(),
            board: match part.clone() {
                Some(part) => Arc::new(Simulated {
                    part,
                    floats_high: !active_high,
                }),
                None => board,
            },
            pin: self.pin,
            active_high,
        };
        if self.direction == Direction::Input {
            let debounce = Duration::from_millis(self.debounce_ms.unwrap_or(0).into());
            let input = Arc::new(Input::new(wiring, self.pull.unwrap_or_default(), debounce));
            machine.add_input(input.clone());
            return Ok(Pin::Input(input, part));
        }

        let safe = self.safe.unwrap_or_default();
        let mut keys = limit_keys!(self);
        keys.max_per_minute.get_or_insert(60);
        let missing = r#"safe = "off": nothing could enforce it after tollgate exits"#;
        let limits = keys.check(&declaration, (safe != Safe::Off).then_some(missing))?;
        let output = Arc::new(Output::new(wiring, safe));
        let limiter = machine.add_output(declaration, &id, limits, Some(output.clone()));
        Ok(Pin::Output(output, limiter))
    }

    fn check_keys(&self, declaration: &Declaration) -> Result<(), Error> {
        let rule = "must be a BCM number from 0 to 27, not a place on the header";
        declaration.require(self.pin <= 27, "pin", rule)?;
        let (misplaced, rule) = match self.direction {
            Direction::Input => (
                [
                    self.safe.map(|_| "safe"),
                    limit_keys!(self).first_cut_off(),
                    self.max_per_minute.map(|_| "max_per_minute"),
                    self.risk.map(|_| "risk"),
                ]
                .into_iter()
                .flatten()
                .next(),
                "is only for an output",
            ),
            Direction::Output => (
                (self.pull.map(|_| "pull")).or(self.debounce_ms.map(|_| "debounce_ms")),
                "is only for an input",
            ),
        };
        misplaced.map_or(Ok(()), |key| Err(declaration.bad_setting(key, rule)))
    }
}
