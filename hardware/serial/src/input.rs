//! What has arrived on a port. It is handed out in parts, and no cut may split a secret.

use std::ops::Range;

use tollgate_text::Secrets;

#[derive(Default)]
pub(crate) struct Input {
    pub(crate) unread: Vec<u8>,
    /// The end of what was taken, in which a secret may have begun.
    taken: Vec<u8>,
}

impl Input {
    /// Removes a part of what is unread. A secret that lies partly in it is redacted on both sides
    /// of the cut.
    pub(crate) fn take(&mut self, part: Range<usize>, secrets: &Secrets) -> Vec<u8> {
        if part.is_empty() {
            return Vec::new();
        }
        let all = [self.taken.as_slice(), &self.unread].concat();
        let first = self.taken.len();
        let start = first + part.start;
        let end = first + part.end;
        let redacted = |part: Range<usize>| {
            if part.is_empty() {
                Vec::new()
            } else {
                secrets.redact_part(&all, part)
            }
        };

        self.unread = [redacted(first..start), redacted(end..all.len())].concat();
        self.taken = all
            .get(end.saturating_sub(Secrets::REACH)..end)
            .unwrap_or_default()
            .to_vec();
        redacted(start..end)
    }

    /// Drops all but the newest `kept` bytes.
    pub(crate) fn keep_newest(&mut self, kept: usize, secrets: &Secrets) {
        self.take(0..self.unread.len().saturating_sub(kept), secrets);
    }
}
