//! Triggers.
#![cfg(feature = "trigger")]

use std::sync::Arc;

use tollgate_device::Gauge;
use tollgate_inbox::Service;
use tollgate_kernel::{Engine, Error};

use crate::runtime::{Component, Finding, Runtime};

pub(super) struct Triggers;

impl Component for Triggers {
    fn validate(&self, runtime: &Runtime, _: &Engine) -> Result<(), Error> {
        triggers(runtime).map(drop)
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        let lines = triggers(runtime).map(|triggers| triggers.describe());
        Ok(Some(Finding::of("triggers", lines)))
    }

    fn works_without_model(&self, runtime: &Runtime) -> bool {
        runtime.sections().trigger.has_work_without_model()
    }

    fn join(&self, runtime: &Runtime, service: &mut Service) -> Result<(), Error> {
        triggers(runtime)?.join(service)
    }
}

fn triggers(runtime: &Runtime) -> Result<tollgate_trigger::Triggers, Error> {
    let hardware = runtime.hardware()?;
    let sensors = hardware.sensors.into_iter();
    let gauges = Vec::from_iter(sensors.map(|sensor| -> Arc<dyn Gauge> { sensor }));
    tollgate_trigger::Triggers::new(&runtime.sections().trigger, &hardware.machine, &gauges)
}
