//! The `[gpio.NAME]` sections.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tollgate_device::{Declaration, Device, Family, Seconds, Section};
use tollgate_kernel::{Error, Risk};

#[cfg(not(target_os = "linux"))]
use crate::board::Host;
use crate::input::Input;
use crate::on_time::OnTime;
use crate::output::{Output, Safe};
use crate::pin::{CATALOGUE, Pin};
#[cfg(target_os = "linux")]
use crate::raspberry::Host;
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
    pub fn family(&self) -> Result<Family<impl Device + use<>>, Error> {
        self.family_on(Arc::new(Host))
    }

    /// The same on another board.
    pub fn family_on(&self, board: Arc<dyn Board>) -> Result<Family<impl Device + use<>>, Error> {
        let pins = self
            .0
            .iter()
            .map(|(name, entry)| entry.declare(name, Arc::clone(&board)));
        Family::new(&CATALOGUE, pins.collect::<Result<_, _>>()?)
    }
}

impl Entry {
    fn declare(&self, name: &str, board: Arc<dyn Board>) -> Result<Pin, Error> {
        let is_output = self.direction == Direction::Output;
        let rate = is_output.then_some(self.max_per_minute.unwrap_or(60));
        let declaration = Declaration::new(
            CATALOGUE.section,
            name,
            &self.description,
            self.risk.unwrap_or(Risk::Medium),
            rate,
        );
        declaration.require(
            self.pin <= 27,
            "pin",
            "must be a BCM number from 0 to 27, not a place on the header",
        )?;
        let for_outputs = [
            ("safe", self.safe.is_some()),
            ("max_on_secs", self.max_on_secs.is_some()),
            ("rest_secs", self.rest_secs.is_some()),
            ("max_per_minute", self.max_per_minute.is_some()),
            ("risk", self.risk.is_some()),
        ];
        for (key, set) in for_outputs {
            declaration.require(!set || is_output, key, "is only for an output")?;
        }
        for (key, set) in [
            ("pull", self.pull.is_some()),
            ("debounce_ms", self.debounce_ms.is_some()),
        ] {
            declaration.require(!set || !is_output, key, "is only for an input")?;
        }
        let on_time = self.on_time(&declaration)?;
        let wiring = Wiring {
            declaration,
            board,
            pin: self.pin,
            active_high: self.active != Some(Level::Low),
        };
        let debounce = Duration::from_millis(self.debounce_ms.unwrap_or(0).into());
        Ok(match self.direction {
            Direction::Output => {
                Pin::Output(Output::new(wiring, self.safe.unwrap_or_default(), on_time))
            }
            Direction::Input => {
                Pin::Input(Input::new(wiring, self.pull.unwrap_or_default(), debounce))
            }
        })
    }

    fn on_time(&self, declaration: &Declaration) -> Result<Option<OnTime>, Error> {
        let Some(Seconds(max)) = self.max_on_secs else {
            return declaration
                .require(self.rest_secs.is_none(), "rest_secs", "needs max_on_secs")
                .map(|()| None);
        };
        declaration.require(
            !max.is_zero(),
            "max_on_secs",
            "must be at least 0.001; leave it out for no limit",
        )?;
        let ends_off = self.safe.unwrap_or_default() == Safe::Off;
        declaration.require(
            ends_off,
            "max_on_secs",
            r#"needs safe = "off": nothing could enforce it after tollgate exits"#,
        )?;
        Ok(Some(OnTime {
            max,
            rest: self.rest_secs.map_or(max, |Seconds(rest)| rest),
        }))
    }
}
