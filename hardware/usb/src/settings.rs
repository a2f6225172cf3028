//! The `[usb.NAME]` sections, and the list of what is plugged in.

use std::sync::Arc;

use serde::Deserialize;
use tollgate_device::{Device, Family, Section};
use tollgate_kernel::Error;

use crate::Driver;
use crate::device::{CATALOGUE, UsbDevice};
use crate::entry::Entry;
use crate::libusb::Host;

/// The declared devices, by name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Settings(Section<Entry>);

impl Settings {
    /// The USB tools and their guard, on this machine's ports. Nothing is opened yet.
    pub fn family(&self) -> Result<Family<impl Device + use<>>, Error> {
        self.family_on(Arc::new(Host))
    }

    /// The same through another driver.
    pub fn family_on(&self, driver: Arc<dyn Driver>) -> Result<Family<impl Device + use<>>, Error> {
        let devices = self
            .0
            .iter()
            .map(|(name, entry)| UsbDevice::new(name, entry, Arc::clone(&driver)))
            .collect();
        let settings = self.clone();
        let list = Box::new(move || settings.list(driver.as_ref()));
        Ok(Family::new(&CATALOGUE, devices)?.listing("usb_list", "List USB devices.", list))
    }

    fn list(&self, driver: &dyn Driver) -> Result<String, Error> {
        let attached = driver.attached().map_err(Error::new)?;
        let mut lines = Vec::new();
        for device in &attached {
            let name = self
                .0
                .iter()
                .find(|(_, entry)| entry.may_be(device))
                .map_or("not declared", |(name, _)| name);
            lines.push(format!("{name}: {device}"));
        }
        for (name, entry) in self
            .0
            .iter()
            .filter(|(_, entry)| !attached.iter().any(|device| entry.may_be(device)))
        {
            lines.push(format!("{name}: {}, not plugged in", entry.id));
        }
        Ok(if lines.is_empty() {
            "no USB device is plugged in".into()
        } else {
            lines.join("\n")
        })
    }
}
