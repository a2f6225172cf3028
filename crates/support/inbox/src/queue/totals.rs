//! Figures about the queue, for a monitor.

use tollgate_kernel::Error;

use super::Queue;
use crate::{budget, now};

const HOUR_MILLIS: i64 = 3600 * 1000;

/// How the queue stands, over all senders.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Totals {
    /// The events whose turn has not started.
    pub queued: u64,
    /// Those whose turn is running.
    pub running: u64,
    /// Those whose reply has yet to be sent.
    pub sending: u64,
    /// Those that are still kept, and whose reply was given up.
    pub undeliverable: u64,
    /// Those that arrived in the last hour, and whose turn failed.
    pub failed_in_last_hour: u64,
    /// The tokens spent since local midnight.
    pub tokens_today: u64,
}

impl Queue {
    /// Counts the events.
    pub fn totals(&self) -> Result<Totals, Error> {
        let sql = "SELECT
                count(*) FILTER (WHERE state = 'queued'),
                count(*) FILTER (WHERE state = 'running'),
                count(*) FILTER (WHERE state IN ('ready', 'sending')),
                count(*) FILTER (WHERE state = 'undeliverable'),
                count(*) FILTER (WHERE time > ? AND reply ->> '$.failed')
            FROM events";
        let tokens_today = self.spend(&budget::today(), 0)?;
        self.0.with(|db| {
            db.query_row(sql, [now() - HOUR_MILLIS], |row| {
                let count = |column: usize| row.get(column).map(i64::unsigned_abs);
                Ok(Totals {
                    queued: count(0)?,
                    running: count(1)?,
                    sending: count(2)?,
                    undeliverable: count(3)?,
                    failed_in_last_hour: count(4)?,
                    tokens_today,
                })
            })
        })
    }
}
