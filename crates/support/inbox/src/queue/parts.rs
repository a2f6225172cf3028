//! A long message that its channel cut into parts becomes one event.
//!
//! Each part is stored as it comes. While more may follow, the event's `due` holds its turn back.

use std::time::Duration;

use rusqlite::{OptionalExtension, TransactionBehavior, params};
use tollgate_kernel::{Error, Redactor};

use super::{Queue, columns};
use crate::attachment::MAX_ATTACHMENTS;
use crate::{Event, Json, Reply};

/// How long a turn waits for the next part.
const HOLD_MILLIS: i64 = 1500;
/// Parts that were sent further apart than this are two messages, though they arrive together after
/// a downtime.
const MAX_GAP_MILLIS: u64 = 5000;
const MAX_JOINED_BYTES: usize = 1 << 20;

/// When the turn of an event that arrives `now` may start.
pub(super) fn due(event: &Event, now: i64) -> i64 {
    if event.continues_with.is_some() {
        now.saturating_add(HOLD_MILLIS)
    } else {
        0
    }
}

/// The values of `due` that hold a turn back. A later one was made by a clock that has since been
/// set back.
pub(super) fn held(now: i64) -> [i64; 2] {
    [now.saturating_add(1), now.saturating_add(2 * HOLD_MILLIS)]
}

impl Queue {
    /// Adds `part` to the sender's last event, if that waits for more. Returns whether it did.
    pub(crate) fn join(
        &self,
        part: &Event,
        secrets: &dyn Redactor,
        now: i64,
    ) -> Result<bool, Error> {
        let last = "SELECT seq, event FROM events WHERE state = 'queued' AND due != 0
            AND seq = (SELECT max(seq) FROM events WHERE conversation = ? AND sender = ?)";
        // The part's own row makes it known as a duplicate if it comes again.
        let note = "INSERT OR IGNORE INTO events (channel, chat, id, time, state, reply)
            VALUES (?, ?, ?, ?, 'kept', ?)";
        let extend = "UPDATE events SET event = ?, text = ?, due = ? WHERE seq = ?";
        let [channel, chat, id] = columns(part.key());
        self.0.with(|db| {
            let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let whose = [&part.conversation, &part.sender.identity()];
            let found: Option<(i64, Json<Event>)> = db
                .prepare_cached(last)?
                .query_row(whose, |row| row.try_into())
                .optional()?;
            let Some((seq, Json(earlier))) = found else {
                return Ok(false);
            };
            let Some(whole) = joined(earlier, part, secrets) else {
                return Ok(false);
            };
            if db.execute(
                note,
                params![channel, chat, id, now, Json(Reply::default())],
            )? == 0
            {
                return Ok(false);
            }
            db.execute(
                extend,
                params![Json(&whole), whole.kept_text(), due(&whole, now), seq],
            )?;
            db.commit().map(|()| true)
        })
    }

    /// How long until the first turn that is held back may start.
    pub(crate) fn next_release(&self, now: i64) -> Result<Option<Duration>, Error> {
        let sql = "SELECT min(due) FROM events WHERE state = 'queued' AND due BETWEEN ? AND ?";
        let due: Option<i64> = self.0.with(|db| {
            db.prepare_cached(sql)?
                .query_row(held(now), |row| row.get(0))
        })?;
        Ok(due.map(|due| Duration::from_millis(due.abs_diff(now))))
    }
}

fn joined(mut whole: Event, part: &Event, secrets: &dyn Redactor) -> Option<Event> {
    let separator = whole.continues_with.take()?;
    if whole.sent?.abs_diff(part.sent?) > MAX_GAP_MILLIS
        || whole.text.len() + part.text.len() > MAX_JOINED_BYTES
        || whole.attachments.len() + part.attachments.len() > MAX_ATTACHMENTS
    {
        return None;
    }
    // The cut may have gone through a secret.
    if part.outside_text && !whole.outside_text {
        whole.own_words = Some(whole.text.clone());
    }
    whole.text = secrets.redact(&format!("{}{separator}{}", whole.text, part.text));
    whole.attachments.extend_from_slice(&part.attachments);
    whole.outside_text |= part.outside_text;
    whole.continues_with = part.continues_with.clone();
    whole.sent = part.sent;
    Some(whole)
}

#[cfg(test)]
mod tests {
    use tollgate_kernel::Sender;
    use tollgate_text::Secrets;

    use super::*;
    use crate::{Accepted, Key, Route};

    fn part(id: &str, sent: i64, is_cut: bool) -> Event {
        let mut event = Event::new(
            Key::new(Route::new("test", "chat"), id),
            Sender::operator("test"),
            id,
        );
        event.sent = Some(sent);
        event.continues_with = is_cut.then(String::new);
        event
    }

    #[test]
    fn only_a_message_that_may_be_cut_is_held_back() {
        let folder = tempfile::tempdir().unwrap();
        let queue = Queue::new(folder.path());
        queue.push(&part("short", 0, false), 9, 1000).unwrap();
        assert_eq!(queue.next_release(1000), Ok(None));
        queue.push(&part("long", 0, true), 9, 1000).unwrap();
        assert_eq!(
            queue.next_release(1200),
            Ok(Some(Duration::from_millis(1300)))
        );
    }

    #[test]
    fn a_part_joins_once_and_only_if_it_was_sent_right_after() {
        let folder = tempfile::tempdir().unwrap();
        let queue = Queue::new(folder.path());
        let secrets = Secrets::default();
        queue.push(&part("a", 0, true), 9, 1000).unwrap();
        assert_eq!(
            queue.join(&part("late", 60_000, false), &secrets, 1200),
            Ok(false)
        );
        assert_eq!(queue.join(&part("b", 200, true), &secrets, 1200), Ok(true));
        assert_eq!(queue.join(&part("b", 200, true), &secrets, 1300), Ok(false));
        assert!(matches!(
            queue.push(&part("b", 200, true), 9, 1300),
            Ok(Accepted::Duplicate)
        ));
        assert_eq!(queue.join(&part("c", 400, false), &secrets, 1400), Ok(true));
        assert_eq!(queue.start(1).unwrap().unwrap().text, "abc");
    }
}
