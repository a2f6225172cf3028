//! Walks a state folder that is in use, and copies each file in the way that keeps it whole.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, openat, statat};
use tollgate_kernel::Error;

use crate::format::{MAX_DEPTH, MAX_PATH_BYTES, Totals};
use crate::pack::Packer;
use crate::{selection, unpack};

/// Where a key is kept that the config has outside the state folder.
pub const NAMED_KEY: &str = "from-config/audit.key";
/// The same for an audit log.
pub const NAMED_LOG: &str = "from-config/audit.jsonl";
/// Holds the copy of one database at a time.
const SCRATCH: &str = "backup.tmp";

/// What is to be backed up.
#[expect(clippy::exhaustive_structs, reason = "the caller fills it in")]
pub struct Backup {
    /// The state folder.
    pub state: PathBuf,
    /// The audit logs. Each is in that folder, but for at most one.
    pub logs: Vec<PathBuf>,
    /// Their key, if it is not in that folder.
    pub key: Option<PathBuf>,
}

/// What a backup came to.
#[derive(Debug)]
#[non_exhaustive]
pub struct Saved {
    /// What it holds.
    pub totals: Totals,
    /// The links, and the paths past the limits, that it does not hold.
    pub skipped: Vec<PathBuf>,
}

impl Backup {
    /// Writes `file` whole or not at all. It replaces an earlier backup, and nothing else.
    pub fn save(&self, file: &Path) -> Result<Saved, Error> {
        let unwritable = |error| Error::new(format!("cannot write {file:?}: {error}"));
        let _lock = self.lock()?;
        let file = self.check_destination(file).map_err(unwritable)?;
        let draft = file.with_added_extension("partial");
        // A backup that was killed may have left one.
        _ = fs::remove_file(&draft);
        let mut out = create_private(&draft).map_err(unwritable)?;
        let saved = self.pack(&mut out).and_then(|saved| {
            put_in_place(&out, &draft, &file).map_err(unwritable)?;
            Ok(saved)
        });
        saved.inspect_err(|_| _ = fs::remove_file(&draft))
    }

    /// Writes the archive to a stream.
    pub fn write(&self, out: &mut dyn Write) -> Result<Saved, Error> {
        let _lock = self.lock()?;
        self.pack(out)
    }

    fn lock(&self) -> Result<File, Error> {
        if !self.state.is_dir() {
            let cause = "there is no such folder; check TOLLGATE_STATE_DIR";
            return Err(failed(&self.state, cause));
        }
        let mut options = File::options();
        options.append(true).create(true).mode(0o600);
        let lock = options.open(self.state.join("backup.lock"));
        lock.and_then(|file| file.lock().map(|()| file))
            .map_err(|error| failed(&self.state, error))
    }

    /// Returns the file that a link leads to.
    fn check_destination(&self, file: &Path) -> io::Result<PathBuf> {
        let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
        let folder = file.parent().unwrap_or(&file).canonicalize()?;
        if folder.starts_with(self.state.canonicalize()?) {
            return Err(io::Error::other(
                "it is in the state folder; choose a place outside",
            ));
        }
        let Ok(found) = file.symlink_metadata() else {
            return Ok(file);
        };
        if found.is_file() && (found.len() == 0 || unpack::is_backup(&mut File::open(&file)?)) {
            return Ok(file);
        }
        Err(io::Error::other(
            "it exists and is not a backup; choose another name",
        ))
    }

    fn pack(&self, out: &mut dyn Write) -> Result<Saved, Error> {
        let unwritable = |error| Error::new(format!("cannot write the backup: {error}"));
        let mut walk = Walk {
            backup: self,
            packer: Packer::new(out).map_err(unwritable)?,
            skipped: Vec::new(),
        };
        if let Some(key) = &self.key {
            let added = File::open(key).and_then(|file| walk.add_file(NAMED_KEY.as_ref(), &file));
            added.map_err(|error| failed(key, error))?;
        }
        let top = File::open(&self.state).map_err(|error| failed(&self.state, error))?;
        walk.add_folder(&top, Path::new(""))?;
        // These come last, so that they have every call that the stores know of.
        for log in &self.logs {
            walk.add_log(log).map_err(|error| failed(log, error))?;
        }
        Ok(Saved {
            totals: walk.packer.finish().map_err(unwritable)?,
            skipped: walk.skipped,
        })
    }

    fn place_of<'a>(&self, log: &'a Path) -> &'a Path {
        log.strip_prefix(&self.state).unwrap_or(NAMED_LOG.as_ref())
    }

    fn is_of_a_log(&self, path: &Path) -> bool {
        let mut places = self.logs.iter().map(|log| self.place_of(log));
        places.any(|log| path == log || path == tollgate_audit::archive_folder(log))
    }
}

