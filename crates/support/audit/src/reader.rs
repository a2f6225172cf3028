//! Reads the log as a stream of lines, in constant memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Chain, Read, Seek, Take};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tollgate_kernel::Error;

use crate::file::{self, Lock};
use crate::line::{BEGIN, CLOSE, CONTROL, END, LogLine, MAX_LINE_BYTES, OPEN, ROTATION};
use crate::{Call, Key, Status, archive, compressed, process};

/// A log, with its earlier files, as it stood when it was opened. Writers may go on adding to it.
pub struct Reader {
    path: PathBuf,
    /// Oldest first.
    files: Vec<File>,
    /// None for a pipe, which can be read only once.
    length: Option<u64>,
    /// How much of the last file's text is read, if more could be added to it.
    last_length: Option<u64>,
    /// Whether it is a fault if earlier files are missing that rotation did not remove.
    pub(crate) expects_all: bool,
}

impl Reader {
    /// Opens the log at `path`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        loop {
            if let Some(reader) = Self::try_open(path).map_err(|error| unreadable(path, &error))? {
                return Ok(reader);
            }
        }
    }

    /// The same for a file that may have been handed over without the files before it.
    pub fn open_copy(path: &Path) -> Result<Self, Error> {
        Ok(Self {
            expects_all: false,
            ..Self::open(path)?
        })
    }

    /// Returns nothing if the log was rotated just then.
    fn try_open(path: &Path) -> io::Result<Option<Self>> {
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return Ok(Some(Self {
                path: path.into(),
                files: vec![file],
                length: None,
                last_length: None,
                expects_all: false,
            }));
        }
        // The lock only keeps a write or a rotation from being seen half done, so a copy on a
        // file system without locks can do without it.
        let lock = Lock::take(&file, File::try_lock_shared);
        if file::is_replaced(&file, path)? {
            return Ok(None);
        }
        let real_path = path.canonicalize().unwrap_or_else(|_| path.into());
        let newest_first = archive::earlier(&real_path, &file)?;
        let mut files: Vec<File> = newest_first
            .into_iter()
            .rev()
            .map(|part| part.file)
            .collect();
        let mut length = 0;
        for file in files.iter().chain([&file]) {
            length += file.metadata()?.len();
        }
        let last_length = Some(file.metadata()?.len()).filter(|_| !compressed::is_gzip(&file));
        drop(lock);
        files.push(file);
        Ok(Some(Self {
            path: path.into(),
            files,
            length: Some(length),
            last_length,
            expects_all: true,
        }))
    }

    /// Whether the log plainly belongs to another key: it opens with two records, and `key` wrote
    /// neither.
    pub fn is_foreign_to(&self, key: &Key) -> bool {
        let Ok(mut lines) = self.lines() else {
            return false;
        };
        let key = key.records();
        (0..2).all(|_| {
            lines.advance().is_ok()
                && LogLine::parse(&lines.line).is_some_and(|line| !line.is_authentic(&key))
        })
    }

    /// Its size in bytes, unless it is a pipe.
    pub fn size(&self) -> Option<u64> {
        self.length
    }

    /// Gives `each` call, connection and control once, with the number of its last line. It verifies
    /// nothing, and passes over what is no record: see [`verify`](Self::verify).
    pub fn calls(&self, each: &mut dyn FnMut(u64, Call) -> Result<(), Error>) -> Result<(), Error> {
        if self.length.is_none() {
            return Err(self.failed(&io::Error::other(
                "it is not a regular file, and a list takes two readings",
            )));
        }
        let unended = self.unended().map_err(|error| self.failed(&error))?;
        let mut lines = self.lines().map_err(|error| self.failed(&error))?;
        while lines.advance().map_err(|error| self.failed(&error))? {
            let unended_status = unended.get(&lines.number).copied();
            let is_last_line = unended_status.is_some()
                || LogLine::parse(&lines.line)
                    .is_some_and(|line| line.is(END) || line.is(CLOSE) || line.is(CONTROL));
            if is_last_line && let Ok(mut call) = serde_json::from_slice::<Call>(&lines.line) {
                call.status = unended_status.unwrap_or(call.status);
                each(lines.number, call)?;
            }
        }
        Ok(())
    }

    /// The lines that begin a call which no line ends, each as running or interrupted.
    fn unended(&self) -> io::Result<BTreeMap<u64, Status>> {
        let mut lines = self.lines()?;
        let mut open = BTreeMap::new();
        let mut unended = BTreeMap::new();
        while lines.advance()? {
            if let Some(id) = Id::of([BEGIN, OPEN], &lines.line) {
                if let Some(earlier) = open.insert(id, lines.number) {
                    unended.insert(earlier, Status::Interrupted);
                }
            } else if let Some(id) = Id::of([END, CLOSE], &lines.line) {
                open.remove(&id);
            }
        }
        for (id, &line) in &open {
            let status = if process::is_alive(&id.process) {
                Status::Running
            } else {
                Status::Interrupted
            };
            unended.insert(line, status);
        }
        // A process may have ended its call, and exited, since the log was opened.
        lines.source.get_mut().get_mut().1.set_limit(u64::MAX);
        while lines.advance()? {
            if let Some(id) = Id::of([END, CLOSE], &lines.line)
                && let Some(line) = open.remove(&id)
            {
                unended.insert(line, Status::Running);
            }
        }
        Ok(unended)
    }

    pub(crate) fn lines(&self) -> io::Result<Lines<'_>> {
        let mut earlier: Text<'_> = Box::new(io::empty());
        let mut last: Text<'_> = Box::new(io::empty());
        for mut file in &self.files {
            if self.length.is_some() {
                file.rewind()?;
            }
            earlier = Box::new(earlier.chain(last));
            last = compressed::text_of(file)?;
        }
        let last = last.take(self.last_length.unwrap_or(u64::MAX));
        let source = BufReader::with_capacity(128 << 10, earlier.chain(last));
        Ok(Lines {
            source,
            line: Vec::new(),
            ending: Ending::Newline,
            first: 1,
            number: 0,
            offset: 0,
        })
    }

    pub(crate) fn failed(&self, error: &io::Error) -> Error {
        unreadable(&self.path, error)
    }
}

