//! One `[usb.NAME]` section, and which devices it matches.

use serde::Deserialize;
use tollgate_kernel::Risk;

use crate::{Attached, Id};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    pub(crate) id: Id,
    pub(crate) serial: Option<String>,
    #[serde(default)]
    pub(crate) detach_driver: bool,
    #[serde(default)]
    pub(crate) description: String,
    pub(crate) risk: Option<Risk>,
    #[serde(default)]
    pub(crate) read_risk: Risk,
    pub(crate) max_per_minute: Option<u32>,
}

impl Entry {
    /// The name of the hardware, under which its limits are kept.
    pub(crate) fn hardware_id(&self) -> String {
        let serial = self.serial.as_ref().map(|serial| format!("-{serial}"));
        format!(
            "usb-{:04x}-{:04x}{}",
            self.id.0,
            self.id.1,
            serial.unwrap_or_default()
        )
    }

    /// Whether `device` is the one, as far as can be told without opening it.
    pub(crate) fn may_be(&self, device: &Attached) -> bool {
        self.id == device.id && may_match(&self.serial, &device.serial)
    }
}

/// Whether two serial numbers are equal, or one is not known.
pub(crate) fn may_match(one: &Option<String>, other: &Option<String>) -> bool {
    one.is_none() || other.is_none() || one == other
}
