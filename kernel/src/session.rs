//! Everything that belongs to one conversation.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::transcript::text_bytes;
use crate::{Error, Message, Record, Sender};

/// The ledger forgets its oldest records past this size; their receipts then stop verifying.
const LEDGER_BYTES: usize = 4 << 20;

/// One conversation. Keep it out of the agent's reach: its ledger counts as evidence.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Session {
    /// Unique among all sessions; receipts are bound to it.
    pub id: String,
    /// Who the calls are for.
    pub sender: Sender,
    /// The number of the current turn; 0 before the first.
    pub turn: u64,
    /// What the model is shown.
    pub transcript: Vec<Message>,
    /// Whether a tool has brought in text that someone else may have written.
    pub outside_text: bool,
    /// What really ran, oldest first.
    pub ledger: VecDeque<Record>,
    /// The digest of each call approved for the session, and who approved it.
    pub(crate) approvals: BTreeMap<String, String>,
}

impl Session {
    /// An empty session. `id` should be random.
    pub fn new(id: impl Into<String>, sender: Sender) -> Self {
        let (transcript, ledger, approvals) = Default::default();
        Self {
            id: id.into(),
            sender,
            turn: 0,
            transcript,
            outside_text: false,
            ledger,
            approvals,
        }
    }

    /// Ends every approval that was given for the session.
    pub fn forget_approvals(&mut self) {
        self.approvals.clear();
    }

    pub(crate) fn next_seq(&self) -> u64 {
        self.ledger.back().map_or(1, |last| last.seq + 1)
    }

    pub(crate) fn enter(&mut self, record: Record) {
        // Weighing the whole ledger costs more than a small call, so it is done only now and then.
        if record.seq.is_multiple_of(256) || bytes(&record) > LEDGER_BYTES / 1024 {
            let mut total = 0;
            let fit = self.ledger.iter().rev().take_while(|record| {
                total += bytes(record);
                total <= LEDGER_BYTES
            });
            self.ledger.drain(..self.ledger.len() - fit.count());
        }
        self.ledger.push_back(record);
    }
}

fn bytes(record: &Record) -> usize {
    let stderr = record.exit.as_ref().map_or(0, |exit| exit.stderr.len());
    size_of::<Record>() + record.value.len() + stderr + text_bytes(&record.args)
}

/// Keeps sessions between runs.
pub trait Store: Send + Sync {
    /// Called after each reply of the model, and after each call. An error ends the turn.
    fn save(&self, session: &Session) -> Result<(), Error>;
}
