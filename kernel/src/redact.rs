//! Keeps secrets out of results, records and prompts.

use serde_json::Value;

use crate::{Error, Outcome, Reason};

/// Knows the values that must never be logged or sent to a model.
pub trait Redactor: Send + Sync {
    /// Looks for secrets that have appeared since the last time. Called before each call.
    fn update(&self);

    /// `text` with each secret replaced by a mark.
    fn redact(&self, text: &str) -> String;

    /// The same for every string and key in a JSON value.
    fn redact_json(&self, value: &Value) -> Value;
}

impl dyn Redactor {
    pub(crate) fn redact_outcome(&self, outcome: &mut Outcome) {
        match outcome {
            Outcome::Pending | Outcome::Succeeded => {}
            Outcome::Failed(error) => *error = self.redact(error),
            Outcome::Error(error) => self.redact_error(error),
            Outcome::Blocked(reason) => self.redact_reasons(std::slice::from_mut(reason)),
            Outcome::Unapproved { reasons, .. } => self.redact_reasons(reasons),
        }
    }

    pub(crate) fn redact_reasons(&self, reasons: &mut [Reason]) {
        for reason in reasons {
            reason.subject = self.redact(&reason.subject);
            reason.message = self.redact(&reason.message);
        }
    }

    /// Unless it is a rule's, an error that holds a secret keeps only its message.
    pub(crate) fn redact_error(&self, error: &mut Error) {
        if let Error::Forbidden(reason) = error {
            self.redact_reasons(std::slice::from_mut(reason));
        }
        let message = error.to_string();
        let redacted = self.redact(&message);
        if redacted != message {
            *error = Error::Failed(redacted);
        }
    }
}
