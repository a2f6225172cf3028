//! Plays model replies from a JSONL file, and records them to one.

mod format;
mod record;

use std::sync::atomic::{AtomicUsize, Ordering};

pub use record::Recorder;
use tollgate_context::is_summary_request;
use tollgate_kernel::{Cancel, Error, Event, Message, Prompt, Provider, Reply};

/// A provider that gives the recorded replies in order, whatever it is asked.
pub struct Replay {
    name: String,
    replies: Vec<String>,
    played: AtomicUsize,
}

impl Replay {
    /// Reads the text of a recording. `name` stands for it in errors.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        Ok(Self {
            name: name.into(),
            replies: format::reply_lines(name, text)?,
            played: AtomicUsize::new(0),
        })
    }
}

impl Provider for Replay {
    fn complete(
        &self,
        prompt: &Prompt<'_>,
        show: &dyn Fn(Event<'_>),
        _: &Cancel,
    ) -> Result<Reply, Error> {
        if is_summary_request(prompt) {
            return Err(Error::new("a recording holds only the steps of its turns"));
        }
        let next = self
            .replies
            .get(self.played.fetch_add(1, Ordering::Relaxed));
        // A recording that ends at its answer cannot take a correction, so it stands by that
        // answer.
        let corrected = matches!(prompt.messages.last(), Some(Message::Notice(_)));
        let line = next
            .or(self.replies.last().filter(|_| corrected))
            .ok_or_else(|| {
                Error::new(format!(
                    "the recording {} has no more replies; end it with one that has no calls",
                    self.name
                ))
            })?;
        let reply = format::read(line)?;
        show(Event::Text(&reply.text));
        Ok(reply)
    }
}
