//! A schedule's last result.

use tollgate_inbox::{Entry, State};

/// In the id of a run that `schedule run` made. No schedule's name holds it.
pub(crate) const TRIED: &str = "/tried/";

/// What came of a run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Last {
    /// When it started, in seconds since 1970.
    pub time: i64,
    /// One word, such as `delivered` or `failed`.
    pub outcome: String,
    /// The answer, or why there is none.
    pub text: String,
    /// The runtime's own account of what ran, and of any claim that no receipt supports.
    pub footer: Vec<String>,
}

impl From<Entry> for Last {
    fn from(entry: Entry) -> Self {
        let reply = entry.reply.unwrap_or_default();
        let outcome = match entry.state {
            _ if reply.failed => "failed".into(),
            _ if entry.id.contains(TRIED) => "tried".into(),
            State::Kept => "silent".into(),
            state => format!("{state:?}").to_lowercase(),
        };
        Self {
            time: entry.time / 1000,
            outcome,
            text: reply.answer,
            footer: reply.footer,
        }
    }
}
