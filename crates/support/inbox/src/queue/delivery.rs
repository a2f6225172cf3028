//! From a finished turn to a delivered reply.

use std::time::Duration;

use rusqlite::{OptionalExtension, Row, params};
use tollgate_kernel::Error;

use super::{Queue, columns, key};
use crate::{Failure, Json, Key, Reply, Sent, millis};

/// A reply that still fails this long after its event arrived is given up, so that it holds up no
/// others.
const GIVE_UP_MILLIS: i64 = 24 * 3600 * 1000;
/// But not at its first few tries, since the delay may have been ours.
const MIN_TRIES: u32 = 10;

/// The next part of one reply, taken for sending.
pub(crate) struct Outgoing {
    pub(crate) key: Key,
    pub(crate) reply: Reply,
    pub(crate) part: u32,
    pub(crate) failures: u32,
    time: i64,
}

/// The replies of channel `?1` that no other reply on their route comes before.
const FIRST_IN_LINE: &str = "FROM events e WHERE seq IN (
        SELECT min(seq) FROM events WHERE state = 'ready' AND channel = ?1 GROUP BY chat
    ) AND NOT EXISTS (
        SELECT 1 FROM events WHERE state = 'sending' AND channel = ?1 AND chat = e.chat
    )";

impl Queue {
    /// Takes the oldest reply that is due.
    pub(crate) fn take(&self, channel: &str, now: i64) -> Result<Option<Outgoing>, Error> {
        let sql = format!(
            "UPDATE events SET state = 'sending'
            WHERE seq = (SELECT min(seq) {FIRST_IN_LINE} AND due <= ?2) RETURNING *"
        );
        self.0.with(|db| {
            let db = db.transaction()?;
            let outgoing = db
                .prepare_cached(&sql)?
                .query_row(params![channel, now], outgoing)
                .optional()?;
            db.commit().map(|()| outgoing)
        })
    }

    /// How long until [`take`](Self::take) has something, unless another reply comes first.
    pub(crate) fn next_due(&self, channel: &str, now: i64) -> Result<Option<Duration>, Error> {
        let sql = format!("SELECT min(due) {FIRST_IN_LINE}");
        let due: Option<i64> = self.0.with(|db| {
            db.prepare_cached(&sql)?
                .query_row([channel], |row| row.get(0))
        })?;
        Ok(due.map(|due| Duration::from_millis(due.saturating_sub(now).try_into().unwrap_or(0))))
    }

    /// Records what came of one try. Returns false if the reply was given up.
    pub(crate) fn record(
        &self,
        outgoing: &Outgoing,
        result: &Result<Sent, Failure>,
        now: i64,
    ) -> Result<bool, Error> {
        let mut part = outgoing.part;
        let mut failures = outgoing.failures;
        let too_late = failures >= MIN_TRIES && now - outgoing.time > GIVE_UP_MILLIS;
        let mut state = "ready";
        let mut due = 0;
        match result {
            Ok(sent) => {
                part += 1;
                failures = 0;
                if *sent == Sent::All {
                    state = "delivered";
                }
            }
            Err(failure) => {
                match failure.wait(failures) {
                    Some(wait) if !too_late => due = now.saturating_add(millis(wait)),
                    _ => state = "undeliverable",
                }
                failures += 1;
            }
        }
        let [channel, chat, id] = columns(&outgoing.key);
        let sql = "UPDATE events SET state = ?, part = ?, failures = ?, due = ?
            WHERE channel = ? AND chat = ? AND id = ?";
        self.0.with(|db| {
            db.prepare_cached(sql)?
                .execute(params![state, part, failures, due, channel, chat, id])
        })?;
        Ok(state != "undeliverable")
    }
}

pub(super) fn outgoing(row: &Row<'_>) -> rusqlite::Result<Outgoing> {
    let Json(reply) = row.get("reply")?;
    Ok(Outgoing {
        key: key(row)?,
        reply,
        part: row.get("part")?,
        failures: row.get("failures")?,
        time: row.get("time")?,
    })
}
