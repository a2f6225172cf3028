//! Tollgate's SPI tool: a transfer to a chip that the operator has named.
#![forbid(unsafe_code)]

mod bus;
mod chip;
mod rules;
mod safe;
mod simulated;

use std::sync::Arc;

pub use bus::{Driver, Link, Wiring};
use serde::Deserialize;
use tollgate_device::{Family, Machine, Section};
use tollgate_kernel::Error;

use crate::chip::{CATALOGUE, Chip, Entry};

/// The `[spi.NAME]` sections: the declared chips, by name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Settings(Section<Entry>);

impl Settings {
    /// The SPI tool and its guard, on this machine's buses. Nothing is opened yet.
    pub fn family(&self, machine: &Arc<Machine>) -> Result<Family, Error> {
        self.family_on(machine, Arc::new(bus::Host))
    }

    /// The same through another driver.
    pub fn family_on(
        &self,
        machine: &Arc<Machine>,
        driver: Arc<dyn Driver>,
    ) -> Result<Family, Error> {
        let chips = self
            .0
            .iter()
            .map(|(name, entry)| Chip::new(name, entry, machine, Arc::clone(&driver)));
        Family::new(&CATALOGUE, machine, chips.collect::<Result<_, _>>()?)
    }
}
