//! What each schedule has done, kept across restarts.

use std::path::Path;

use rusqlite::{OptionalExtension, params};
use tollgate_kernel::Error;
use tollgate_store::Database;

use crate::last::Last;

/// The runs that are remembered of each schedule: more than a day's, at one a minute.
const MAX_RUNS: i64 = 2000;

const SCHEMA: &[&str] = &["
    CREATE TABLE marks (
        name TEXT PRIMARY KEY, timetable TEXT NOT NULL, since INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE runs (
        seq INTEGER PRIMARY KEY, name TEXT NOT NULL, due INTEGER NOT NULL, UNIQUE (name, due)
    ) STRICT;
    CREATE TABLE notes (
        name TEXT PRIMARY KEY, time INTEGER NOT NULL, outcome TEXT NOT NULL, text TEXT NOT NULL,
        footer TEXT NOT NULL
    ) STRICT;
"];

/// The file in which the schedules of the folder `state` are recorded, to be checked.
pub fn database(state: &Path) -> Database {
    History::new(state).0
}

pub(crate) struct History(Database);

impl History {
    pub(crate) fn new(state: &Path) -> Self {
        Self(Database::new(state.join("schedules.db"), "the schedules' record", SCHEMA).durable())
    }

    /// The time up to which nothing is owed. There is none for a timetable that is new or has
    /// changed.
    pub(crate) fn since(&self, name: &str, timetable: &str) -> Result<Option<i64>, Error> {
        let sql = "SELECT since FROM marks WHERE name = ? AND timetable = ?";
        self.0.with(|db| {
            db.prepare_cached(sql)?
                .query_row([name, timetable], |row| row.get(0))
                .optional()
        })
    }

    pub(crate) fn set_since(&self, name: &str, timetable: &str, since: i64) -> Result<(), Error> {
        self.0.with(|db| {
            db.execute(
                "REPLACE INTO marks VALUES (?, ?, ?)",
                params![name, timetable, since],
            )
            .map(drop)
        })
    }

    pub(crate) fn has_run(&self, name: &str, due: i64) -> Result<bool, Error> {
        self.0.with(|db| {
            db.prepare_cached("SELECT 1 FROM runs WHERE name = ? AND due = ?")?
                .exists(params![name, due])
        })
    }

    /// Enters a run. From now on, the inbox has the last result.
    pub(crate) fn record_run(&self, name: &str, due: i64) -> Result<(), Error> {
        let forget = "DELETE FROM runs WHERE seq IN
            (SELECT seq FROM runs WHERE name = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)";
        self.0.with(|db| {
            let transaction = db.transaction()?;
            transaction.execute(
                "INSERT OR IGNORE INTO runs (name, due) VALUES (?, ?)",
                params![name, due],
            )?;
            transaction.execute(forget, params![name, MAX_RUNS])?;
            transaction.execute("DELETE FROM notes WHERE name = ?", [name])?;
            transaction.commit()
        })
    }

    /// Keeps a result that never passed through the inbox.
    pub(crate) fn save_result(&self, name: &str, last: &Last) -> Result<(), Error> {
        let values = params![
            name,
            last.time,
            last.outcome,
            last.text,
            last.footer.join("\n")
        ];
        self.0.with(|db| {
            db.execute("REPLACE INTO notes VALUES (?, ?, ?, ?, ?)", values)
                .map(drop)
        })
    }

    pub(crate) fn saved_result(&self, name: &str) -> Result<Option<Last>, Error> {
        let last = |row: &rusqlite::Row<'_>| {
            let footer = row.get::<_, String>(3)?.lines().map(Into::into).collect();
            Ok(Last {
                time: row.get(0)?,
                outcome: row.get(1)?,
                text: row.get(2)?,
                footer,
            })
        };
        let sql = "SELECT time, outcome, text, footer FROM notes WHERE name = ?";
        self.0.with(|db| db.query_row(sql, [name], last).optional())
    }
}