/// What a call's two records share.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Id {
    process: String,
    session: String,
    seq: u64,
    /// Calls and connections are numbered apart.
    #[serde(skip)]
    is_connection: bool,
}

impl Id {
    fn of([call, connection]: [&str; 2], bytes: &[u8]) -> Option<Self> {
        let line = LogLine::parse(bytes).filter(|line| line.is(call) || line.is(connection))?;
        Some(Self {
            is_connection: line.is(connection),
            ..serde_json::from_slice(bytes).ok()?
        })
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::new(format!("cannot read the audit log {path:?}: {error}"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Newline,
    EndOfFile,
    /// The line is over the limit, and only its start was read.
    TooLong,
}

type Text<'a> = Box<dyn Read + 'a>;

pub(crate) struct Lines<'a> {
    source: BufReader<Chain<Text<'a>, Take<Text<'a>>>>,
    /// The current line, without its newline.
    pub(crate) line: Vec<u8>,
    pub(crate) ending: Ending,
    /// The number of the first line. Numbers run on through a rotation, so it need not be 1.
    pub(crate) first: u64,
    pub(crate) number: u64,
    /// About how many bytes have been read.
    pub(crate) offset: u64,
}

impl Lines<'_> {
    /// Moves to the next line, if there is one.
    pub(crate) fn advance(&mut self) -> io::Result<bool> {
        if self.ending == Ending::TooLong {
            self.source.skip_until(b'\n')?;
        }
        self.line.clear();
        let size = self
            .source
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut self.line)? as u64;
        self.ending = match self.line.pop_if(|byte| *byte == b'\n') {
            Some(_) => Ending::Newline,
            None if size < MAX_LINE_BYTES => Ending::EndOfFile,
            None => Ending::TooLong,
        };
        if self.number == 0
            && let Some(opening) = LogLine::parse(&self.line).filter(|line| line.is(ROTATION))
        {
            self.number = opening.head_before().n;
            self.first = self.number + 1;
        }
        self.number = self.number.saturating_add(1);
        self.offset += size;
        Ok(size > 0)
    }
}
