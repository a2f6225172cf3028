//! Everything that belongs to one conversation.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use crate::{Error, Message, Record, Sender};

/// One conversation. Keep it out of the agent's reach: its ledger counts as evidence.
///
/// A clone shares the records and the numbering of calls. So a call can be authorized on a
/// clone, for as long as a person takes to answer, while others are committed to the original.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Session {
    /// Unique among all sessions; receipts are bound to it.
    pub id: String,
    /// Who the calls are for.
    pub sender: Sender,
    /// The number of the current turn; 0 before the first.
    pub turn: u64,
    /// What the model is shown.
    pub transcript: Vec<Message>,
    /// Whether the model may have read text that someone else wrote.
    pub outside_text: bool,
    /// Past about this size the ledger forgets its oldest records, whose receipts stop verifying.
    pub max_ledger_bytes: usize,
    /// Each record with its size, in the order in which the calls ended.
    ledger: VecDeque<(Arc<Record>, usize)>,
    ledger_bytes: usize,
    last_seq: Arc<AtomicU64>,
    /// The key of each call that is approved for the session, and who approved it.
    pub(crate) approvals: BTreeMap<String, String>,
}

impl Session {
    /// An empty session. `id` should be random.
    pub fn new(id: impl Into<String>, sender: Sender) -> Self {
        Self {
            id: id.into(),
            sender,
            turn: 0,
            transcript: Vec::new(),
            outside_text: false,
            max_ledger_bytes: 4 << 20,
            ledger: VecDeque::new(),
            ledger_bytes: 0,
            last_seq: Arc::default(),
            approvals: BTreeMap::new(),
        }
    }

    /// What really ran, oldest first.
    pub fn records(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.ledger.iter().map(|(record, _)| record.as_ref())
    }

    /// Ends every approval that was given for the session.
    pub fn forget_approvals(&mut self) {
        self.approvals.clear();
    }

    pub(crate) fn next_seq(&self) -> u64 {
        self.last_seq.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(crate) fn append(&mut self, record: Record) {
        while self.ledger_bytes > self.max_ledger_bytes
            && let Some((_, bytes)) = self.ledger.pop_front()
        {
            self.ledger_bytes = self.ledger_bytes.saturating_sub(bytes);
        }
        let bytes = serde_json::to_vec(&record).map_or(0, |json| json.len());
        self.ledger_bytes += bytes;
        self.ledger.push_back((Arc::new(record), bytes));
    }
}

/// Keeps sessions between runs.
pub trait Store: Send + Sync {
    /// Called after each reply of the model, and after each call. An error ends the turn.
    fn save(&self, session: &Session) -> Result<(), Error>;
}
