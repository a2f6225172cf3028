//! Caps output as it is read.

use std::collections::VecDeque;
use std::io;

use crate::Secrets;

/// A sink that keeps the head and the tail of what is written to it, in constant memory.
#[derive(Debug)]
pub struct Clip {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// How much of each end is shown. More is kept, to recognise a secret that a cut would split.
    half: usize,
    total: u64,
}

impl Clip {
    /// A sink that keeps at most `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self {
            head: Vec::new(),
            tail: VecDeque::new(),
            half: limit / 2,
            total: 0,
        }
    }

    /// Takes in more bytes.
    pub fn push(&mut self, bytes: &[u8]) {
        let kept = self.half.saturating_add(Secrets::REACH);
        let room = if self.is_whole() {
            kept - self.head.len()
        } else {
            0
        };
        self.total += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(room));
        self.head.extend(head);
        let (_, tail) = rest.split_at(rest.len().saturating_sub(kept));
        self.tail
            .drain(..(self.tail.len() + tail.len()).saturating_sub(kept));
        self.tail.extend(tail);
    }

    /// Counts bytes that the caller passed over without reading. The tail starts again after them.
    ///
    /// The caller must read [`Secrets::REACH`] more bytes of each end than are shown.
    pub fn skip(&mut self, bytes: u64) {
        self.total += bytes;
        self.tail.clear();
    }

    /// How many bytes have come in, kept or not.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The text. If some was left out, a notice in its place says how much and gives `advice`.
    ///
    /// Text that is cut is also redacted, since nobody could recognise half of a secret later.
    pub fn finish(mut self, advice: &str, secrets: &Secrets) -> String {
        let is_whole = self.is_whole();
        let tail = self.tail.make_contiguous();
        if is_whole {
            self.head.extend(&*tail);
            if self.head.len() <= self.half * 2 {
                return String::from_utf8_lossy(&self.head).into_owned();
            }
        }
        let head = self.head.as_slice();
        let tail = if is_whole { head } else { tail };
        // A cut may fall inside a character; its pieces go with the part that is left out.
        let head_end = self.half.min(head.len());
        let head_end = (head_end.saturating_sub(3)..=head_end)
            .rfind(|&at| is_boundary(head, at))
            .unwrap_or(head_end);
        let tail_start = tail.len().saturating_sub(self.half);
        let tail_start = (tail_start..=tail_start + 3)
            .find(|&at| is_boundary(tail, at))
            .unwrap_or(tail_start);

        let left_out = self.total - (head_end + tail.len() - tail_start) as u64;
        let head = secrets.redact_part(head, 0..head_end);
        let tail = secrets.redact_part(tail, tail_start..tail.len());
        let head = String::from_utf8_lossy(&head);
        let tail = String::from_utf8_lossy(&tail);
        format!("{head}\n[{left_out} bytes left out: {advice}]\n{tail}")
    }

    fn is_whole(&self) -> bool {
        self.total == (self.head.len() + self.tail.len()) as u64
    }
}

/// Whether a character of UTF-8 can start at `at`.
fn is_boundary(text: &[u8], at: usize) -> bool {
    text.get(at).is_none_or(|byte| byte & 0xc0 != 0x80)
}

impl io::Write for Clip {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
