//! One way to open Tollgate's SQLite files: private, versioned, and safe to share between
//! processes.

mod check;
mod copy;
mod create;
mod error;
mod file;
mod recent;
mod schema;
mod stamp;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rusqlite::Connection;
use tollgate_kernel::Error;
use tollgate_sync::lock;

pub use crate::copy::copy;
use crate::error::StoreError;
use crate::file::connect;
use crate::schema::Schema;
use crate::stamp::FileStamp;

/// A database that is made and opened on first use.
pub struct Database {
    path: PathBuf,
    what: &'static str,
    schema: Schema,
    durable: bool,
    is_large: bool,
    open: Mutex<Option<Open>>,
    /// The file as it was when it last passed a check.
    checked: Mutex<Option<FileStamp>>,
}

/// A connection, and the file that it was opened on.
struct Open {
    connection: Connection,
    file: FileStamp,
}

impl Database {
    /// `what` names it in errors. Migration number N, from 1, takes the format from version N - 1
    /// to N.
    pub fn new(path: PathBuf, what: &'static str, migrations: &'static [&'static str]) -> Self {
        let schema = Schema(migrations);
        Self {
            path,
            what,
            schema,
            durable: false,
            is_large: false,
            open: Mutex::default(),
            checked: Mutex::default(),
        }
    }

    /// Syncs each commit, so that it outlasts a power cut. Otherwise it outlasts only a crash.
    pub fn durable(self) -> Self {
        Self {
            durable: true,
            ..self
        }
    }

    /// Has [`check`](Self::check) look only at its length and its tables, since it may hold
    /// gigabytes.
    pub fn large(self) -> Self {
        Self {
            is_large: true,
            ..self
        }
    }

    /// The database at the same place under `new` as this one has under `old`, if it is there.
    pub fn moved(&self, old: &Path, new: &Path) -> Option<Self> {
        let path = new.join(self.path.strip_prefix(old).ok()?);
        Some(Self {
            is_large: self.is_large,
            ..Self::new(path, self.what, self.schema.0)
        })
    }

    /// Where it lies.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `work` with the connection. Other threads wait meanwhile.
    pub fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let mut slot = lock(&self.open);
        let connection = self
            .connection(&mut slot)
            .map_err(|failure| self.report(&failure))?;
        let changes = connection.total_changes();
        let value = work(connection).map_err(|error| self.report(&error.into()))?;
        if connection.total_changes() > changes {
            recent::clear(&self.path);
        }
        Ok(value)
    }

    /// Fails if the file is damaged, is too new, or has lately failed in this process. It makes no
    /// file.
    ///
    /// The whole file is read, unless it is [large](Self::large), or unchanged since it last passed.
    pub fn check(&self) -> Result<(), Error> {
        recent::check(&self.path)?;
        self.check_file().map_err(|failure| self.explain(&failure))
    }

    fn check_file(&self) -> Result<(), StoreError> {
        let Some(file) = FileStamp::of(&self.path)? else {
            return Ok(());
        };
        let mut checked = lock(&self.checked);
        if *checked != Some(file) {
            file.check_length()?;
            check::run(&connect(&self.path)?, self)?;
            *checked = Some(file);
        }
        Ok(())
    }

    fn connection<'a>(&self, slot: &'a mut Option<Open>) -> Result<&'a mut Connection, StoreError> {
        let open = match slot.take() {
            Some(open) => open,
            None => self.open()?,
        };
        // SQLite would go on from its cache and its log, and write what nobody can read again.
        let file = FileStamp::of(&self.path)?
            .filter(|file| file.is_same_file(&open.file))
            .ok_or(StoreError::Replaced)?;
        let open = slot.insert(open);
        file.check_length()?;
        Ok(&mut open.connection)
    }

    fn open(&self) -> Result<Open, StoreError> {
        create::if_missing(&self.path, self.schema)?;
        let file = FileStamp::of(&self.path)?.ok_or(StoreError::Replaced)?;
        file.check_length()?;
        let mut connection = connect(&self.path)?;
        connection.pragma_update(
            None,
            "synchronous",
            if self.durable { "full" } else { "normal" },
        )?;
        self.schema.upgrade(&mut connection)?;
        Ok(Open { connection, file })
    }

    /// Words a failure, and keeps it for [`check`](Self::check) if it is the file's or the disk's.
    fn report(&self, failure: &StoreError) -> Error {
        let error = self.explain(failure);
        if failure.is_of_storage() {
            recent::record(&self.path, &error);
        }
        error
    }

    fn explain(&self, failure: &StoreError) -> Error {
        Error::new(format!(
            "cannot use {} {:?}: {failure}",
            self.what, self.path
        ))
    }
}
