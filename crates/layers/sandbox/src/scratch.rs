//! A process's private temporary folder.

use std::ffi::CString;
use std::fs::Permissions;
use std::hash::{BuildHasher, RandomState};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Dir, Mode, OFlags, chmodat, openat, renameat, unlinkat};
use rustix::io::Result;
use tollgate_kernel::Error;

/// Removed when dropped, whatever was left in it.
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub(crate) fn new() -> std::result::Result<Self, Error> {
        let base = std::env::temp_dir();
        let mut builder = tempfile::Builder::new();
        builder
            .prefix("tollgate-")
            .permissions(Permissions::from_mode(0o700));
        match base
            .canonicalize()
            .and_then(|base| builder.tempdir_in(base))
        {
            Ok(folder) => Ok(Self(folder.keep())),
            Err(error) => Err(Error::new(format!(
                "cannot make a temporary folder in {base:?}: {error} (TMPDIR)"
            ))),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Moves nested folders to the top rather than descending, as the command chose their depth and
    /// modes.
    pub(crate) fn empty(&self) -> Result<()> {
        let top = enter(CWD, self.path())?;
        let mut pending = remove_files(&top)?;
        let stem = RandomState::new().hash_one(());
        let mut moved = 0_u64;
        while let Some(name) = pending.pop() {
            let folder = enter(&top, name.as_c_str())?;
            for inner in remove_files(&folder)? {
                moved += 1;
                let lifted = CString::new(format!("{stem}-{moved}")).unwrap_or_default();
                enter(&folder, inner.as_c_str())?;
                renameat(&folder, &inner, &top, &lifted)?;
                pending.push(lifted);
            }
            unlinkat(&top, &name, AtFlags::REMOVEDIR)?;
        }
        Ok(())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // A folder that cannot be removed is only litter, and must not cost the command its result.
        _ = self.empty();
        _ = std::fs::remove_dir(&self.0);
    }
}

/// Opens a folder, never through a link, and makes it ours alone.
fn enter(parent: impl std::os::fd::AsFd, name: impl rustix::path::Arg + Copy) -> Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = match openat(&parent, name, flags, Mode::empty()) {
        Err(rustix::io::Errno::ACCESS) => {
            chmodat(&parent, name, Mode::RWXU, AtFlags::empty())?;
            openat(&parent, name, flags, Mode::empty())?
        }
        opened => opened?,
    };
    if Mode::from_raw_mode(rustix::fs::fstat(&folder)?.st_mode) != Mode::RWXU {
        rustix::fs::fchmod(&folder, Mode::RWXU)?;
    }
    Ok(folder)
}

/// Returns the names of what is left: the folders.
fn remove_files(folder: &OwnedFd) -> Result<Vec<CString>> {
    let mut left = Vec::new();
    for entry in Dir::read_from(folder)? {
        let name = entry?.file_name().to_owned();
        if ![c".", c".."].contains(&name.as_c_str())
            && unlinkat(folder, &name, AtFlags::empty()).is_err()
        {
            left.push(name);
        }
    }
    Ok(left)
}
