//! Finds private keys by their shape, in any text: also inside JSON, a diff or numbered lines.

use std::ops::Range;

use memchr::memmem;

use crate::words::{part, runs, seek};

/// What stands just before the body of a key in PEM, PGP's armour and PuTTY's format.
const HEADERS: [&str; 3] = [
    "PRIVATE KEY-----",
    "PRIVATE KEY BLOCK-----",
    "Private-Lines:",
];
const FOOTERS: [&str; 2] = ["-----END", "Private-MAC"];
const AGE_PREFIX: &str = "AGE-SECRET-KEY-1";

/// Each line of a body but the last is at least this long, and no word in source code is.
const MIN_LINE_BYTES: usize = 40;
/// Between a header and a body, or two of its lines, there may be this much else.
const MAX_GAP_BYTES: usize = 160;
const MAX_KEY_BYTES: usize = 16 << 10;

/// Each line of each key's body.
pub(crate) fn private_keys(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for header in HEADERS {
        let mut covered = 0;
        for at in memmem::find_iter(text, header) {
            let ends_a_key =
                memmem::find(part(text, at.saturating_sub(20)..at), b"-END ").is_some();
            if at >= covered && !ends_a_key {
                let lines = body(text, at + header.len());
                covered = lines.last().map_or(covered, |line| line.end);
                found.extend(lines);
            }
        }
    }
    for at in memmem::find_iter(text, AGE_PREFIX) {
        let start = at + AGE_PREFIX.len();
        let end = seek(part(text, 0..text.len().min(start + 128)), start, |byte| {
            !byte.is_ascii_alphanumeric()
        });
        found.extend((end - start >= MIN_LINE_BYTES).then_some(start..end));
    }
    found
}

/// Where a key's body stops, if its footer is still to come. Only that tells its short last line
/// from other text.
pub(crate) fn unfinished_key(text: &[u8]) -> Option<usize> {
    let end = private_keys(text).iter().map(|line| line.end).max()?;
    let rest = part(text, end..text.len());
    let has_footer = FOOTERS
        .iter()
        .any(|footer| memmem::find(rest, footer.as_bytes()).is_some());
    (!has_footer && rest.len() <= MAX_GAP_BYTES + MIN_LINE_BYTES).then_some(end)
}

fn body(text: &[u8], start: usize) -> Vec<Range<usize>> {
    let mut lines: Vec<Range<usize>> = Vec::new();
    let mut short_lines = Vec::new();
    let rest = part(text, start..text.len().min(start + MAX_KEY_BYTES));
    for run in runs(rest, |byte| {
        byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
    }) {
        let mut line = start + run.start..start + run.end;
        if line.start - lines.last().map_or(start, |last| last.end) > MAX_GAP_BYTES {
            break;
        }
        let around = part(
            text,
            line.start.saturating_sub(5)..text.len().min(line.start + 11),
        );
        if FOOTERS
            .iter()
            .any(|footer| memmem::find(around, footer.as_bytes()).is_some_and(|at| at <= 5))
        {
            // Line numbers and the like may stand before the last line, which is the longest of
            // what is left.
            let last = short_lines.into_iter().max_by_key(Range::len);
            lines.extend(last.filter(|last| !lines.is_empty() && last.len() >= 4));
            break;
        }
        // The letter of an escaped line end is no part of the key.
        if matches!(part(text, line.start - 1..line.start + 1), b"\\n" | b"\\r") {
            line.start += 1;
        }
        if line.len() >= MIN_LINE_BYTES {
            lines.push(line);
            short_lines.clear();
        } else {
            short_lines.push(line);
        }
    }
    lines
}
