//! The console's live list of calls.

use std::collections::VecDeque;
use std::sync::Mutex;

use serde_json::{Value, json};
use tokio::sync::watch;
use tollgate_kernel::{Error, Journal, Record, Session};
use tollgate_text::visible_line;

use crate::locked;

const KEPT: usize = 100;

/// The latest calls of this process, newest first. The audit log is the lasting account.
pub(crate) struct Calls {
    list: Mutex<VecDeque<Line>>,
    changes: watch::Sender<u64>,
}

struct Line {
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
        let list = locked(&self.list);
        list.iter()
            .filter(|line| sender.is_none_or(|only| line.sender == only))
            .map(|line| line.shown.clone())
            .collect()
    }

    fn enter(&self, session: &Session, record: &Record, status: Value) {
        let (call, sender) = ((session.id.clone(), record.seq), session.sender.identity());
        let shown = json!({
            "time": record.time,
            "sender": sender,
            "title": visible_line(&record.title()),
            "status": status,
            "layer": record.layer,
            "error": record.error.as_ref().map(|error| visible_line(&format!("{error:.400}"))),
            "approved_by": record.approved_by,
            "receipt": record.receipt,
        });
        let mut list = locked(&self.list);
        list.retain(|line| line.call != call);
        list.truncate(KEPT - 1);
        list.push_front(Line {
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
        self.enter(session, record, json!(record.status));
        Ok(())
    }
}
