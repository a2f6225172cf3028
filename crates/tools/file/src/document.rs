//! A whole file as the model sees it, and how a change to that view becomes a change to the real
//! text.

use std::io;
use std::ops::Range;

use tollgate_text::Secrets;

use crate::marks::{self, Marks};
use crate::masking::{self, Hidden, Mask};

const MARK: &str = Secrets::MARK;

pub(crate) struct Document<'a> {
    mask: Mask<'a>,
    text: Vec<u8>,
    hidden: Vec<Hidden>,
    spans: Vec<Range<usize>>,
    /// The text with each span masked.
    pub(crate) view: Vec<u8>,
}

/// A document after a change.
pub(crate) struct Revision {
    pub(crate) text: Vec<u8>,
    pub(crate) view: Vec<u8>,
}

/// Part of a new text.
enum Part<'a> {
    /// These bytes of the old text.
    Kept(Range<usize>),
    New(&'a [u8]),
}

impl<'a> Document<'a> {
    pub(crate) fn new(text: Vec<u8>, mask: Mask<'a>) -> Self {
        let hidden = mask.hidden(&text);
        let spans = masking::spans(&hidden);
        let view = tollgate_secrets::mask(&text, &spans);
        Self {
            mask,
            text,
            hidden,
            spans,
            view,
        }
    }

    /// Puts `new` in place of this `range` of the view. A mark in `new` gets back the value that it
    /// stands for.
    pub(crate) fn replace(&self, range: Range<usize>, new: &str) -> io::Result<Revision> {
        let view = [
            part(&self.view, 0..range.start),
            new.as_bytes(),
            part(&self.view, range.end..self.view.len()),
        ];
        let view = view.concat();
        let replaced = self.in_text(range.clone())?;
        let mut parts = vec![Part::Kept(0..replaced.start)];
        let mut next = range.start;
        for (at, value) in
            self.restored(range.clone(), &view, range.start..range.start + new.len())?
        {
            parts.extend([Part::New(part(&view, next..at)), Part::Kept(value)]);
            next = at + MARK.len();
        }
        parts.extend([
            Part::New(part(&view, next..range.start + new.len())),
            Part::Kept(replaced.end..self.text.len()),
        ]);
        let text = self.join(&parts)?;
        self.check_encoding(new, &text)?;
        Ok(Revision { text, view })
    }

    /// Where each mark in the `new` range of `view` lies, and its value in the old text.
    fn restored(
        &self,
        old: Range<usize>,
        view: &[u8],
        new: Range<usize>,
    ) -> io::Result<Vec<(usize, Range<usize>)>> {
        // In an ordinary file the word is only text, as in a page about redaction.
        if self.spans.is_empty() && !self.mask.is_secret_file() {
            return Ok(Vec::new());
        }
        let new = Marks::find(view, new)?;
        if new.positions().next().is_none() {
            return Ok(Vec::new());
        }
        let old = Marks::find(&self.view, old)?;
        let places: Vec<Range<usize>> = old
            .positions()
            .map(|at| self.in_text(at..at + MARK.len()))
            .collect::<io::Result<_>>()?;
        let values: Vec<&[u8]> = places
            .iter()
            .map(|place| part(&self.text, place.clone()))
            .collect();
        let origins = marks::origins(&old, &values, &new)?;
        Ok(new
            .positions()
            .zip(
                origins
                    .into_iter()
                    .filter_map(|origin| places.get(origin).cloned()),
            )
            .collect())
    }

    /// The bytes of the text that this range of the view stands for.
    fn in_text(&self, range: Range<usize>) -> io::Result<Range<usize>> {
        let locate = |position: usize| {
            let mut in_view = 0;
            let mut in_text = 0;
            for span in &self.spans {
                let mark = in_view + span.start - in_text;
                if position <= mark {
                    break;
                }
                in_view = mark + MARK.len();
                in_text = span.end;
            }
            let split = || {
                io::Error::other(format!(
                    "old covers part of a {MARK}; take in all of it, or none"
                ))
            };
            position
                .checked_sub(in_view)
                .map(|rest| in_text + rest)
                .ok_or_else(split)
        };
        Ok(locate(range.start)?..locate(range.end)?)
    }

    /// The new text, unless it would hide a kept byte less well than the old one did.
    fn join(&self, parts: &[Part<'_>]) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        let mut needed = Vec::new();
        for piece in parts {
            match piece {
                Part::New(bytes) => text.extend_from_slice(bytes),
                Part::Kept(range) => {
                    text.extend_from_slice(part(&self.text, range.clone()));
                    needed.extend_from_slice(self.hidden.get(range.clone()).unwrap_or_default());
                }
            }
            needed.resize(text.len(), Hidden::No);
        }
        if self.spans.is_empty() {
            return Ok(text);
        }
        let hidden = self.mask.hidden(&text);
        let exposed = hidden
            .iter()
            .zip(&needed)
            .position(|(now, needed)| now < needed);
        match exposed {
            None => Ok(text),
            Some(at) => Err(io::Error::other(format!(
                "the secret on line {} would no longer be hidden; keep its name and the syntax \
                 around it",
                marks::line_number(&text, at)
            ))),
        }
    }

    fn check_encoding(&self, new: &str, text: &[u8]) -> io::Result<()> {
        const FIX: &str =
            "change only ASCII with file_edit, or convert the file to UTF-8 first, as with iconv";
        if new.is_ascii() || str::from_utf8(&self.text).is_ok() {
            return Ok(());
        }
        if str::from_utf8(text).is_err() {
            return Err(io::Error::other(format!(
                "it is not UTF-8, so the new text would mix encodings; {FIX}"
            )));
        }
        if new.contains(char::REPLACEMENT_CHARACTER) {
            let cause =
                "its encoding is not UTF-8, so each \u{fffd} would replace a real character";
            return Err(io::Error::other(format!("{cause}; {FIX}")));
        }
        Ok(())
    }
}

fn part(text: &[u8], range: Range<usize>) -> &[u8] {
    text.get(range).unwrap_or_default()
}
