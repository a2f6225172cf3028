//! The events, on disk. Each step is one transaction:
//!
//! ```text
//! queued -> running -> ready <-> sending -> delivered | undeliverable
//!                   -> kept
//! ```
//!
//! No step leads back to `queued` or `running`, so no turn runs twice.

mod browse;
mod delivery;
#[cfg(test)]
mod model;
mod parts;
mod runs;
#[cfg(test)]
mod tests;
mod totals;
mod turns;

use std::collections::BTreeSet;
use std::path::Path;

pub use browse::{Conversation, Scope, Search, Turn};
use rusqlite::{OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};
use tollgate_kernel::Error;
use tollgate_store::Database;
pub use totals::Totals;
pub use turns::{Accepted, Refusal};

use crate::{Json, Key, Reply, Route};

/// A finished event is kept, and so known as a duplicate, for this long and among this many.
const KEEP_MILLIS: i64 = 7 * 24 * 3600 * 1000;
const KEEP_EVENTS: i64 = 10_000;

/// How far an event has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// Its turn has not started.
    Queued,
    /// Its turn has started.
    Running,
    /// Its reply waits to be sent, or sent again.
    #[serde(alias = "ready")]
    Sending,
    /// All of its reply was sent.
    Delivered,
    /// Sending was given up.
    Undeliverable,
    /// Its reply was not to be sent: it was silent, or its channel has no outlet.
    Kept,
}

/// What is known of one event.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its id on its route.
    pub id: String,
    /// When it arrived, in milliseconds since 1970.
    pub time: i64,
    /// Its prompt. Long outside text is cut, and then says so.
    pub text: String,
    /// How far it has come.
    pub state: State,
    /// Set once its turn has ended.
    pub reply: Option<Reply>,
}

/// The events of a state folder. Any process may read them.
pub struct Queue(Database);

impl Queue {
    /// Nothing is opened until first use.
    pub fn new(state: &Path) -> Self {
        Self(
            Database::new(
                state.join("inbox.db"),
                "the inbox",
                &[include_str!("schema-1.sql"), include_str!("schema-2.sql")],
            )
            .durable(),
        )
    }

    /// Its file, to be checked.
    pub fn into_database(self) -> Database {
        self.0
    }

    /// The event with this key.
    pub fn entry(&self, key: &Key) -> Result<Option<Entry>, Error> {
        let sql = "SELECT * FROM events WHERE channel = ? AND chat = ? AND id = ?";
        self.0.with(|db| {
            db.prepare_cached(sql)?
                .query_row(columns(key), entry)
                .optional()
        })
    }

    /// The newest event of a conversation.
    pub fn last(&self, conversation: &str) -> Result<Option<Entry>, Error> {
        Ok(self.recent(conversation, 1)?.pop())
    }

    /// The newest events of a conversation, newest first.
    pub fn recent(&self, conversation: &str, limit: u32) -> Result<Vec<Entry>, Error> {
        let sql = "SELECT * FROM events WHERE conversation = ? ORDER BY seq DESC LIMIT ?";
        self.0.with(|db| {
            db.prepare_cached(sql)?
                .query_map(params![conversation, limit], entry)?
                .collect()
        })
    }

    /// The newest reports to the console, newest first. A run with nothing to report is not one.
    pub fn reports(&self, limit: u32) -> Result<Vec<Entry>, Error> {
        let sql = "SELECT * FROM events WHERE state IN ('sending', 'delivered')
            AND channel = ? AND chat = ? ORDER BY seq DESC LIMIT ?";
        let values = params![crate::CONSOLE, crate::destination::REPORTS, limit];
        self.0
            .with(|db| db.prepare_cached(sql)?.query_map(values, entry)?.collect())
    }

    /// Where a channel had got to.
    pub fn cursor(&self, name: &str) -> Result<Option<String>, Error> {
        self.0.with(|db| {
            db.query_row("SELECT value FROM cursors WHERE name = ?", [name], |row| {
                row.get(0)
            })
            .optional()
        })
    }

    /// Stores where a channel has got to.
    pub fn set_cursor(&self, name: &str, value: &str) -> Result<(), Error> {
        self.0.with(|db| {
            db.execute("REPLACE INTO cursors VALUES (?, ?)", [name, value])
                .map(drop)
        })
    }

    /// Adds to the tokens spent on `day`, and returns their sum.
    pub(crate) fn spend(&self, day: &str, tokens: u64) -> Result<u64, Error> {
        let add =
            "INSERT INTO spending VALUES (?1, ?2) ON CONFLICT DO UPDATE SET tokens = tokens + ?2";
        let sum = "SELECT coalesce(sum(tokens), 0) FROM spending WHERE day = ?";
        self.0.with(|db| {
            if tokens > 0 {
                db.prepare_cached(add)?
                    .execute(params![day, u32::try_from(tokens).unwrap_or(u32::MAX)])?;
            }
            db.prepare_cached(sum)?
                .query_row([day], |row| row.get(0).map(i64::unsigned_abs))
        })
    }

    /// Removes old events. Returns the disposable conversations that have none left.
    pub(crate) fn prune(&self, now: i64) -> Result<BTreeSet<String>, Error> {
        let sql = "DELETE FROM events WHERE state IN ('delivered', 'undeliverable', 'kept')
            AND (time < ? OR seq <= (SELECT max(seq) FROM events) - ?)
            AND NOT (exclusive AND seq = (
                SELECT max(seq) FROM events e WHERE e.conversation = events.conversation
            ))
            RETURNING iif(disposable, conversation, NULL)";
        self.0.with(|db| {
            let mut delete = db.prepare(sql)?;
            let removed = delete.query_map([now - KEEP_MILLIS, KEEP_EVENTS], |row| row.get(0))?;
            let mut ended: BTreeSet<String> = removed
                .filter_map(Result::transpose)
                .collect::<Result<_, _>>()?;
            let mut left = db.prepare("SELECT 1 FROM events WHERE conversation = ?")?;
            ended.retain(|conversation| matches!(left.exists([conversation]), Ok(false)));
            Ok(ended)
        })
    }
}

fn columns(key: &Key) -> [&str; 3] {
    [key.route().channel(), key.route().chat(), key.id()]
}

fn key(row: &Row<'_>) -> rusqlite::Result<Key> {
    let text = |name| row.get::<_, String>(name);
    Ok(Key::new(
        Route::new(text("channel")?, text("chat")?),
        text("id")?,
    ))
}

fn entry(row: &Row<'_>) -> rusqlite::Result<Entry> {
    let state = serde_json::from_value(row.get::<_, String>("state")?.into());
    Ok(Entry {
        id: row.get("id")?,
        time: row.get("time")?,
        text: row.get("text")?,
        state: state.map_err(rusqlite::types::FromSqlError::other)?,
        reply: row.get::<_, Json<_>>("reply")?.0,
    })
}
