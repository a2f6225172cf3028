//! Input that is piped in beside a prompt.

use std::io::{self, Read};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, fstat};
use rustix::io::retry_on_intr;
use rustix::stdio::stdin;
use tollgate_kernel::{Cancel, Error};

use super::input::Stdin;
use super::output::note;

const MAX_BYTES: usize = 4 << 20;
/// Many programs hand their children a pipe that they never write to or close.
const SILENCE: Duration = Duration::from_secs(3);

/// All of standard input, however long it takes.
pub(crate) fn read() -> Result<String, Error> {
    read_to_end(true).and_then(text).map_err(unreadable)
}

/// The same if standard input is a file or a pipe that soon has something to say. Otherwise it is
/// empty.
pub(crate) fn read_if_any() -> Result<String, Error> {
    let kind = fstat(stdin()).map(|status| FileType::from_raw_mode(status.st_mode));
    if !matches!(
        kind,
        Ok(FileType::Fifo | FileType::Socket | FileType::RegularFile)
    ) {
        return Ok(String::new());
    }
    if !is_ready().map_err(unreadable)? {
        note(&format!(
            "Standard input was silent for {} s, so the prompt goes without it. \
            Add the argument - to wait for it, or </dev/null to skip this wait.",
            SILENCE.as_secs()
        ));
        return Ok(String::new());
    }
    read_to_end(false).and_then(text).map_err(unreadable)
}

/// Input that has begun is never cut short. Unless the person `expects_wait`, they are told once of
/// a pause.
fn read_to_end(mut expects_wait: bool) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut buffer = vec![0; 64 << 10];
    while bytes.len() <= MAX_BYTES {
        if !expects_wait && !is_ready()? {
            note("Standard input has paused. Waiting for its end.");
            expects_wait = true;
        }
        match Stdin(Cancel::default()).read(&mut buffer)? {
            0 => return Ok(bytes),
            length => bytes.extend(buffer.iter().take(length)),
        }
    }
    Err(io::Error::other(format!(
        "it is over the limit of {} MiB; \
        pipe less, or save it in the workspace and name the file",
        MAX_BYTES >> 20
    )))
}

/// Whether input, or its end, arrives within [`SILENCE`].
fn is_ready() -> io::Result<bool> {
    let limit = Timespec::try_from(SILENCE).map_err(io::Error::other)?;
    Ok(retry_on_intr(|| poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], Some(&limit)))? > 0)
}

/// A diff or a log may well hold a line in an older encoding, which must not cost the rest.
fn text(bytes: Vec<u8>) -> io::Result<String> {
    if bytes.contains(&0) {
        return Err(io::Error::other(
            "it is binary or UTF-16; pipe text in UTF-8",
        ));
    }
    Ok(tollgate_text::without_bom(&String::from_utf8_lossy(&bytes)).into())
}

fn unreadable(error: io::Error) -> Error {
    Error::new(format!("cannot use standard input: {error}"))
}
