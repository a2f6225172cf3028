//! Stores Tollgate sessions between runs.

mod digest;
mod head;
mod list;
mod load;
mod recent;
mod save;
mod version1;

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use rusqlite::{OptionalExtension, TransactionBehavior};
use tollgate_kernel::{Error, Sender, Session, Store};
use tollgate_store::Database;
use tollgate_sync::lock;
use tollgate_system::random_id;

pub use crate::list::{Listed, Model};
use crate::load::Rows;
use crate::recent::Recent;

/// `saved` counts up within a key, since a Pi's clock can run backwards; it is 0 until the model
/// has replied. `body` is the kernel's `Session` as JSON, in the shape that `version` names.
/// From version 2, its messages and records are rows of their own, so that a step writes only
/// what it added. `digests` has eight bytes for each message, and `revision` counts the saves.
///
/// An old body is converted when it is opened. So an upgrade takes no time however much is stored,
/// and one damaged session cannot hold it up.
const MIGRATIONS: &[&str] = &[
    "CREATE TABLE sessions (
        id TEXT PRIMARY KEY, key TEXT NOT NULL, saved INTEGER NOT NULL, holder TEXT NOT NULL,
        body TEXT NOT NULL
    );
    CREATE INDEX sessions_by_key ON sessions (key, saved);",
    "ALTER TABLE sessions ADD COLUMN version INTEGER NOT NULL DEFAULT 1;
    ALTER TABLE sessions ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD COLUMN time INTEGER;
    ALTER TABLE sessions ADD COLUMN first_words TEXT;
    ALTER TABLE sessions ADD COLUMN provider TEXT;
    ALTER TABLE sessions ADD COLUMN base_url TEXT;
    ALTER TABLE sessions ADD COLUMN model TEXT;
    ALTER TABLE sessions ADD COLUMN digests BLOB NOT NULL DEFAULT x'';
    CREATE TABLE messages (
        session TEXT NOT NULL, position INTEGER NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (session, position)
    );
    CREATE TABLE records (
        session TEXT NOT NULL, position INTEGER NOT NULL, seq INTEGER NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (session, position)
    );
    CREATE TRIGGER delete_parts AFTER DELETE ON sessions BEGIN
        DELETE FROM messages WHERE session = old.id;
        DELETE FROM records WHERE session = old.id;
    END;",
];

/// The shape of the bodies that this build writes.
const BODY_VERSION: u32 = 2;

/// The sessions that are kept under one key.
const MAX_PER_KEY: u32 = 100;

const START: &str = "
    INSERT INTO sessions (id, key, saved, holder, body, version) VALUES (?1, ?2, 0, ?3, ?4, ?5)";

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
    RETURNING id, revision";

const TAKE_BY_ID: &str = "UPDATE sessions SET holder = ?2 WHERE id = ?1 RETURNING id, revision";

/// Sessions, each under the key of its conversation.
pub struct Sessions {
    database: Database,
    /// Marks the sessions that were opened here, so that two processes never write over each
    /// other's turns.
    holder: OnceLock<Result<String, Error>>,
    recent: Mutex<Recent>,
}

impl Sessions {
    /// The store in this file, which is made on first use.
    pub fn new(path: PathBuf) -> Self {
        Self {
            database: Database::new(path, "the session store", MIGRATIONS),
            holder: OnceLock::new(),
            recent: Mutex::default(),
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
        self.take(TAKE_LATEST, key)
    }

    /// Takes over the session with this id, in the same way. Its relative paths and approvals
    /// belong to its key, which [`list`](Self::list) gives.
    pub fn open(&self, id: &str) -> Result<Option<Session>, Error> {
        self.take(TAKE_BY_ID, id)
    }

    /// A copy of the session with this id, to look at. Whoever has it open keeps it.
    pub fn read(&self, id: &str) -> Result<Option<Session>, Error> {
        let rows = self.database.with(|connection| {
            let snapshot = connection.transaction()?;
            Rows::read(&snapshot, id).optional()
        })?;
        let parsed = rows.map(Rows::parse).transpose();
        parsed.map_err(|error| self.damaged(&error))
    }

    /// Removes every session under `key`.
    pub fn forget(&self, key: &str) -> Result<(), Error> {
        self.database.with(|connection| {
            connection
                .execute("DELETE FROM sessions WHERE key = ?1", [key])
                .map(drop)
        })
    }

    fn take(&self, statement: &str, name: &str) -> Result<Option<Session>, Error> {
        let holder = self.holder()?;
        let parsed = self.database.with(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let taken: Option<(String, i64)> = transaction
                .query_one(statement, (name, holder), |row| row.try_into())
                .optional()?;
            let Some((id, revision)) = taken else {
                return Ok(None);
            };
            if let Some(session) = lock(&self.recent).take(&id, revision) {
                return transaction.commit().map(|()| Some(Ok(session)));
            }
            let rows = Rows::read(&transaction, &id)?;
            transaction.commit()?;
            Ok(Some(rows.parse()))
        })?;
        parsed.transpose().map_err(|error| self.damaged(&error))
    }

