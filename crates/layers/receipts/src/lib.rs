//! Tollgate's layer 6: a call may cite only receipts that its session issued.
//!
//! This gate is exact. The crate `tollgate-claims` checks the prose of an answer, by heuristics.
#![forbid(unsafe_code)]

mod rules;

use std::num::NonZeroU64;
use std::path::PathBuf;

use serde::Deserialize;
use tollgate_kernel::{Error, Kind, Layer, Request, Session, Verdict};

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
    pub audit_max_bytes: Option<NonZeroU64>,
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

/// The gate on `cites`.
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
        for citation in request.effects_of(Kind::CITATION) {
            if !has_issued(request.session, &citation.target) {
                return Err(rules::unknown_receipt(&citation.target).into());
            }
        }
        Ok(Verdict::Pass)
    }
}

/// A call mostly cites a recent receipt, so the search starts from the newest record.
fn has_issued(session: &Session, receipt: &str) -> bool {
    let mut newest_first = session.records().rev();
    newest_first.any(|record| record.receipt.as_deref() == Some(receipt))
}
