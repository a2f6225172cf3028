//! Keeps the pinned tool lists in the state folder.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use tollgate_kernel::Error;
use tollgate_store::Database;

use super::Definition;

/// A node has a row even if its list was empty, so that a later tool is known to be new.
const MIGRATIONS: &[&str] = &["CREATE TABLE nodes (name TEXT PRIMARY KEY) STRICT;
CREATE TABLE tools (
    node TEXT NOT NULL,
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (node, name)
) STRICT"];

/// The pinned tool lists of every node, by the node's name.
pub struct Pins {
    database: Database,
    pins_at_first_use: bool,
}

impl Pins {
    /// The pins in the folder `state`. Nothing is made until a node is used.
    pub fn new(state: &Path) -> Self {
        let file = state.join("pins.db");
        Self {
            // A pin that was lost would be made again from whatever the node then says.
            database: Database::new(file, "the pinned tool lists", MIGRATIONS).durable(),
            pins_at_first_use: true,
        }
    }

    /// For a command that runs nothing: lists are compared, and none is pinned unasked.
    pub fn inspecting(self) -> Self {
        Self {
            pins_at_first_use: false,
            ..self
        }
    }

    /// Its file, for `doctor`.
    pub fn into_database(self) -> Database {
        self.database
    }

    /// Pins the `list` of a node that has no pins.
    pub(crate) fn pin_once(
        &self,
        node: &str,
        list: impl FnOnce() -> Vec<Definition>,
    ) -> Result<(), Error> {
        if !self.pins_at_first_use || self.has(node)? {
            return Ok(());
        }
        let list = list();
        self.database.with(|connection| {
            let write = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Another process may have come first, and then its list stands.
            if add_node(&write, node)? {
                put(&write, node, &list)?;
            }
            write.commit()
        })
    }

    /// Pins these in place of what their tools had. Other tools keep their pins, so that a tool
    /// which leaves the list and comes back is still compared.
    pub(crate) fn replace(&self, node: &str, list: &[Definition]) -> Result<(), Error> {
        self.database.with(|connection| {
            let write = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            add_node(&write, node)?;
            put(&write, node, list)?;
            write.commit()
        })
    }

    pub(crate) fn get(&self, node: &str, tool: &str) -> Result<Option<Definition>, Error> {
        let query = "SELECT digest, definition FROM tools WHERE node = ? AND name = ?";
        self.database.with(|connection| {
            let found = connection.query_row(query, [node, tool], |row| {
                Ok(Definition {
                    tool: tool.into(),
                    digest: row.get(0)?,
                    json: row.get(1)?,
                })
            });
            found.optional()
        })
    }

    pub(crate) fn has(&self, node: &str) -> Result<bool, Error> {
        if !self.pins_at_first_use && !self.database.path().exists() {
            return Ok(false);
        }
        let query = "SELECT EXISTS (SELECT 1 FROM nodes WHERE name = ?)";
        self.database
            .with(|connection| connection.query_row(query, [node], |row| row.get(0)))
    }
}

/// Returns whether the node is new.
fn add_node(connection: &Connection, node: &str) -> rusqlite::Result<bool> {
    Ok(connection.execute("INSERT OR IGNORE INTO nodes VALUES (?)", [node])? > 0)
}

fn put(connection: &Connection, node: &str, list: &[Definition]) -> rusqlite::Result<()> {
    let mut insert = connection.prepare("INSERT OR REPLACE INTO tools VALUES (?, ?, ?, ?)")?;
    for it in list {
        insert.execute([node, &it.tool, &it.digest, &it.json])?;
    }
    Ok(())
}
