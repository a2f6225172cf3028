//! The record of each connection.
//!
//! A log rotates, so a process that connected without end could push everything else out of it.
//! Past a generous rate, connections are therefore added up by host, and recorded together.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use tollgate_hosts::Endpoint;
use tollgate_kernel::Error;
use tollgate_sync::lock;

use crate::{Owner, Proxy};

/// How many of a process's connections get records of their own, besides one for each second.
const BURST: u64 = 2000;
/// Beyond this many sums, further hosts share one.
const MAX_SUMS: usize = 256;
const OTHER_HOSTS: &str = "(others)";

/// A lasting account of connections.
pub trait Journal: Send + Sync {
    /// The host is allowed, and is about to be looked up. On an error it is not.
    fn open(&self, owner: &Owner, connection: &Connection) -> Result<(), Error>;

    /// The connection has ended, in whatever way. One that was refused at once had no `open`.
    fn close(&self, owner: &Owner, connection: &Connection) -> Result<(), Error>;

    /// A process that made connections has ended.
    fn flush(&self);
}

/// One connection, or the sum of several to one host. Known secrets are redacted.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Connection {
    /// Tells it from every other of this runtime.
    pub number: u64,
    /// When it began, in milliseconds since 1970.
    pub time: u64,
    /// The host that was asked for.
    pub host: String,
    /// Its port.
    pub port: u16,
    /// The address that was dialled, unless a further proxy did that.
    pub address: Option<IpAddr>,
    /// Who approved the host, if it is not listed.
    pub approved_by: Option<String>,
    /// How it ended.
    pub outcome: Outcome,
    /// How many connections this stands for.
    pub count: u64,
    /// The bytes that went to the host.
    pub sent: u64,
    /// The bytes that came from it.
    pub received: u64,
}

/// How far a connection got.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "a journal must handle each")]
pub enum Outcome {
    /// It has not ended yet.
    Open,
    /// It was made, and has ended.
    Closed,
    /// It was not allowed, for this reason.
    Refused(String),
    /// It was allowed, and could not be made for this reason.
    Failed(String),
}

/// Records the connections of one process.
pub(crate) struct Recorder {
    proxy: Arc<Proxy>,
    owner: Owner,
    started: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    recorded: u64,
    /// By host and port, and whether they were made.
    sums: BTreeMap<(String, u16, bool), Connection>,
}

/// A connection whose end is still to be recorded.
pub(crate) struct Entry {
    pub(crate) connection: Connection,
    is_summed: bool,
}

impl Recorder {
    pub(crate) fn new(proxy: &Arc<Proxy>, owner: &Owner) -> Self {
        Self {
            proxy: Arc::clone(proxy),
            owner: owner.clone(),
            started: Instant::now(),
            state: Mutex::default(),
        }
    }

    pub(crate) fn entry(&self, endpoint: &Endpoint) -> Entry {
        static NUMBER: AtomicU64 = AtomicU64::new(1);
        let connection = Connection {
            number: NUMBER.fetch_add(1, Ordering::Relaxed),
            time: tollgate_system::now(),
            host: self.proxy.redactor.redact(endpoint.host()),
            port: endpoint.port(),
            address: None,
            approved_by: None,
            outcome: Outcome::Open,
            count: 1,
            sent: 0,
            received: 0,
        };
        let mut state = lock(&self.state);
        let is_summed = state.recorded >= BURST + self.started.elapsed().as_secs();
        state.recorded += u64::from(!is_summed);
        Entry {
            connection,
            is_summed,
        }
    }

    pub(crate) fn open(&self, entry: &Entry) -> Result<(), Error> {
        match &self.proxy.journal {
            Some(journal) if !entry.is_summed => journal.open(&self.owner, &entry.connection),
            _ => Ok(()),
        }
    }

    pub(crate) fn close(&self, entry: Entry) -> Result<(), Error> {
        let Some(journal) = &self.proxy.journal else {
            return Ok(());
        };
        if entry.is_summed {
            lock(&self.state).add(entry.connection);
            return Ok(());
        }
        // One sum goes along, so that none waits for the end of a process that runs for days.
        let sum = lock(&self.state).sums.pop_first();
        if let Some((_, sum)) = sum {
            journal.close(&self.owner, &sum)?;
        }
        journal.close(&self.owner, &entry.connection)
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let state = lock(&self.state);
        if let Some(journal) = self.proxy.journal.as_ref().filter(|_| state.recorded > 0) {
            for sum in state.sums.values() {
                // Nobody is left to tell, and the next call fails if the journal still does.
                _ = journal.close(&self.owner, sum);
            }
            journal.flush();
        }
    }
}

impl State {
    fn add(&mut self, mut connection: Connection) {
        let was_made = connection.outcome == Outcome::Closed;
        let key = |it: &Connection| (it.host.clone(), it.port, was_made);
        if self.sums.len() >= MAX_SUMS && !self.sums.contains_key(&key(&connection)) {
            connection.host = OTHER_HOSTS.into();
            connection.port = 0;
        }
        match self.sums.get_mut(&key(&connection)) {
            Some(sum) => {
                sum.count += 1;
                sum.sent += connection.sent;
                sum.received += connection.received;
            }
            None => _ = self.sums.insert(key(&connection), connection),
        }
    }
}
