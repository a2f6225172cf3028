//! Finds what one edit of `file_edit` replaces.

use std::io;
use std::ops::Range;

use memchr::memmem::{self, Finder};

use crate::marks::line_number;
use crate::nearest;
use crate::request::Replacement;

/// A range of a text, and what to put there.
pub(crate) type Splice<'a> = (Range<usize>, &'a str);

/// One edit, with its new text in both kinds of line end.
pub(crate) struct Edit<'a> {
    replacement: &'a Replacement,
    new_with_crlf: String,
}

impl<'a> Edit<'a> {
    pub(crate) fn new(replacement: &'a Replacement) -> Self {
        Self {
            replacement,
            new_with_crlf: replacement.new.replace("\r\n", "\n").replace('\n', "\r\n"),
        }
    }

    /// Where `old` lies in `text`, in order, and what to put there.
    ///
    /// Unless `old` spells out a carriage return, its line ends match CRLF too, and `new` gets
    /// those of the line that it goes into.
    pub(crate) fn locate(&self, text: &[u8]) -> io::Result<Vec<Splice<'_>>> {
        let Replacement {
            old,
            new,
            replace_all,
        } = self.replacement;
        if old.is_empty() {
            return Err(io::Error::other(
                "old is empty; give the text to replace, or use file_write",
            ));
        }
        let plain = Plain::new(text, old.contains('\r'));
        let starts: Vec<usize> = if *replace_all == Some(true) {
            memmem::find_iter(&plain.text, old).collect()
        } else {
            only_match(&plain.text, old)?.into_iter().collect()
        };
        if starts.is_empty() {
            return Err(missing(text, old));
        }
        let splices = starts.into_iter().map(|start| {
            let range = plain.in_original(start)..plain.in_original(start + old.len());
            if plain.uses_crlf(start) {
                (range, self.new_with_crlf.as_str())
            } else {
                (range, new.as_str())
            }
        });
        Ok(splices.collect())
    }
}

/// A text with LF for each CRLF.
#[derive(Default)]
struct Plain {
    text: Vec<u8>,
    line_ends: Vec<usize>,
    /// The line ends that were CRLF.
    shortened: Vec<usize>,
}

impl Plain {
    fn new(original: &[u8], keep_crlf: bool) -> Self {
        let mut plain = Self::default();
        for line in original.split_inclusive(|&byte| byte == b'\n') {
            match line.strip_suffix(b"\r\n").filter(|_| !keep_crlf) {
                Some(content) => {
                    plain.text.extend_from_slice(content);
                    plain.shortened.push(plain.text.len());
                    plain.text.push(b'\n');
                }
                None => plain.text.extend_from_slice(line),
            }
            if line.ends_with(b"\n") {
                plain.line_ends.push(plain.text.len() - 1);
            }
        }
        plain
    }

    /// A position at a line end comes before its CR, so that the CR stays with its LF.
    fn in_original(&self, position: usize) -> usize {
        position + self.shortened.partition_point(|&end| end < position)
    }

    /// Whether the line at `position`, or the one before a last line with no end, ended in CRLF.
    fn uses_crlf(&self, position: usize) -> bool {
        let line = self.line_ends.partition_point(|&end| end < position);
        let end = self.line_ends.get(line).or(self.line_ends.last());
        end.is_some_and(|end| self.shortened.binary_search(end).is_ok())
    }
}

fn only_match(text: &[u8], old: &str) -> io::Result<Option<usize>> {
    let finder = Finder::new(old);
    let Some(first) = finder.find(text) else {
        return Ok(None);
    };
    // From the next byte, so that an overlapping match counts too.
    let Some(gap) = text.get(first + 1..).and_then(|rest| finder.find(rest)) else {
        return Ok(Some(first));
    };
    let [one, two] = [first, first + 1 + gap].map(|at| line_number(text, at));
    Err(io::Error::other(format!(
        "old occurs more than once (lines {one} and {two}); add some of the text around it, or \
         set replace_all"
    )))
}

fn missing(text: &[u8], old: &str) -> io::Error {
    if !old.is_ascii() && str::from_utf8(text).is_err() {
        return io::Error::other(
            "old does not occur in it, and its encoding is not UTF-8; keep old and new to ASCII",
        );
    }
    io::Error::other(match nearest::describe(text, old) {
        Some(nearest) => format!("old does not occur in it; copy the text exactly. {nearest}"),
        None => "old does not occur in it; read the file, and copy the text exactly".into(),
    })
}

#[cfg(test)]
mod tests {
    fn replace(text: &[u8], old: &str, new: &str) -> std::io::Result<Vec<u8>> {
        let replacement = super::Replacement {
            old: old.into(),
            new: new.into(),
            replace_all: None,
        };
        let edit = super::Edit::new(&replacement);
        let (range, new) = edit.locate(text)?.remove(0);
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
