//! Stores Tollgate sessions between runs.

mod version1;

use std::path::PathBuf;
use std::sync::OnceLock;

use rusqlite::{OptionalExtension, TransactionBehavior};
use tollgate_kernel::{Error, Sender, Session, Store};
use tollgate_store::Database;

/// `saved` counts up within a key, since a Pi's clock can run backwards; it is 0 until the model
/// has replied. `body` is the kernel's `Session` as JSON, in the shape that `version` names.
///
/// An old body is converted when it is opened. So an upgrade takes no time however much is stored,
/// and one damaged session cannot hold it up.
const MIGRATIONS: &[&str] = &[
    "CREATE TABLE sessions (
        id TEXT PRIMARY KEY, key TEXT NOT NULL, saved INTEGER NOT NULL, holder TEXT NOT NULL,
        body TEXT NOT NULL
    );
    CREATE INDEX sessions_by_key ON sessions (key, saved);",
    "ALTER TABLE sessions ADD COLUMN version INTEGER NOT NULL DEFAULT 1;",
];

/// The shape of the bodies that this build writes.
const BODY_VERSION: u32 = 2;

/// The sessions that are kept under one key.
const MAX_PER_KEY: u32 = 100;

const START: &str = "INSERT INTO sessions VALUES (?1, ?2, 0, ?3, ?4, ?5)";

const SAVE: &str = "
    INSERT INTO sessions
    VALUES (?1, '', (SELECT coalesce(max(saved), 0) + 1 FROM sessions WHERE key = ''), ?2, ?3, ?4)
    ON CONFLICT (id) DO UPDATE
    SET body = ?3, version = ?4,
        saved = (SELECT max(saved) + 1 FROM sessions AS other WHERE other.key = sessions.key)
    WHERE holder = ?2";

/// Empty sessions are counted apart, so that they never push out one that holds something.
const PRUNE: &str = "
    DELETE FROM sessions WHERE rowid IN (
        SELECT rowid FROM sessions WHERE key = ?1 AND (saved = 0) = ?3
        ORDER BY saved DESC, rowid DESC LIMIT -1 OFFSET ?2
    )";

const TAKE_LATEST: &str = "
    UPDATE sessions SET holder = ?2
    WHERE rowid = (
        SELECT rowid FROM sessions WHERE key = ?1 AND saved > 0 ORDER BY saved DESC LIMIT 1
    )
    RETURNING version, body";

/// Sessions, each under the key of its conversation.
pub struct Sessions {
    database: Database,
    /// Marks the sessions that were opened here, so that two processes never write over each
    /// other's turns.
    holder: OnceLock<Result<String, Error>>,
}

impl Sessions {
    /// The store in this file, which is made on first use.
    pub fn new(path: PathBuf) -> Self {
        Self {
            database: Database::new(path, "the session store", MIGRATIONS),
            holder: OnceLock::new(),
        }
    }

    /// Its file, to be checked.
    pub fn into_database(self) -> Database {
        self.database
    }

    /// A new session, which becomes the latest under `key` once it is saved.
    pub fn start(&self, key: &str, sender: Sender) -> Result<Session, Error> {
        let session = Session::new(random_id()?, sender);
        let holder = self.holder()?;
        let body = serde_json::to_string(&session).map_err(Error::new)?;
        self.database.with(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute(START, (&session.id, key, holder, body, BODY_VERSION))?;
            transaction.execute(PRUNE, (key, MAX_PER_KEY, true))?;
            transaction.execute(PRUNE, (key, MAX_PER_KEY, false))?;
            transaction.commit()
        })?;
        Ok(session)
    }

    /// Takes over the session that was last saved under `key`. Whoever else has it open can no
    /// longer save it.
    pub fn latest(&self, key: &str) -> Result<Option<Session>, Error> {
        let holder = self.holder()?;
        let row: Option<(u32, String)> = self.database.with(|connection| {
            connection
                .query_one(TAKE_LATEST, (key, holder), |row| row.try_into())
                .optional()
        })?;
        let Some((version, body)) = row else {
            return Ok(None);
        };
        let session = parse(version, body).map_err(|error| {
            let path = self.database.path();
            Error::new(format!(
                "a session in {path:?} is damaged ({error}); start a new one"
            ))
        })?;
        Ok(Some(session))
    }

    /// Removes every session under `key`.
    pub fn forget(&self, key: &str) -> Result<(), Error> {
        self.database.with(|connection| {
            connection
                .execute("DELETE FROM sessions WHERE key = ?1", [key])
                .map(drop)
        })
    }

    fn holder(&self) -> Result<&str, Error> {
        self.holder
            .get_or_init(random_id)
            .as_deref()
            .map_err(Error::clone)
    }
}

