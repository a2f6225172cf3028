//! Schedules.
#![cfg(feature = "schedule")]

use tollgate_inbox::Service;
use tollgate_kernel::Error;
use tollgate_schedule::Scheduler;
use tollgate_store::Database;

use crate::places;
use crate::runtime::{Component, Finding, Runtime};

pub(super) struct Schedules;

impl Component for Schedules {
    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        Ok(Some(Finding::of("schedules", describe(runtime))))
    }

    fn stores(&self, _: &Runtime) -> Result<Vec<Database>, Error> {
        Ok(vec![tollgate_schedule::database(&places::state()?)])
    }

    fn works_without_model(&self, runtime: &Runtime) -> bool {
        runtime.sections().schedule.has_fixed_call()
    }

    fn join(&self, runtime: &Runtime, service: &mut Service) -> Result<(), Error> {
        if runtime.sections().schedule.is_empty() {
            return Ok(());
        }
        scheduler(runtime)?.join(service)
    }
}

pub(crate) fn scheduler(runtime: &Runtime) -> Result<Scheduler, Error> {
    let settings = &runtime.sections().schedule;
    Scheduler::new(settings, &places::state()?, jiff::Timestamp::now)
}

fn describe(runtime: &Runtime) -> Result<Vec<String>, Error> {
    let mut lines = Vec::new();
    for status in scheduler(runtime)?.list()? {
        let destination = match &status.chat {
            Some(chat) => {
                runtime.outlet(chat)?;
                format!("{}:{}", chat.channel(), chat.chat())
            }
            None => "no chat".into(),
        };
        lines.push(format!(
            "{}: {}, to {destination}",
            status.name, status.when
        ));
    }
    Ok(lines)
}
