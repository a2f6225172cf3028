//! A private temporary folder.

use std::ffi::CString;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Dir, Mode, OFlags, chmodat, openat, renameat, unlinkat};
use rustix::io::{Errno, Result};

/// Removed when dropped, whatever was left in it.
pub(crate) struct Scratch {
    path: PathBuf,
    /// Locked, which says that the folder is in use.
    folder: File,
}

impl Scratch {
    /// Takes over a folder, unless it is in use.
    pub(crate) fn claim(path: PathBuf) -> io::Result<Option<Self>> {
        let folder = File::from(open(CWD, &path)?);
        let is_free = match folder.try_lock() {
            Ok(()) => true,
            Err(std::fs::TryLockError::WouldBlock) => false,
            Err(std::fs::TryLockError::Error(error)) => return Err(error),
        };
        Ok((is_free && is_linked(&folder)).then(|| Self { path, folder }))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// A cleaner of old temporary files, or an unconfined command, may have removed it.
    /// A confined one may have changed its mode, which is put right.
    pub(super) fn is_usable(&self) -> bool {
        self.folder.metadata().is_ok_and(|found| {
            let is_open = Mode::from_raw_mode(found.mode() as _) == Mode::RWXU;
            found.nlink() > 0 && (is_open || rustix::fs::fchmod(&self.folder, Mode::RWXU).is_ok())
        })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // A folder that cannot be removed is only litter, and must not cost the command its result.
        _ = remove(&self.path);
        // This fails, rightly, while the base holds another.
        _ = self.path.parent().map(std::fs::remove_dir);
    }
}

/// Removes whatever is at `path`, following no link.
pub(super) fn remove(path: &Path) -> Result<()> {
    match unlinkat(CWD, path, AtFlags::REMOVEDIR) {
        Ok(()) | Err(Errno::NOENT) => Ok(()),
        Err(Errno::NOTDIR) => unlinkat(CWD, path, AtFlags::empty()),
        Err(_) => {
            empty(enter(CWD, path)?)?;
            unlinkat(CWD, path, AtFlags::REMOVEDIR)
        }
    }
}

/// Moves nested folders to the top rather than descending, as a command chose their depth and
/// modes.
fn empty(top: impl AsFd) -> Result<()> {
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

fn is_linked(folder: &File) -> bool {
    folder.metadata().is_ok_and(|found| found.nlink() > 0)
}

/// Opens a folder, never through a link, whatever its mode.
fn open(parent: impl AsFd, name: impl rustix::path::Arg + Copy) -> Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    match openat(&parent, name, flags, Mode::empty()) {
        Err(Errno::ACCESS) => {
            unlock(&parent, name)?;
            openat(&parent, name, flags, Mode::empty())
        }
        opened => opened,
    }
}

/// A command that still runs could put a link there, so the mode is changed through a descriptor.
#[cfg(target_os = "linux")]
fn unlock(parent: impl AsFd, name: impl rustix::path::Arg) -> Result<()> {
    use std::os::fd::AsRawFd;

    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = openat(parent, name, flags, Mode::empty())?;
    let path = format!("/proc/self/fd/{}", folder.as_raw_fd());
    chmodat(CWD, path, Mode::RWXU, AtFlags::empty())
}

#[cfg(not(target_os = "linux"))]
fn unlock(parent: impl AsFd, name: impl rustix::path::Arg) -> Result<()> {
    chmodat(parent, name, Mode::RWXU, AtFlags::SYMLINK_NOFOLLOW)
}

/// Opens a folder, and makes it ours alone.
fn enter(parent: impl AsFd, name: impl rustix::path::Arg + Copy) -> Result<OwnedFd> {
    let folder = open(parent, name)?;
    if Mode::from_raw_mode(rustix::fs::fstat(&folder)?.st_mode) != Mode::RWXU {
        rustix::fs::fchmod(&folder, Mode::RWXU)?;
    }
    Ok(folder)
}

/// Returns the names of what is left: the folders.
fn remove_files(folder: &impl AsFd) -> Result<Vec<CString>> {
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
