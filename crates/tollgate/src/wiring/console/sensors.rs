//! The sensors' logs, for the console.
#![cfg(feature = "sensor")]

use std::sync::Arc;

use tollgate_gateway::sources::{SensorLogs, Series, Sources};
use tollgate_kernel::Error;
use tollgate_sensor::Sensor;

use crate::runtime::Runtime;

pub(super) fn add(runtime: &Runtime, sources: &mut Sources) -> Result<(), Error> {
    let mut sensors = runtime.hardware()?.sensors;
    sensors.retain(|sensor| sensor.log_interval().is_some());
    if !sensors.is_empty() {
        sources.sensors = Some(Box::new(Logged(sensors)));
    }
    Ok(())
}

struct Logged(Vec<Arc<Sensor>>);

impl SensorLogs for Logged {
    fn read(&self, since: u64, each: &mut dyn FnMut(Series)) -> Result<(), Error> {
        let in_millis = |(time, value): (u64, f64)| (time.saturating_mul(1000), value);
        for sensor in &self.0 {
            for series in sensor.history(since / 1000, u64::MAX)? {
                each(Series {
                    sensor: sensor.name().into(),
                    quantity: series.name,
                    unit: series.unit,
                    readings: series.points.into_iter().map(in_millis).collect(),
                });
            }
        }
        Ok(())
    }
}
