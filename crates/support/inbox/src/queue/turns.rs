//! From an event's arrival to the end of its turn.

use std::fmt;

use rusqlite::{Connection, OptionalExtension, Params, TransactionBehavior, params};
use tollgate_kernel::Error;

use super::{Queue, columns, parts};
use crate::{Command, Event, Json, Key, Reply};

const INTERRUPTED: &str = "This turn was interrupted by a restart, and was not run again. \
    Check what it did before you repeat it.";
const UNDO_INTERRUPTED: &str = "This undo was interrupted by a restart, and may have done only a \
    part. /diff shows what another /undo would take back.";

/// An event that may be acknowledged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Accepted {
    /// It is on disk, and will run.
    New,
    /// One with this key came before, so this one was dropped.
    Duplicate,
}

/// Why an event was not stored.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// Layer 1 does not admit the sender, or the sender may not give this command.
    Denied(Error),
    /// The stop switch is on.
    Stopped(Error),
    /// Too many of the sender's events are waiting on this channel.
    Full(Error),
    /// It is exclusive, and its conversation has an unfinished event.
    Overlap,
    /// It is an undo, and its conversation has another that has not ended.
    Repeated,
    /// The inbox could not be written.
    Failed(Error),
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Denied(error)
            | Self::Stopped(error)
            | Self::Full(error)
            | Self::Failed(error) => error.fmt(out),
            Self::Overlap => out.write_str("the run before it has not ended"),
            Self::Repeated => out.write_str("an undo is waiting already; see what it does first"),
        }
    }
}

impl Queue {
    pub(crate) fn push(&self, event: &Event, limit: u32, now: i64) -> Result<Accepted, Refusal> {
        let pushed = self.0.with(|db| {
            let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let known = "SELECT 1 FROM events WHERE channel = ? AND chat = ? AND id = ?";
            if db.prepare_cached(known)?.exists(columns(event.key()))? {
                return Ok(Ok(Accepted::Duplicate));
            }
            if let Some(refusal) = refusal(&db, event, limit)? {
                return Ok(Err(refusal));
            }
            insert(&db, event, now)?;
            db.commit()?;
            Ok(Ok(Accepted::New))
        });
        pushed.map_err(Refusal::Failed)?
    }

    /// Stores a reply that has no turn behind it.
    pub(crate) fn push_reply(
        &self,
        key: &Key,
        reply: &Reply,
        send: bool,
        now: i64,
    ) -> Result<(), Error> {
        let [channel, chat, id] = columns(key);
        let sql = "INSERT OR IGNORE INTO events (channel, chat, id, time, state, reply)
            VALUES (?, ?, ?, ?, iif(?, 'ready', 'kept'), ?)";
        self.0.with(|db| {
            db.execute(sql, params![channel, chat, id, now, send, Json(reply)])
                .map(drop)
        })
    }

