//! The end of a turn: the claim check, and the runtime's own account.

use serde::Serialize;

use crate::{Error, Record, Session};

/// What came of a turn.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// The model's answer. It is empty if there is an `error`.
    pub answer: String,
    /// Every call of the turn, in order.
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
    /// Whether it ends by promising an action in place of taking it.
    pub promise: bool,
}

/// A claim that no receipt supports.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unverified {
    /// The words of the answer that make the claim.
    pub claim: String,
    /// What the ledger says instead.
    pub reason: String,
}

impl Unverified {
    /// A claim with the reason to doubt it.
    pub fn new(claim: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            claim: claim.into(),
            reason: reason.into(),
        }
    }
}
