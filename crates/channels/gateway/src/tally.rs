//! Counts this process's calls, for `/metrics`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use tollgate_kernel::{Error, Journal, Outcome, Record, Session};
use tollgate_sync::lock;

/// Past this many names, further tools are counted together.
const MAX_TOOLS: usize = 100;
const OTHER_TOOL: &str = "other";
pub(crate) const OUTCOMES: [&str; 3] = ["ok", "failed", "blocked"];

/// A journal that counts, and passes each call on to another.
pub(crate) struct Tally {
    counts: Mutex<Counts>,
    next: Arc<dyn Journal>,
    /// In seconds since 1970.
    pub(crate) started: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Counts {
    /// By tool, and then in the order of [`OUTCOMES`].
    pub(crate) calls: BTreeMap<String, [u64; 3]>,
    /// By the layer that blocked them, from the first.
    pub(crate) blocks: [u64; 6],
}

impl Tally {
    pub(crate) fn new(next: Arc<dyn Journal>) -> Self {
        let mut counts = Counts::default();
        counts.calls.entry(OTHER_TOOL.into()).or_default();
        Self {
            counts: Mutex::new(counts),
            next,
            started: std::time::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .as_secs(),
        }
    }

    pub(crate) fn counts(&self) -> Counts {
        lock(&self.counts).clone()
    }
}

impl Journal for Tally {
    fn begin(&self, session: &Session, record: &Record) -> Result<(), Error> {
        self.next.begin(session, record)
    }

    fn end(&self, session: &Session, record: &Record) -> Result<(), Error> {
        lock(&self.counts).add(record);
        self.next.end(session, record)
    }
}

impl Counts {
    fn add(&mut self, record: &Record) {
        // A model can make up any name. Only a tool that exists plans an effect, or succeeds.
        let exists = !record.effects.is_empty() || matches!(record.outcome, Outcome::Succeeded);
        let is_named =
            self.calls.contains_key(&record.tool) || exists && self.calls.len() <= MAX_TOOLS;
        let tool = if is_named { &record.tool } else { OTHER_TOOL };
        let [ok, failed, blocked] = self.calls.entry(tool.into()).or_default();
        match record.outcome {
            Outcome::Succeeded => *ok += 1,
            Outcome::Blocked(_) | Outcome::Unapproved { .. } => *blocked += 1,
            _ => *failed += 1,
        }
        let layer = record.layer.and_then(|layer| layer.checked_sub(1));
        if let Some(count) = layer.and_then(|index| self.blocks.get_mut(usize::from(index))) {
            *count += 1;
        }
    }
}
