//! Tollgate's I2C tools: scan, read and write the addresses that the operator has declared.
#![forbid(unsafe_code)]

mod bus;
mod driver;
mod rules;
mod safe;
mod simulated;

use std::sync::Arc;

pub use driver::{Driver, Link};
use serde::Deserialize;
use tollgate_device::{Family, Machine, Section};
use tollgate_kernel::Error;

use crate::bus::{Bus, CATALOGUE, Entry};

/// The `[i2c.NAME]` sections: each is a bus, with the addresses on it that may be used.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Settings(Section<Entry>);

impl Settings {
    /// The I2C tools and their guard, on this machine's buses. Nothing is opened yet.
    pub fn family(&self, machine: &Arc<Machine>) -> Result<Family, Error> {
        self.family_on(machine, Arc::new(driver::Host))
    }

    /// The same through another driver.
    pub fn family_on(
        &self,
        machine: &Arc<Machine>,
        driver: Arc<dyn Driver>,
    ) -> Result<Family, Error> {
        let buses = self
            .0
            .iter()
            .map(|(name, entry)| Bus::new(name, entry, machine, Arc::clone(&driver)));
        Family::new(&CATALOGUE, machine, buses.collect::<Result<_, _>>()?)
    }
}
