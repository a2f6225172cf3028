//! The device families.

use std::sync::Arc;

use tollgate_kernel::{Engine, Error};

use crate::Config;

/// Runs `$work` for each family that is compiled in. They differ in type, so a loop cannot.
macro_rules! each_family {
    ($config:expr, |$family:ident| $work:block) => {
        each_family!($config, $family, $work, "gpio": gpio, "spi": spi, "i2c": i2c, "serial": serial($config.redactor()), "usb": usb)
    };
    ($config:expr, $family:ident, $work:block, $($feature:literal: $section:ident $(($secrets:expr))?),*) => {{$(
        #[cfg(feature = $feature)]
        {
            let $family = Arc::new($config.sections.$section.family($($secrets)?)?);
            $work
        }
    )*}};
}

impl Config {
    pub(super) fn add_hardware(&self, engine: &mut Engine) -> Result<(), Error> {
        each_family!(self, |family| {
            engine.layers.push(family.clone());
            engine.toolsets.push(family);
        });
        Ok(())
    }

    /// A line for `doctor` on each declared device. It is an error if one of them cannot be used.
    pub(crate) fn describe_hardware(&self) -> Result<Vec<String>, Error> {
        let mut findings = Vec::new();
        each_family!(self, |family| { findings.extend(family.diagnose()) });
        let healthy = findings.iter().all(Result::is_ok);
        let lines: Vec<String> = findings
            .into_iter()
            .map(|found| found.unwrap_or_else(|e| e.to_string()))
            .collect();
        if healthy {
            Ok(lines)
        } else {
            Err(Error::new(lines.join("\n")))
        }
    }
}
