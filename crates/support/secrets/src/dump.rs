//! Finds known values in the output of `xxd`, `hexdump` and `od`, where an offset and often a
//! column of text stand between the parts of a value.

use std::ops::Range;

use memchr::memmem;

use crate::matcher::{Extent, Matcher};
use crate::spans::lines_of;
use crate::words::{part, seek};

const OFFSET_DIGITS: Range<usize> = 6..9;

/// Each row that shows a byte of a value, less its offset.
pub(crate) fn in_dumps(text: &[u8], matcher: &Matcher) -> Vec<Range<usize>> {
    let mut data = Vec::new();
    // Where each row's data ends in `data`, and where the row is in `text`.
    let mut rows = Vec::new();
    for line in lines_of(text, 0..text.len()) {
        let row = part(text, line.clone());
        let digits = seek(row, 0, |byte| !byte.is_ascii_hexdigit());
        if !OFFSET_DIGITS.contains(&digits) {
            continue;
        }
        let cells = match part(row, digits..row.len()) {
            [b':', b' ', rest @ ..] => before(rest, "  ").to_owned(),
            [b' ', rest @ ..] => in_order(before(before(rest, "  |"), "  >")),
            _ => continue,
        };
        // A line of a log or of `git blame` starts with such digits too.
        let is_cell = |cell: &[u8]| cell.len() <= 3 || cell.iter().all(u8::is_ascii_hexdigit);
        if !cells.split(|byte| *byte == b' ').all(is_cell) {
            continue;
        }
        data.extend(cells);
        data.push(b' ');
        rows.push((data.len(), line.start + digits + 1..line.end));
    }
    let row_at = |place: usize| rows.partition_point(|(end, _)| *end <= place);
    matcher
        .find(&data, Extent::Whole)
        .into_iter()
        .filter_map(|found| rows.get(row_at(found.start)..=row_at(found.end - 1)))
        .flatten()
        .map(|(_, row)| row.clone())
        .collect()
}

/// The data of a row, without the column of text that `mark` starts. `od -c` has no such column,
/// and may show the mark as data.
fn before<'a>(row: &'a [u8], mark: &str) -> &'a [u8] {
    let data = part(row, 0..memmem::find(row, mark.as_bytes()).unwrap_or(0));
    let has_hex = data.trim_ascii_start().get(..2);
    if has_hex.is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit)) {
        data
    } else {
        row
    }
}

/// Plain `hexdump` and `od -x` show two bytes as one number, with the second byte first.
fn in_order(row: &[u8]) -> Vec<u8> {
    let mut row = row.to_owned();
    for word in row.split_mut(|byte| *byte == b' ') {
        if word.len() == 4 {
            word.rotate_left(2);
        }
    }
    row
}
