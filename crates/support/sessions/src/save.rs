//! Writes what has changed in a session since it was last saved.

use rusqlite::{Connection, OptionalExtension, Result};
use serde::Serialize;
use tollgate_kernel::{Record, Session};

use crate::{BODY_VERSION, digest, head, list};

/// A session that was not started here, or has been pruned, goes under the empty key.
const ADOPT: &str = "
    INSERT INTO sessions (id, key, saved, holder, body) VALUES (?1, '', 0, ?2, '')
    ON CONFLICT (id) DO NOTHING";

const UPDATE: &str = "
    UPDATE sessions
    SET body = ?2, version = ?3, digests = ?4, time = ?5, first_words = coalesce(first_words, ?6),
        revision = revision + 1,
        saved = (SELECT max(saved) + 1 FROM sessions AS other WHERE other.key = sessions.key)
    WHERE id = ?1
    RETURNING revision";

/// Returns the session's new revision, or nothing if another process holds it.
pub(crate) fn save(db: &Connection, session: &Session, holder: &str) -> Result<Option<i64>> {
    db.prepare_cached(ADOPT)?.execute((&session.id, holder))?;
    let stored: Option<Vec<u8>> = db
        .prepare_cached("SELECT digests FROM sessions WHERE id = ?1 AND holder = ?2")?
        .query_one((&session.id, holder), |row| row.get(0))
        .optional()?;
    let Some(stored) = stored else {
        return Ok(None);
    };
    let digests = save_transcript(db, session, &stored)?;
    save_ledger(db, session)?;
    let body = head::of(session).map_err(unwritable)?;
    let first_words = list::first_words(&session.transcript);
    let now = tollgate_system::now_signed();
    let row = (&session.id, body, BODY_VERSION, digests, now, first_words);
    db.prepare_cached(UPDATE)?.query_one(row, |row| row.get(0))
}

/// Writes the messages whose digests are not the `stored` ones, and returns all the digests.
fn save_transcript(db: &Connection, session: &Session, stored: &[u8]) -> Result<Vec<u8>> {
    let mut write = db.prepare_cached("REPLACE INTO messages VALUES (?1, ?2, ?3)")?;
    let mut stored = stored.chunks(8);
    let mut digests = Vec::new();
    for (position, message) in (0_i64..).zip(&session.transcript) {
        let digest = digest::of(message);
        if stored.next() != Some(&digest) {
            write.execute((&session.id, position, json(message)?))?;
        }
        digests.extend(digest);
    }
    db.prepare_cached("DELETE FROM messages WHERE session = ?1 AND position >= ?2")?
        .execute((&session.id, session.transcript.len() as i64))?;
    Ok(digests)
}

/// A ledger gains records only at its end, and forgets them only at its start.
fn save_ledger(db: &Connection, session: &Session) -> Result<()> {
    let newest = "SELECT position, seq FROM records WHERE session = ?1 ORDER BY position DESC";
    let (mut position, last_seq): (i64, i64) = db
        .prepare_cached(newest)?
        .query_row([&session.id], |row| row.try_into())
        .optional()?
        .unwrap_or((0, -1));
    let is_new = |record: &&Record| record.seq as i64 != last_seq;
    let new: Vec<&Record> = session.records().rev().take_while(is_new).collect();
    let mut write = db.prepare_cached("INSERT INTO records VALUES (?1, ?2, ?3, ?4)")?;
    for record in new.into_iter().rev() {
        position += 1;
        write.execute((&session.id, position, record.seq as i64, json(record)?))?;
    }
    let kept = session.records().count() as i64;
    db.prepare_cached("DELETE FROM records WHERE session = ?1 AND position <= ?2")?
        .execute((&session.id, position - kept))?;
    Ok(())
}

fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(unwritable)
}

fn unwritable(error: serde_json::Error) -> rusqlite::Error {
    rusqlite::Error::ToSqlConversionFailure(error.into())
}
