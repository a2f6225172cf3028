//! What every declaration holds: a name, a description and a risk.

use std::fmt::Display;

use tollgate_kernel::{Error, Risk};

/// What the config declares about a device of any family.
#[derive(Debug, Clone)]
pub struct Declaration {
    pub(crate) section: &'static str,
    name: String,
    pub(crate) description: String,
    risk: Risk,
}

impl Declaration {
    /// The declaration of `[section.name]`. The risk is that of its writes.
    pub fn new(section: &'static str, name: &str, description: &str, risk: Risk) -> Self {
        Self {
            section,
            name: name.into(),
            description: description.into(),
            risk,
        }
    }

    /// The name that the model uses.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether `name` means this device, as `pump` and `gpio.pump` both do.
    pub fn is_named(&self, name: &str) -> bool {
        name == self.name || name.split_once('.') == Some((self.section, &self.name))
    }

    /// The full name of one of its settings, such as `gpio.pump.pin`.
    pub fn setting(&self, key: &str) -> String {
        format!("{self}.{key}")
    }

    /// Refuses a config in which `key` breaks `rule`.
    pub fn require(&self, holds: bool, key: &str, rule: &str) -> Result<(), Error> {
        if holds {
            Ok(())
        } else {
            Err(self.bad_setting(key, rule))
        }
    }

    /// The error for a config in which `key` breaks `rule`.
    pub fn bad_setting(&self, key: &str, rule: &str) -> Error {
        Error::new(format!("{} {rule}", self.setting(key)))
    }

    /// An error that names the device.
    pub fn error(&self, text: &dyn Display) -> Error {
        Error::new(format!("{}: {text}", self.name))
    }

    /// The cost of a call that writes. One that only makes the device safe has low risk, so that
    /// it never waits for an approval.
    pub fn write(&self, makes_safe: bool) -> Cost {
        Cost {
            risk: if makes_safe { Risk::Low } else { self.risk },
            writes: true,
            makes_safe,
        }
    }
}

/// Its place in the config, such as `gpio.pump`.
impl Display for Declaration {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}.{}", self.section, self.name)
    }
}

/// How much an operation does.
#[derive(Debug, Clone, Copy)]
pub struct Cost {
    pub(crate) risk: Risk,
    pub(crate) writes: bool,
    pub(crate) makes_safe: bool,
}

impl Cost {
    /// A read of low risk. [`Declaration::write`] gives the cost of a write.
    pub const READ: Self = Self::read(Risk::Low);

    /// A read of this risk.
    pub const fn read(risk: Risk) -> Self {
        Self {
            risk,
            writes: false,
            makes_safe: false,
        }
    }
}
