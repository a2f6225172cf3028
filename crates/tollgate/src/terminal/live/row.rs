//! A row of styled text whose width on the screen is known.

use anstyle::Style;
use tollgate_text::visible_line;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::terminal::{PLAIN, Styled};

const TAB: &str = "    ";

/// Text with no line break, and nothing that acts on the screen.
#[derive(Clone, Default)]
pub(super) struct Row(Vec<(Style, String)>);

impl Row {
    pub(super) fn of(style: Style, text: &str) -> Self {
        Self::default().add(style, text)
    }

    pub(super) fn add(mut self, style: Style, text: &str) -> Self {
        self.push(style, text);
        self
    }

    pub(super) fn push(&mut self, style: Style, text: &str) {
        let text = visible_line(&text.replace('\t', TAB));
        match self.0.last_mut() {
            Some((last, before)) if *last == style => before.push_str(&text),
            _ if text.is_empty() => {}
            _ => self.0.push((style, text)),
        }
    }

    pub(super) fn join(mut self, other: &Self) -> Self {
        for (style, text) in &other.0 {
            self.push(*style, text);
        }
        self
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }

    /// Breaks it between words into rows of `width`. A longer word, such as a URL, is kept whole.
    pub(super) fn wrap(&self, width: usize) -> Vec<Self> {
        let mut rows = Vec::new();
        let mut row = Self::default();
        for word in self.words() {
            if row.is_empty() {
                row = word;
            } else if row.width() + 1 + word.width() > width {
                rows.push(std::mem::replace(&mut row, word));
            } else {
                row = row.add(PLAIN, " ").join(&word);
            }
        }
        rows.push(row);
        rows
    }

    /// As much of its start as fits in `width`.
    pub(super) fn cut(&self, width: usize) -> Self {
        if self.width() <= width {
            return self.clone();
        }
        let mut row = Self::default();
        for (style, text) in &self.0 {
            for character in text.chars() {
                if row.width() + character.width().unwrap_or(0) >= width {
                    return row.add(*style, "…");
                }
                row.push(*style, character.encode_utf8(&mut [0; 4]));
            }
        }
        row
    }

    pub(super) fn styled(&self) -> Styled {
        let spans = self.0.iter();
        spans.fold(Styled::default(), |all, (style, text)| {
            all.add(*style, text)
        })
    }

    fn words(&self) -> Vec<Self> {
        let mut words = Vec::new();
        let mut word = Self::default();
        for (style, text) in &self.0 {
            for (index, part) in text.split(' ').enumerate() {
                if index > 0 {
                    words.push(std::mem::take(&mut word));
                }
                word.push(*style, part);
            }
        }
        words.push(word);
        words
    }
}

/// As much of the end of `text` as fits in `width`.
pub(super) fn end_of(text: &str, width: usize) -> String {
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= width
    };
    let end: Vec<char> = text.chars().rev().take_while(fits).collect();
    end.into_iter().rev().collect()
}
