//! The declared devices of every family, on the real machine or the simulated one.
#![cfg(feature = "devices")]

use std::path::PathBuf;
use std::sync::Arc;

use tollgate_device::keeper::Setup;
use tollgate_device::{Devices, Machine, Status};
use tollgate_kernel::Error;
use tollgate_text::Secrets;

use super::Runtime;
use crate::places;
use crate::settings::{Purpose, Sections};

#[derive(Clone)]
pub(crate) struct Hardware {
    pub(crate) machine: Arc<Machine>,
    pub(crate) families: Vec<Arc<dyn Devices>>,
    #[cfg(feature = "sensor")]
    pub(crate) sensors: Vec<Arc<tollgate_sensor::Sensor>>,
}

impl Runtime {
    /// The devices. Nothing is opened yet.
    pub(crate) fn hardware(&self) -> Result<Hardware, Error> {
        let make = || self.hardware_with(places::state()?, &self.secrets()?);
        self.shared.hardware.get_or_make(make)
    }

    /// The same for a command that runs no tool, and so needs no workspace and no secrets.
    pub(crate) fn hardware_alone(&self) -> Result<Hardware, Error> {
        self.hardware_with(places::state()?, &Secrets::default())
    }

    /// Keeps the board and the limits in another folder than the state folder. Call it before all
    /// else.
    #[cfg(all(feature = "demos", feature = "gpio", feature = "sensor"))]
    pub(crate) fn hardware_in(&self, folder: PathBuf) -> Result<Hardware, Error> {
        let make = || self.hardware_with(folder, &self.secrets()?);
        self.shared.hardware.get_or_make(make)
    }

    fn hardware_with(&self, state: PathBuf, secrets: &Secrets) -> Result<Hardware, Error> {
        let settings = &self.settings;
        let setup = Setup::new(
            settings.text.clone(),
            state,
            places::shared_state(),
            settings.simulate,
        );
        let only_inspects = matches!(settings.purpose, Purpose::Inspect);
        Hardware::new(&settings.sections, setup, only_inspects, secrets)
    }
}

impl Hardware {
    /// The keeper calls this too, so both processes have the same outputs in the same order.
    #[allow(unused_variables, reason = "a build may have only some families")]
    pub(crate) fn new(
        sections: &Sections,
        setup: Setup,
        only_inspects: bool,
        secrets: &Secrets,
    ) -> Result<Self, Error> {
        let machine = Machine::new(setup, only_inspects);
        // Pins come first, so that making them safe never waits for a bus.
        #[allow(unused_mut, reason = "a build may have no sensors")]
        let mut families: Vec<Arc<dyn Devices>> = vec![
            #[cfg(feature = "gpio")]
            Arc::new(sections.gpio.family(&machine)?),
            #[cfg(feature = "pwm")]
            Arc::new(sections.pwm.family(&machine)?),
            #[cfg(feature = "spi")]
            Arc::new(sections.spi.family(&machine)?),
            #[cfg(feature = "i2c")]
            Arc::new(sections.i2c.family(&machine)?),
            #[cfg(feature = "serial")]
            Arc::new(sections.serial.family(&machine, secrets.clone())?),
            #[cfg(feature = "usb")]
            Arc::new(sections.usb.family(&machine)?),
        ];
        #[cfg(feature = "sensor")]
        let sensors = {
            let ports = families.iter().find(|it| it.owns("serial_read"));
            let declared = sections.sensor.declare(&machine, "/sys".as_ref(), ports)?;
            families.push(Arc::new(declared.family));
            declared.sensors
        };
        machine.connect()?;
        Ok(Self {
            machine,
            families,
            #[cfg(feature = "sensor")]
            sensors,
        })
    }

    /// Each declared device, its state and what is left of its limits. It changes nothing.
    pub(crate) fn statuses(&self) -> Vec<Status> {
        self.families.iter().flat_map(|it| it.statuses()).collect()
    }

    /// Sets a simulated input or device, and gives its status after that.
    pub(crate) fn set(&self, name: &str, value: &str) -> Result<Option<Status>, Error> {
        let mut families = self.families.iter().filter(|it| it.declares(name));
        let problem = match (families.next(), families.next()) {
            (Some(family), None) => {
                family.set(name, value)?;
                let short = name.rsplit('.').next();
                let mut statuses = family.statuses().into_iter();
                return Ok(statuses.find(|status| Some(&*status.name) == short));
            }
            (None, _) => "is not a declared device; `tollgate devices` lists them",
            _ => "is declared in several families; put the family first, as in gpio.NAME",
        };
        Err(Error::new(format!("{name:?} {problem}")))
    }

    /// Makes safe what a crash has left on.
    pub(crate) fn halt(&self) {
        for family in &self.families {
            family.halt();
        }
    }
}
