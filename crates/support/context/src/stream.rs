//! Shows a reply as it comes in, so that no secret gets through in two pieces.

use std::cell::RefCell;

use tollgate_kernel::{Channel, Event, Redactor};
use tollgate_text::Secrets;

pub(crate) struct RedactedStream<'a> {
    channel: &'a dyn Channel,
    secrets: &'a Secrets,
    /// The end of the text so far, which may be the start of a secret.
    held: RefCell<String>,
}

impl<'a> RedactedStream<'a> {
    pub(crate) fn new(channel: &'a dyn Channel, secrets: &'a Secrets) -> Self {
        Self {
            channel,
            secrets,
            held: RefCell::default(),
        }
    }

    pub(crate) fn show(&self, event: Event<'_>) {
        let mut held = self.held.borrow_mut();
        if let Event::Text(text) = event {
            held.push_str(text);
            let end = self.safe_end(&held);
            let shown: String = held.drain(..end).collect();
            self.channel.show(Event::Text(&self.secrets.redact(&shown)));
        } else {
            held.clear();
            self.channel.show(event);
        }
    }

    pub(crate) fn finish(self) {
        let held = self.held.into_inner();
        if !held.is_empty() {
            self.channel.show(Event::Text(&self.secrets.redact(&held)));
        }
    }

    /// How much of `text` can be shown, whatever follows it.
    fn safe_end(&self, text: &str) -> usize {
        let values = self.secrets.values();
        let begins_a_secret = |rest: &str| values.iter().any(|value| value.starts_with(rest));
        let mut starts = text.char_indices().map(|(start, _)| start);
        let end = starts
            .find(|&start| text.get(start..).is_some_and(begins_a_secret))
            .unwrap_or(text.len());
        // The end of one secret may look like the start of another.
        let split = self
            .secrets
            .find(text.as_bytes())
            .into_iter()
            .find(|secret| secret.contains(&end));
        text.floor_char_boundary(split.map_or(end, |secret| secret.start))
    }
}
