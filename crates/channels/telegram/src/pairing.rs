//! Who has asked to be let in, and whom the operator has let in.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};
use tollgate_kernel::{Error, Sender};
use tollgate_store::Database;

use crate::CHANNEL;

const LIFETIME_SECS: i64 = 3600;
const MAX_PENDING: i64 = 10;

/// A row with a code is a request. A row without one is a paired user.
const SCHEMA: &[&str] = &["CREATE TABLE people (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, code TEXT UNIQUE, time INTEGER NOT NULL
) STRICT"];

/// The pairings of a state folder. Every process that shares it sees a change at once.
pub struct Pairings(Database);

/// Someone who is paired, or has asked to be.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Person {
    /// The user's id on Telegram.
    pub id: i64,
    /// What they call themselves, which proves nothing.
    pub name: String,
    /// Set while their request waits.
    pub code: Option<String>,
    /// When they asked, or were let in, in seconds since 1970.
    pub time: i64,
}

impl Pairings {
    /// Nothing is opened until first use.
    pub fn new(state: &Path) -> Self {
        Self(Database::new(state.join("pairings.db"), "the pairings", SCHEMA).durable())
    }

    /// Its file, to be checked.
    pub fn into_database(self) -> Database {
        self.0
    }

    /// Whether the operator has let this sender in.
    pub fn is_paired(&self, sender: &Sender) -> Result<bool, Error> {
        if sender.channel != CHANNEL || !self.0.path().exists() {
            return Ok(false);
        }
        let sql = "SELECT 1 FROM people WHERE CAST(id AS TEXT) = ? AND code IS NULL";
        self.0
            .with(|db| db.prepare_cached(sql)?.exists([&sender.user]))
    }

    /// The open requests, then the paired users.
    pub fn list(&self, now: SystemTime) -> Result<Vec<Person>, Error> {
        if !self.0.path().exists() {
            return Ok(Vec::new());
        }
        let sql = "SELECT * FROM people ORDER BY code IS NULL, time, id";
        self.change(now, |db, _| {
            db.prepare(sql)?.query_map([], person)?.collect()
        })
    }

    /// Lets in whoever was given `code`. A code works once.
    pub fn accept(&self, code: &str, now: SystemTime) -> Result<Person, Error> {
        let sql = "UPDATE people SET code = NULL, time = ? WHERE code = upper(?) RETURNING *";
        let found = self.change(now, |db, now| {
            db.query_row(sql, params![now, code.trim()], person)
                .optional()
        })?;
        found.ok_or_else(|| {
            Error::new(format!(
                "no open request has the code {code:?}; a code lasts an hour, and `tollgate pair` \
                lists them"
            ))
        })
    }

    /// Shuts out a paired user, or drops a request.
    pub fn revoke(&self, id: i64) -> Result<Person, Error> {
        let sql = "DELETE FROM people WHERE id = ? RETURNING *";
        let found = self
            .0
            .with(|db| db.query_row(sql, [id], person).optional())?;
        found.ok_or_else(|| {
            Error::new(format!(
                "{id} is not paired; a user in access.allowed_users is removed there"
            ))
        })
    }

    /// The code of this user's request, which is made if there is none and there is room. Asking
    /// again does not renew it.
    pub(crate) fn request(&self, id: i64, name: &str, now: SystemTime) -> Result<String, Error> {
        let fresh = format!("{:.8}", tollgate_inbox::random_id()?.to_uppercase());
        let insert = "INSERT OR IGNORE INTO people SELECT ?, ?, ?, ?
            WHERE (SELECT count(code) FROM people) < ?";
        let code = self.change(now, |db, now| {
            db.execute(insert, params![id, name, fresh, now, MAX_PENDING])?;
            db.query_row(
                "SELECT code FROM people WHERE id = ? AND code NOT NULL",
                [id],
                |row| row.get(0),
            )
            .optional()
        })?;
        code.ok_or_else(|| Error::new(format!("{MAX_PENDING} requests are waiting already")))
    }

    /// Does `work` in one transaction, once the expired requests are gone.
    fn change<T>(
        &self,
        now: SystemTime,
        work: impl FnOnce(&Connection, i64) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let now = now
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs()
            .cast_signed();
        self.0.with(|db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Either way, so that a clock which is set back does not keep a code alive.
            transaction.execute(
                "DELETE FROM people WHERE code NOT NULL AND abs(? - time) >= ?",
                [now, LIFETIME_SECS],
            )?;
            let done = work(&transaction, now)?;
            transaction.commit().map(|()| done)
        })
    }
}

fn person(row: &Row<'_>) -> rusqlite::Result<Person> {
    Ok(Person {
        id: row.get("id")?,
        name: row.get("name")?,
        code: row.get("code")?,
        time: row.get("time")?,
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn at(minutes: u64) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(1_800_000_000 + minutes * 60)
    }

    #[test]
    fn a_code_works_once_and_for_an_hour() {
        let state = tempfile::tempdir().unwrap();
        let pairings = Pairings::new(state.path());
        let is_paired = |channel, user| {
            pairings
                .is_paired(&Sender::remote(channel, user, None))
                .unwrap()
        };
        let first = pairings.request(7, "Ann", at(100)).unwrap();
        assert_eq!(pairings.request(7, "Ann", at(159)).unwrap(), first);
        assert!(pairings.accept(&first, at(160)).is_err() && !is_paired(CHANNEL, "7"));
        let second = pairings.request(7, "Ann", at(160)).unwrap();
        assert!(
            pairings.accept(&second, at(0)).is_err(),
            "the clock was set back"
        );
        let third = pairings.request(7, "Ann", at(160)).unwrap();
        assert!(!is_paired(CHANNEL, "7"));
        assert_eq!(
            pairings.accept(&third.to_lowercase(), at(161)).unwrap().id,
            7
        );
        assert!(pairings.accept(&third, at(9999)).is_err());
        assert!(is_paired(CHANNEL, "7") && !is_paired(CHANNEL, "07") && !is_paired("gateway", "7"));
    }

    #[test]
    fn requests_are_capped_until_they_expire() {
        let state = tempfile::tempdir().unwrap();
        let pairings = Pairings::new(state.path());
        assert_eq!(
            (0..50)
                .filter(|&id| pairings.request(id, "", at(0)).is_ok())
                .count(),
            10
        );
        assert!(pairings.request(49, "", at(60)).is_ok());
        assert_eq!(pairings.list(at(60)).unwrap().len(), 1);
    }
}
