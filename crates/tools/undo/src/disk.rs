//! Reaches the workspace one folder handle at a time, following no link.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Stat, openat, statat};
use rustix::io::{Errno, Result};

use crate::tree::Stamp;

pub(crate) const SECOND: i64 = 1_000_000_000;

/// What `lstat` says, in the same types on every system.
#[derive(Clone, Copy)]
pub(crate) struct Status {
    pub(crate) kind: FileType,
    pub(crate) mode: u32,
    pub(crate) size: u64,
    pub(crate) stamp: Stamp,
}

impl From<Stat> for Status {
    #[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
    fn from(stat: Stat) -> Self {
        let time = |seconds: i64, nanos: i64| seconds.wrapping_mul(SECOND).wrapping_add(nanos);
        Self {
            kind: FileType::from_raw_mode(stat.st_mode as _),
            mode: stat.st_mode as u32 & 0o7777,
            size: stat.st_size as u64,
            stamp: Stamp {
                inode: stat.st_ino as u64,
                modified: time(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
                changed: time(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            },
        }
    }
}

pub(crate) fn status(folder: &OwnedFd, name: &[u8]) -> Result<Status> {
    statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).map(Status::from)
}

/// The names in a folder that has not been read yet, in no order, with `.` and `..`.
#[cfg(target_os = "linux")]
pub(crate) fn list(folder: &OwnedFd) -> Result<Vec<Vec<u8>>> {
    // The portable reader copies the descriptor, and starts with a small buffer that it clears.
    let mut buffer = [std::mem::MaybeUninit::uninit(); 16 << 10];
    let mut entries = rustix::fs::RawDir::new(folder, &mut buffer);
    let mut names = Vec::new();
    while let Some(entry) = entries.next() {
        match entry {
            Ok(entry) => names.push(entry.file_name().to_bytes().to_vec()),
            Err(Errno::INTR) => {}
            // The folder has been removed meanwhile.
            Err(Errno::NOENT) => break,
            Err(error) => return Err(error),
        }
    }
    Ok(names)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn list(folder: &OwnedFd) -> Result<Vec<Vec<u8>>> {
    rustix::fs::Dir::read_from(folder)?
        .map(|entry| Ok(entry?.file_name().to_bytes().to_vec()))
        .collect()
}

pub(crate) fn open_child(folder: &OwnedFd, name: &[u8]) -> Result<OwnedFd> {
    openat(folder, name, folder_flags(), Mode::empty())
}

pub(crate) fn open_folder(root: &Path, path: &[u8]) -> Result<OwnedFd> {
    let mut folder = openat(CWD, root, folder_flags(), Mode::empty())?;
    for name in path
        .split(|&byte| byte == b'/')
        .filter(|name| !name.is_empty())
    {
        if name == b".." {
            return Err(Errno::INVAL);
        }
        folder = open_child(&folder, name)?;
    }
    Ok(folder)
}

/// It does not wait on a FIFO that has taken the file's place.
pub(crate) fn open_file(folder: &OwnedFd, name: &[u8]) -> Result<OwnedFd> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    openat(folder, name, flags, Mode::empty())
}

pub(crate) fn mode(bits: u32) -> Mode {
    Mode::from_raw_mode(bits as _)
}

pub(crate) fn under(root: &Path, path: &[u8]) -> PathBuf {
    root.join(OsStr::from_bytes(path))
}

fn folder_flags() -> OFlags {
    OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC
}
