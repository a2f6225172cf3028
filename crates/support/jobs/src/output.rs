//! A job's output between two reads: bounded, and redacted across every cut.

use std::collections::VecDeque;

use tollgate_text::Secrets;

/// The last line of a private key may lie 16 KiB after the header that it is recognised by.
const CONTEXT_BYTES: usize = (16 << 10) + Secrets::REACH;
/// A shorter start of a secret gives nothing away, and would hold back ordinary text.
const MIN_START_BYTES: usize = 4;
const MAX_LATEST_BYTES: usize = 16 << 10;

/// Says where in some bytes a secret may have begun that has not ended.
type Unfinished<'a> = &'a dyn Fn(&[u8]) -> Option<usize>;

/// One of a job's two streams.
#[derive(Debug, Clone, Copy)]
#[expect(clippy::exhaustive_enums, reason = "a process has just these two")]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// The end of one stream. It goes back further than a read does, so that a secret which began in
/// an earlier read, or in bytes that were dropped, is still recognised.
#[derive(Clone)]
pub(crate) struct Unread {
    bytes: VecDeque<u8>,
    keep_bytes: usize,
    total: u64,
    /// How far it has been read.
    read: u64,
}

impl Unread {
    pub(crate) fn new(keep_bytes: usize) -> Self {
        Self {
            bytes: VecDeque::new(),
            keep_bytes,
            total: 0,
            read: 0,
        }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        self.bytes.extend(bytes);
        let kept = self.keep_bytes.saturating_add(CONTEXT_BYTES);
        self.bytes.drain(..self.bytes.len().saturating_sub(kept));
    }

    pub(crate) fn total(&self) -> u64 {
        self.total
    }

    pub(crate) fn waiting(&self) -> u64 {
        self.total - self.read
    }

    pub(crate) fn latest(&self) -> String {
        let start = self.bytes.len().saturating_sub(MAX_LATEST_BYTES);
        let bytes: Vec<u8> = self.bytes.range(start..).copied().collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The unread text up to `limit`, a place in the stream. While more may come, `unfinished` says
    /// where a secret may have begun, and that part waits.
    pub(crate) fn take(
        &mut self,
        limit: u64,
        secrets: &Secrets,
        unfinished: Option<Unfinished<'_>>,
    ) -> String {
        let bytes = &*self.bytes.make_contiguous();
        let offset = self.total - bytes.len() as u64;
        let place = |at: u64| usize::try_from(at.saturating_sub(offset)).unwrap_or(usize::MAX);
        let mut start = place(self.read).max(bytes.len().saturating_sub(self.keep_bytes));
        if offset + start as u64 > self.read {
            let rest = bytes.iter().skip(start).take(3);
            start += rest.take_while(|byte| is_continuation(**byte)).count();
        }
        let mut end = place(limit).min(bytes.len());
        if let Some(unfinished) = unfinished {
            let begun = [unfinished(bytes), unfinished_value(bytes, secrets)];
            end = begun.into_iter().flatten().fold(end, usize::min);
            end = whole_characters(bytes.get(..end).unwrap_or_default());
        }
        let end = end.max(start);
        let mut text = match offset + start as u64 - self.read {
            0 => String::new(),
            dropped => format!(
                "[{dropped} bytes left out: read sooner, or raise sandbox.keep_output_bytes]\n"
            ),
        };
        if start < end {
            text += &String::from_utf8_lossy(&secrets.redact_part(bytes, start..end));
        }
        self.read = offset + end as u64;
        text
    }
}

/// Where `text` ends in the start of one of the values, such as the provider's key.
fn unfinished_value(text: &[u8], secrets: &Secrets) -> Option<usize> {
    let begun = |value: String| {
        let starts = (MIN_START_BYTES..value.len()).rev();
        let mut starts = starts.filter_map(|length| value.as_bytes().get(..length));
        let start = starts.find(|start| text.ends_with(start))?;
        Some(text.len() - start.len())
    };
    secrets.values().into_iter().filter_map(begun).min()
}

/// The length of `text` without a character that is cut off at its end.
fn whole_characters(text: &[u8]) -> usize {
    let last = (text.len().saturating_sub(3)..text.len())
        .rfind(|&at| text.get(at).is_some_and(|byte| !is_continuation(*byte)));
    let is_cut = |at: &usize| {
        let decoded = str::from_utf8(text.get(*at..).unwrap_or_default());
        decoded.is_err_and(|error| error.error_len().is_none())
    };
    last.filter(is_cut).unwrap_or(text.len())
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "sk-0123456789abcdef";

    /// Reads after each piece, and once more at the end.
    fn reads(keep_bytes: usize, pieces: &[&[u8]]) -> String {
        let secrets = Secrets::new([SECRET.into()]);
        let mut unread = Unread::new(keep_bytes);
        let mut text = String::new();
        for piece in pieces {
            unread.push(piece);
            text += &unread.take(u64::MAX, &secrets, Some(&|_| None));
        }
        text + &unread.take(u64::MAX, &secrets, None)
    }

    #[test]
    fn no_cut_between_reads_shows_a_secret_or_breaks_a_character() {
        let line = format!("é→😀 {SECRET} done");
        for cut in 0..=line.len() {
            let (first, second) = line.as_bytes().split_at(cut);
            let text = reads(1024, &[first, second]);
            let shown = text.strip_prefix("é→😀 ").unwrap();
            let start = shown.strip_suffix("[redacted] done").unwrap();
            assert!(start.len() < MIN_START_BYTES, "{cut}: {text}");
        }
    }

    #[test]
    fn a_secret_that_dropped_output_cuts_is_still_redacted() {
        let text = reads(
            12,
            &[format!("{}{SECRET} end", "x".repeat(100_000)).as_bytes()],
        );
        assert!(text.starts_with("[100011 bytes left out"), "{text}");
        assert!(text.ends_with("]\n[redacted] end"), "{text}");
    }
}
