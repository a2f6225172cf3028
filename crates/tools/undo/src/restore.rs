//! Puts paths back as they were. Each is replaced in one step, and no link is followed.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, FileType, OFlags, fchmod, fstat, mkdirat, openat, renameat, unlinkat};
use rustix::io::Errno;
use tollgate_kernel::Error;

use crate::disk::{self, Status};
use crate::scope::Scope;
use crate::store::Store;
use crate::tree::{Entry, Kind, Node, split};

/// A file is written under this name beside its place. The store's lock keeps it to one writer.
const DRAFT: &[u8] = b".tollgate-undo.tmp";

pub(crate) struct Restorer<'a> {
    root: &'a Path,
    store: &'a Store,
    /// The modes that folders get at the end, when nothing more has to be written in them.
    modes: BTreeMap<Vec<u8>, u32>,
}

impl<'a> Restorer<'a> {
    pub(crate) fn new(root: &'a Path, store: &'a Store) -> Self {
        Self {
            root,
            store,
            modes: BTreeMap::new(),
        }
    }

    /// Removes `current`, which is what the undo's own checkpoint found there.
    pub(crate) fn remove(&mut self, path: &[u8], current: &Node) -> Result<(), Error> {
        let (parent, name) = split(path);
        let folder = self.open(parent)?;
        require_unchanged(&folder, name, Some(current))?;
        let is_folder = current.entry.is_folder();
        let flags = if is_folder {
            AtFlags::REMOVEDIR
        } else {
            AtFlags::empty()
        };
        unlinkat(&folder, name, flags).map_err(explain)?;
        self.modes.remove(path);
        Ok(())
    }

    /// Puts `wanted` in the place of `current`. Either both are folders, or neither.
    pub(crate) fn put(
        &mut self,
        path: &[u8],
        current: Option<&Node>,
        wanted: Entry,
    ) -> Result<(), Error> {
        let (parent, name) = split(path);
        let folder = self.open(parent)?;
        if wanted.is_folder() {
            require_unchanged(&folder, name, current)?;
            if current.is_none() {
                mkdirat(&folder, name, disk::mode(wanted.mode | 0o700)).map_err(explain)?;
            }
            set_folder_mode(&folder, name, wanted.mode | 0o700).map_err(explain)?;
            self.modes.insert(path.to_vec(), wanted.mode);
            return Ok(());
        }
        let replaced = self.write_draft(&folder, wanted).and_then(|()| {
            require_unchanged(&folder, name, current)?;
            renameat(&folder, DRAFT, &folder, name).map_err(explain)
        });
        if replaced.is_err() {
            _ = unlinkat(&folder, DRAFT, AtFlags::empty());
        }
        replaced
    }

    /// Sets the folders' modes, deepest first, and returns those that failed.
    pub(crate) fn finish(self) -> Vec<(Vec<u8>, Error)> {
        let set = |path: &[u8], mode| fchmod(disk::open_folder(self.root, path)?, disk::mode(mode));
        let modes = self.modes.iter().rev();
        modes
            .filter_map(|(path, &mode)| Some((path.clone(), explain(set(path, mode).err()?))))
            .collect()
    }

    /// Opens a folder for writing, even one that is read-only. A missing one is made.
    fn open(&mut self, path: &[u8]) -> Result<OwnedFd, Error> {
        let folder = match disk::open_folder(self.root, path) {
            Err(Errno::NOENT) if !path.is_empty() => {
                let (parent, name) = split(path);
                let parent = self.open(parent)?;
                mkdirat(&parent, name, disk::mode(0o777))
                    .and_then(|()| disk::open_child(&parent, name))
            }
            opened => opened,
        };
        let folder = folder.map_err(explain)?;
        let mode = Status::from(fstat(&folder).map_err(explain)?).mode;
        if mode & 0o200 == 0 && fchmod(&folder, disk::mode(mode | 0o200)).is_ok() {
            self.modes.entry(path.to_vec()).or_insert(mode);
        }
        Ok(folder)
    }

    /// A new file never shares its content with a hard link, which could lie outside.
    fn write_draft(&self, folder: &OwnedFd, wanted: Entry) -> Result<(), Error> {
        _ = unlinkat(folder, DRAFT, AtFlags::empty());
        if wanted.kind == Kind::Link {
            let target = self.store.read(wanted.hash)?;
            return rustix::fs::symlinkat(target, folder, DRAFT).map_err(explain);
        }
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file =
            File::from(openat(folder, DRAFT, flags, disk::mode(0o600)).map_err(explain)?);
        self.store.copy_to(wanted.hash, &mut file)?;
        fchmod(&file, disk::mode(wanted.mode)).map_err(explain)
    }
}

/// Clears up after an undo that was killed.
pub(crate) fn remove_drafts(root: &Path, scope: &Scope) {
    for path in scope.names.keys() {
        if let Ok(folder) = disk::open_folder(root, path) {
            _ = unlinkat(&folder, DRAFT, AtFlags::empty());
        }
    }
}

/// What has been written since the undo's own checkpoint would be lost.
fn require_unchanged(folder: &OwnedFd, name: &[u8], known: Option<&Node>) -> Result<(), Error> {
    let is_unchanged = match (disk::status(folder, name), known) {
        (Err(Errno::NOENT), None) => true,
        (Err(error), _) => return Err(explain(error)),
        (Ok(_), None) => false,
        (Ok(now), Some(known)) => match now.kind {
            FileType::Directory => known.entry.is_folder(),
            // The change time is no guide, since replacing another hard link moves it.
            FileType::RegularFile | FileType::Symlink => {
                (now.stamp.inode, now.stamp.modified, now.size)
                    == (known.stamp.inode, known.stamp.modified, known.entry.size)
            }
            _ => known.entry.kind == Kind::Special,
        },
    };
    if is_unchanged {
        Ok(())
    } else {
        Err(Error::new("it changed during the undo; try again"))
    }
}

fn set_folder_mode(parent: &OwnedFd, name: &[u8], mode: u32) -> rustix::io::Result<()> {
    match disk::open_child(parent, name) {
        // Its owner cannot open it for reading, but can still hold it and change it through /proc.
        #[cfg(target_os = "linux")]
        Err(Errno::ACCESS) => {
            use std::os::fd::AsRawFd;
            let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            let held = openat(parent, name, flags, disk::mode(0))?;
            rustix::fs::chmod(
                format!("/proc/self/fd/{}", held.as_raw_fd()),
                disk::mode(mode),
            )
        }
        opened => fchmod(opened?, disk::mode(mode)),
    }
}

fn explain(error: Errno) -> Error {
    match error {
        Errno::NOTEMPTY => Error::new("it holds files that this undo does not remove"),
        Errno::LOOP | Errno::NOTDIR => Error::new("a folder on its way is now a link or a file"),
        other => Error::new(other),
    }
}
