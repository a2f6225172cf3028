//! The calls that are running now. Those that have ended are in the audit log.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::Serialize;
use tokio::sync::watch;
use tollgate_kernel::{Error, Journal, Record, Session};
use tollgate_sync::lock;

pub(crate) struct Calls {
    /// By the session's id, and the call's number in it.
    running: Mutex<BTreeMap<(String, u64), Running>>,
    changes: watch::Sender<u64>,
}

#[derive(Clone, Serialize)]
pub(crate) struct Running {
    time: u64,
    sender: String,
    title: String,
}

impl Calls {
    pub(crate) fn new(changes: watch::Sender<u64>) -> Self {
        Self {
            running: Mutex::default(),
            changes,
        }
    }

    pub(crate) fn running(&self) -> Vec<Running> {
        lock(&self.running).values().cloned().collect()
    }
}

impl Journal for Calls {
    fn begin(&self, session: &Session, record: &Record) -> Result<(), Error> {
        let call = Running {
            time: record.time,
            sender: session.sender.identity(),
            title: tollgate_report::title(record),
        };
        lock(&self.running).insert((session.id.clone(), record.seq), call);
        self.changes.send_modify(|count| *count += 1);
        Ok(())
    }

    fn end(&self, session: &Session, record: &Record) -> Result<(), Error> {
        lock(&self.running).remove(&(session.id.clone(), record.seq));
        self.changes.send_modify(|count| *count += 1);
        Ok(())
    }
}
