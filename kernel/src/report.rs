//! The end of a turn: the claim check, and the runtime's own account.

use serde::Serialize;

use crate::{Error, Record, Session};

const MAX_WHOLE_CALLS: usize = 256;

/// What came of a turn.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// The model's answer. It is empty if there is an `error`.
    pub answer: String,
    /// Every call of the turn, in order. So that a long turn takes bounded memory, all but the
    /// last 256 have lost their arguments and output; [`Event::Called`](crate::Event) had those.
    pub calls: Vec<Record>,
    /// What was still wrong with the answer after the model's chance to correct it.
    pub review: Review,
    /// The reviews of the earlier answers, which were sent back.
    pub sent_back: Vec<Review>,
    /// Whether the answer ends at the model's output limit.
    pub cut_off: bool,
    /// Why the turn ended without an answer.
    pub error: Option<Error>,
    /// Tokens in and out, over all steps.
    pub tokens: u64,
}

impl Report {
    pub(crate) fn add_call(&mut self, record: Record) {
        self.calls.push(record);
        if let Some(old) = self.calls.iter_mut().nth_back(MAX_WHOLE_CALLS) {
            old.args.take();
            old.remove_output();
        }
    }
}

/// Checks an answer before it is final.
pub trait Reviewer: Send + Sync {
    /// Compares `answer`, already the transcript's last message, with the session's ledger.
    fn review(&self, answer: &str, session: &Session) -> Review;
}

/// What is wrong with an answer.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Review {
    /// Its unsupported claims.
    pub unverified: Vec<Unverified>,
    /// What the runtime itself knows about the work, a line each, such as how the tests stand.
    pub verdicts: Vec<String>,
    /// Whether it ends by promising an action in place of taking it.
    pub promise: bool,
}

/// A claim that no receipt supports.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[expect(clippy::exhaustive_structs, reason = "a reviewer builds it")]
pub struct Unverified {
    /// The words of the answer that make the claim.
    pub claim: String,
    /// What the ledger says instead.
    pub reason: String,
    /// Whether the ledger says otherwise. If not, the claim merely has no source.
    pub contradicted: bool,
}
