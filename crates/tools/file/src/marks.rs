//! Works out which secret each `[redacted]` in a new text stands for, from the text around it.

use std::io;
use std::ops::Range;

use memchr::memmem;
use tollgate_text::Secrets;

const MARK: &str = Secrets::MARK;
/// Every new mark is compared with every old one, so their number is bounded.
const MAX_MARKS: usize = 512;
/// Enough to tell the lines of a large private key apart.
const MAX_CONTEXT_PIECES: usize = 256;

/// The marks in one range of a text.
pub(crate) struct Marks<'a> {
    text: &'a [u8],
    /// The whole text, cut after each line and each mark, and trimmed.
    pieces: Vec<&'a [u8]>,
    marks: Vec<Mark>,
}

struct Mark {
    position: usize,
    /// The piece that ends with it, and so holds its name.
    piece: usize,
}

impl<'a> Marks<'a> {
    pub(crate) fn find(text: &'a [u8], range: Range<usize>) -> io::Result<Self> {
        let mut pieces = Vec::new();
        let mut marks = Vec::new();
        let mut position = 0;
        for mut line in text.split_inclusive(|&byte| byte == b'\n') {
            while let Some(at) = memmem::find(line, MARK.as_bytes()) {
                if range.start <= position + at && position + at + MARK.len() <= range.end {
                    marks.push(Mark {
                        position: position + at,
                        piece: pieces.len(),
                    });
                }
                let (piece, rest) = line.split_at(at + MARK.len());
                pieces.push(piece.trim_ascii());
                position += piece.len();
                line = rest;
            }
            pieces.push(line.trim_ascii());
            position += line.len();
        }
        check_count(marks.len())?;
        Ok(Self {
            text,
            pieces,
            marks,
        })
    }

    pub(crate) fn positions(&self) -> impl Iterator<Item = usize> {
        self.marks.iter().map(|mark| mark.position)
    }

    /// The pieces up to and with `mark`, and those after it.
    fn around(&self, mark: &Mark) -> (&[&'a [u8]], &[&'a [u8]]) {
        self.pieces.split_at(mark.piece + 1)
    }
}

/// Fails if one change has too many marks to give each its value back.
pub(crate) fn check_count(marks: usize) -> io::Result<()> {
    if marks > MAX_MARKS {
        return Err(io::Error::other(format!(
            "it has over {MAX_MARKS} of {MARK}; change less, with file_edit"
        )));
    }
    Ok(())
}

/// For each of the `new` marks, the index of the `old` one that it stands for. `values` are those
/// of the old marks.
pub(crate) fn origins(
    old: &Marks<'_>,
    values: &[&[u8]],
    new: &Marks<'_>,
) -> io::Result<Vec<usize>> {
    let mut origins = Vec::new();
    for mark in &new.marks {
        let unused = candidates(old, values, new.around(mark))
            .into_iter()
            .find(|index| !origins.contains(index));
        origins.push(unused.ok_or_else(|| {
            io::Error::other(format!(
                "{MARK} stands for a hidden value, and it is not clear for which on line {}, so \
                 the real one would \
                 be lost; use file_edit, and leave {MARK} out of old and new",
                line_number(new.text, mark.position)
            ))
        })?);
    }
    Ok(origins)
}

/// The old marks that fit between `before` and `after`. There are none unless they all stand for
/// one value.
fn candidates(
    old: &Marks<'_>,
    values: &[&[u8]],
    (before, after): (&[&[u8]], &[&[u8]]),
) -> Vec<usize> {
    let mut fits = Vec::new();
    for (index, mark) in old.marks.iter().enumerate() {
        let (old_before, old_after) = old.around(mark);
        let same_before = count_same(old_before.iter().rev(), before.iter().rev());
        if same_before > 0 {
            fits.push((
                index,
                same_before,
                count_same(old_after.iter(), after.iter()),
            ));
        }
    }
    let agree = |fits: &[(usize, usize, usize)]| {
        fits.array_windows()
            .all(|[(one, ..), (other, ..)]| values.get(*one) == values.get(*other))
    };
    if !agree(&fits) {
        // One name has several values, as in two sections. The text on both sides must then point
        // to the same one.
        let best = fits.iter().fold((0, 0), |best, &(_, before, after)| {
            (best.0.max(before), best.1.max(after))
        });
        fits.retain(|&(_, before, after)| (before, after) == best);
    }
    if agree(&fits) {
        fits.into_iter().map(|(index, ..)| index).collect()
    } else {
        Vec::new()
    }
}

fn count_same<T: PartialEq>(one: impl Iterator<Item = T>, other: impl Iterator<Item = T>) -> usize {
    one.zip(other)
        .take(MAX_CONTEXT_PIECES)
        .take_while(|(one, other)| one == other)
        .count()
}

pub(crate) fn line_number(text: &[u8], position: usize) -> usize {
    memchr::memchr_iter(b'\n', text)
        .take_while(|&end| end < position)
        .count()
        + 1
}
