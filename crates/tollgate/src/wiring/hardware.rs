//! The device families.
#![allow(unused_macros, reason = "a build may have no family")]

use tollgate_kernel::{Engine, Error};

use crate::runtime::{Component, Finding, Health, Runtime};

/// The component of the family that has this config section. Each family has a type of its own,
/// which only a macro can leave unnamed. A second name is a method of the runtime, whose result
/// the family takes.
macro_rules! devices {
    ($section:ident $(, $argument:ident)?) => {
        hardware::Devices {
            install: |runtime, engine| {
                let family = runtime.sections().$section.family($(runtime.$argument()?)?)?;
                crate::runtime::add_guarded_tools(engine, family);
                Ok(())
            },
            diagnose: |runtime| {
                let family = runtime.sections().$section.family($(runtime.$argument()?)?)?;
                Ok(family.diagnose())
            },
        }
    };
}
pub(super) use devices;

pub(super) struct Devices {
    pub(super) install: fn(&Runtime, &mut Engine) -> Result<(), Error>,
    pub(super) diagnose: fn(&Runtime) -> Result<Vec<DeviceStatus>, Error>,
}

/// A line about one declared device, or why it cannot be used.
type DeviceStatus = Result<String, Error>;

impl Component for Devices {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        (self.install)(runtime, engine)
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        let mut finding = Finding {
            topic: "hardware",
            health: Health::Good,
            lines: Vec::new(),
        };
        for status in (self.diagnose)(runtime)? {
            finding.merge(Finding::of("hardware", status.map(|line| vec![line])));
        }
        Ok(Some(finding))
    }
}
