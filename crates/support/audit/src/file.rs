//! The log as a file that several processes append to, any of which may die in mid-line.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::crypto::HmacKey;
use crate::line::{self, Head, LogLine, MAX_LINE_BYTES};

/// How long to wait for another process. It holds the lock for one write, unless it was suspended
/// in it.
const PATIENCE: Duration = Duration::from_secs(10);

/// A lock on a file, until it is dropped.
pub(crate) struct Lock<'a>(&'a File);

impl<'a> Lock<'a> {
    pub(crate) fn take(
        file: &'a File,
        attempt: fn(&File) -> Result<(), TryLockError>,
    ) -> io::Result<Self> {
        let start = Instant::now();
        loop {
            match attempt(file) {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(_) if start.elapsed() < PATIENCE => {
                    std::thread::sleep(Duration::from_micros(200))
                }
                Err(_) => {
                    return Err(io::Error::other(format!(
                        "another process has kept it locked for {PATIENCE:?}"
                    )));
                }
            }
        }
    }
}

impl Drop for Lock<'_> {
    // Closing is not enough: a child that another thread has just forked shares the lock.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

/// Opens the log to append to it, and makes it if need be.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    let open = || {
        File::options()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)
    };
    let file = match open() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            make_folder(path).and_then(|()| open())
        }
        opened => opened,
    }?;
    match file.metadata()? {
        metadata if !metadata.is_file() => {
            return Err(io::Error::other("it is not a regular file"));
        }
        metadata if metadata.len() == 0 => sync_folder(path)?,
        _ => {}
    }
    Ok(file)
}

/// Whether another file took the name `path` while this one was open, as it does when the log is
/// rotated.
pub(crate) fn is_replaced(file: &File, path: &Path) -> io::Result<bool> {
    let opened = file.metadata()?;
    Ok(opened.is_file()
        && path
            .metadata()
            .is_ok_and(|named| (named.dev(), named.ino()) != (opened.dev(), opened.ino())))
}

/// The last bytes of a file, up to `max_bytes`.
pub(crate) fn last_bytes(file: &File, length: u64, max_bytes: u64) -> io::Result<Vec<u8>> {
    let start = length.saturating_sub(max_bytes);
    let mut bytes = vec![0; (length - start) as usize];
    file.read_exact_at(&mut bytes, start)?;
    Ok(bytes)
}

/// The end of a locked log.
pub(crate) struct Tail {
    /// The last whole line.
    pub(crate) head: Head,
    /// Whether that line is a checkpoint, or there is none.
    pub(crate) sealed: bool,
    /// What a crash left after it.
    pub(crate) torn: Vec<u8>,
    /// The last line is whole but for its newline.
    unended: bool,
    /// The file's length without the torn part.
    pub(crate) length: u64,
}

impl Tail {
    /// Refuses a last line that `key` did not write, since the next checkpoint would vouch for it.
    pub(crate) fn read(file: &File, key: &HmacKey) -> io::Result<Self> {
        let length = file.metadata()?.len();
        let bytes = last_lines(file, length)?;
        let mut pieces = bytes.rsplit(|&byte| byte == b'\n');
        let rest = pieces.next().unwrap_or_default();
        let (head, sealed) = pieces
            .next()
            .map_or(Ok((Head::EMPTY, true)), |last| own_line(last, key))?;
        if head.is_torn(rest) {
            return Ok(Self {
                head,
                sealed,
                torn: rest.into(),
                unended: false,
                length: length - rest.len() as u64,
            });
        }
        let (head, sealed) = own_line(rest, key)?;
        Ok(Self {
            head,
            sealed,
            torn: Vec::new(),
            unended: true,
            length,
        })
    }

    /// Writes `lines` in place of the torn part: all of them, or none.
    pub(crate) fn append(&self, mut file: &File, mut lines: String) -> io::Result<()> {
        if !self.torn.is_empty() {
            file.set_len(self.length)?;
        }
        if self.unended {
            lines.insert(0, '\n');
        }
        file.write_all(lines.as_bytes())
            .inspect_err(|_| _ = file.set_len(self.length))
    }
}

/// Enough of the file's end to hold its last whole line and whatever follows.
fn last_lines(file: &File, length: u64) -> io::Result<Vec<u8>> {
    for window in [2 << 10, 64 << 10, 2 * MAX_LINE_BYTES + 1] {
        let bytes = last_bytes(file, length, window)?;
        if length <= window || bytes.rsplit(|&byte| byte == b'\n').nth(2).is_some() {
            return Ok(bytes);
        }
    }
    Err(foreign())
}

fn own_line(bytes: &[u8], key: &HmacKey) -> io::Result<(Head, bool)> {
    if let Some((newer, _)) = line::version(bytes).filter(|&(version, _)| version > line::VERSION) {
        return Err(io::Error::other(format!(
            "it has format version {newer}; upgrade tollgate to go on with it"
        )));
    }
    let line = LogLine::parse(bytes)
        .filter(|line| line.is_authentic(key))
        .ok_or_else(foreign)?;
    Ok((Head::of(line.n, bytes), line.is(line::CHECKPOINT)))
}

fn foreign() -> io::Error {
    io::Error::other(
        "its last line was not written with this key; see `tollgate audit verify`, \
         and move the file away to start a new log",
    )
}

pub(crate) fn folder(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

pub(crate) fn make_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder(path))
}

/// Makes a new file's name survive a power cut.
pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(folder(path))?.sync_all()
}
