//! Keeps standing approvals in the state folder.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rusqlite::{Connection, TransactionBehavior};
use tollgate_kernel::{Error, Session};
use tollgate_stop::Switch;
use tollgate_store::Database;
use tollgate_sync::lock;

use crate::approval::{Approval, Term};
use crate::holder::{self, Holder};
use crate::now;

/// Of each scope. Past it, the oldest for a session is dropped, and a new one for a workspace is
/// refused.
const MAX_APPROVALS: i64 = 500;

const HOUR_MILLIS: i64 = 3600 * 1000;
/// A chat's session never ends by itself.
const SERVED_MILLIS: i64 = 8 * HOUR_MILLIS;
/// Nor does one that can be resumed.
const SESSION_MILLIS: i64 = 7 * 24 * HOUR_MILLIS;

const MIGRATIONS: &[&str] = &["CREATE TABLE approvals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    for_session INTEGER NOT NULL,
    approval TEXT NOT NULL
) STRICT"];

/// The standing approvals of every workspace.
pub struct Store {
    database: Database,
    holders: PathBuf,
    holder: Mutex<Option<Holder>>,
    switch: Switch,
}

impl Store {
    /// The store in the folder `state`. Nothing is made until an approval is given.
    pub fn new(state: &Path, switch: Switch) -> Self {
        let file = state.join("standing.db");
        Self {
            // A revocation must outlast a power cut.
            database: Database::new(file, "the standing approvals", MIGRATIONS).durable(),
            holders: state.join("standing-holders"),
            holder: Mutex::default(),
            switch,
        }
    }

    /// Those that are in force, oldest first.
    pub fn list(&self) -> Result<Vec<Approval>, Error> {
        if !self.database.path().exists() {
            return Ok(Vec::new());
        }
        let (mut current, mut ended) = (Vec::new(), Vec::new());
        for (id, json) in self.database.with(rows)? {
            // One that cannot be read allows nothing.
            match serde_json::from_str(&json) {
                Ok(approval) if self.is_current(&approval) => {
                    current.push(Approval { id, ..approval });
                }
                _ => ended.push(id),
            }
        }
        self.remove(&ended)?;
        Ok(current)
    }

    /// Ends those that are `chosen`, in every process, and returns them.
    pub fn revoke(&self, chosen: impl Fn(&Approval) -> bool) -> Result<Vec<Approval>, Error> {
        let mut revoked = self.list()?;
        revoked.retain(chosen);
        self.remove(&Vec::from_iter(revoked.iter().map(|approval| approval.id)))?;
        Ok(revoked)
    }

    /// Its file, for `doctor`.
    pub fn into_database(self) -> Database {
        self.database
    }

    /// They are read for each question, so that a revocation needs no signal.
    pub(crate) fn held_by(
        &self,
        workspace: &str,
        session: &Session,
    ) -> Result<Vec<Approval>, Error> {
        let mut held = self.list()?;
        held.retain(|approval| approval.workspace == workspace && approval.is_for(session));
        Ok(held)
    }

    /// What ends a new approval for a session that has those that are `held`.
    pub(crate) fn term(
        &self,
        session: &Session,
        held: &[Approval],
        served: bool,
    ) -> Result<Term, Error> {
        let lifetime = if served {
            SERVED_MILLIS
        } else {
            SESSION_MILLIS
        };
        let earlier = held.iter().filter_map(Approval::expires).min();
        // Calls outside any turn come from `call` or `mcp`, whose sessions cannot be resumed.
        let ends_with_process = served || session.turn == 0;
        Ok(Term {
            session: session.id.clone(),
            expires: earlier.unwrap_or(i64::MAX).min(now() + lifetime),
            holder: ends_with_process
                .then(|| self.hold(&session.id))
                .transpose()?,
            last_stop: served.then(|| self.last_stop()),
        })
    }

    /// Stores all or none, and returns their ids.
    pub(crate) fn add(&self, approvals: &[Approval]) -> Result<Vec<i64>, Error> {
        let mut rows = Vec::new();
        for approval in approvals {
            let json = serde_json::to_string(approval).map_err(Error::new)?;
            rows.push((approval.term.is_some(), json));
        }
        let ids = self.database.with(|connection| insert(connection, &rows))?;
        ids.ok_or_else(|| {
            Error::new(format!(
                "there are {MAX_APPROVALS} approvals for workspaces, which is the limit; end some \
                 with `tollgate approvals revoke`"
            ))
        })
    }

    /// The name under which approvals end with this process.
    fn hold(&self, seed: &str) -> Result<String, Error> {
        let mut slot = lock(&self.holder);
        let holder = match slot.take() {
            Some(holder) if holder::is_locked(&self.holders.join(&holder.name)) => holder,
            _ => Holder::new(&self.holders, seed).map_err(|error| {
                Error::new(format!("cannot lock a file in {:?}: {error}", self.holders))
            })?,
        };
        Ok(slot.insert(holder).name.clone())
    }

    /// The id of the last stop or resume. It is empty if there was none.
    fn last_stop(&self) -> String {
        let last = self.switch.history().pop();
        last.map(|change| change.id).unwrap_or_default()
    }

    /// A clock that was set back ends a session's approval, since its age is then unknown.
    fn is_current(&self, approval: &Approval) -> bool {
        let Some(term) = &approval.term else {
            return true;
        };
        let is_running = |name: &String| holder::is_locked(&self.holders.join(name));
        let is_last = |stop: &String| *stop == self.last_stop();
        (approval.time..term.expires).contains(&now())
            && term.holder.as_ref().is_none_or(is_running)
            && term.last_stop.as_ref().is_none_or(is_last)
    }

    fn remove(&self, ids: &[i64]) -> Result<(), Error> {
        if ids.is_empty() {
            return Ok(());
        }
        self.database.with(|connection| {
            let transaction = connection.transaction()?;
            for id in ids {
                transaction.execute("DELETE FROM approvals WHERE id = ?", [id])?;
            }
            transaction.commit()
        })
    }
}

fn rows(connection: &mut Connection) -> rusqlite::Result<Vec<(i64, String)>> {
    let mut query = connection.prepare("SELECT id, approval FROM approvals ORDER BY id")?;
    let rows = query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
    rows.collect()
}

/// Gives `None`, and stores nothing, if there would be too many for workspaces.
fn insert(
    connection: &mut Connection,
    rows: &[(bool, String)],
) -> rusqlite::Result<Option<Vec<i64>>> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut ids = Vec::new();
    for (for_session, json) in rows {
        let insert = "INSERT INTO approvals (for_session, approval) VALUES (?, ?)";
        transaction.execute(insert, (for_session, json))?;
        ids.push(transaction.last_insert_rowid());
    }
    let count = "SELECT count(*) FROM approvals WHERE NOT for_session";
    if transaction.query_row(count, [], |row| row.get::<_, i64>(0))? > MAX_APPROVALS {
        return Ok(None);
    }
    transaction.execute(
        "DELETE FROM approvals WHERE id IN
            (SELECT id FROM approvals WHERE for_session ORDER BY id DESC LIMIT -1 OFFSET ?)",
        [MAX_APPROVALS],
    )?;
    transaction.commit()?;
    Ok(Some(ids))
}
