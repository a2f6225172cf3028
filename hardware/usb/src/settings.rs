//! The `[usb.NAME]` sections, and the list of what is plugged in.

use std::sync::Arc;

use serde::Deserialize;
use tollgate_device::{Family, Machine, Section, Simulation};
use tollgate_kernel::Error;

use crate::device::{CATALOGUE, UsbDevice};
use crate::entry::Entry;
use crate::libusb::Host;
use crate::simulated::Simulated;
use crate::{Attached, Driver};

/// The declared devices, by name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Settings(Section<Entry>);

impl Settings {
    /// The USB tools and their guard, on this machine's ports. Nothing is opened yet.
    pub fn family(&self, machine: &Arc<Machine>) -> Result<Family, Error> {
        self.family_on(machine, Arc::new(Host))
    }

    /// The same through another driver.
    pub fn family_on(
        &self,
        machine: &Arc<Machine>,
        driver: Arc<dyn Driver>,
    ) -> Result<Family, Error> {
        let driver = machine
            .simulation()
            .map_or(driver, |board| self.simulate(board));
        let devices = self
            .0
            .iter()
            .map(|(name, entry)| UsbDevice::new(name, entry, machine, Arc::clone(&driver)))
            .collect::<Result<_, _>>()?;
        let settings = self.clone();
        let list = Box::new(move || settings.list(driver.as_ref()));
        Ok(Family::new(&CATALOGUE, machine, devices)?.listing(
            "usb_list",
            "List USB devices.",
            list,
        ))
    }

    fn simulate(&self, board: &Simulation) -> Arc<dyn Driver> {
        let plug_in = |(_, entry): (&str, &Entry)| {
            let device = Attached {
                id: entry.id,
                bus: 0,
                address: 0,
                product: None,
                serial: entry.serial.clone(),
            };
            (device, board.part(&entry.hardware_id()))
        };
        Arc::new(Simulated(self.0.iter().map(plug_in).collect()))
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
