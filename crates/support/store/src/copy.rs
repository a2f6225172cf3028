//! Copies a database that other processes are using.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use tollgate_kernel::Error;

use crate::error::StoreError;
use crate::file::connect;
use crate::stamp::FileStamp;

/// Writes the database at `from`, as it stands at one moment, to the new file `to`. No writer waits
/// meanwhile, and what was deleted is not in the copy.
pub fn copy(from: &Path, to: &Path) -> Result<(), Error> {
    try_copy(from, to).map_err(|failure| Error::new(format!("cannot copy {from:?}: {failure}")))
}

fn try_copy(from: &Path, to: &Path) -> Result<(), StoreError> {
    let file = FileStamp::of(from)?.ok_or(StoreError::Replaced)?;
    file.check_length()?;
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(to)?;
    connect(from)?.execute("VACUUM INTO CAST(? AS TEXT)", [to.as_os_str().as_bytes()])?;

    let copy = connect(to)?;
    copy.pragma_update(None, "journal_mode", "wal")?;
    copy.close().map_err(|(_, error)| error.into())
}
