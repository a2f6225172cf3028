//! The last step of a call: redact its result, sign it, and append it to the ledger.

use super::Finished;
use super::authorize::Attempt;
use crate::{Engine, Error, Outcome, Output, Record, Session, Source, digest};

impl Engine {
    /// Enters a finished call in the ledger of the session that it was authorized in.
    pub fn commit(&self, session: &mut Session, finished: Finished) -> Record {
        let Finished {
            mut attempt,
            output,
        } = finished;
        if let Some(output) = output {
            self.add_output(&mut attempt.record, *output);
        }
        if attempt.record.ok() {
            attempt.record.receipt = self.receipt(&attempt, &attempt.record.value);
        }
        let mut record = attempt.record;
        self.redactor.redact_outcome(&mut record.outcome);
        record.layer = record.outcome.layer();
        for journal in &self.journals {
            if let Err(error) = journal.end(session, &record) {
                note_journal_error(&mut record, &error);
            }
        }
        session.outside_text |= record.source == Source::Outside;
        session.approvals.extend(attempt.session_approvals);
        session.append(record.clone());
        record
    }

    pub(crate) fn receipt(&self, attempt: &Attempt, value: &str) -> Option<String> {
        let Record {
            seq, tool, args, ..
        } = &attempt.record;
        let signer = self.signer.as_ref()?;
        Some(signer.sign(&attempt.session_id, *seq, tool, args, &digest(value)))
    }

    fn add_output(&self, record: &mut Record, output: Output) {
        record.outcome = output.error.map_or(Outcome::Succeeded, Outcome::Failed);
        record.value = self.redactor.redact(&output.value);
        record.images = output.images;
        record.facts = output.facts;
        for fact in record.facts.values_mut() {
            *fact = self.redactor.redact_json(fact);
        }
        record.exit = output.exit;
        if let Some(exit) = &mut record.exit {
            exit.stderr = self.redactor.redact(&exit.stderr);
        }
    }
}

/// A read that could not be journalled is withheld. A change has happened, so its record stands.
fn note_journal_error(record: &mut Record, error: &Error) {
    if record.ok() && record.only_reads() {
        record.outcome = Error::Withheld(error.to_string()).into();
        record.remove_output();
        record.receipt = None;
    } else {
        record.journal_error = Some(error.to_string());
    }
}
