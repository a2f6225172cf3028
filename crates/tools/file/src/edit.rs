//! The one replacement that `file_edit` makes.

use std::io;
use std::ops::Range;

use memchr::memmem::{self, Finder};

/// Where the single occurrence of `old` lies in `text`, and what to put there.
///
/// Unless `old` spells out a carriage return, its line ends match CRLF too, and `new` gets those of
/// the file.
pub(crate) fn locate(text: &[u8], old: &str, new: &str) -> io::Result<(Range<usize>, String)> {
    if old.is_empty() {
        return Err(io::Error::other(
            "old is empty; give the text to replace, or use file_write",
        ));
    }
    let literal = old.contains('\r');
    let counts = |&index: &usize| literal || text.get(index..index + 2) != Some(b"\r\n");
    let positions = || (0..text.len()).filter(counts);
    let plain: Vec<u8> = positions()
        .filter_map(|index| text.get(index).copied())
        .collect();
    let start = only_match(&plain, old)?;

    // Each end is put just after the byte before it, so that a CR stays with its LF.
    let place = |index: usize| {
        index
            .checked_sub(1)
            .and_then(|before| positions().nth(before))
            .map_or(0, |at| at + 1)
    };
    let range = place(start)..place(start + old.len());
    let new = if !literal && uses_crlf(text, range.start) {
        new.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        new.into()
    };
    Ok((range, new))
}

fn only_match(text: &[u8], old: &str) -> io::Result<usize> {
    let finder = Finder::new(old);
    let missing = || {
        io::Error::other(if old.is_ascii() || str::from_utf8(text).is_ok() {
            "old does not occur in it; read the file, and copy the text exactly"
        } else {
            "old does not occur in it, and its encoding is not UTF-8; keep old and new to ASCII"
        })
    };
    let first = finder.find(text).ok_or_else(missing)?;
    // From the next byte, so that an overlapping match counts too.
    match text.get(first + 1..).and_then(|rest| finder.find(rest)) {
        None => Ok(first),
        Some(gap) => {
            let [one, two] = [first, first + 1 + gap].map(|at| {
                memmem::find_iter(text, "\n")
                    .take_while(|&end| end < at)
                    .count()
                    + 1
            });
            Err(io::Error::other(format!(
                "old occurs more than once (lines {one} and {two}); add some of the text around it"
            )))
        }
    }
}

/// Whether the line at `position`, or the one before a last line with no end, ends in CRLF.
fn uses_crlf(text: &[u8], position: usize) -> bool {
    let end = memchr::memchr_iter(b'\n', text)
        .find(|&end| end >= position)
        .or_else(|| memchr::memrchr(b'\n', text));
    end.and_then(|end| text.get(..end))
        .is_some_and(|line| line.ends_with(b"\r"))
}

#[cfg(test)]
mod tests {
    fn replace(text: &[u8], old: &str, new: &str) -> std::io::Result<Vec<u8>> {
        let (range, new) = super::locate(text, old, new)?;
        Ok([&text[..range.start], new.as_bytes(), &text[range.end..]].concat())
    }

    #[test]
    fn only_the_match_changes() {
        for (text, old, new, result) in [
            (
                "\u{feff}red\r\ngreen\r\n",
                "red\ngreen",
                "red\nblue",
                "\u{feff}red\r\nblue\r\n",
            ),
            ("a\r\nb\r\n", "a", "x\ny", "x\r\ny\r\nb\r\n"),
            ("a\r\nb\r\n", "\nb", "", "a\r\n"),
            ("a\r\nb\r\n", "a\n", "", "b\r\n"),
            ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
            ("a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"),
            ("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"),
            ("a\rb\n", "b", "雪", "a\r雪\n"),
        ] {
            assert_eq!(
                replace(text.as_bytes(), old, new).unwrap(),
                result.as_bytes(),
                "{text:?} {old:?}"
            );
        }
        assert_eq!(
            replace(b"caf\xe9 one", "one", "two").unwrap(),
            b"caf\xe9 two"
        );
    }

    #[test]
    fn anything_but_one_match_is_refused() {
        let refusal = |text: &str, old| replace(text.as_bytes(), old, "").unwrap_err().to_string();
        assert!(refusal("a\nb\r\na\r\nb\n", "a\nb").contains("lines 1 and 3"));
        assert!(refusal("aaa", "aa").contains("more than once"));
        assert!(refusal("abc", "x").contains("does not occur"));
        assert!(refusal("", "").contains("old is empty"));
    }
}
