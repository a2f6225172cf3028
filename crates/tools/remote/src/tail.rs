//! The end of what a node printed, for an error message.

use tollgate_text::{Secrets, visible_line};

const SHOWN_BYTES: usize = 512;

#[derive(Default)]
pub(crate) struct Tail(Vec<u8>);

impl Tail {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
        // More is kept than is shown, to recognise a secret that the cut would split.
        let excess = self.0.len().saturating_sub(SHOWN_BYTES + Secrets::REACH);
        self.0.drain(..excess);
    }

    /// One line, or `None` if there is nothing to show.
    pub(crate) fn one_line(&self, secrets: &Secrets) -> Option<String> {
        let end = self.0.len();
        let shown = secrets.redact_part(&self.0, end.saturating_sub(SHOWN_BYTES)..end);
        let line = String::from_utf8_lossy(&shown)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        (!line.is_empty()).then(|| visible_line(&line))
    }
}
