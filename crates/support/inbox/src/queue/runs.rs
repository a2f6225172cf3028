//! The past runs of a schedule or a trigger.

use std::ops::Range;

use rusqlite::params;
use tollgate_kernel::Error;

use super::{Entry, Queue, columns, entry};
use crate::{Event, Json, Key, Reply};

impl Queue {
    /// The events of a conversation that arrived within `span`, oldest first.
    pub fn within(&self, conversation: &str, span: &Range<i64>) -> Result<Vec<Entry>, Error> {
        let sql = "SELECT * FROM events WHERE conversation = ? AND time >= ? AND time < ?
            ORDER BY seq";
        let values = params![conversation, span.start, span.end];
        self.0
            .with(|db| db.prepare(sql)?.query_map(values, entry)?.collect())
    }

    /// Enters an event that another process has run, under a key of its own. `is_reported` says
    /// whether its reply has been sent.
    pub fn enter_finished(
        &self,
        key: &Key,
        event: &Event,
        reply: &Reply,
        is_reported: bool,
        time: i64,
    ) -> Result<(), Error> {
        let sql = "INSERT INTO events
            (channel, chat, id, conversation, sender, exclusive, time, text, state, reply)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let [channel, chat, id] = columns(key);
        let values = params![
            channel,
            chat,
            id,
            event.conversation,
            event.sender.identity(),
            event.exclusive,
            time,
            event.text,
            if is_reported { "delivered" } else { "kept" },
            Json(reply)
        ];
        self.0.with(|db| db.execute(sql, values).map(drop))
    }
}
