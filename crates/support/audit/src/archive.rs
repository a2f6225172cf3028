//! The earlier files of a log, which rotation puts in a folder beside it.
//!
//! The chain runs on from one file to the next. Each file but the very first opens with a
//! `rotation` record, and an earlier file is named after its last line. So a file's first line
//! gives the name of the file before it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::compressed;
use crate::file::{self, Lock};
use crate::line::{Head, LogLine, ROTATION};

/// A log's space is shared among this many files, the current one included.
pub(crate) const MAX_FILES: usize = 8;
/// No `rotation` record is longer.
const MAX_OPENING_BYTES: usize = 1024;
const EXTENSION: &str = "jsonl";

/// The fields of a `rotation` record.
#[derive(Serialize, Deserialize)]
pub(crate) struct Rotation {
    pub(crate) time: u64,
    /// The first record that is still kept. Whatever is missing from there on, rotation did not
    /// remove it.
    pub(crate) oldest: u64,
}

/// One earlier file.
pub(crate) struct Part {
    path: PathBuf,
    pub(crate) file: File,
}

/// The folder that holds the earlier files of the log at `path`.
pub fn archive_folder(path: &Path) -> PathBuf {
    let mut name = OsString::from(path);
    name.push(".old");
    name.into()
}

/// One file of a log, as it stood at one moment.
#[derive(Debug)]
#[non_exhaustive]
pub struct LogFile {
    /// Its name in the [`archive_folder`]. The current file has none.
    pub archived_as: Option<OsString>,
    /// It stays readable, even if rotation removes it.
    pub file: File,
    /// Whatever follows these bytes was written later.
    pub length: u64,
}

/// Opens all files of the log at `path` between two writes, so that a copy of them verifies.
pub fn snapshot(path: &Path) -> io::Result<Vec<LogFile>> {
    loop {
        let file = File::open(path)?;
        let lock = Lock::take(&file, File::try_lock_shared)?;
        if file::is_replaced(&file, path)? {
            continue;
        }
        let mut files = archived(&archive_folder(&path.canonicalize()?))?;
        let length = file.metadata()?.len();
        drop(lock);
        files.push(LogFile {
            archived_as: None,
            file,
            length,
        });
        return Ok(files);
    }
}

fn archived(folder: &Path) -> io::Result<Vec<LogFile>> {
    let mut files = Vec::new();
    if !folder.try_exists()? {
        return Ok(files);
    }
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.path().is_file() {
            let file = File::open(entry.path())?;
            files.push(LogFile {
                archived_as: Some(entry.file_name()),
                length: file.metadata()?.len(),
                file,
            });
        }
    }
    Ok(files)
}

/// The files before `current`, newest first, as far back as they can be found.
pub(crate) fn earlier(path: &Path, current: &File) -> io::Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut wanted = head_before(current)?;
    while let Some(head) = wanted {
        let path = part_path(path, &head);
        let opened = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                File::open(path.with_added_extension("gz"))
            }
            opened => opened,
        };
        let file = match opened {
            Err(error) if error.kind() == io::ErrorKind::NotFound => break,
            opened => opened?,
        };
        // The numbers must fall, or a forged file could lead round in a circle.
        wanted = head_before(&file)?.filter(|before| before.n < head.n);
        parts.push(Part { path, file });
    }
    Ok(parts)
}

/// Puts away `current`, which is locked and ends at `head`, and removes the oldest files. `opening`
/// gives the new file's first lines, from the number of the oldest record that is kept.
///
/// The log's name always leads to a whole file, so a crash at any step leaves a log that verifies.
pub(crate) fn rotate(
    path: &Path,
    current: &File,
    head: &Head,
    opening: impl FnOnce(u64) -> io::Result<String>,
) -> io::Result<()> {
    let archived = part_path(path, head);
    file::make_folder(&archived)?;
    let mut kept = earlier(path, current)?;
    kept.truncate(MAX_FILES - 2);
    let oldest_file = kept.last().map_or(current, |part| &part.file);
    let oldest = head_before(oldest_file)?.map_or(1, |before| before.n.saturating_add(1));
    let expired = expired(path, &kept, &archived)?;

    current.sync_data()?;
    link(path, &archived)?;
    replace(path, &opening(oldest)?)?;
    for path in expired {
        // What cannot be removed now is tried again at the next rotation.
        _ = fs::remove_file(path);
    }
    Ok(())
}

/// The files for which there is no room. Those of a log that was moved away stay while there is
/// some.
fn expired(path: &Path, kept: &[Part], archived: &Path) -> io::Result<Vec<PathBuf>> {
    let mut others = Vec::new();
    for entry in archive_folder(path).read_dir()? {
        let other = entry?.path();
        if is_part(&other) && other != archived && kept.iter().all(|part| part.path != other) {
            others.push(other);
        }
    }
    others.sort();
    let room = MAX_FILES - 2 - kept.len();
    others.truncate(others.len().saturating_sub(room));
    Ok(others)
}

/// Gives the file a second name. A file system with no hard links gets a copy.
fn link(path: &Path, archived: &Path) -> io::Result<()> {
    // A rotation that was cut short may have left one.
    _ = fs::remove_file(archived);
    if fs::hard_link(path, archived).is_err() {
        fs::copy(path, archived)?;
        File::open(archived)?.sync_all()?;
    }
    file::sync_folder(archived)
}

fn replace(path: &Path, lines: &str) -> io::Result<()> {
    let draft = archive_folder(path).join("next");
    let mut file = File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(&draft)?;
    file.write_all(lines.as_bytes())?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    file::sync_folder(path)
}

/// The head at which the file before this one ends, if there was one.
fn head_before(file: &File) -> io::Result<Option<Head>> {
    let bytes = opening(file)?;
    let first = bytes
        .split(|&byte| byte == b'\n')
        .next()
        .and_then(LogLine::parse);
    Ok(first
        .filter(|line| line.is(ROTATION))
        .map(|line| line.head_before()))
}

fn opening(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if compressed::is_gzip(file) {
        file.rewind()?;
        let mut start = compressed::text_of(file)?.take(MAX_OPENING_BYTES as u64);
        // Damage must not stop a rotation. Whoever reads the file is told of it.
        _ = start.read_to_end(&mut bytes);
    } else {
        bytes.resize(MAX_OPENING_BYTES, 0);
        let length = file.read_at(&mut bytes, 0)?;
        bytes.truncate(length);
    }
    Ok(bytes)
}

/// The names sort in the order of the records.
fn part_path(path: &Path, head: &Head) -> PathBuf {
    let hash: String = head
        .hash
        .iter()
        .filter(|byte| byte.is_ascii_hexdigit())
        .take(16)
        .map(|&byte| char::from(byte))
        .collect();
    archive_folder(path).join(format!("{:012}-{hash}.{EXTENSION}", head.n))
}

fn is_part(path: &Path) -> bool {
    let name = path
        .file_stem()
        .and_then(|stem| stem.to_str()?.split_once('-'));
    let is_ours = name.is_some_and(|(n, hash)| n.parse::<u64>().is_ok() && hash.len() == 16);
    is_ours
        && path
            .extension()
            .is_some_and(|extension| extension == EXTENSION)
}
