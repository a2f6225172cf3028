//! Tollgate's SPI tool: a transfer to a chip that the operator has named.
#![forbid(unsafe_code)]

mod bus;
mod chip;
mod rules;

use std::sync::Arc;

pub use bus::{Driver, Link, Wiring};
use serde::Deserialize;
use tollgate_device::{Device, Family, Section};
use tollgate_kernel::Error;

use crate::chip::{CATALOGUE, Chip, Entry};

/// The `[spi.NAME]` sections: the declared chips, by name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Settings(Section<Entry>);

impl Settings {
    /// The SPI tool and its guard, on this machine's buses. Nothing is opened yet.
    pub fn family(&self) -> Result<Family<impl Device + use<>>, Error> {
        self.family_on(Arc::new(bus::Host))
    }

    /// The same through another driver.
    pub fn family_on(&self, driver: Arc<dyn Driver>) -> Result<Family<impl Device + use<>>, Error> {
        let chips = self
            .0
            .iter()
            .map(|(name, entry)| Chip::new(name, entry, Arc::clone(&driver)));
        Family::new(&CATALOGUE, chips.collect::<Result<_, _>>()?)
    }
}
