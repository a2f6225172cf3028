//! Makes a database under another name and then renames it, so that an empty one is always a sign
//! of damage.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use crate::error::StoreError;
use crate::file::{beside, connect};
use crate::schema::Schema;
use crate::stamp::FileStamp;

pub(crate) fn if_missing(path: &Path, schema: Schema) -> Result<(), StoreError> {
    if FileStamp::of(path)?.is_some() {
        return Ok(());
    }
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let folder = File::open(folder)?;
    folder.lock()?;
    // Another process may have made it while this one waited.
    let made = if FileStamp::of(path)?.is_some() {
        Ok(())
    } else {
        create(path, schema)
    };
    // Closing is not enough, since a command that was started meanwhile may hold a copy of the
    // descriptor.
    folder.unlock()?;
    made
}

fn create(path: &Path, schema: Schema) -> Result<(), StoreError> {
    let draft = beside(path, ".new");
    remove_if_present(&draft)?;
    remove_logs(&draft)?;
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(&draft)?;

    let mut connection = connect(&draft)?;
    schema.migrate(&mut connection)?;
    // This comes last, so that all of the above is in the file itself, and synced.
    connection.pragma_update(None, "journal_mode", "wal")?;
    connection.close().map_err(|(_, error)| error)?;

    // The log of a database that was moved away would be replayed into this one.
    remove_logs(path)?;
    Ok(fs::rename(&draft, path)?)
}

fn remove_logs(database: &Path) -> io::Result<()> {
    for suffix in ["-wal", "-shm", "-journal"] {
        remove_if_present(&beside(database, suffix))?;
    }
    Ok(())
}

fn remove_if_present(file: &Path) -> io::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
