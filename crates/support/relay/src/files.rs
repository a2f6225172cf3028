//! Stands a pipe in for each standard stream that is a file.

use std::fs::File;
use std::io::{self, PipeReader, Read, Seek, Write};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Mutex;
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FileType, fstat};
use rustix::io::Errno;
use rustix::stdio::stdin;
use tollgate_sync::{Flag, lock};

use crate::tail::Tail;

const CHUNK_BYTES: usize = 64 << 10;

/// The threads that copy between files and pipes.
#[derive(Default)]
pub(crate) struct Copies {
    input: Mutex<Option<Input>>,
    outputs: Mutex<Vec<JoinHandle<io::Result<()>>>>,
}

struct Input {
    file: File,
    unread: PipeReader,
    is_over: Flag,
}

impl Copies {
    /// What the program reads in place of standard input.
    pub(crate) fn input(&self) -> io::Result<OwnedFd> {
        let original = stdin().try_clone_to_owned()?;
        if is_stream(stdin()) {
            return Ok(original);
        }
        let (reader, mut writer) = io::pipe()?;
        let input = Input {
            file: original.into(),
            unread: reader.try_clone()?,
            is_over: Flag::default(),
        };
        let (file, is_over) = (input.file.try_clone()?, input.is_over.clone());
        thread::Builder::new()
            .spawn(move || copy(file, |bytes| writer.write_all(bytes), &is_over))?;
        *lock(&self.input) = Some(input);
        Ok(reader.into())
    }

    /// What the program writes to in place of `stream`. With a `tail` to keep, even a pipe is
    /// copied.
    pub(crate) fn output(
        &self,
        stream: BorrowedFd<'static>,
        tail: Option<Tail>,
    ) -> io::Result<OwnedFd> {
        if is_stream(stream) && (tail.is_none() || !is_pipe(stream)) {
            return stream.try_clone_to_owned();
        }
        let (reader, writer) = io::pipe()?;
        let write = move |bytes: &[u8]| {
            if let Some(tail) = &tail {
                tail.push(bytes);
            }
            write_all(stream, bytes)
        };
        let copy_all = move || match copy(reader, write, &Flag::default()) {
            // The program finds its own pipe closed next, as it would have found this one.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        };
        lock(&self.outputs).push(thread::Builder::new().spawn(copy_all)?);
        Ok(writer.into())
    }

    pub(crate) fn finish(&self) -> io::Result<()> {
        if let Some(input) = lock(&self.input).take() {
            // An input that cannot seek has lost those bytes, as it would to any buffered reader.
            _ = input.give_back();
        }
        let mut outcome = Ok(());
        for output in lock(&self.outputs).drain(..) {
            let broke_off = |_| Err(io::Error::other("its thread broke off"));
            outcome = outcome.and(output.join().unwrap_or_else(broke_off));
        }
        outcome
    }
}

impl Input {
    /// Leaves the file where the program stopped reading, for the next command of a script.
    fn give_back(mut self) -> io::Result<()> {
        self.is_over.set();
        let unread = io::copy(&mut self.unread, &mut io::sink())?;
        self.file.seek_relative(-unread.cast_signed())
    }
}

/// Whether both lead to the same file or pipe.
pub(crate) fn is_same_file(one: BorrowedFd<'_>, other: BorrowedFd<'_>) -> bool {
    let (Ok(one), Ok(other)) = (fstat(one), fstat(other)) else {
        return false;
    };
    !FileType::from_raw_mode(one.st_mode).is_char_device()
        && (one.st_dev, one.st_ino) == (other.st_dev, other.st_ino)
}

/// Waits for room even if another process has made `stream` non-blocking.
pub(crate) fn write_all(stream: BorrowedFd<'_>, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(stream, bytes) {
            Ok(length) => bytes = bytes.get(length..).unwrap_or_default(),
            Err(Errno::INTR | Errno::AGAIN) => {
                _ = poll(&mut [PollFd::new(&stream, PollFlags::OUT)], None);
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Whether another process is at the other end.
pub(crate) fn is_pipe(stream: BorrowedFd<'_>) -> bool {
    matches!(kind(stream), Some(FileType::Fifo | FileType::Socket))
}

fn is_stream(stream: BorrowedFd<'_>) -> bool {
    is_pipe(stream) || kind(stream) == Some(FileType::CharacterDevice)
}

fn kind(stream: BorrowedFd<'_>) -> Option<FileType> {
    Some(FileType::from_raw_mode(fstat(stream).ok()?.st_mode))
}

/// Not `io::copy`, which would splice: the pipe would then show later changes to the file.
fn copy(
    mut source: impl Read,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
    is_over: &Flag,
) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK_BYTES];
    while !is_over.is_set() {
        match source.read(&mut buffer) {
            Ok(0) => break,
            Ok(length) => write(buffer.get(..length).unwrap_or_default())?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
