//! The tool `sensor_read`.

use std::sync::Arc;
use std::time::Duration;

use tollgate_device::Param::Decimal;
use tollgate_device::{Args, Catalogue, Cost, Declaration, Device, Limiter, Seconds, State, Tool};
use tollgate_kernel::{Cancel, Error, Kind};

use crate::summary::summarise;
use crate::value::Value;
use crate::{Sensor, clock, simulated};

pub(crate) static CATALOGUE: Catalogue = Catalogue {
    section: "sensor",
    kind: Kind::new("sensor device", 3),
    key: "sensor",
    own_words: true,
    tools: &[Tool {
        name: "sensor_read",
        about: "Read a sensor's values, with their units. With hours, give its log of the last so \
            many hours instead: the lowest, highest and mean, and the range over time. \
            until_hours_ago leaves out the newest part.",
        changes: false,
        required: &[],
        optional: &[Decimal("hours"), Decimal("until_hours_ago")],
    }],
};

const MAX_HOURS: f64 = 10.0 * 365.0 * 24.0;
/// How long a list of devices waits for one sensor.
const STATUS_TIMEOUT: Duration = Duration::from_secs(3);

/// A sensor as one of its family's devices.
pub(crate) struct Member(pub(crate) Arc<Sensor>);

pub(crate) enum Operation {
    Read,
    /// Its ends, in seconds before now.
    History {
        from: u64,
        to: u64,
    },
}

impl Member {
    fn history(&self, from: u64, to: u64) -> Result<String, Error> {
        let Self(sensor) = self;
        let now = clock::now().map_err(|error| sensor.declaration.error(&error))?;
        let (from, to) = (now.saturating_sub(from), now.saturating_sub(to));
        let all = sensor.history(from, to)?;
        if all.iter().any(|series| !series.points.is_empty()) {
            return Ok(summarise(&all, from, to));
        }
        Err(sensor.declaration.error(&match sensor.log_interval {
            Some(_) => "its log has no readings in that time; `tollgate serve` writes it".into(),
            None => format!(
                "it keeps no log ({})",
                sensor.declaration.setting("log_secs")
            ),
        }))
    }
}

impl Device for Member {
    type Operation = Operation;

    fn declaration(&self) -> &Declaration {
        &self.0.declaration
    }

    fn limiter(&self) -> Option<&Limiter> {
        None
    }

    fn summary(&self) -> String {
        let labels: Vec<String> = self.0.values.iter().map(Value::label).collect();
        let mut summary = format!("{}, gives {}", self.0.source.describe(), labels.join(", "));
        if let Some(interval) = self.0.log_interval {
            summary += &format!(", logged every {}", Seconds(interval));
        }
        summary
    }

    /// Two names may read one chip, each with its own channels.
    fn clash(&self, _: &Self) -> Option<String> {
        None
    }

    fn parse(&self, args: &Args<'_>) -> Result<(Operation, Cost), Error> {
        let (from, to) = (args.decimal("hours")?, args.decimal("until_hours_ago")?);
        let seconds = |hours: f64| (hours * 3600.0) as u64;
        let operation = match (from.unwrap_or(0.0), to.unwrap_or(0.0)) {
            // Some models fill in every argument.
            (0.0, 0.0) => Operation::Read,
            (from, to) if 0.0 <= to && to < from && from <= MAX_HOURS => Operation::History {
                from: seconds(from),
                to: seconds(to),
            },
            _ => {
                return Err(args.error(&format!(
                    "`hours` must be from 0 to {MAX_HOURS}, and more than `until_hours_ago`"
                )));
            }
        };
        Ok((operation, Cost::READ))
    }

    fn judge(&self, _: &Operation) -> Result<(), Error> {
        Ok(())
    }

    fn run(&self, operation: &Operation, cancel: &Cancel) -> Result<String, Error> {
        let text = match *operation {
            Operation::Read => self.0.read_all(cancel),
            Operation::History { from, to } => self.history(from, to),
        };
        cancel.check()?;
        Ok(format!("{}: {}", self.0.name(), text?))
    }

    fn probe(&self) -> Result<(), Error> {
        let Self(sensor) = self;
        let reached = match (&sensor.simulated, sensor.source.chip()) {
            (Some(part), _) => part.setting().map(drop).map_err(|it| it.to_string()),
            (None, Some(chip)) => chip.find().map(drop),
            // The port has a line of its own.
            (None, None) => Ok(()),
        };
        reached.map_err(|cause| sensor.declaration.error(&cause))
    }

    fn state(&self) -> Result<State, Error> {
        let Self(sensor) = self;
        // To open a serial port resets some boards.
        if sensor.simulated.is_none() && sensor.source.chip().is_none() {
            return Ok(State::unknown());
        }
        let values = sensor.read_all(&Cancel::default().or_after(STATUS_TIMEOUT))?;
        Ok(State::unknown().with_value(values))
    }

    fn set(&self, value: &str) -> Result<(), Error> {
        let Self(sensor) = self;
        let mut part = sensor.simulated.iter();
        part.try_for_each(|part| simulated::set(part, &sensor.values, value))
    }
}
