//! One way to open Tollgate's SQLite files: private, versioned, and safe to share between
//! processes.

mod check;
mod create;
mod fault;
mod recent;
mod schema;
mod stamp;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fault::Fault;
use rusqlite::{Connection, OpenFlags};
use schema::Schema;
use stamp::Stamp;
use tollgate_kernel::Error;

/// How long to wait for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// A database that is made and opened on first use.
pub struct Database {
    path: PathBuf,
    what: &'static str,
    schema: Schema,
    durable: bool,
    open: Mutex<Option<Open>>,
    /// The file as it was when it last passed a check.
    checked: Mutex<Option<Stamp>>,
}

/// A connection, and the file that it was opened on.
struct Open {
    connection: Connection,
    file: Stamp,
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

    /// Where it lies.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `work` with the connection. Other threads wait meanwhile.
    pub fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let mut slot = locked(&self.open);
        let connection = self
            .connection(&mut slot)
            .map_err(|fault| self.report(&fault))?;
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
    /// The whole file is read, unless it is unchanged since it last passed.
    pub fn check(&self) -> Result<(), Error> {
        recent::check(&self.path)?;
        self.check_file().map_err(|fault| self.explain(&fault))
    }

    fn check_file(&self) -> Result<(), Fault> {
        let Some(file) = Stamp::of(&self.path)? else {
            return Ok(());
        };
        let mut checked = locked(&self.checked);
        if *checked != Some(file) {
            file.check_length()?;
            check::run(&connect(&self.path)?, &self.path, self.schema)?;
            *checked = Some(file);
        }
        Ok(())
    }

    fn connection<'a>(&self, slot: &'a mut Option<Open>) -> Result<&'a mut Connection, Fault> {
        let open = match slot.take() {
            Some(open) => open,
            None => self.open()?,
        };
        // SQLite would go on from its cache and its log, and write what nobody can read again.
        let file = Stamp::of(&self.path)?
            .filter(|file| file.is_same_file(&open.file))
            .ok_or(Fault::Replaced)?;
        let open = slot.insert(open);
        file.check_length()?;
        Ok(&mut open.connection)
    }

    fn open(&self) -> Result<Open, Fault> {
        create::if_missing(&self.path, self.schema)?;
        let file = Stamp::of(&self.path)?.ok_or(Fault::Replaced)?;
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

    /// Words a fault, and keeps it for [`check`](Self::check) if it is the file's or the disk's.
    fn report(&self, fault: &Fault) -> Error {
        let error = self.explain(fault);
        if fault.is_of_storage() {
            recent::record(&self.path, &error);
        }
        error
    }

    fn explain(&self, fault: &Fault) -> Error {
        Error::new(format!("cannot use {} {:?}: {fault}", self.what, self.path))
    }
}

/// Opens a file that exists.
fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection =
        Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // 256 KiB in place of 2 MB. The kernel caches the file as well, and can give that memory back.
    connection.pragma_update(None, "cache_size", -256)?;
    Ok(connection)
}

/// The name of a file that belongs to the database at `path`, such as its `-wal`.
fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
