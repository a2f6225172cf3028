//! Reads a database, to find damage before a turn does.

use std::path::Path;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, MAIN_DB};

use crate::Database;
use crate::error::StoreError;
use crate::file::beside;

pub(crate) fn run(connection: &Connection, database: &Database) -> Result<(), StoreError> {
    // A damaged file and its log are left as they are, for whoever tries to recover them.
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    database.schema.check(connection)?;
    check_last_page(connection, &database.path)?;
    if !database.is_large {
        check_pages(connection)?;
    }
    if connection.is_readonly(MAIN_DB)? {
        return Err(StoreError::ReadOnly);
    }
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    Ok(())
}

/// SQLite fills a short last page with zeros, and says nothing.
fn check_last_page(connection: &Connection, path: &Path) -> Result<(), StoreError> {
    let page_size: u32 = connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
    let is_whole = path.metadata()?.len().is_multiple_of(page_size.into());
    // A checkpoint that ran out of room leaves a short page too, but then the log still has all of
    // it.
    let has_log = beside(path, "-wal")
        .metadata()
        .is_ok_and(|log| log.len() > 0);
    if is_whole || has_log {
        Ok(())
    } else {
        Err(StoreError::Truncated)
    }
}

fn check_pages(connection: &Connection) -> Result<(), StoreError> {
    let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    match verdict.lines().last().unwrap_or_default() {
        "ok" => Ok(()),
        finding => Err(StoreError::Damaged(finding.into())),
    }
}
