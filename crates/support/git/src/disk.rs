//! Reads and changes files by their resolved paths, through directory handles and never through a
//! link.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions, Permissions, PermissionsExt};
use cap_tempfile::TempFile;
use rustix::fs::Access;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::scope::Scope;

/// A larger file is known only by its size and the time of its last change, so it cannot be put
/// back.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// What lies at a path, other than a folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Node {
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    Link(OsString),
    /// Too large, unreadable, or not a regular file.
    Opaque {
        inode: u64,
        size: u64,
        changed: (i64, i64),
    },
}

impl Node {
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::File { bytes, .. } => Some(bytes),
            _ => None,
        }
    }
}

/// Tells a folder from every other, wherever it is moved. The time of birth is there because inodes
/// are reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Identity {
    device: u64,
    inode: u64,
    born: Option<SystemTime>,
}

impl Identity {
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        let found = folder
            .symlink_metadata()
            .ok()
            .filter(|found| found.is_dir())?;
        Some(Self {
            device: found.dev(),
            inode: found.ino(),
            born: found.created().ok(),
        })
    }
}

/// The file system. A command can hide a file behind a mode, so modes in its scope are lifted until
/// this is dropped.
pub(crate) struct Disk<'a> {
    pub(crate) scope: &'a Scope,
    may_unlock: bool,
    unlocked: RefCell<Vec<(PathBuf, u32)>>,
}

impl<'a> Disk<'a> {
    pub(crate) fn new(scope: &'a Scope) -> Self {
        Self {
            scope,
            may_unlock: true,
            unlocked: RefCell::default(),
        }
    }

    /// For a layer, which must change nothing.
    pub(crate) fn read_only(scope: &'a Scope) -> Self {
        Self {
            scope,
            may_unlock: false,
            unlocked: RefCell::default(),
        }
    }

    pub(crate) fn read(&self, path: &Path) -> Option<Node> {
        let found = path
            .symlink_metadata()
            .ok()
            .filter(|found| !found.is_dir())?;
        if found.is_symlink() {
            return Some(Node::Link(path.read_link().ok()?.into()));
        }
        if found.is_file() && found.len() <= MAX_FILE_BYTES {
            let was_locked = self.unlock(path, Access::READ_OK);
            let bytes = read_file(path);
            if was_locked {
                self.lock_last();
            }
            if let Ok(bytes) = bytes {
                return Some(Node::File {
                    bytes,
                    mode: found.mode() & 0o777,
                });
            }
        }
        Some(Node::Opaque {
            inode: found.ino(),
            size: found.len(),
            changed: (found.ctime(), found.ctime_nsec()),
        })
    }

    /// Puts `node` at `path` in one step, and makes the folders that are missing.
    pub(crate) fn put(&self, path: &Path, node: &Node) -> io::Result<()> {
        let (folder, name) = self.open_to_change(path)?;
        // An empty folder may have been left in its place.
        _ = folder.remove_dir(name);
        match node {
            Node::File { bytes, mode } => {
                let mut file = TempFile::new(&folder)?;
                file.write_all(bytes)?;
                file.as_file()
                    .set_permissions(Permissions::from_mode(*mode))?;
                file.replace(name)
            }
            Node::Link(target) => {
                _ = folder.remove_file(name);
                folder.symlink_contents(target, name)
            }
            Node::Opaque { .. } => Err(io::Error::other(
                "it was too large or unreadable, so no copy was kept",
            )),
        }
    }

    pub(crate) fn remove(&self, path: &Path) -> io::Result<()> {
        let (folder, name) = self.open_to_change(path)?;
        folder.remove_file(name)
    }

    /// Renames a file within its folder.
    pub(crate) fn rename(&self, path: &Path, new_name: &OsStr) -> io::Result<()> {
        let (folder, name) = self.open_to_change(path)?;
        folder.rename(name, &folder, new_name)
    }

    fn open_to_change<'p>(&self, path: &'p Path) -> io::Result<(Dir, &'p OsStr)> {
        let parent = path
            .parent()
            .filter(|_| self.scope.holds(path))
            .ok_or(ErrorKind::PermissionDenied)?;
        if parent.symlink_metadata().is_err() {
            let (above, name) = self.open_to_change(parent)?;
            above.create_dir(name)?;
        }
        self.unlock(parent, Access::WRITE_OK);
        open_parent(path)
    }

    /// Gives the owner all rights to `path` if `wanted` is refused, and says whether it did.
    pub(crate) fn unlock(&self, path: &Path, wanted: Access) -> bool {
        if !self.may_unlock
            || rustix::fs::access(path, wanted) != Err(Errno::ACCESS)
            || !self.scope.holds(path)
        {
            return false;
        }
        let Some(found) = path
            .symlink_metadata()
            .ok()
            .filter(|found| !found.is_symlink())
        else {
            return false;
        };
        let unlocked = set_mode(path, found.mode() | 0o700).is_ok();
        if unlocked {
            self.unlocked
                .borrow_mut()
                .push((path.to_owned(), found.mode()));
        }
        unlocked
    }

    fn lock_last(&self) {
        if let Some((path, mode)) = self.unlocked.borrow_mut().pop() {
            // A mode that cannot be put back leaves the owner with more rights to their own file,
            // and no one else.
            _ = set_mode(&path, mode);
        }
    }
}

impl Drop for Disk<'_> {
    fn drop(&mut self) {
        while !self.unlocked.get_mut().is_empty() {
            self.lock_last();
        }
    }
}

/// The start of a regular file, up to the limit.
pub(crate) fn read_file(resolved: &Path) -> io::Result<Vec<u8>> {
    let (folder, name) = open_parent(resolved)?;
    // Merely opening a device can act on it.
    if !folder.symlink_metadata(name)?.is_file() {
        return Err(ErrorKind::InvalidInput.into());
    }
    let file = folder.open_with(
        name,
        OpenOptions::new()
            .read(true)
            .follow(FollowSymlinks::No)
            .nonblock(true),
    )?;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let (folder, name) = open_parent(path)?;
    folder.set_permissions(name, Permissions::from_mode(mode & 0o7777))
}

fn open_parent(path: &Path) -> io::Result<(Dir, &OsStr)> {
    let name = path.file_name().ok_or(ErrorKind::InvalidInput)?;
    let mut folder = Dir::open_ambient_dir("/", cap_std::ambient_authority())?;
    for step in path.parent().into_iter().flatten().skip(1) {
        folder = folder.open_dir_nofollow(step)?;
    }
    Ok((folder, name))
}
