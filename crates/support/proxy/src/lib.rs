//! The proxy through which a confined process reaches the hosts that are allowed.
//!
//! The process has a [`Loopback`] of its own and no other network. [`Proxy::open`] listens there,
//! and makes each connection from outside, once it has judged the host. It reads no more than the
//! head of a request, and never opens TLS.
#![forbid(unsafe_code)]

mod accept;
mod admission;
mod connector;
mod dial;
mod egress;
mod hosts;
mod http;
mod journal;
mod loopback;
mod ports;
mod questions;
mod relay;
mod rules;
mod shared;
mod upstream;

use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use tollgate_hosts::Lookup;
use tollgate_kernel::{Error, Output, Permit, Redactor, Sender};
use tollgate_sync::lock;

pub use crate::admission::{Approvals, Scope};
pub use crate::egress::Egress;
pub use crate::hosts::{AllowedHost, Hosts, Unlisted};
pub use crate::journal::{Connection, Journal, Outcome};
pub use crate::loopback::{Listener, Loopback};
pub use crate::ports::Published;
pub use crate::questions::Ask;
pub use crate::upstream::Upstream;

use crate::accept::Slots;
use crate::admission::InMemory;
use crate::ports::Ports;
use crate::shared::BySession;

/// Each takes two descriptors, and many systems give a process 1,024.
const MAX_CONNECTIONS: usize = 320;

/// What the connections of all processes share. Nothing runs until one is given an [`Egress`].
pub struct Proxy {
    lookup: Box<Lookup>,
    upstream: Upstream,
    redactor: Arc<dyn Redactor>,
    journal: Option<Box<dyn Journal>>,
    approvals: Mutex<Arc<dyn Approvals>>,
    slots: Arc<Slots>,
    forwarded: BySession<Ports>,
    published: BySession<Ports>,
}

/// Whose connections they are.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Owner {
    /// The session's id.
    pub session: String,
    /// The number of the session's turn, which is 0 outside any.
    pub turn: u64,
    /// Who the process runs for.
    pub sender: Sender,
    /// What started the process, such as a tool.
    pub name: String,
}

impl Proxy {
    /// A proxy that dials directly, keeps no journal, and remembers approvals only in memory.
    ///
    /// A host's name is the process's own text, so it passes `redactor` before it is shown.
    pub fn new(redactor: Arc<dyn Redactor>) -> Self {
        Self {
            lookup: Box::new(tollgate_hosts::system_lookup),
            upstream: Upstream::default(),
            redactor,
            journal: None,
            approvals: Mutex::new(Arc::new(InMemory::default())),
            slots: Slots::new(MAX_CONNECTIONS),
            forwarded: BySession::default(),
            published: BySession::default(),
        }
    }

    /// Finds a name's addresses in another way. They are judged all the same.
    pub fn look_up_with(
        &mut self,
        lookup: impl Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static,
    ) {
        self.lookup = Box::new(lookup);
    }

    /// Goes through the user's own proxy, where that applies.
    pub fn dial_through(&mut self, upstream: Upstream) {
        self.upstream = upstream;
    }

    /// Records each connection. One that cannot be recorded is not made.
    pub fn record_in(&mut self, journal: impl Journal + 'static) {
        self.journal = Some(Box::new(journal));
    }

    /// Keeps there the approvals that outlast a command.
    pub fn keep_approvals_in(&self, approvals: impl Approvals + 'static) {
        *lock(&self.approvals) = Arc::new(approvals);
    }

    /// Opens a way to `hosts` for one process.
    pub fn open(
        self: &Arc<Self>,
        loopback: &dyn Loopback,
        owner: Owner,
        hosts: Hosts,
    ) -> Result<Egress, Error> {
        Egress::open(self, loopback, owner, hosts)
    }

    /// Lets this machine's loopback reach `ports` of a session's, until every value that was
    /// returned for the session is dropped. Also says which could not be published, and why.
    pub fn publish(
        &self,
        loopback: Arc<dyn Loopback>,
        session: &str,
        ports: &[u16],
    ) -> (Published, Vec<String>) {
        ports::publish(self, &loopback, session, ports)
    }
}

impl Owner {
    /// A process that runs outside any call.
    pub fn new(session: impl Into<String>, sender: Sender, name: impl Into<String>) -> Self {
        Self {
            session: session.into(),
            turn: 0,
            sender,
            name: name.into(),
        }
    }

    /// The process of a call.
    pub fn of(permit: &Permit<'_>) -> Self {
        let (session, turn) = permit.turn();
        Self {
            turn,
            ..Self::new(session, permit.sender().clone(), &permit.call().tool)
        }
    }
}

/// Puts an [`Egress`]'s notes in a result, for the model and the user, even if the command went on
/// to succeed.
pub fn report(output: &mut Output, notes: Vec<String>) {
    for note in &notes {
        let text = match (&mut output.error, &mut output.exit) {
            (Some(error), _) => {
                *error += &format!("; {note}");
                continue;
            }
            (None, Some(exit)) => &mut exit.stderr,
            (None, None) => &mut output.value,
        };
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        *text += &format!("tollgate: {note}\n");
    }
    if !notes.is_empty() {
        output
            .facts
            .insert("connection_errors".into(), notes.into());
    }
}
