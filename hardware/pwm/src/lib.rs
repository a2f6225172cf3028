//! Tollgate's PWM tool: set a duty cycle or a servo's angle, on a channel that the operator has
//! named.
#![forbid(unsafe_code)]

mod channel;
mod driver;
mod entry;
mod rules;
mod signal;

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use tollgate_device::{Family, Machine, Section};
use tollgate_kernel::Error;

use crate::channel::{CATALOGUE, Channel};
use crate::entry::Entry;

/// The `[pwm.NAME]` sections: the declared channels, by name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Settings(Section<Entry>);

impl Settings {
    /// The PWM tool and its guard. Nothing is opened yet.
    pub fn family(&self, machine: &Arc<Machine>) -> Result<Family, Error> {
        self.family_on(machine, Path::new("/sys/class/pwm"))
    }

    /// The same with the kernel's PWM chips in another folder.
    pub fn family_on(&self, machine: &Arc<Machine>, chips: &Path) -> Result<Family, Error> {
        let declare = |(name, entry)| Channel::new(name, entry, machine, chips);
        let channels = self.0.iter().map(declare).collect::<Result<_, _>>()?;
        Family::new(&CATALOGUE, machine, channels)
    }
}
