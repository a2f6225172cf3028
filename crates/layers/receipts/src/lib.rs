//! Tollgate's layer 6: what a model says is checked against what the ledger shows.
//!
//! Before a call, [`Receipts`] blocks it if it cites a receipt that this session never issued.
//! After the last call, it reviews the answer. Receipts are checked exactly; prose is checked by
//! rules of thumb.
#![forbid(unsafe_code)]

mod ledger;
mod rules;
mod text;

use std::path::PathBuf;

use serde::Deserialize;
use tollgate_kernel::{Error, Kind, Layer, Request, Review, Reviewer, Session, Verdict};

/// The `[receipts]` section.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// Whether calls get receipts and answers are checked.
    pub enabled: bool,
    /// The audit log's key, if not the one in the state folder.
    pub key_file: Option<PathBuf>,
    /// Where the audit log goes, if not in the state folder.
    pub audit_log: Option<PathBuf>,
    /// The space that the audit log and its earlier files may take.
    pub audit_max_bytes: Option<std::num::NonZeroU64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            key_file: None,
            audit_log: None,
            audit_max_bytes: None,
        }
    }
}

/// The gate on `cites`, and the claim check.
#[derive(Debug, Default)]
pub struct Receipts(());

impl Layer for Receipts {
    fn number(&self) -> u8 {
        6
    }

    fn guards(&self, kind: &Kind) -> bool {
        *kind == Kind::CITATION
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        Ok(rules::citation::gate(request))
    }
}

impl Reviewer for Receipts {
    fn review(&self, answer: &str, session: &Session) -> Review {
        rules::review(answer, session)
    }
}
