//! Samples of what a trigger watches.

use std::sync::Arc;

use tollgate_device::{Changes, Gauge, Input, Machine, Threshold};
use tollgate_kernel::{Cancel, Error};

use crate::gate::Sample;
use crate::settings::{Condition, Trigger};

pub(crate) enum Source {
    Input(Edges),
    Sensor(Readings),
}

pub(crate) struct Edges {
    input: Arc<dyn Input>,
    state: String,
    filter: Option<Filter>,
    /// The counts at the last sample, or why edges cannot be counted.
    counted: Option<Result<Changes, Error>>,
}

pub(crate) struct Readings {
    gauge: Arc<dyn Gauge>,
    sensor: String,
    value: Option<String>,
    threshold: Threshold,
    hysteresis: f64,
}

impl Source {
    /// Finds the device that `trigger` names. It opens nothing.
    pub(crate) fn new(
        trigger: &Trigger,
        machine: &Machine,
        gauges: &[Arc<dyn Gauge>],
    ) -> Result<Self, Error> {
        let wrong = |error: Error, key| trigger.problem(&format!("is wrong: {error}"), key);
        let undeclared = |name: &str, key| {
            trigger.problem(
                &format!("names {name:?}, which is not a declared {key}"),
                key,
            )
        };
        match trigger.condition()? {
            Condition::Edge { input: name, state } => {
                let input = machine.input(&format!("gpio.{name}"));
                let input = input.ok_or_else(|| undeclared(name, "input"))?;
                let checked = input.check_condition(state);
                checked.map_err(|error| wrong(error, "becomes"))?;
                Ok(Self::Input(Edges {
                    input,
                    state: state.into(),
                    filter: None,
                    counted: None,
                }))
            }
            Condition::Reading {
                sensor,
                value,
                threshold,
                hysteresis,
            } => {
                let gauge = gauges.iter().find(|gauge| gauge.name() == sensor);
                let gauge = Arc::clone(gauge.ok_or_else(|| undeclared(sensor, "sensor"))?);
                let checked = gauge.check_value(value);
                checked.map_err(|error| wrong(error, "value"))?;
                Ok(Self::Sensor(Readings {
                    gauge,
                    sensor: sensor.into(),
                    value: value.map(String::from),
                    threshold,
                    hysteresis,
                }))
            }
        }
    }

    /// Such as `tank is off`, or `air temperature is below 2`.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Input(edges) => edges.describe("is"),
            Self::Sensor(it) => {
                let value = it.value.iter().map(|value| format!(" {value}"));
                let value: String = value.collect();
                format!("{}{value} is {}", it.sensor, it.threshold)
            }
        }
    }

    /// A sample, and the words for a firing that it causes.
    pub(crate) fn sample(
        &mut self,
        warn: &dyn Fn(&str),
        cancel: &Cancel,
    ) -> Result<(Sample, String), Error> {
        match self {
            Self::Input(edges) => {
                let sample = edges.sample(warn, cancel)?;
                let verb = if sample == Sample::Pulse { "was" } else { "is" };
                Ok((sample, edges.describe(verb)))
            }
            Self::Sensor(readings) => readings.sample(cancel),
        }
    }
}

impl Readings {
    fn sample(&self, cancel: &Cancel) -> Result<(Sample, String), Error> {
        let reading = self.gauge.read(self.value.as_deref(), cancel)?;
        let widened = self.threshold.widened(self.hysteresis);
        let sample = if self.threshold.is_passed_by(reading.number) {
            Sample::Holds
        } else if widened.is_passed_by(reading.number) {
            Sample::WithinHysteresis
        } else {
            Sample::Clear
        };
        let Self {
            sensor, threshold, ..
        } = self;
        Ok((sample, format!("{sensor} {reading} is {threshold}")))
    }
}

impl Edges {
    fn describe(&self, verb: &str) -> String {
        format!("{} {verb} {}", self.input.declaration().name(), self.state)
    }

    fn sample(&mut self, warn: &dyn Fn(&str), cancel: &Cancel) -> Result<Sample, Error> {
        // The level comes first, so that the edge which led to it has been counted.
        let level = self.input.holds(&self.state)?;
        let counts = self.input.changes(None, cancel);
        let (went_on, went_off) = match (&self.counted, &counts) {
            (Some(Ok(old)), Ok(new)) => (new.to_on != old.to_on, new.to_off != old.to_off),
            (None | Some(Ok(_)), Err(error)) => {
                warn(&format!("it goes by levels, and may miss a pulse: {error}"));
                (false, false)
            }
            _ => (false, false),
        };
        self.counted = Some(counts);
        let (entered, left) = match self.state.as_str() {
            "on" => (went_on, went_off),
            _ => (went_off, went_on),
        };
        let filter = self.filter.get_or_insert(Filter::new(level));
        Ok(filter.next(level, entered, left))
    }
}

/// Makes one account of an input's levels and edges.
///
/// A single level may be a glitch that the pin's `debounce_ms` hides from its edges. So a new level
/// counts if an edge agrees, or else once it has been seen twice.
struct Filter {
    holds: bool,
    last_level: bool,
}

impl Filter {
    fn new(level: bool) -> Self {
        Self {
            holds: level,
            last_level: level,
        }
    }

    fn next(&mut self, level: bool, entered: bool, left: bool) -> Sample {
        let held = self.holds;
        let has_edge = if level { entered } else { left };
        if has_edge || level == self.last_level {
            self.holds = level;
        }
        self.last_level = level;
        match (held, self.holds) {
            (true, true) if entered && left => Sample::HoldsAgain,
            (_, true) => Sample::Holds,
            (false, false) if entered && left => Sample::Pulse,
            // The edge came just after the level was read.
            (false, false) if entered => {
                self.holds = true;
                Sample::Holds
            }
            (_, false) => Sample::Clear,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Sample::{Clear, Holds, HoldsAgain, Pulse};
    use super::*;

    /// Each step is the level, and whether the state was entered and left.
    fn samples<const N: usize>(steps: [[u8; 3]; N]) -> [Sample; N] {
        let mut filter = Filter::new(false);
        steps.map(|[level, entered, left]| filter.next(level == 1, entered == 1, left == 1))
    }

    #[test]
    fn edges_show_what_happened_between_two_levels() {
        let steps = [[0, 1, 1], [1, 1, 0], [1, 1, 1], [0, 0, 1]];
        assert_eq!(samples(steps), [Pulse, Holds, HoldsAgain, Clear]);
        assert_eq!(samples([[0, 1, 0], [0, 0, 1]]), [Holds, Clear]);
    }

    #[test]
    fn a_level_with_no_edge_counts_only_the_second_time() {
        let steps = [1, 0, 1, 1, 0, 1, 0, 0].map(|level| [level, 0, 0]);
        let expected = [Clear, Clear, Clear, Holds, Holds, Holds, Holds, Clear];
        assert_eq!(samples(steps), expected);
    }
}