/// Its paths start at the state folder.
struct Walk<'a> {
    backup: &'a Backup,
    packer: Packer<'a>,
    skipped: Vec<PathBuf>,
}

impl Walk<'_> {
    /// By the order of names, the checkpoints' index is copied before the files that it refers to.
    fn add_folder(&mut self, folder: &File, path: &Path) -> Result<(), Error> {
        let state = &self.backup.state;
        for name in names(folder).map_err(|error| failed(&state.join(path), error))? {
            let path = path.join(&name);
            if selection::is_left_out(&path) || self.backup.is_of_a_log(&path) {
                continue;
            }
            let unreadable = |error| failed(&state.join(&path), error);
            match open(folder, &name, &path) {
                Ok(Found::Folder(inner)) => self.add_folder(&inner, &path)?,
                Ok(Found::Database) => self.add_database(&path)?,
                Ok(Found::File(file)) => self.add_file(&path, &file).map_err(unreadable)?,
                Ok(Found::Unfit) => self.skipped.push(path),
                Ok(Found::Passing) => {}
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(unreadable(error)),
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, file: &File) -> io::Result<()> {
        self.packer.add(path, file, file.metadata()?.len())
    }

    fn add_database(&mut self, path: &Path) -> Result<(), Error> {
        let source = self.backup.state.join(path);
        let unreadable = |error| failed(&source, error);
        let scratch = self.backup.state.join(SCRATCH);
        _ = fs::remove_dir_all(&scratch);
        DirBuilder::new()
            .mode(0o700)
            .create(&scratch)
            .map_err(unreadable)?;
        let copy = scratch.join("copy.db");
        let file = tollgate_store::copy(&source, &copy)
            .and_then(|()| File::open(&copy).map_err(unreadable));
        _ = fs::remove_dir_all(&scratch);
        self.add_file(path, &file?).map_err(unreadable)
    }

    fn add_log(&mut self, log: &Path) -> io::Result<()> {
        let place = self.backup.place_of(log);
        for part in tollgate_audit::snapshot(log)? {
            let path = match &part.archived_as {
                Some(name) => tollgate_audit::archive_folder(place).join(name),
                None => place.into(),
            };
            self.packer.add(&path, &part.file, part.length)?;
        }
        Ok(())
    }
}

enum Found {
    Folder(File),
    File(File),
    /// It is not opened here, since closing a file drops the locks that SQLite has on it.
    Database,
    /// A link, or a path past the limits.
    Unfit,
    /// A socket or a pipe.
    Passing,
}

/// A link is followed only at the top, where none but the operator can make one. Further down, a
/// confined program could point one at a file that it may not read.
fn open(folder: &File, name: &OsStr, path: &Path) -> io::Result<Found> {
    let depth = path.iter().count();
    if depth > MAX_DEPTH || path.as_os_str().len() > MAX_PATH_BYTES {
        return Ok(Found::Unfit);
    }
    let (look, follow) = match depth {
        1 => (AtFlags::empty(), OFlags::empty()),
        _ => (AtFlags::SYMLINK_NOFOLLOW, OFlags::NOFOLLOW),
    };
    match FileType::from_raw_mode(statat(folder, name, look)?.st_mode) {
        FileType::RegularFile if selection::is_database(path) => return Ok(Found::Database),
        FileType::Directory | FileType::RegularFile => {}
        FileType::Symlink => return Ok(Found::Unfit),
        _ => return Ok(Found::Passing),
    }
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | follow;
    let file = File::from(openat(folder, name, flags, Mode::empty())?);
    Ok(match file.metadata()? {
        found if found.is_dir() => Found::Folder(file),
        found if found.is_file() => Found::File(file),
        _ => Found::Passing,
    })
}

fn names(folder: &File) -> io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for entry in Dir::read_from(folder)? {
        names.push(OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned());
    }
    names.retain(|name| name != "." && name != "..");
    names.sort();
    Ok(names)
}

fn create_private(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)
}

fn put_in_place(out: &File, draft: &Path, file: &Path) -> io::Result<()> {
    out.sync_all()?;
    fs::rename(draft, file)?;
    // Some network and USB file systems cannot sync a folder.
    _ = File::open(file.parent().unwrap_or(file)).and_then(|folder| folder.sync_all());
    Ok(())
}

fn failed(path: &Path, cause: impl Display) -> Error {
    Error::new(format!("cannot back up {path:?}: {cause}"))
}
