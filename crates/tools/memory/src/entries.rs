//! What is remembered, in SQLite.

use rusqlite::{Connection, Row, TransactionBehavior};
use serde::{Serialize, Serializer};
use tollgate_kernel::Error;
use tollgate_sink::Label;

use crate::{Memory, words};

/// For each sender.
const MAX_ENTRIES: u32 = 200_000;

/// The index holds each entry's key and value as [`words::spaced`] gives them, under the entry's
/// id. Nothing shows who wrote an entry of version 1, so it counts as outside text.
pub(crate) const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY, sender TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
        receipt TEXT, time INTEGER NOT NULL, UNIQUE (sender, key)
    );
    CREATE VIRTUAL TABLE words USING fts5 (
        key, value, tokenize = \"porter unicode61 remove_diacritics 2 categories 'L* N* M* Co So'\"
    );
    INSERT INTO words (words, rank) VALUES ('secure-delete', 1);
    CREATE TRIGGER forget_words AFTER DELETE ON entries
        BEGIN DELETE FROM words WHERE rowid = old.id; END;
",
    "ALTER TABLE entries ADD COLUMN label TEXT NOT NULL DEFAULT 'outside';",
];

const LIST: &str = "
    SELECT key, value, sender, receipt, time, label FROM entries
    WHERE (?1 IS NULL OR sender = ?1) AND (?2 IS NULL OR key = ?2) ORDER BY sender, key";

/// A word counts twice as much in a key as in a value. Of equals, the newest comes first.
const RECALL: &str = "
    SELECT entries.key, entries.value, sender, receipt, time, label
    FROM words CROSS JOIN entries ON id = words.rowid
    WHERE words MATCH ?2 AND sender = ?1 ORDER BY bm25(words, 2, 1), id DESC LIMIT ?3";

const NEWEST: &str = "
    SELECT key, value, sender, receipt, time, label FROM entries
    WHERE sender = ?1 ORDER BY id DESC LIMIT ?2";

/// One thing that is remembered.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its name, unique for its sender.
    pub key: String,
    /// Its text.
    pub value: String,
    /// Whose it is: `operator`, or `channel:user`.
    pub sender: String,
    /// The receipt of the call that stored it, unless receipts were off.
    pub receipt: Option<String>,
    /// When it was stored, in milliseconds since 1970.
    pub time: i64,
    /// Where its value came from.
    #[serde(serialize_with = "serialize_label")]
    pub label: Label,
}

fn entry(row: &Row<'_>) -> rusqlite::Result<Entry> {
    Ok(Entry {
        key: row.get(0)?,
        value: row.get(1)?,
        sender: row.get(2)?,
        receipt: row.get(3)?,
        time: row.get(4)?,
        label: match row.get::<_, String>(5)?.as_str() {
            "user" => Label::User,
            "private" => Label::Private,
            _ => Label::Outside,
        },
    })
}

fn label_name(label: Label) -> &'static str {
    match label {
        Label::User => "user",
        Label::Private => "private",
        Label::Outside => "outside",
    }
}

fn serialize_label<S: Serializer>(label: &Label, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(label_name(*label))
}

fn remove(connection: &Connection, sender: &str, key: &str) -> rusqlite::Result<bool> {
    // What is forgotten must not linger in the file's free pages.
    connection.pragma_update(None, "secure_delete", true)?;
    Ok(connection.execute(
        "DELETE FROM entries WHERE sender = ?1 AND key = ?2",
        [sender, key],
    )? > 0)
}

/// There are no more entries than the highest id, so a store rarely has to count.
fn is_full(connection: &Connection, sender: &str) -> rusqlite::Result<bool> {
    let sql = "SELECT CASE WHEN (SELECT max(id) FROM entries) >= ?2
        THEN (SELECT count(*) FROM entries WHERE sender = ?1) >= ?2 ELSE 0 END";
    connection
        .prepare_cached(sql)?
        .query_row((sender, MAX_ENTRIES), |row| row.get(0))
}

impl Memory {
    /// The entries, of one sender or all, under one key or all.
    pub fn entries(&self, sender: Option<&str>, key: Option<&str>) -> Result<Vec<Entry>, Error> {
        self.database.with(|connection| {
            connection
                .prepare(LIST)?
                .query_map([sender, key], entry)?
                .collect()
        })
    }

    /// Removes an entry, and says whether there was one.
    pub fn forget(&self, sender: &str, key: &str) -> Result<bool, Error> {
        self.database.with(|connection| {
            let removed = remove(connection, sender, key)?;
            // The old pages stay in the write-ahead log for as long as any process has the file
            // open.
            connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(removed))
        })
    }

    pub(crate) fn store(&self, entry: &Entry) -> Result<(), Error> {
        let Entry {
            key,
            value,
            sender,
            receipt,
            time,
            label,
        } = entry;
        let stored = self.database.with(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if !remove(&transaction, sender, key)? && is_full(&transaction, sender)? {
                return Ok(false);
            }
            transaction.execute(
                "INSERT INTO entries VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6)",
                (sender, key, value, receipt, time, label_name(*label)),
            )?;
            let index =
                "INSERT INTO words (rowid, key, value) VALUES (last_insert_rowid(), ?1, ?2)";
            transaction.execute(index, [words::spaced(key), words::spaced(value)])?;
            transaction.commit().map(|()| true)
        })?;
        let full = || {
            Error::new(format!(
                "a sender may have {MAX_ENTRIES} memories; forget one, or reuse its key"
            ))
        };
        stored.then_some(()).ok_or_else(full)
    }

    /// The sender's best matches. A blank query gives the newest entries.
    pub(crate) fn recall(
        &self,
        sender: &str,
        query: &str,
        limit: u32,
    ) -> Result<Vec<Entry>, Error> {
        self.database.with(|connection| match words::any_of(query) {
            Some(words) => connection
                .prepare_cached(RECALL)?
                .query_map((sender, words, limit), entry)?
                .collect(),
            None => connection
                .prepare(NEWEST)?
                .query_map((sender, limit), entry)?
                .collect(),
        })
    }
}
