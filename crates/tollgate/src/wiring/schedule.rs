//! Schedules.

use tollgate_inbox::{Outlet, Service};
use tollgate_kernel::Error;
use tollgate_schedule::Scheduler;

use crate::Config;
use crate::config::places;

impl Config {
    pub(crate) fn add_schedules(&self, service: &mut Service) -> Result<(), Error> {
        if self.sections.schedule.is_empty() {
            Ok(())
        } else {
            self.scheduler()?.join(service)
        }
    }

    pub(crate) fn scheduler(&self) -> Result<Scheduler, Error> {
        Scheduler::new(
            &self.sections.schedule,
            &places::state()?,
            jiff::Timestamp::now,
        )
    }

    /// The way to report on a channel without `serve`.
    pub(crate) fn outlet(&self, channel: &str) -> Result<Box<dyn Outlet>, Error> {
        #[cfg(feature = "telegram")]
        if channel == tollgate_telegram::CHANNEL
            && let Some(bot) = self.telegram()?
        {
            return Ok(Box::new(bot));
        }
        Err(Error::new(format!(
            "a schedule reports on {channel:?}, which is not switched on (schedule.chat)"
        )))
    }

    /// Lines for `doctor`; none if nothing is configured.
    pub(crate) fn describe_schedules(&self) -> Result<Vec<String>, Error> {
        let line = |status: tollgate_schedule::Status| {
            let Some(chat) = status.chat else {
                return Ok(format!("{}: {}, to no chat", status.name, status.when));
            };
            self.outlet(chat.channel())?;
            Ok(format!(
                "{}: {}, to {}:{}",
                status.name,
                status.when,
                chat.channel(),
                chat.chat()
            ))
        };
        self.scheduler()?.list()?.into_iter().map(line).collect()
    }
}
