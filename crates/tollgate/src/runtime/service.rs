//! Assembles `serve`: the inbox, and the channels that share it.
#![cfg(feature = "serve")]

use std::sync::Arc;

use tollgate_inbox::{Key, Outlet, Route, Service, StaleGuard};
use tollgate_kernel::{Cancel, Engine, Error, Event, Journal, Prompt, Provider, Reply};

use super::Runtime;
use crate::failure::Failure;
use crate::places;
use crate::terminal::{self, Terminal};

/// A channel that has taken its port, and waits for the service.
pub(crate) struct Listener {
    /// Is told of every call.
    pub(crate) journal: Arc<dyn Journal>,
    /// Called after the other channels have joined.
    pub(crate) join: Box<dyn FnOnce(&mut Service)>,
}

impl Runtime {
    /// The service with every channel that is switched on, and its engine.
    pub(crate) fn service(&self) -> Result<(Service, Arc<Engine>), Failure> {
        let mut listeners = Vec::new();
        for component in self.components {
            listeners.extend(component.listen(self)?);
        }
        self.service_with(listeners).map_err(Failure::Usage)
    }

    /// The way to report to a chat without `serve`.
    pub(crate) fn outlet(&self, route: &Route) -> Result<Box<dyn Outlet>, Error> {
        let (channel, chat) = (route.channel(), route.chat());
        if channel == tollgate_inbox::CONSOLE {
            return Ok(Box::new(tollgate_inbox::ConsoleReports));
        }
        let outlet = self.first(|component| component.outlet(self, channel))?;
        match outlet {
            Some(outlet) if outlet.reaches(&Key::new(route.clone(), "")) => Ok(outlet),
            Some(_) => Err(Error::new(format!(
                "a schedule reports to \"{channel}:{chat}\", which the config lacks (schedule.chat)"
            ))),
            None => Err(Error::new(format!(
                "a schedule reports on {channel:?}, which is not switched on (schedule.chat)"
            ))),
        }
    }

    /// Fails, as `serve` would, if questions are to go to `channel` and cannot.
    pub(crate) fn check_asking_on(&self, channel: &str, switched_on: bool) -> Result<(), Error> {
        if self.approver_channel() != Ok(Some(channel)) {
            return Ok(());
        }
        self.sections().serve.check_channel(channel, switched_on)
    }

    fn service_with(&self, listeners: Vec<Listener>) -> Result<(Service, Arc<Engine>), Error> {
        let approver_channel = self.approver_channel()?;
        let stale_guard = StaleGuard::default();
        let mut engine = self.engine()?;
        for component in self.components {
            component.adapt_to_serve(self, &mut engine)?;
        }
        engine.layers.push(Arc::new(stale_guard.clone()));
        for listener in &listeners {
            engine.journals.push(Arc::clone(&listener.journal));
        }
        let engine = Arc::new(engine);

        let (agent, briefing) = self.agent_and_briefing(Arc::clone(&engine))?;
        let settings = self.sections().serve.clone();
        tollgate_inbox::install_log(terminal::note);
        let mut service = Service::new(&places::state()?, settings, agent);
        service.brief_roles_with(briefing);
        service.stale_guard(stale_guard);
        service.stop_switch(self.switch()?);
        let end_session = self.session_ender()?;
        service.end_sessions_with(move |session| _ = end_session(session));
        if let Some(recorder) = self.stop_recorder()? {
            service.record_stops(recorder);
        }
        self.add_channels(&mut service, listeners)?;

        let timeout = self.approval_timeout();
        service.approval_timeout(timeout);
        match approver_channel {
            Some("terminal") => service.ask_with(Arc::new(Terminal::new(false, timeout))),
            Some(channel) => service.ask_on(channel)?,
            None => {}
        }
        Ok((service, engine))
    }

    /// With no model chosen, `serve` starts all the same if it has other work.
    pub(super) fn provider_to_serve(&self) -> Result<Arc<dyn Provider>, Error> {
        let mut components = self.components.iter();
        if !(self.has_no_model() && components.any(|it| it.works_without_model(self))) {
            return self.provider();
        }
        terminal::note("No model is chosen, so every prompt will fail. The rest runs.");
        Ok(Arc::new(NoModel))
    }

    fn add_channels(&self, service: &mut Service, listeners: Vec<Listener>) -> Result<(), Error> {
        #[cfg(feature = "workspace")]
        terminal::note(&format!("The workspace is {:?}.", self.rules()?.root()));
        for component in self.components {
            component.join(self, service)?;
        }
        for listener in listeners {
            (listener.join)(service);
        }
        if service.is_empty() {
            return Err(Error::new(
                "there is nothing to serve: no gateway, chat channel or schedule is switched on",
            ));
        }
        Ok(())
    }
}

struct NoModel;

impl Provider for NoModel {
    fn complete(&self, _: &Prompt<'_>, _: &dyn Fn(Event<'_>), _: &Cancel) -> Result<Reply, Error> {
        Err(Error::new(
            "no model is chosen; fill in [provider] in the config",
        ))
    }
}
