//! The workspaces that a store has checkpoints of, and moving those to another path.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use tollgate_kernel::Error;
use tollgate_store::Database;

use crate::history;
use crate::store::Store;

/// A store as a whole. It may be changed only while no process uses it, as during a restore.
pub struct Workspaces(Store);

impl Workspaces {
    /// Those of the store in `folder`, which need not exist.
    pub fn new(folder: PathBuf) -> Self {
        Self(Store::new(folder))
    }

    /// Its index, to be checked. Saved content is checked against its hash when it is read.
    pub fn into_database(self) -> Database {
        self.0.database.large()
    }

    /// The path of each.
    pub fn list(&self) -> Result<Vec<PathBuf>, Error> {
        if !self.0.exists() {
            return Ok(Vec::new());
        }
        self.0.database.check()?;
        self.0.database.with(|connection| {
            let path = |bytes| PathBuf::from(OsString::from_vec(bytes));
            connection
                .prepare("SELECT DISTINCT workspace FROM checkpoints")?
                .query_map([], |row| row.get(0).map(path))?
                .collect()
        })
    }

    /// Makes the checkpoints of `old` those of `new`. Undo still leaves a file alone that is not as
    /// the checkpoint left it.
    pub fn rename(&self, old: &Path, new: &Path) -> Result<(), Error> {
        let [old, new] = [old, new].map(|path| path.as_os_str().as_bytes());
        self.0.database.with(|connection| {
            let writing = history::write(connection)?;
            let sql = "UPDATE checkpoints SET workspace = ?2 WHERE workspace = ?1";
            writing.execute(sql, [old, new])?;
            // These describe the files at the old path.
            writing.execute("DELETE FROM heads WHERE workspace = ?", [old])?;
            writing.execute("DELETE FROM running WHERE workspace = ?", [old])?;
            writing.commit()
        })
    }
}
