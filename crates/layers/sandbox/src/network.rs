//! Joins a writer that has no network to the proxy, and a job's ports to the machine's loopback.

use std::io;
use std::net::TcpStream;
use std::sync::Arc;

use tollgate_kernel::Error;
use tollgate_proxy::{Egress, Hosts, Listener, Loopback, Owner, Proxy, Published};

use crate::host::Mode;
use crate::policy::{Network, Policy};
use crate::{Sandbox, Space};

/// How a writer reaches hosts. A reader never does, and with `sandbox.network` it needs no proxy.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Reach {
    /// Whose connections they are, for approvals and the audit log.
    pub owner: Owner,
    /// What it may reach.
    pub hosts: Hosts,
    /// Whether [`Egress::attend`] follows at once. If so, an early question waits for it.
    pub is_attended: bool,
}

impl Sandbox {
    /// The same, with the proxy that keeps approvals and records connections.
    #[must_use]
    pub fn with_proxy(mut self, proxy: Arc<Proxy>) -> Self {
        self.proxy = proxy;
        self
    }

    /// The reach that the settings give, with nobody attending.
    pub fn reach(&self, owner: Owner) -> Reach {
        Reach {
            owner,
            hosts: self.host.settings.hosts(),
            is_attended: false,
        }
    }

    /// Lets the machine's loopback reach the `sandbox.publish_ports` of a session, for as long as
    /// the value is kept. Also says which of them it cannot reach, and why.
    pub fn publish(&self, session: &str) -> (Option<Published>, Vec<String>) {
        let ports = &self.host.settings.publish_ports;
        // With the machine's own network, a server can be reached as it is.
        if ports.is_empty() || self.host.settings.network || !self.confines(Mode::Writer) {
            return (None, Vec::new());
        }
        if self.has_session_network() != Ok(true) {
            let why = "sandbox.publish_ports has no effect, as this backend gives a command no \
                loopback to listen on (sandbox.backend)";
            return (None, vec![why.into()]);
        }
        let (published, failures) = self.proxy.publish(self.space(session), session, ports);
        (Some(published), failures)
    }

    /// Opens the command's way out, and tells it where that is.
    pub(crate) fn open_egress(
        &self,
        policy: &mut Policy,
        space: &Arc<Space>,
        reach: Option<Reach>,
    ) -> Result<Option<Egress>, Error> {
        let Some(reach) = reach.filter(|_| policy.network == Network::Session) else {
            return Ok(None);
        };
        let backend = self.backend_for(policy.mode)?;
        let Some(loopback) = backend.loopback(space) else {
            return Ok(None);
        };
        backend.open_session_network(&self.host, space)?;
        let egress = self.proxy.open(&*loopback, reach.owner, reach.hosts)?;
        if reach.is_attended {
            egress.expect_attendant();
        }
        for (name, value) in egress.variables() {
            policy.environment.insert(name.into(), value.into());
        }
        policy.has_proxy = true;
        Ok(Some(egress))
    }

    /// What to say of a failed writer that got no proxy, though hosts are listed.
    pub(crate) fn unenforced_hosts(&self, mode: Mode, backend: &str) -> Option<String> {
        let settings = &self.host.settings;
        let wants_proxy = mode == Mode::Writer && self.confines(mode) && !settings.network;
        (wants_proxy && !settings.hosts().is_empty()).then(|| {
            format!(
                "sandbox.allowed_hosts opens nothing, as the {backend} backend cannot hold a \
                 connection to one address here (sandbox.backend)"
            )
        })
    }
}

impl Loopback for Space {
    fn listen(&self, port: u16) -> io::Result<Listener> {
        Space::listen(self, port).map(Listener::from)
    }

    fn connect(&self, port: u16) -> io::Result<TcpStream> {
        Space::connect(self, port)
    }
}
