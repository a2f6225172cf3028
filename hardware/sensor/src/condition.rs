//! A sensor as the condition of an output.

use std::time::Duration;

use tollgate_device::{Declaration, Gauge, Input, Threshold};
use tollgate_kernel::{Cancel, Error};

use crate::Sensor;
use crate::value::parse_number;

/// The keeper cuts an output whose condition takes three seconds. This way it can say why.
const CONDITION_TIMEOUT: Duration = Duration::from_millis(2500);

/// Reads `above 30` or `temperature above 30`.
fn parse_condition(text: &str) -> Result<(Option<&str>, Threshold), Error> {
    let mut words = text.split_whitespace().rev();
    let threshold = match (words.next().and_then(parse_number), words.next()) {
        (Some(limit), Some("above" | ">")) => Some(Threshold::Above(limit)),
        (Some(limit), Some("below" | "<")) => Some(Threshold::Below(limit)),
        _ => None,
    };
    match (threshold, words.next(), words.next()) {
        (Some(threshold), value, None) => Ok((value, threshold)),
        _ => Err(Error::new(format!(
            r#"a sensor's condition is such as "below 60" or "temperature above 2", not {text:?}"#
        ))),
    }
}

impl Input for Sensor {
    fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    fn check_condition(&self, wanted: &str) -> Result<(), Error> {
        self.check_value(parse_condition(wanted)?.0)
    }

    fn holds(&self, wanted: &str) -> Result<bool, Error> {
        let (value, threshold) = parse_condition(wanted)?;
        let reading = self.read(value, &Cancel::default().or_after(CONDITION_TIMEOUT))?;
        Ok(threshold.is_passed_by(reading.number))
    }

    fn interval(&self) -> Duration {
        Duration::from_secs(1)
    }
}
