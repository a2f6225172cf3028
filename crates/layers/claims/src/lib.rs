//! Checks what a model says in its answer against what the ledger shows.
//!
//! Receipts in an answer are checked exactly, and prose by heuristics. `text` splits the answer
//! into passages and tokens, `ledger` indexes the session, and `rules` compares the two. The check
//! never stops a call: it only marks claims as unverified.
#![forbid(unsafe_code)]

mod ledger;
mod rules;
mod text;

use tollgate_kernel::{Review, Reviewer, Session};

/// Finds the claims in an answer that no call supports.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct ClaimCheck;

impl Reviewer for ClaimCheck {
    fn review(&self, answer: &str, session: &Session) -> Review {
        rules::review(answer, session)
    }
}
