//! Opens a resolved path through directory handles and follows no link, so one swapped in later
//! leads nowhere.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;

use cap_fs_ext::{DirExt, FileTypeExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, Metadata, OpenOptions};

/// A name in an open folder.
pub(crate) struct Place<'a> {
    pub(crate) folder: Dir,
    pub(crate) name: &'a OsStr,
}

impl<'a> Place<'a> {
    /// Opens the folder that holds `path`.
    pub(crate) fn find(path: &'a Path) -> io::Result<Self> {
        Self::reach(path, false)
    }

    /// The same, making the folders that are missing.
    pub(crate) fn make(path: &'a Path) -> io::Result<Self> {
        Self::reach(path, true)
    }

    fn reach(path: &'a Path, make: bool) -> io::Result<Self> {
        let mut folder = Dir::open_ambient_dir("/", cap_std::ambient_authority())?;
        for name in path.parent().into_iter().flatten().skip(1) {
            folder = match folder.open_dir_nofollow(name) {
                Err(error) if make && error.kind() == ErrorKind::NotFound => {
                    let made = folder.create_dir(name);
                    folder
                        .open_dir_nofollow(name)
                        .map_err(|error| made.err().unwrap_or(error))?
                }
                opened => opened?,
            };
        }
        Ok(Self {
            folder,
            name: path.file_name().unwrap_or(".".as_ref()),
        })
    }

    pub(crate) fn metadata(&self) -> io::Result<Metadata> {
        self.folder.symlink_metadata(self.name)
    }

    pub(crate) fn open_folder(&self) -> io::Result<Dir> {
        self.folder.open_dir_nofollow(self.name)
    }

    /// Opens a regular file to read. It looks first, since merely opening a device can act on it.
    pub(crate) fn open_file(&self) -> io::Result<File> {
        regular(&self.metadata()?)?;
        Ok(open_file(&self.folder, self.name)?.0)
    }
}

/// Opens what was seen to be a regular file, and fails without waiting if it no longer is one.
pub(crate) fn open_file(folder: &Dir, name: &OsStr) -> io::Result<(File, Metadata)> {
    let file = folder.open_with(
        name,
        OpenOptions::new()
            .read(true)
            .follow(FollowSymlinks::No)
            .nonblock(true),
    )?;
    let metadata = file.metadata()?;
    regular(&metadata)?;
    Ok((file, metadata))
}

/// Fails, saying what it is instead, unless this is a regular file.
pub(crate) fn regular(metadata: &Metadata) -> io::Result<()> {
    let kind = metadata.file_type();
    if kind.is_file() {
        return Ok(());
    }
    let problem = if kind.is_dir() {
        "it is a folder; file_list shows what it holds"
    } else if kind.is_symlink() {
        "it became a link after it was checked"
    } else if kind.is_fifo() {
        "it is a FIFO (a named pipe), not a regular file"
    } else if kind.is_socket() {
        "it is a socket, not a regular file"
    } else {
        "it is a device, not a regular file"
    };
    Err(io::Error::other(problem))
}
