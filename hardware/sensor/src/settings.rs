//! The `[sensor.NAME]` sections.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tollgate_device::{Declaration, Devices, Family, Machine, Seconds, Section};
use tollgate_kernel::{Error, Risk};

use crate::Sensor;
use crate::chip::{Chip, Class};
use crate::log::Log;
use crate::source::Source;
use crate::tool::{CATALOGUE, Member};
use crate::value::{Item, Value};

const MAX_VALUES: usize = 16;
const USUAL_TIMEOUT: Duration = Duration::from_secs(10);

/// The declared sensors, by name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Settings(Section<Entry>);

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    iio: Option<String>,
    hwmon: Option<String>,
    w1: Option<String>,
    thermal: Option<String>,
    serial: Option<String>,
    address: Option<String>,
    request: Option<String>,
    #[serde(default)]
    values: Vec<Item>,
    timeout_secs: Option<Seconds>,
    log_secs: Option<Seconds>,
    #[serde(default)]
    description: String,
}

/// The sensors of one config. Nothing is opened yet.
#[non_exhaustive]
pub struct Declared {
    /// The tool and its guard.
    pub family: Family,
    /// The same sensors, for whatever logs or watches them.
    pub sensors: Vec<Arc<Sensor>>,
}

impl Settings {
    /// Declares the sensors of the kernel whose sysfs is at `sysfs`, which is `/sys` but in a test.
    /// `ports` is the serial family, if this build has it.
    pub fn declare(
        &self,
        machine: &Arc<Machine>,
        sysfs: &Path,
        ports: Option<&Arc<dyn Devices>>,
    ) -> Result<Declared, Error> {
        let mut sensors = Vec::new();
        for (name, entry) in self.0.iter() {
            let sensor = Arc::new(entry.declare(name, machine, sysfs, ports)?);
            // The runtime holds a serial port, so the keeper could not read such a condition.
            if sensor.source.chip().is_some() {
                machine.add_input(sensor.clone());
            }
            sensors.push(sensor);
        }
        let members = sensors.iter().cloned().map(Member).collect();
        let family = Family::new(&CATALOGUE, machine, members)?;
        Ok(Declared { family, sensors })
    }
}

impl Entry {
    fn declare(
        &self,
        name: &str,
        machine: &Machine,
        sysfs: &Path,
        ports: Option<&Arc<dyn Devices>>,
    ) -> Result<Sensor, Error> {
        let declaration = Declaration::new(CATALOGUE.section, name, &self.description, Risk::Low);
        let source = self.source(&declaration, sysfs, ports)?;
        let timeout = self.timeout_secs.map_or(USUAL_TIMEOUT, |it| it.0);
        let fits = !timeout.is_zero() && timeout <= tollgate_device::MAX_WAIT;
        declaration.require(fits, "timeout_secs", "must be above 0, and at most 600")?;
        let log_interval = self.log_secs.map(|it| it.0);
        let fits = log_interval.is_none_or(|interval| interval.as_secs() >= 1);
        declaration.require(fits, "log_secs", "must be at least 1")?;
        let part = |board: &tollgate_device::Simulation| board.part(&format!("sensor-{name}"));
        Ok(Sensor {
            values: self.values(&declaration, &source)?,
            declaration,
            source,
            simulated: machine.simulation().map(part),
            timeout,
            log: Log::new(&machine.folder("sensors"), name),
            log_interval,
        })
    }

    fn source(
        &self,
        declaration: &Declaration,
        sysfs: &Path,
        ports: Option<&Arc<dyn Devices>>,
    ) -> Result<Source, Error> {
        let fits = self.address.is_none() || self.iio.is_some() || self.hwmon.is_some();
        declaration.require(fits, "address", "is only for iio and hwmon")?;
        let fits = self.request.is_none() || self.serial.is_some();
        declaration.require(fits, "request", "is only for serial")?;
        let classes = [
            (Class::Iio, &self.iio),
            (Class::Hwmon, &self.hwmon),
            (Class::OneWire, &self.w1),
            (Class::Thermal, &self.thermal),
        ];
        let mut chips = classes.into_iter().filter_map(|(class, name)| {
            Some(Chip {
                class,
                name: name.clone()?,
                address: self.address.clone(),
                sysfs: sysfs.into(),
            })
        });
        match (chips.next(), chips.next(), &self.serial) {
            (Some(chip), None, None) => Ok(Source::of_chip(chip)),
            (None, _, Some(port)) => {
                let rule = format!("names {port:?}, which needs a section [serial.{port}]");
                let ports = ports.filter(|ports| ports.declares(port));
                Ok(Source::Serial {
                    ports: Arc::clone(
                        ports.ok_or_else(|| declaration.bad_setting("serial", &rule))?,
                    ),
                    port: port.clone(),
                    request: self.request.clone(),
                })
            }
            _ => Err(Error::new(format!(
                "{declaration} needs exactly one of iio, hwmon, w1, thermal and serial"
            ))),
        }
    }

    fn values(&self, declaration: &Declaration, source: &Source) -> Result<Vec<Value>, Error> {
        let usual = source.chip().map(Chip::usual_values).unwrap_or_default();
        let usual: Vec<Item> = usual.iter().map(|name| Item::named(name)).collect();
        let items = if self.values.is_empty() {
            &usual
        } else {
            &self.values
        };
        let rule = r#"must list 1 to 16 values for this sensor, such as ["voltage0"]"#;
        declaration.require((1..=MAX_VALUES).contains(&items.len()), "values", rule)?;
        let mut values: Vec<Value> = Vec::new();
        for Item(keys) in items {
            let value = match values.iter().any(|other| other.name == keys.name) {
                true => Err("another value has that name".into()),
                false => Value::new(keys, &|channel| source.unit_of(channel)),
            };
            values.push(value.map_err(|problem| {
                declaration.bad_setting("values", &format!("holds {:?}, but {problem}", keys.name))
            })?);
        }
        Ok(values)
    }
}
