//! Keeps known secrets out of results, records and prompts.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;
use tollgate_kernel::Redactor;

/// Shorter values are placeholders such as `ollama`, and would match ordinary text.
const MIN_SECRET_BYTES: usize = 8;

/// Finds secrets that are not known in advance, such as those in the workspace's files.
pub trait Detector: Send + Sync {
    /// Looks for secrets that have appeared since the last time. Called before each turn and each
    /// call.
    fn update(&self);

    /// Where `text` holds a secret. The ranges may overlap, and come in any order.
    fn find(&self, text: &[u8]) -> Vec<Range<usize>>;

    /// The secrets as they are written.
    fn values(&self) -> Vec<String>;
}

/// Values that must never be logged or sent to a model.
#[derive(Clone, Default)]
pub struct Secrets {
    values: Vec<String>,
    detectors: Vec<Arc<dyn Detector>>,
}

impl Secrets {
    /// What stands in place of a secret.
    pub const MARK: &str = "[redacted]";
    /// How many bytes on each side of a cut are enough to recognise a secret that the cut would
    /// split.
    pub const REACH: usize = 4096;

    /// Values under 8 bytes are ignored.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut secrets = Self::default();
        secrets.add(values);
        secrets
    }

    /// Adds values to those that it has.
    pub fn add(&mut self, values: impl IntoIterator<Item = String>) {
        self.values.extend(
            values
                .into_iter()
                .filter(|value| value.len() >= MIN_SECRET_BYTES),
        );
    }

    /// Also redacts whatever `detector` finds.
    pub fn watch(&mut self, detector: Arc<dyn Detector>) {
        self.detectors.push(detector);
    }

    /// Where `text` holds a secret, in order and with no overlap.
    pub fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = self
            .detectors
            .iter()
            .flat_map(|detector| detector.find(text))
            .collect();
        for value in &self.values {
            let value = value.as_bytes();
            let Some(&first) = value.first() else {
                continue;
            };
            // A value may overlap itself, so every start is tried.
            let candidates =
                memchr::memchr_iter(first, text).map(|start| start..start + value.len());
            found.extend(candidates.filter(|range| text.get(range.clone()) == Some(value)));
        }
        found.sort_unstable_by_key(|range| range.start);
        found.dedup_by(|later, earlier| {
            let overlaps = later.start < earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
        found
    }

    /// The `part` of `text`, redacted. A secret that lies only partly in it is replaced too.
    ///
    /// To cut text safely, keep [`REACH`](Self::REACH) more bytes on each side, and cut with this.
    pub fn redact_part(&self, text: &[u8], part: Range<usize>) -> Vec<u8> {
        let mut redacted = Vec::with_capacity(part.len());
        let mut next = part.start;
        for secret in self.find(text) {
            if secret.start < part.end && secret.end > part.start {
                redacted.extend(text.get(next..secret.start).unwrap_or_default());
                redacted.extend(Self::MARK.as_bytes());
                next = secret.end;
            }
        }
        redacted.extend(text.get(next..part.end).unwrap_or_default());
        redacted
    }

    /// The secrets as they are written.
    pub fn values(&self) -> Vec<String> {
        let detected = self.detectors.iter().flat_map(|detector| detector.values());
        detected.chain(self.values.clone()).collect()
    }
}

impl Redactor for Secrets {
    fn update(&self) {
        for detector in &self.detectors {
            detector.update();
        }
    }

    fn redact(&self, text: &str) -> String {
        let redacted = self.redact_part(text.as_bytes(), 0..text.len());
        String::from_utf8_lossy(&redacted).into_owned()
    }

    fn redact_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.redact(text).into(),
            Value::Array(items) => items.iter().map(|item| self.redact_json(item)).collect(),
            Value::Object(fields) => {
                let mut redacted = serde_json::Map::new();
                for (key, field) in fields {
                    redacted.insert(self.redact(key), self.redact_json(field));
                }
                redacted.into()
            }
            _ => value.clone(),
        }
    }
}
