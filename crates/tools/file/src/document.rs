//! A whole file as the model sees it, and how a change to that view becomes a change to the real
//! text.

use std::io;
use std::ops::Range;

use tollgate_text::Secrets;

use crate::edit::Splice;
use crate::marks::{self, Marks};
use crate::masking::{self, Hidden, Mask};

const MARK: &str = Secrets::MARK;

pub(crate) struct Document<'a> {
    mask: Mask<'a>,
    is_secret_file: bool,
    text: Vec<u8>,
    hidden: Vec<Hidden>,
    spans: Vec<Range<usize>>,
    /// Where in the view the mark for each span starts.
    marks: Vec<usize>,
    /// The text with each span masked.
    pub(crate) view: Vec<u8>,
}

/// A document after a change.
#[derive(Default)]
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
        let mut marks = Vec::new();
        let (mut in_view, mut in_text) = (0, 0);
        for span in &spans {
            let mark = in_view + span.start - in_text;
            marks.push(mark);
            (in_view, in_text) = (mark + MARK.len(), span.end);
        }
        Self {
            is_secret_file: mask.is_secret_file(),
            mask,
            text,
            hidden,
            spans,
            marks,
            view,
        }
    }

    /// Makes these changes to the view, which must be in order. A mark in a new text gets back the
    /// value that it stands for.
    pub(crate) fn replace(&self, splices: &[Splice<'_>]) -> io::Result<Revision> {
        let with_marks = splices.iter().filter(|(_, new)| new.contains(MARK));
        if self.has_secrets() {
            marks::check_count(with_marks.count())?;
        }
        let (view, places) = self.spliced_view(splices);
        let mut parts = Vec::new();
        let mut kept_from = 0;
        for ((range, _), place) in splices.iter().zip(places) {
            let replaced = self.in_text(range.clone())?;
            parts.push(Part::Kept(kept_from..replaced.start));
            let mut next = place.start;
            for (at, value) in self.restored(range.clone(), &view, place.clone())? {
                parts.extend([Part::New(part(&view, next..at)), Part::Kept(value)]);
                next = at + MARK.len();
            }
            parts.push(Part::New(part(&view, next..place.end)));
            kept_from = replaced.end;
        }
        parts.push(Part::Kept(kept_from..self.text.len()));
        let text = self.join(&parts)?;
        // The new texts differ only in their line ends.
        if let Some((_, new)) = splices.first() {
            self.check_encoding(new, &text)?;
        }
        Ok(Revision { text, view })
    }

    /// Whether this range of the view starts or ends inside a mark that stands for a value.
    pub(crate) fn splits_mark(&self, range: Range<usize>) -> bool {
        self.in_text(range).is_err()
    }

    /// In any other file the mark is only a word, as in a page about redaction.
    fn has_secrets(&self) -> bool {
        !self.spans.is_empty() || self.is_secret_file
    }

    /// The view after the changes, and where in it each new text lies.
    fn spliced_view(&self, splices: &[Splice<'_>]) -> (Vec<u8>, Vec<Range<usize>>) {
        let mut view = Vec::new();
        let mut places = Vec::new();
        let mut kept_from = 0;
        for (range, new) in splices {
            view.extend_from_slice(part(&self.view, kept_from..range.start));
            places.push(view.len()..view.len() + new.len());
            view.extend_from_slice(new.as_bytes());
            kept_from = range.end;
        }
        view.extend_from_slice(part(&self.view, kept_from..self.view.len()));
        (view, places)
    }

    /// Where each mark in the `new` range of `view` lies, and its value in the old text.
    fn restored(
        &self,
        old: Range<usize>,
        view: &[u8],
        new: Range<usize>,
    ) -> io::Result<Vec<(usize, Range<usize>)>> {
        let has_mark = memchr::memmem::find(part(view, new.clone()), MARK.as_bytes()).is_some();
        if !self.has_secrets() || !has_mark {
            return Ok(Vec::new());
        }
        let new = Marks::find(view, new)?;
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
            let marks_before = self.marks.partition_point(|&mark| mark < position);
            let last = marks_before.checked_sub(1);
            let (in_view, in_text) = last
                .and_then(|last| self.marks.get(last).zip(self.spans.get(last)))
                .map_or((0, 0), |(mark, span)| (mark + MARK.len(), span.end));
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