    /// Takes the oldest event that is next in an idle conversation. From here on it can never be
    /// taken again.
    ///
    /// Once `shared` turns are running, a sender who has one of them waits. The operator counts
    /// once on each channel.
    pub(crate) fn start(&self, shared: u8) -> Result<Option<Event>, Error> {
        let sql = "WITH running AS MATERIALIZED (
                SELECT conversation, sender, channel FROM events
                WHERE state = 'running' AND event ->> 'call' IS NULL
            )
            UPDATE events SET state = 'running', due = 0 WHERE seq = (
                SELECT seq FROM events e
                WHERE seq IN (
                    SELECT min(seq) FROM events WHERE state = 'queued' GROUP BY conversation
                )
                AND event ->> 'call' IS NULL
                AND due NOT BETWEEN ? AND ?
                AND conversation NOT IN (SELECT conversation FROM running)
                AND ((SELECT count(*) FROM running) < ? OR NOT EXISTS (
                    SELECT 1 FROM running
                    WHERE sender = e.sender AND (sender != 'operator' OR channel = e.channel)
                )) ORDER BY seq LIMIT 1
            ) RETURNING event";
        let [held_from, held_to] = parts::held(crate::now());
        self.start_selected(sql, params![held_from, held_to, shared])
    }

    /// The same for the oldest fixed call, which [`start`](Self::start) leaves alone.
    pub(crate) fn start_call(&self) -> Result<Option<Event>, Error> {
        let sql = "UPDATE events SET state = 'running', due = 0 WHERE seq = (
                SELECT min(seq) FROM events WHERE state = 'queued' AND event ->> 'call' IS NOT NULL
            ) RETURNING event";
        self.start_selected(sql, [])
    }

    fn start_selected(
        &self,
        sql: &str,
        values: impl Params + Copy,
    ) -> Result<Option<Event>, Error> {
        self.0.with(|db| {
            // With no transaction of our own, a failed commit would go unseen after the row had
            // been returned.
            let db = db.transaction()?;
            let event = db
                .prepare_cached(sql)?
                .query_row(values, |row| Ok(row.get::<_, Json<_>>(0)?.0))
                .optional()?;
            db.commit().map(|()| event)
        })
    }

    pub(crate) fn reset(&self, conversation: &str) -> Result<(), Error> {
        self.0.with(|db| {
            db.execute("REPLACE INTO resets VALUES (?)", [conversation])
                .map(drop)
        })
    }

    /// Carries out a reset between two turns. During one, the session would only be saved again.
    pub(crate) fn on_reset(
        &self,
        conversation: &str,
        forget: impl Fn() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let sql = "SELECT 1 FROM resets WHERE conversation = ?";
        let is_due = self
            .0
            .with(|db| db.prepare_cached(sql)?.exists([conversation]))?;
        if is_due {
            forget()?;
            self.0.with(|db| {
                db.execute("DELETE FROM resets WHERE conversation = ?", [conversation])
            })?;
        }
        Ok(())
    }

    /// Notes what a running turn has done, in case it never ends.
    pub(crate) fn note_progress(&self, key: &Key, lines: &[String]) -> Result<(), Error> {
        let [channel, chat, id] = columns(key);
        let sql = "UPDATE events SET progress = ? WHERE channel = ? AND chat = ? AND id = ?";
        self.0.with(|db| {
            db.prepare_cached(sql)?
                .execute(params![Json(lines), channel, chat, id])
                .map(drop)
        })
    }

    pub(crate) fn finish(&self, key: &Key, reply: &Reply, send: bool) -> Result<(), Error> {
        let [channel, chat, id] = columns(key);
        let sql = "UPDATE events
            SET state = iif(?, 'ready', 'kept'), reply = ?, event = NULL, progress = NULL
            WHERE channel = ? AND chat = ? AND id = ? AND state IN ('queued', 'running')";
        self.0.with(|db| {
            db.prepare_cached(sql)?
                .execute(params![send, Json(reply), channel, chat, id])
                .map(drop)
        })
    }

    /// After a restart: reports each turn that was cut short, and frees each reply that was being
    /// sent.
    pub(crate) fn recover(&self, has_outlet: impl Fn(&Key) -> bool) -> Result<usize, Error> {
        let sql = "SELECT event, progress FROM events
            WHERE state = 'running' OR (state = 'queued' AND event ->> 'attended')";
        type Progress = Option<Vec<String>>;
        let cut_short: Vec<(Json<Event>, Json<Progress>)> = self.0.with(|db| {
            db.execute(
                "UPDATE events SET state = 'ready' WHERE state = 'sending'",
                [],
            )?;
            db.prepare(sql)?
                .query_map([], |row| row.try_into())?
                .collect()
        })?;
        for (Json(event), Json(progress)) in &cut_short {
            let footer = progress
                .clone()
                .unwrap_or_else(|| vec!["No tool ran in this turn.".into()]);
            let reply = event.headed(match event.command {
                Some(Command::Undo) => Reply::failure(UNDO_INTERRUPTED),
                _ => Reply {
                    footer,
                    ..Reply::failure(INTERRUPTED)
                },
            });
            self.finish(event.key(), &reply, has_outlet(event.key()))?;
        }
        Ok(cut_short.len())
    }
}

/// Why a new event cannot be stored now, if it cannot.
fn refusal(db: &Connection, event: &Event, limit: u32) -> rusqlite::Result<Option<Refusal>> {
    let sql = "SELECT 1 FROM events WHERE state IN ('queued', 'running') AND conversation = ?";
    if event.exclusive && db.prepare_cached(sql)?.exists([&event.conversation])? {
        return Ok(Some(Refusal::Overlap));
    }
    // An undo that is sent twice in haste would take back two turns.
    let sql = "SELECT 1 FROM events
        WHERE state IN ('queued', 'running') AND conversation = ? AND command = ?";
    let undo = [&event.conversation, Command::Undo.name()];
    if event.command == Some(Command::Undo) && db.prepare_cached(sql)?.exists(undo)? {
        return Ok(Some(Refusal::Repeated));
    }
    // By channel, so that replies which cannot leave by one do not shut the sender out of the
    // others.
    let sql = "SELECT count(*) FROM events
        WHERE state IN ('queued', 'ready') AND sender = ? AND channel = ?";
    let sender = event.sender.identity();
    let channel = event.key().route().channel();
    let waiting: u32 = db
        .prepare_cached(sql)?
        .query_row([&sender, channel], |row| row.get(0))?;
    // The plants must not go dry because the reports on their watering cannot be sent.
    if waiting < limit || event.call.is_some() {
        return Ok(None);
    }
    Ok(Some(Refusal::Full(Error::new(format!(
        "{sender} already has {limit} messages or replies waiting on {channel} \
        (serve.max_queued); try again later"
    )))))
}

fn insert(db: &Connection, event: &Event, now: i64) -> rusqlite::Result<()> {
    let sql = "INSERT INTO events (
            channel, chat, id, conversation, sender, exclusive, disposable, time, text, state,
            event, due, command
        ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'queued', ?, ?, ?)";
    let [channel, chat, id] = columns(event.key());
    db.prepare_cached(sql)?.execute(params![
        channel,
        chat,
        id,
        event.conversation,
        event.sender.identity(),
        event.exclusive,
        event.disposable,
        now,
        event.kept_text(),
        Json(event),
        parts::due(event, now),
        event.command.map(Command::name)
    ])?;
    Ok(())
}
