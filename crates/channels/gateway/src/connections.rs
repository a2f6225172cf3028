//! The open connections, and which of them is shed to make room for another.
//!
//! A connection is always accepted, since nothing is known of it before its first request. It
//! counts against `max_connections` only once a request is admitted. The rest share a reserve, from
//! which the oldest is shed, so the stop switch and `/health` stay within reach whatever else is
//! open.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use rustix::process::{Resource, getrlimit};
use tokio::sync::Notify;

use crate::error::ApiError;
use tollgate_sync::lock;

/// The connections that may be open beyond `max_connections`.
const RESERVE: usize = 64;
/// The descriptors that are left for the stores, the tools and the stop switch.
const SPARE_DESCRIPTORS: usize = 64;
/// The connections that may be open however few descriptors there are.
const MIN_OPEN: usize = 8;

/// What an admitted connection is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// It is kept alive between requests.
    Idle,
    /// A request's body is still arriving.
    Receiving,
    /// A request is being worked on or answered.
    Answering,
}

/// An admitted connection's claim to stay. The lowest is shed first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    IdleWithoutCredential,
    ReceivingWithoutCredential,
    Idle,
    Receiving,
    AnsweringWithoutCredential,
    Answering,
}

#[derive(Clone, Copy)]
struct Admission {
    has_credential: bool,
    phase: Phase,
}

impl Admission {
    fn priority(self) -> Priority {
        match (self.phase, self.has_credential) {
            (Phase::Idle, false) => Priority::IdleWithoutCredential,
            (Phase::Receiving, false) => Priority::ReceivingWithoutCredential,
            (Phase::Answering, false) => Priority::AnsweringWithoutCredential,
            (Phase::Idle, true) => Priority::Idle,
            (Phase::Receiving, true) => Priority::Receiving,
            (Phase::Answering, true) => Priority::Answering,
        }
    }
}

struct Entry {
    admission: Option<Admission>,
    shed: Arc<Notify>,
}

/// The entries by number, and so oldest first.
#[derive(Default)]
struct Table {
    entries: BTreeMap<u64, Entry>,
    next_id: u64,
}

impl Table {
    fn admitted(&self) -> impl Iterator<Item = (Priority, u64)> {
        self.entries
            .iter()
            .filter_map(|(&id, entry)| Some((entry.admission?.priority(), id)))
    }

    fn shed_oldest_unadmitted(&mut self) {
        if let Some((&id, _)) = self
            .entries
            .iter()
            .find(|(_, entry)| entry.admission.is_none())
        {
            self.shed(id);
        }
    }

    fn shed(&mut self, id: u64) {
        if let Some(entry) = self.entries.remove(&id) {
            entry.shed.notify_one();
        }
    }
}

/// All of a gateway's connections.
pub(crate) struct Connections {
    table: Mutex<Table>,
    max_open: usize,
    max_admitted: usize,
}

impl Connections {
    /// The limits are lowered to what the process has descriptors for.
    pub(crate) fn new(max_connections: usize) -> Arc<Self> {
        let descriptors = getrlimit(Resource::Nofile)
            .current
            .and_then(|limit| usize::try_from(limit).ok());
        let room = descriptors
            .unwrap_or(usize::MAX)
            .saturating_sub(SPARE_DESCRIPTORS)
            .max(MIN_OPEN);
        let reserve = RESERVE.min(room / 2);
        let max_admitted = max_connections.min(room - reserve);
        Arc::new(Self {
            table: Mutex::default(),
            max_open: max_admitted + reserve,
            max_admitted,
        })
    }

    /// Enters a connection that has just been accepted.
    pub(crate) fn open(self: &Arc<Self>) -> Arc<Connection> {
        let mut table = lock(&self.table);
        if table.entries.len() >= self.max_open {
            table.shed_oldest_unadmitted();
        }
        let id = table.next_id;
        table.next_id += 1;
        let shed = Arc::new(Notify::new());
        table.entries.insert(
            id,
            Entry {
                admission: None,
                shed: Arc::clone(&shed),
            },
        );
        Arc::new(Connection {
            all: Arc::clone(self),
            id,
            shed,
        })
    }
}

/// One connection's entry, which goes when this is dropped.
pub(crate) struct Connection {
    all: Arc<Connections>,
    id: u64,
    shed: Arc<Notify>,
}

impl Connection {
    /// Counts it against the limit for a request, in place of one with a lower priority if need be.
    pub(crate) fn admit(&self, has_credential: bool) -> Result<(), ApiError> {
        let mut table = lock(&self.all.table);
        let others = table.admitted().filter(|&(_, id)| id != self.id);
        if others.count() >= self.all.max_admitted {
            let may_shed = if has_credential {
                Priority::AnsweringWithoutCredential
            } else {
                Priority::Idle
            };
            let lowest = table
                .admitted()
                .min()
                .filter(|(priority, _)| *priority <= may_shed);
            let (_, id) = lowest.ok_or_else(|| self.refusal())?;
            table.shed(id);
        }
        let entry = table
            .entries
            .get_mut(&self.id)
            .ok_or_else(|| self.refusal())?;
        entry.admission = Some(Admission {
            has_credential,
            phase: Phase::Answering,
        });
        Ok(())
    }

    /// Notes what it is doing, if it has been admitted.
    pub(crate) fn enter(&self, phase: Phase) {
        let mut table = lock(&self.all.table);
        if let Some(admission) = table
            .entries
            .get_mut(&self.id)
            .and_then(|entry| entry.admission.as_mut())
        {
            admission.phase = phase;
        }
    }

    /// Returns once it has been shed, and must be closed.
    pub(crate) async fn until_shed(&self) {
        self.shed.notified().await;
    }

    /// What a caller is told for whom there is no room.
    pub(crate) fn refusal(&self) -> ApiError {
        ApiError::too_many(
            format!(
                "{} connections are open (gateway.max_connections)",
                self.all.max_admitted
            ),
            1,
        )
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        lock(&self.all.table).entries.remove(&self.id);
    }
}
