//! One process's way out of its sandbox.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use tollgate_kernel::{Cancel, Error};
use tollgate_sync::Flag;

use crate::accept::Acceptor;
use crate::connector::Connector;
use crate::ports::{self, Ports};
use crate::shared::Share;
use crate::{Ask, Hosts, Loopback, Owner, Proxy};

/// These are the session's own, or forwarded.
const NO_PROXY: &str = "127.0.0.1,localhost";

/// One process's way to the hosts that it may reach. Dropping it ends and records its connections.
///
/// It has a port of its own, so that each connection is known to be that process's.
pub struct Egress {
    // Fields are dropped in order, and the connector's journal must see every connection end.
    acceptor: Acceptor,
    forwarded: Share<Ports>,
    connector: Arc<Connector>,
    port: u16,
}

impl Egress {
    pub(crate) fn open(
        proxy: &Arc<Proxy>,
        loopback: &dyn Loopback,
        owner: Owner,
        hosts: Hosts,
    ) -> Result<Self, Error> {
        let forwarded = ports::forward(proxy, loopback, &owner, &hosts)?;
        let failed = |error| Error::new(format!("cannot start the sandbox's proxy: {error}"));
        let listener = loopback.listen(0).map_err(failed)?;
        let port = listener.socket.local_addr().map_err(failed)?.port();
        let connector = Connector::new(proxy, owner, hosts);
        let serving = Arc::clone(&connector);
        let acceptor = Acceptor::start(listener, &proxy.slots, move |client| serving.serve(client));
        Ok(Self {
            acceptor: acceptor.map_err(failed)?,
            forwarded,
            connector,
            port,
        })
    }

    /// The port of the process's loopback at which the proxy listens.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The variables by which programs find the proxy.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let address = format!("http://127.0.0.1:{}", self.port);
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
        let mut variables = Vec::from(proxies.map(|name| (name, address.clone())));
        variables.extend(["NO_PROXY", "no_proxy"].map(|name| (name, NO_PROXY.into())));
        // Or Node's own `fetch` would ignore the others.
        variables.push(("NODE_USE_ENV_PROXY", "1".into()));
        variables
    }

    /// Has questions wait for the next [`attend`](Self::attend). Call it before the process starts,
    /// or its first connection may find nobody.
    pub fn expect_attendant(&self) {
        self.connector.admission.questions.expect();
    }

    /// Takes that back, if nobody has come since.
    pub fn expect_nobody(&self) {
        drop(self.connector.admission.questions.attend());
    }

    /// Waits until no question is open. Call it from the work of [`attend`](Self::attend).
    pub fn wait_for_answers(&self, cancel: &Cancel) {
        self.connector.admission.questions.wait_until_none(cancel);
    }

    /// Runs `work`, and meanwhile puts the process's questions to `ask`. At other times there is
    /// nobody to ask. A question that is still open when `work` returns is taken back.
    pub fn attend<T>(&self, ask: Ask<'_>, cancel: &Cancel, work: impl FnOnce() -> T) -> T {
        let admission = &self.connector.admission;
        let finished = Flag::default();
        let cancel = cancel.or_when(finished.clone());
        let attendant = admission.questions.attend();
        let serve = || {
            attendant.serve(&cancel, |endpoint, reason| {
                admission.put(endpoint, reason, ask, &cancel)
            });
        };
        thread::scope(|scope| {
            // If no thread can be started, there is nobody to ask.
            _ = thread::Builder::new().spawn_scoped(scope, serve);
            let _finish = SetOnDrop(finished);
            work()
        })
    }

    /// How long a person has been asked so far. That should not count against a timeout.
    pub fn time_asking(&self) -> Duration {
        self.connector.admission.questions.time_asking()
    }

    /// What was refused or could not be reached since this was last asked, for the model and the
    /// user. Each refusal names the host and the setting.
    pub fn take_notes(&self) -> Vec<String> {
        let mut notes = self.connector.take_notes();
        notes.extend(self.forwarded.with(|ports| ports.take_notes()));
        notes
    }

    /// Ends and records its connections, and returns the last notes.
    pub fn close(self) -> Vec<String> {
        drop(self.acceptor);
        let mut notes = self.connector.take_notes();
        notes.extend(self.forwarded.with(|ports| ports.take_notes()));
        notes
    }
}

struct SetOnDrop(Flag);

impl Drop for SetOnDrop {
    fn drop(&mut self) {
        self.0.set();
    }
}