impl Store for Sessions {
    fn save(&self, session: &Session) -> Result<(), Error> {
        let holder = self.holder()?;
        let body = serde_json::to_string(session).map_err(Error::new)?;
        // A session that was not started here, or has been pruned, goes under the empty key.
        let row = (&session.id, holder, body, BODY_VERSION);
        let saved = self
            .database
            .with(|connection| connection.execute(SAVE, row))?;
        if saved == 0 {
            return Err(Error::new(
                "another tollgate has continued this session; go on there, or start a new one",
            ));
        }
        Ok(())
    }
}

fn parse(version: u32, mut body: String) -> serde_json::Result<Session> {
    if version == 1 {
        body = version1::upgrade(&body)?;
    }
    serde_json::from_str(&body)
}

fn random_id() -> Result<String, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::new(format!("the system gave no random bytes: {error}")))?;
    Ok(hex::encode(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved(sessions: &Sessions, key: &str) -> Session {
        let session = sessions.start(key, Sender::operator("terminal")).unwrap();
        sessions.save(&session).unwrap();
        session
    }

    #[test]
    fn runs_that_said_nothing_do_not_hide_the_last_that_did() {
        let folder = tempfile::tempdir().unwrap();
        let sessions = Sessions::new(folder.path().join("sessions.db"));
        let kept = saved(&sessions, "a");
        for _ in 0..=MAX_PER_KEY {
            sessions.start("a", Sender::operator("terminal")).unwrap();
        }
        assert_eq!(sessions.latest("a").unwrap().unwrap().id, kept.id);
    }

    #[test]
    fn the_session_saved_last_under_a_key_is_the_latest() {
        let folder = tempfile::tempdir().unwrap();
        let sessions = Sessions::new(folder.path().join("sessions.db"));
        let mut first = saved(&sessions, "a");
        let second = saved(&sessions, "a");
        saved(&sessions, "b");
        assert_eq!(sessions.latest("a").unwrap().unwrap().id, second.id);
        first.outside_text = true;
        sessions.save(&first).unwrap();
        assert!(sessions.latest("a").unwrap().unwrap().outside_text);
        sessions.forget("a").unwrap();
        assert!(sessions.latest("a").unwrap().is_none() && sessions.latest("b").unwrap().is_some());
    }

    #[test]
    fn a_session_that_was_continued_elsewhere_is_not_written_over() {
        let folder = tempfile::tempdir().unwrap();
        let [one, other] = [(); 2].map(|()| Sessions::new(folder.path().join("sessions.db")));
        let session = saved(&one, "a");
        other.save(&other.latest("a").unwrap().unwrap()).unwrap();
        assert!(
            one.save(&session)
                .unwrap_err()
                .to_string()
                .starts_with("another tollgate")
        );
    }

    #[test]
    fn old_sessions_go_and_one_still_open_can_be_saved() {
        let folder = tempfile::tempdir().unwrap();
        let sessions = Sessions::new(folder.path().join("sessions.db"));
        let started: Vec<_> = (0..MAX_PER_KEY + 5)
            .map(|_| saved(&sessions, "a"))
            .collect();
        let count = sessions
            .database
            .with(|db| db.query_row("SELECT count(*) FROM sessions", [], |row| row.get(0)));
        assert_eq!(count, Ok(MAX_PER_KEY + 1));
        assert_eq!(sessions.save(&started[0]), Ok(()));
    }
}
