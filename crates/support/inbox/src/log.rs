//! A `tracing` subscriber that writes each of Tollgate's events as one line.

use std::fmt;

use tollgate_text::visible_line;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

/// Gives the message of each `tracing` event of Tollgate's own crates to `write`, with line breaks
/// and control characters escaped. It does nothing if the process has a subscriber already.
pub fn install_log(write: fn(&str)) {
    _ = tracing::subscriber::set_global_default(LineSubscriber { write });
}

struct LineSubscriber {
    write: fn(&str),
}

impl Subscriber for LineSubscriber {
    /// A library's events are left out, since no secret has been redacted from them.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event()
            && *metadata.level() <= Level::INFO
            && metadata.target().starts_with("tollgate")
    }

    fn event(&self, event: &Event<'_>) {
        let mut message = Message::default();
        event.record(&mut message);
        (self.write)(&visible_line(&message.0));
    }

    // No span is enabled, so the rest is never called.
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

#[derive(Default)]
struct Message(String);

impl Visit for Message {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if field.name() == "message" {
            self.0 = format!("{value:?}");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use tollgate_sync::lock;

    use super::*;

    #[test]
    fn only_our_own_events_are_written_and_each_on_one_line() {
        static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());
        let write = |line: &str| lock(&LINES).push(line.into());
        tracing::subscriber::with_default(LineSubscriber { write }, || {
            tracing::info!(target: "library", "a token");
            tracing::debug!("a detail");
            tracing::warn!("{}", "one\ntwo\u{202e}");
        });
        assert_eq!(*lock(&LINES), ["one\\ntwo\\u{202e}"]);
    }
}
