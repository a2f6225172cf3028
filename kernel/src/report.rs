//! The end of a turn: the claim check, and the runtime's own account.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{Error, Record, Session, Status};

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

/// What is wrong with an answer.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Review {
    /// Its unsupported claims.
    pub unverified: Vec<Unverified>,
    /// Whether it ends by promising an action in place of taking it.
    pub promise: bool,
}

/// Checks an answer before it is final.
pub trait Reviewer: Send + Sync {
    /// Compares `answer`, already the transcript's last message, with the session's ledger.
    fn review(&self, answer: &str, session: &Session) -> Review;
}

/// What came of a turn.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// The model's answer; if there is none, why.
    pub answer: String,
    /// Every call of the turn, in order.
    pub calls: Vec<Record>,
    /// The claims that still stood after the model's one chance to correct them.
    pub unverified: Vec<Unverified>,
    /// What else the runtime has to say about the answer.
    pub notes: Vec<String>,
    /// Why the turn ended without an answer.
    pub error: Option<Error>,
    /// Tokens in and out, over all steps.
    pub tokens: u64,
}

impl Report {
    /// The lines that go under every answer: unverified claims, notes, and what ran, failed or was
    /// blocked.
    pub fn footer(&self) -> Vec<String> {
        // One line each, so that a model's words cannot pose as a line of ours.
        let line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let claims = self
            .unverified
            .iter()
            .map(|one| format!("UNVERIFIED: \"{}\" ({})", one.claim, one.reason));
        let calls = self
            .calls
            .iter()
            .map(|call| match (call.status, &call.receipt) {
                (Status::Ok, Some(receipt)) => format!("ran: {} [{receipt}]", call.title()),
                (Status::Ok, None) => format!("ran: {}", call.title()),
                (Status::Failed, _) => format!(
                    "failed: {} ({:.200})",
                    call.title(),
                    call.error.as_deref().unwrap_or("")
                ),
                (Status::Blocked, _) => format!(
                    "blocked at layer {}: {}",
                    call.layer.unwrap_or(0),
                    call.title()
                ),
            });
        let nothing = self
            .calls
            .is_empty()
            .then(|| "No tool ran in this turn.".to_owned());
        claims
            .chain(self.notes.iter().cloned())
            .chain(calls)
            .chain(nothing)
            .map(|text| line(&text))
            .collect()
    }

    /// The object that `tollgate run --json` prints.
    pub fn reply(&self) -> Value {
        let calls: Vec<Value> = self.calls.iter().map(Record::reply).collect();
        let mut reply = json!({ "answer": self.answer, "calls": calls, "unverified": self.unverified, "notes": self.notes });
        if let (Some(error), Some(fields)) = (&self.error, reply.as_object_mut()) {
            fields.insert("error".into(), error.to_string().into());
        }
        reply
    }
}
