//! One declared sensor.

use std::time::Duration;

use tollgate_device::{Declaration, Gauge, Reading, SimulatedPart};
use tollgate_kernel::{Cancel, Error};

use crate::chip::{self, Class};
use crate::log::{Log, Series};
use crate::quantity::MILLI;
use crate::source::{Measured, Source};
use crate::value::Value;
use crate::{clock, one_wire, simulated};

/// One declared sensor.
pub struct Sensor {
    pub(crate) declaration: Declaration,
    pub(crate) source: Source,
    /// Stands in for the source.
    pub(crate) simulated: Option<SimulatedPart>,
    pub(crate) values: Vec<Value>,
    pub(crate) timeout: Duration,
    pub(crate) log: Log,
    pub(crate) log_interval: Option<Duration>,
}

impl Sensor {
    /// The name that it is declared with.
    pub fn name(&self) -> &str {
        self.declaration.name()
    }

    /// The time between two entries of its log, if it keeps one.
    pub fn log_interval(&self) -> Option<Duration> {
        self.log_interval
    }

    /// Reads it, and adds what it gave to its log. Fails if any value is missing from the entry.
    pub fn record(&self, cancel: &Cancel) -> Result<(), Error> {
        let measured = self.measure(&self.values, cancel);
        cancel.check()?;
        let time = clock::now().map_err(|error| self.declaration.error(&error))?;
        let pairs = self.values.iter().zip(&measured);
        let numbers = pairs.filter_map(|(value, it)| Some((value, *it.as_ref().ok()?)));
        let stored = self.log.append(time, numbers);
        stored.map_err(|error| self.declaration.error(&error))?;
        match measured.iter().find_map(|it| it.as_ref().err()) {
            Some(cause) => Err(self.no_reading(cause)),
            None => Ok(()),
        }
    }

    /// What its log holds of each value, between two times in seconds since 1970.
    pub fn history(&self, from: u64, to: u64) -> Result<Vec<Series>, Error> {
        let series = self.log.read(&self.values, from..=to);
        series.map_err(|error| self.declaration.error(&error))
    }

    /// Every value in one line. One that failed says so; if all did, that is an error.
    pub(crate) fn read_all(&self, cancel: &Cancel) -> Result<String, Error> {
        let measured = self.measure(&self.values, cancel);
        if let Some(Err(cause)) = measured.first()
            && measured.iter().all(Result::is_err)
        {
            return Err(self.no_reading(cause));
        }
        let show = |(value, measured): (&Value, Measured)| match measured {
            Ok(number) => reading(value, number).to_string(),
            Err(cause) => format!("{} has no reading ({cause})", value.name),
        };
        let parts: Vec<String> = self.values.iter().zip(measured).map(show).collect();
        Ok(parts.join(", "))
    }

    fn measure(&self, values: &[Value], cancel: &Cancel) -> Vec<Measured> {
        let accept = |value: &Value, number: Measured| value.accept(number?);
        if let Some(part) = &self.simulated {
            let read = |value| accept(value, self.simulate(part, value));
            return values.iter().map(read).collect();
        }
        let channels: Vec<&str> = values.iter().map(|it| it.channel.as_str()).collect();
        let measured = self
            .source
            .measure(&channels, &cancel.or_after(self.timeout));
        let finish =
            |(value, it): (&Value, Measured)| accept(value, it.map(|it| value.convert(it)));
        values.iter().zip(measured).map(finish).collect()
    }

    /// A simulated chip is refused the same values as a real one.
    fn simulate(&self, part: &SimulatedPart, value: &Value) -> Measured {
        let number = simulated::read(part, self.name(), value)?;
        if let Some(chip) = self.source.chip() {
            let measured = value.unconvert(number);
            if chip.class == Class::OneWire {
                one_wire::check((measured / MILLI).round())?;
            }
            chip::check_humidity(&value.channel, measured)?;
        }
        Ok(number)
    }

    fn value(&self, name: Option<&str>) -> Result<&Value, Error> {
        let found = match (name, self.values.as_slice()) {
            (None, [only]) => Some(only),
            (name, values) => values.iter().find(|it| Some(it.name.as_str()) == name),
        };
        found.ok_or_else(|| {
            let names: Vec<&str> = self.values.iter().map(|it| it.name.as_str()).collect();
            let (sensor, names) = (self.name(), names.join(", "));
            Error::new(format!("name one of the values of {sensor}: {names}"))
        })
    }

    fn no_reading(&self, cause: &str) -> Error {
        self.declaration.error(&format!("no reading: {cause}"))
    }
}

impl Gauge for Sensor {
    fn name(&self) -> &str {
        self.declaration.name()
    }

    fn check_value(&self, name: Option<&str>) -> Result<(), Error> {
        self.value(name).map(drop)
    }

    fn read(&self, name: Option<&str>, cancel: &Cancel) -> Result<Reading, Error> {
        let value = self.value(name)?;
        let measured = self.measure(std::slice::from_ref(value), cancel).pop();
        let number = measured.unwrap_or_else(|| Err(String::new()));
        let number = number.map_err(|cause| self.no_reading(&cause))?;
        Ok(reading(value, number))
    }
}

fn reading(value: &Value, number: f64) -> Reading {
    Reading {
        name: value.name.clone(),
        number,
        unit: value.unit.clone(),
    }
}
