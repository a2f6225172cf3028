//! Checks what a model says in its answer against what the ledger shows.
//!
//! `text` splits the answer into passages and tokens, `ledger` indexes the facts of the session,
//! `runs` says how its tests and builds stand, and `rules` compares them. The check never stops a
//! call: it only marks claims.
#![forbid(unsafe_code)]

mod ledger;
mod rules;
mod runs;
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
