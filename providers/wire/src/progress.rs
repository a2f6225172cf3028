//! The deadline for a model's next output. Comments, pings, empty deltas and white space do not
//! move it.

use std::time::Duration;

use serde_json::Value;
use tollgate_kernel::Cancel;

use crate::Endpoint;
use crate::error::RequestError;

/// The fields in which the APIs carry what a model writes.
const OUTPUT_FIELDS: [&str; 13] = [
    "arguments",
    "content",
    "data",
    "delta",
    "encrypted_content",
    "partial_json",
    "reasoning",
    "reasoning_content",
    "reasoning_text",
    "refusal",
    "summary",
    "text",
    "thinking",
];

pub(crate) struct Progress<'a> {
    endpoint: &'a Endpoint,
    cancel: &'a Cancel,
    limit: Duration,
    deadline: Cancel,
    /// How many tokens of the prompt llama.cpp says it has read.
    prompt_read: u64,
}

impl<'a> Progress<'a> {
    pub(crate) fn start(endpoint: &'a Endpoint, cancel: &'a Cancel) -> Self {
        let limit = endpoint.first_output_timeout.unwrap_or(endpoint.timeout);
        Self {
            endpoint,
            cancel,
            limit,
            deadline: cancel.or_after(limit),
            prompt_read: 0,
        }
    }

    /// The caller's token, which also ends at the deadline.
    pub(crate) fn deadline(&self) -> &Cancel {
        &self.deadline
    }

    /// Moves the deadline if the event shows that the model is at work.
    pub(crate) fn note(&mut self, event: &Value) {
        let prompt_read = event
            .pointer("/prompt_progress/processed")
            .and_then(Value::as_u64)
            .unwrap_or(0);
        if has_output(event) {
            self.limit = self.endpoint.timeout;
        } else if prompt_read > self.prompt_read {
            self.prompt_read = prompt_read;
        } else {
            return;
        }
        self.deadline = self.cancel.or_after(self.limit);
    }

    /// The error to report for a read that failed.
    pub(crate) fn explain(&self, error: RequestError) -> RequestError {
        if self.deadline.check().is_err() {
            RequestError::no_progress(self.limit)
        } else {
            error
        }
    }
}

fn has_output(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_output),
        Value::Object(fields) => fields.iter().any(|(name, field)| match field {
            Value::String(text) => {
                OUTPUT_FIELDS.contains(&name.as_str()) && !matches!(text.trim(), "" | "{}")
            }
            _ => has_output(field),
        }),
        _ => false,
    }
}
