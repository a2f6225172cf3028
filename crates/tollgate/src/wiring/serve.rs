//! The inbox that the channels of `serve` share.

use std::sync::Arc;

use tollgate_inbox::{Service, StaleGuard};
use tollgate_kernel::{Engine, Error};

use crate::config::places;
use crate::{Config, terminal};

impl Config {
    /// The service with every channel that is switched on, and its engine.
    pub(crate) fn service(
        &self,
        #[cfg(feature = "gateway")] gateway: Option<tollgate_gateway::Gateway>,
    ) -> Result<(Service, Arc<Engine>), Error> {
        let channel = self.approver_channel()?;
        let mut engine = self.engine()?;
        let stale_guard = StaleGuard::default();
        engine.layers.push(Arc::new(stale_guard.clone()));
        #[cfg(feature = "gateway")]
        engine
            .journals
            .extend(gateway.as_ref().map(tollgate_gateway::Gateway::journal));
        let engine = Arc::new(engine);

        let (settings, agent) = (
            self.sections.serve.clone(),
            self.agent(Arc::clone(&engine))?,
        );
        tollgate_inbox::install_log(terminal::note);
        let mut service = Service::new(&places::state()?, settings, agent);
        service.stale_guard(stale_guard);
        service.stop_switch(super::switch()?);
        #[cfg(feature = "audit")]
        service.record_stops(self.stop_recorder()?);
        #[cfg(feature = "workspace")]
        terminal::note(&format!("The workspace is {:?}.", self.rules()?.root()));
        #[cfg(feature = "telegram")]
        self.add_telegram(&mut service)?;
        #[cfg(feature = "schedule")]
        self.add_schedules(&mut service)?;
        #[cfg(feature = "gateway")]
        if let Some(gateway) = gateway {
            if !service.is_empty() {
                terminal::note(
                    "The gateway is on as well; with gateway.enabled = false, no port is opened.",
                );
            }
            gateway.join(&mut service);
        }
        if service.is_empty() {
            return Err(Error::new(
                "there is nothing to serve: no gateway, chat channel or schedule is switched on",
            ));
        }

        service.approval_timeout(self.approval_timeout());
        match channel {
            Some("terminal") => service.ask_with(Arc::new(terminal::Terminal::new(
                false,
                self.approval_timeout(),
            ))),
            Some(channel) => service.ask_on(channel)?,
            None => {}
        }
        Ok((service, engine))
    }

    /// Fails, as `serve` would, if questions are to go to `channel` and cannot.
    #[cfg(any(feature = "gateway", feature = "telegram"))]
    pub(super) fn check_asking_on(&self, channel: &str, switched_on: bool) -> Result<(), Error> {
        let chosen = self.approver_channel() == Ok(Some(channel));
        if chosen {
            self.sections.serve.check_channel(channel, switched_on)
        } else {
            Ok(())
        }
    }
}
