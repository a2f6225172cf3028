//! Reads an archive, which anyone may have made.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use flate2::read::MultiGzDecoder;
use serde::de::DeserializeOwned;
use tar::{Archive, Entries, Entry};

use crate::format::{
    self, MAX_DEPTH, MAX_FILES, MAX_PATH_BYTES, OPENING, Opening, STATE, TOTALS, Totals, VERSION,
};
use crate::selection;

/// Of a name, of the opening and of the totals.
const MAX_NOTE_BYTES: u64 = 4096;
/// Of the zeros with which tar may fill up its last block.
const MAX_PADDING_BYTES: u64 = 1 << 20;
const MIN_FREE_BYTES: u64 = 8 << 20;

type Source<'a> = MultiGzDecoder<&'a mut dyn Read>;

pub(crate) enum Refusal {
    NotABackup,
    Newer(u64),
    Damaged,
    /// It holds something at this path that no backup does.
    Unsafe(PathBuf),
    NoRoom(PathBuf),
    Io(io::Error),
}

impl From<io::Error> for Refusal {
    /// An error that is not the system's is the decoder's, and could quote the archive.
    fn from(error: io::Error) -> Self {
        match error.raw_os_error() {
            Some(_) => Self::Io(error),
            None => Self::Damaged,
        }
    }
}

/// Whether it opens as a backup of any version does.
pub(crate) fn is_backup(source: &mut dyn Read) -> bool {
    let mut archive = Archive::new(MultiGzDecoder::new(source));
    archive
        .entries()
        .is_ok_and(|entries| version(&mut entries.raw(true)).is_ok())
}

/// Writes the state folder's files into `folder`, which is empty and is this process's alone.
pub(crate) fn unpack(source: &mut dyn Read, folder: &Path) -> Result<Totals, Refusal> {
    let mut archive = Archive::new(MultiGzDecoder::new(source));
    // Otherwise the library would read a name of any length into memory.
    let mut entries = archive.entries()?.raw(true);
    match version(&mut entries)? {
        VERSION => {}
        0 => return Err(Refusal::NotABackup),
        newer => return Err(Refusal::Newer(newer)),
    }
    let mut totals = Totals::default();
    let stated: Totals = loop {
        let (name, mut entry) = next(&mut entries)?;
        if name == Path::new(TOTALS) {
            break json(&mut entry)?;
        }
        let path = name.strip_prefix(STATE).ok().filter(|path| is_safe(path));
        let Some(path) = path.filter(|_| totals.files < MAX_FILES) else {
            return Err(Refusal::Unsafe(name));
        };
        write_file(&mut entry, folder, path)?;
        totals.add(entry.size());
    };
    if stated != totals || entries.next().is_some() {
        return Err(Refusal::Damaged);
    }
    // The checksum of all of it comes at the very end.
    let mut padding = archive.into_inner().take(MAX_PADDING_BYTES);
    if io::copy(&mut padding, &mut io::sink())? == MAX_PADDING_BYTES {
        return Err(Refusal::Damaged);
    }
    Ok(totals)
}

fn version(entries: &mut Entries<'_, Source<'_>>) -> Result<u64, Refusal> {
    match next(entries) {
        Ok((name, mut entry)) if name == Path::new(OPENING) => {
            json(&mut entry).map(|opening: Opening| opening.version)
        }
        Err(Refusal::Io(error)) => Err(Refusal::Io(error)),
        _ => Err(Refusal::NotABackup),
    }
}

/// The next file, and its name.
fn next<'a, 'b>(
    entries: &mut Entries<'a, Source<'b>>,
) -> Result<(PathBuf, Entry<'a, Source<'b>>), Refusal> {
    let mut entry = entries.next().ok_or(Refusal::Damaged)??;
    let mut name = entry.header().path_bytes().into_owned();
    if entry.header().entry_type().is_gnu_longname() {
        name = note(&mut entry)?;
        name.pop_if(|byte| *byte == 0);
        entry = entries.next().ok_or(Refusal::Damaged)??;
    }
    let name = PathBuf::from(OsStr::from_bytes(&name));
    if !entry.header().entry_type().is_file() {
        return Err(Refusal::Unsafe(name));
    }
    Ok((name, entry))
}

fn note(entry: &mut Entry<'_, Source<'_>>) -> Result<Vec<u8>, Refusal> {
    if entry.size() > MAX_NOTE_BYTES {
        return Err(Refusal::Damaged);
    }
    let mut bytes = Vec::new();
    entry.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn json<T: DeserializeOwned>(entry: &mut Entry<'_, Source<'_>>) -> Result<T, Refusal> {
    serde_json::from_slice(&note(entry)?).map_err(|_| Refusal::Damaged)
}

/// What a backup leaves out is refused too. A record of a running command, for one, would have the
/// next start rewrite the repositories that it names.
fn is_safe(path: &Path) -> bool {
    (1..=MAX_DEPTH).contains(&path.iter().count())
        && path.as_os_str().len() <= MAX_PATH_BYTES
        && path
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
        && !path.ancestors().any(selection::is_left_out)
}

fn write_file(
    entry: &mut Entry<'_, Source<'_>>,
    folder: &Path,
    path: &Path,
) -> Result<(), Refusal> {
    let disk = rustix::fs::statvfs(folder).map_err(io::Error::from)?;
    if disk.f_bavail.saturating_mul(disk.f_frsize) < entry.size().saturating_add(MIN_FREE_BYTES) {
        return Err(Refusal::NoRoom(path.into()));
    }
    let created = create(&folder.join(path), entry.header().mode()?);
    let mut file = created.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists | ErrorKind::NotADirectory => Refusal::Unsafe(path.into()),
        _ => error.into(),
    })?;
    if io::copy(entry, &mut file)? != entry.size() {
        return Err(Refusal::Damaged);
    }
    if let Some(time) = UNIX_EPOCH.checked_add(Duration::from_secs(entry.header().mtime()?)) {
        // A file is whole without its date.
        _ = file.set_modified(time);
    }
    Ok(file.sync_all()?)
}

fn create(path: &Path, mode: u32) -> io::Result<File> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let mut options = File::options();
    options
        .write(true)
        .create_new(true)
        .mode(format::private(mode));
    options.open(path)
}
