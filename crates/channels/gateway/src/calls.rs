//! The console's live list of calls.

use std::collections::VecDeque;
use std::sync::Mutex;

use serde_json::{Value, json};
use tokio::sync::watch;
use tollgate_kernel::{Error, Journal, Outcome, Record, Session};
use tollgate_text::visible_line;

use tollgate_sync::lock;

const MAX_ENTRIES: usize = 100;

/// The latest calls of this process, newest first. The audit log is the lasting account.
pub(crate) struct Calls {
    list: Mutex<VecDeque<CallEntry>>,
    changes: watch::Sender<u64>,
}

struct CallEntry {
    call: (String, u64),
    sender: String,
    shown: Value,
}

impl Calls {
    pub(crate) fn new(changes: watch::Sender<u64>) -> Self {
        Self {
            list: Mutex::default(),
            changes,
        }
    }

    /// The calls of one sender, or of all.
    pub(crate) fn of(&self, sender: Option<&str>) -> Vec<Value> {
        let list = lock(&self.list);
        list.iter()
            .filter(|entry| sender.is_none_or(|only| entry.sender == only))
            .map(|entry| entry.shown.clone())
            .collect()
    }

    fn enter(&self, session: &Session, record: &Record, status: Value) {
        let call = (session.id.clone(), record.seq);
        let sender = session.sender.identity();
        let shown = json!({
            "time": record.time,
            "sender": sender,
            "title": visible_line(&tollgate_report::title(record)),
            "status": status,
            "layer": record.layer,
            "error": record.error().map(|error| visible_line(&format!("{error:.400}"))),
            "approved_by": record.approved_by,
            "receipt": record.receipt,
        });
        let mut list = lock(&self.list);
        list.retain(|entry| entry.call != call);
        list.truncate(MAX_ENTRIES - 1);
        list.push_front(CallEntry {
            call,
            sender,
            shown,
        });
        self.changes.send_modify(|count| *count += 1);
    }
}

impl Journal for Calls {
    fn begin(&self, session: &Session, record: &Record) -> Result<(), Error> {
        self.enter(session, record, json!("running"));
        Ok(())
    }

    fn end(&self, session: &Session, record: &Record) -> Result<(), Error> {
        self.enter(session, record, json!(status(record)));
        Ok(())
    }
}

/// The console's word for how a call ended.
fn status(record: &Record) -> &'static str {
    match record.outcome {
        Outcome::Succeeded => "ok",
        Outcome::Blocked(_) | Outcome::Unapproved { .. } => "blocked",
        _ => "failed",
    }
}
