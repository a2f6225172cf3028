//! The sensors' logs, which `serve` writes. Their tool is installed with the other devices.
#![cfg(feature = "sensor")]

use crate::runtime::Component;

pub(super) struct Sensors;

#[cfg(not(feature = "serve"))]
impl Component for Sensors {}

#[cfg(feature = "serve")]
mod serving {
    use std::time::{Duration, Instant};

    use tollgate_inbox::{Inbox, Service};
    use tollgate_kernel::{Cancel, Error};
    use tollgate_sensor::Sensor;
    use tollgate_sync::sleep;

    use super::{Component, Sensors};
    use crate::runtime::Runtime;

    impl Component for Sensors {
        fn works_without_model(&self, runtime: &Runtime) -> bool {
            let sensors = runtime.hardware().map(|it| it.sensors).unwrap_or_default();
            sensors.iter().any(|it| it.log_interval().is_some())
        }

        /// Each has a thread, so that a slow one delays no other.
        fn join(&self, runtime: &Runtime, service: &mut Service) -> Result<(), Error> {
            for sensor in runtime.hardware()?.sensors {
                if let Some(interval) = sensor.log_interval() {
                    service.task(move |inbox, shutdown| log(&sensor, interval, inbox, shutdown));
                }
            }
            Ok(())
        }
    }

    /// A failure is told once, and so is its end.
    fn log(
        sensor: &Sensor,
        interval: Duration,
        inbox: &Inbox,
        shutdown: &Cancel,
    ) -> Result<(), Error> {
        let mut was_failing = false;
        loop {
            let start = Instant::now();
            let outcome = sensor.record(shutdown);
            shutdown.check()?;
            match (&outcome, was_failing) {
                (Err(error), false) => inbox.warn(&format!("sensor.{error}")),
                (Ok(()), true) => inbox.log(&format!("sensor.{} is logged again", sensor.name())),
                _ => {}
            }
            was_failing = outcome.is_err();
            sleep(interval.saturating_sub(start.elapsed()), shutdown)?;
        }
    }
}
