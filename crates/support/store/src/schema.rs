//! A database's versions, and the steps between them.

use rusqlite::{Connection, TransactionBehavior};

use crate::error::StoreError;

/// Migration number N, from 1, takes the format from version N - 1 to N.
#[derive(Clone, Copy)]
pub(crate) struct Schema(pub(crate) &'static [&'static str]);

impl Schema {
    /// Brings a stored database up to date.
    pub(crate) fn upgrade(self, connection: &mut Connection) -> Result<(), StoreError> {
        if self.stored_version(connection)? < self.0.len() {
            self.migrate(connection)
        } else {
            Ok(())
        }
    }

    /// Runs the migrations that a database lacks, which for a new one is all of them.
    pub(crate) fn migrate(self, connection: &mut Connection) -> Result<(), StoreError> {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // It is read under the lock, since another process may have got here first.
        let found = self.version(&transaction)?;
        for (version, migration) in (1..).zip(self.0).skip(found) {
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", version)?;
        }
        Ok(transaction.commit()?)
    }

    /// Fails unless a stored database has every table of its version.
    pub(crate) fn check(self, connection: &Connection) -> Result<(), StoreError> {
        let model = Connection::open_in_memory()?;
        for migration in self.0.iter().take(self.stored_version(connection)?) {
            model.execute_batch(migration)?;
        }
        let found = tables(connection)?;
        match tables(&model)?
            .into_iter()
            .find(|table| !found.contains(table))
        {
            Some(table) => Err(StoreError::Damaged(format!(
                "the table {table:?} is missing"
            ))),
            None => Ok(()),
        }
    }

    /// A database gets its name only once it has a version, so one without has lost what it held.
    fn stored_version(self, connection: &Connection) -> Result<usize, StoreError> {
        match self.version(connection)? {
            0 => Err(StoreError::Emptied),
            version => Ok(version),
        }
    }

    fn version(self, connection: &Connection) -> Result<usize, StoreError> {
        let found: u16 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let found = usize::from(found);
        let known = self.0.len();
        if found > known {
            Err(StoreError::Newer { found, known })
        } else {
            Ok(found)
        }
    }
}

fn tables(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let mut names = connection.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?;
    names.query_map([], |row| row.get(0))?.collect()
}
