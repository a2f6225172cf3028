//! Finds the secrets in git's diffs of secret files. They show values that the workspace no longer
//! holds.

use std::ops::Range;
use std::path::Path;

use crate::format::Format;
use crate::spans::{self, lines_of};
use crate::words::part;

const HEADER: &str = "diff --git ";
/// What each line of a hunk starts with.
const HUNK_MARKS: &[u8] = b"@+- \\";

pub(crate) fn in_diffs(text: &[u8]) -> Vec<Range<usize>> {
    let mut bounds: Vec<usize> = memchr::memmem::find_iter(text, HEADER).collect();
    bounds.push(text.len());
    let mut found = Vec::new();
    for &[start, end] in bounds.array_windows() {
        let mut lines = lines_of(text, start..end);
        let Some(format) = format_named_in(part(text, lines.next().unwrap_or_default())) else {
            continue;
        };
        let hunks = lines
            .skip_while(|line| !part(text, line.clone()).starts_with(b"@@"))
            .take_while(|line| {
                text.get(line.start)
                    .is_some_and(|mark| HUNK_MARKS.contains(mark))
            });
        for line in hunks {
            let content = line.start + 1;
            for secret in spans::find(Some(format), part(text, content..line.end)) {
                found.push(content + secret.value.start..content + secret.value.end);
            }
        }
    }
    found
}

/// The format of the first secret file that a diff's header names.
fn format_named_in(header: &[u8]) -> Option<Format> {
    let header = String::from_utf8_lossy(header);
    let mut names = header.split(' ').skip(2);
    names.find_map(|name| Format::of(Path::new(name.trim_matches('"'))))
}
