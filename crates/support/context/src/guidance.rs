//! The runtime's side of the conversation: results, warnings and corrections.

use tollgate_kernel::{
    Block, Content, Error, Feedback, Notice, Record, Report, Source, Spec, Unverified,
};

/// The model is warned when a call gives the same result this often, and stopped at the next.
const MAX_REPEATS: usize = 3;

/// How far back a repeat is looked for, so that a step costs the same in a turn of any length.
const MAX_LOOKBACK: usize = 256;

const REPEATING: &str =
    "[You keep making this call with the same result. Do something else, or answer.]";
const UNFINISHED: &str =
    "You stopped before you had finished. Make the call now, or give your answer.";

/// Tollgate's own feedback to a model.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Guidance;

impl Feedback for Guidance {
    fn result(&self, turn: &Report, tools: &[Spec]) -> Vec<Block> {
        let mut blocks = turn.calls.last().map(result_blocks).unwrap_or_default();
        if count_repeats(&turn.calls, tools) == MAX_REPEATS {
            blocks.push(Block::text(REPEATING, Source::Runtime));
        }
        blocks
    }

    fn check_progress(&self, turn: &Report, tools: &[Spec]) -> Result<(), Error> {
        match turn.calls.last() {
            Some(last) if count_repeats(&turn.calls, tools) > MAX_REPEATS => {
                let call = tollgate_report::title(last);
                Err(Error::new(format!(
                    "the model kept repeating one call: {call}"
                )))
            }
            _ => Ok(()),
        }
    }

    /// An answer goes back once for false claims, and once for a promise or silence.
    fn correction(&self, answer: &str, turn: &Report) -> Option<String> {
        let went_back_for_claims = turn
            .sent_back
            .iter()
            .any(|review| !review.unverified.is_empty());
        if !turn.review.unverified.is_empty() && !went_back_for_claims {
            return Some(unsupported(&turn.review.unverified));
        }
        let went_back_unfinished = turn.sent_back.len() > usize::from(went_back_for_claims);
        let is_unfinished = turn.review.promise || answer.trim().is_empty();
        (is_unfinished && !went_back_unfinished).then(|| UNFINISHED.into())
    }

    fn notice(&self, notice: Notice) -> String {
        let text = match notice {
            Notice::OutcomeUnknown => "Error: interrupted, outcome unknown",
            Notice::NotRun => "Error: not run, because the turn was stopped",
        };
        text.into()
    }
}

fn result_blocks(record: &Record) -> Vec<Block> {
    let mut blocks = Vec::new();
    if let Some(error) = record.error() {
        blocks.push(Block::text(format!("Error: {error}"), record.source));
    }
    if record.ok() || !record.value.is_empty() {
        blocks.push(Block::text(&record.value, record.source));
    }
    for image in &record.images {
        blocks.push(Block {
            content: Content::Image(image.clone()),
            source: record.source,
        });
    }
    if let Some(exit) = record.exit.as_ref().filter(|exit| !exit.stderr.is_empty()) {
        blocks.push(Block::text(
            format!("[stderr]\n{}", exit.stderr),
            record.source,
        ));
    }
    if let Some(receipt) = &record.receipt {
        blocks.push(Block::text(
            format!("[receipt: {receipt}]"),
            Source::Runtime,
        ));
    }
    blocks
}

/// What a model is told about the claims that were marked.
pub fn unsupported(claims: &[Unverified]) -> String {
    let lines: String = claims
        .iter()
        .map(|claim| format!("- \"{}\": {}\n", claim.claim, claim.reason))
        .collect();
    format!("No tool result supports this:\n{lines}Make the call, or correct your answer.")
}

/// How often the last call has given its result since a call last made progress.
fn count_repeats(calls: &[Record], tools: &[Spec]) -> usize {
    let has_changed = |record: &Record| record.ok() && record.changes();
    let Some(last) = calls.last() else { return 0 };
    let is_idempotent = tools
        .iter()
        .any(|spec| spec.name == last.tool && spec.idempotent);
    // Appending to a file does something new each time.
    if has_changed(last) && !is_idempotent {
        return 0;
    }
    let is_same_call = |record: &Record| record.tool == last.tool && record.args == last.args;
    let recent = calls
        .iter()
        .rev()
        .take(MAX_LOOKBACK)
        .take_while(|record| is_same_call(record) || !has_changed(record));
    recent
        .filter(|record| {
            is_same_call(record) && record.value == last.value && record.outcome == last.outcome
        })
        .count()
}
