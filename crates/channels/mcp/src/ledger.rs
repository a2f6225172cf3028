//! One session, shared by calls that run at the same time.
//!
//! The engine wants a session to itself for the length of a call. So each call gets a branch, which
//! holds only what that call can refer to, and its record is entered here afterwards.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};
use tollgate_kernel::{Call, Question, Record, Session, digest};

/// The oldest receipts stop verifying past this size.
const MOST_BYTES: usize = 16 << 20;

pub(crate) struct Ledger {
    /// Its ledger holds the receipted calls, in the order in which they ended.
    pub(crate) session: Session,
    sizes: VecDeque<usize>,
    last_seq: u64,
    /// Who approved each call for the session, by [`approval_key`].
    pub(crate) approvals: BTreeMap<String, String>,
}

impl Ledger {
    pub(crate) fn new(session: Session) -> Self {
        let last_seq = session.ledger.back().map_or(0, |record| record.seq);
        let sizes = session.ledger.iter().map(size).collect();
        Self {
            session,
            sizes,
            last_seq,
            approvals: BTreeMap::new(),
        }
    }

    /// As much of the session as it takes to judge `call`.
    pub(crate) fn view(&self, call: &Call) -> Session {
        let mut view = Session::new(&self.session.id, self.session.sender.clone());
        // The host's model reads much that never passes through here.
        view.outside_text = true;
        if let Some(cites) = call.args.get("cites").map(Value::to_string) {
            let cited = |record: &&Record| {
                record
                    .receipt
                    .as_ref()
                    .is_some_and(|receipt| cites.contains(receipt))
            };
            view.ledger
                .extend(self.session.ledger.iter().filter(cited).cloned());
        }
        view
    }

    /// A session for `call` alone, in which it gets a number that no other call has.
    pub(crate) fn branch(&mut self, call: &Call) -> Session {
        let mut branch = self.view(call);
        // The engine counts on from the last record.
        let mut previous = Record::default();
        previous.seq = self.last_seq;
        branch.ledger.push_back(previous);
        self.last_seq += 1;
        branch
    }

    pub(crate) fn enter(&mut self, record: &Record) {
        if record.receipt.is_none() {
            return;
        }
        let mut total = self.sizes.iter().sum::<usize>();
        while total > MOST_BYTES {
            self.session.ledger.pop_front();
            total -= self.sizes.pop_front().unwrap_or(total);
        }
        self.sizes.push_back(size(record));
        self.session.ledger.push_back(record.clone());
    }
}

fn size(record: &Record) -> usize {
    let stderr = record.exit.as_ref().map_or(0, |exit| exit.stderr.len());
    size_of::<Record>() + record.args.to_string().len() + record.value.len() + stderr
}

/// Stands for this exact call with these exact questions.
pub(crate) fn approval_key(call: &Call, question: &Question) -> String {
    let mut args = call.args.clone();
    if let Some(args) = args.as_object_mut() {
        args.remove("cites");
    }
    args.sort_all_objects();
    digest(json!([call.tool, args, question.reasons]).to_string())
}