    fn damaged(&self, error: &serde_json::Error) -> Error {
        let path = self.database.path();
        Error::new(format!(
            "a session in {path:?} is damaged ({error}); start a new one"
        ))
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
        let revision = self.database.with(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let revision = save::save(&transaction, session, holder)?;
            transaction.commit().map(|()| revision)
        })?;
        let revision = revision.ok_or_else(|| {
            Error::new(
                "another tollgate has continued this session; go on there, or start a new one",
            )
        })?;
        lock(&self.recent).note(session, revision);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;
    use tollgate_kernel::{Block, Call, Cancel, Engine, Message, Nobody, Source};
    use tollgate_text::Secrets;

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

    fn rows_written(sessions: &Sessions, session: &Session) -> u64 {
        let changes = || sessions.database.with(|db| Ok(db.total_changes())).unwrap();
        let before = changes();
        sessions.save(session).unwrap();
        changes() - before
    }

    #[test]
    fn a_save_writes_only_what_has_changed() {
        let folder = tempfile::tempdir().unwrap();
        let [sessions, other] = [(); 2].map(|()| Sessions::new(folder.path().join("sessions.db")));
        let engine = Engine::new(|| 0, Arc::new(Secrets::default()));
        let mut session = saved(&sessions, "a");
        session.max_ledger_bytes = 5_000;
        for step in 0..100 {
            let call = Call::new("any", json!({}));
            engine.call(&mut session, &call, &Nobody, &Cancel::default());
            session.transcript.push(Message::Notice(step.to_string()));
            // The head, a message, a record, and perhaps records that the ledger forgot.
            assert!((3..=5).contains(&rows_written(&sessions, &session)));
        }
        session.transcript[7] = Message::Notice("changed".into());
        assert_eq!(rows_written(&sessions, &session), 2);
        session.transcript.truncate(9);
        sessions.save(&session).unwrap();
        assert_eq!(json!(other.latest("a").unwrap()), json!(session));

        other.forget("a").unwrap();
        let left = "SELECT (SELECT count(*) FROM messages) + (SELECT count(*) FROM records)";
        let left = other
            .database
            .with(|db| db.query_row(left, [], |row| row.get(0)));
        assert_eq!(left, Ok(0));
    }

    #[test]
    fn a_copy_in_memory_never_hides_what_another_process_saved() {
        let folder = tempfile::tempdir().unwrap();
        let [one, other] = [(); 2].map(|()| Sessions::new(folder.path().join("sessions.db")));
        let mut session = saved(&one, "a");
        session.transcript.push(Message::Assistant {
            text: "One.".into(),
            exchanges: Vec::new(),
            reasoning: None,
        });
        one.save(&session).unwrap();
        let mut session = other.open(&session.id).unwrap().unwrap();
        session.transcript.push(Message::Assistant {
            text: "Two.".into(),
            exchanges: Vec::new(),
            reasoning: None,
        });
        other.save(&session).unwrap();
        assert_eq!(one.latest("a").unwrap().unwrap().transcript.len(), 2);
    }

    #[test]
    fn the_list_has_each_session_with_its_first_words_and_model() {
        let folder = tempfile::tempdir().unwrap();
        let sessions = Sessions::new(folder.path().join("sessions.db"));
        sessions.start("a", Sender::operator("terminal")).unwrap();
        let mut session = saved(&sessions, "a");
        let words = Block::text("Fix\nthe build.", Source::User);
        session.transcript.push(Message::User(vec![words]));
        sessions.save(&session).unwrap();
        let model = Model {
            kind: "openai".into(),
            base_url: None,
            name: Some("small".into()),
        };
        sessions.set_model(&session.id, &model).unwrap();
        let [listed] = sessions.list().unwrap().try_into().unwrap();
        assert_eq!(
            (&*listed.key, &*listed.first_words),
            ("a", "Fix the build.")
        );
        assert!(listed.time.is_some() && listed.model.as_ref() == Some(&model));
        assert_eq!(sessions.model(&listed.id), Ok(Some(model)));
        assert!(sessions.open("unknown").unwrap().is_none());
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
