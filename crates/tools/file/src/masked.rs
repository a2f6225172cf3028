//! Streams a file's text with its secrets masked. Pages, cuts and searches all come after this.

use std::io::{self, Cursor, Read};

use cap_std::fs::File;
use tollgate_kernel::Cancel;
use tollgate_secrets::{MAX_FILE_BYTES, mask};
use tollgate_text::Secrets;

use crate::masking::Mask;
use crate::text::Text;

/// How much is looked at on each side of a chunk. The last line of a private key may lie 16 KiB
/// after its header.
pub(crate) const CONTEXT_BYTES: usize = (16 << 10) + Secrets::REACH;
const CHUNK_BYTES: usize = 96 << 10;

pub(crate) struct Masked<'a> {
    text: Text<'a>,
    mask: &'a Mask<'a>,
    /// The current chunk, unmasked, with its context.
    window: Vec<u8>,
    /// Where in the window the text that is still to come starts.
    next: usize,
    at_end: bool,
    ready: Cursor<Vec<u8>>,
}

impl<'a> Masked<'a> {
    pub(crate) fn new(text: Text<'a>, mask: &'a Mask<'a>) -> Self {
        Self {
            text,
            mask,
            window: Vec::new(),
            next: 0,
            at_end: false,
            ready: Cursor::default(),
        }
    }

    /// Takes the text from byte `start` of the file, and uses its first [`CONTEXT_BYTES`] only as
    /// context.
    pub(crate) fn from_middle(
        file: &'a File,
        start: u64,
        mask: &'a Mask<'a>,
        cancel: &'a Cancel,
    ) -> io::Result<Self> {
        Ok(Self {
            next: CONTEXT_BYTES,
            ..Self::new(Text::new(file, start, cancel)?, mask)
        })
    }

    /// Passes over up to `wanted` lines without the cost of masking them, and counts them. Call it
    /// before any read.
    pub(crate) fn skip_lines(&mut self, wanted: u64) -> io::Result<u64> {
        let mut count = 0;
        let mut in_line = false;
        while count < wanted {
            let end = self.fill_window()?;
            let chunk = self.window.get(self.next..end).unwrap_or_default();
            if chunk.is_empty() {
                break;
            }
            let line_end = memchr::memchr(b'\n', chunk);
            self.next += line_end.map_or(chunk.len(), |at| at + 1);
            in_line = line_end.is_none();
            count += u64::from(!in_line);
        }
        Ok(count + u64::from(in_line))
    }

    /// Reads on if the chunk is used up, and returns where in the window the chunk ends.
    fn fill_window(&mut self) -> io::Result<usize> {
        if !self.at_end && self.next + CONTEXT_BYTES >= self.window.len() {
            let done = self.next.saturating_sub(CONTEXT_BYTES);
            self.window.drain(..done);
            self.next -= done;
            let is_whole = self.mask.is_secret_file();
            let wanted = if is_whole {
                MAX_FILE_BYTES + 1
            } else {
                (CHUNK_BYTES + CONTEXT_BYTES) as u64
            };
            let count = (&mut self.text)
                .take(wanted)
                .read_to_end(&mut self.window)?;
            self.at_end = (count as u64) < wanted;
            if is_whole && !self.at_end {
                let cause = format!(
                    "its name marks it as a file of secrets, and over {MAX_FILE_BYTES} bytes"
                );
                return Err(io::Error::other(format!("{cause} they cannot be masked")));
            }
        }
        Ok(self.window.len() - if self.at_end { 0 } else { CONTEXT_BYTES })
    }

    fn mask_chunk(&mut self) -> io::Result<Vec<u8>> {
        let mut end = self.fill_window()?;
        let start = self.next;
        if start >= end {
            return Ok(Vec::new());
        }
        let mut inside = Vec::new();
        for span in self.mask.spans(&self.window) {
            if span.end > start && span.start < end {
                // The chunk takes in a secret that it would split, so that it gets one mark.
                end = end.max(span.end);
                inside.push(span.start.saturating_sub(start)..span.end - start);
            }
        }
        self.next = end;
        Ok(mask(
            self.window.get(start..end).unwrap_or_default(),
            &inside,
        ))
    }
}

impl Read for Masked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.position() == self.ready.get_ref().len() as u64 {
            self.ready = Cursor::new(self.mask_chunk()?);
        }
        self.ready.read(buffer)
    }
}
