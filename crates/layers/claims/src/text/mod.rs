//! Reads an answer: its sentences, their words, and which of those words assert something.

mod figure;
mod modality;
mod moment;
mod outline;
mod tense;
mod term;
mod token;

pub(crate) use figure::Figure;
pub(crate) use moment::{Mention, Moment, mentions};
pub(crate) use outline::{Form, Passage, outline};
pub(crate) use term::{Term, is_titled, key, numbers, other_numbers, pair, terms, word_key};
pub(crate) use token::{Modality, Shape, Token, file_name, names_file, tokens};

/// Words with a space between each two.
pub(crate) type List = &'static str;

/// Whether `word` is in `list`.
pub(crate) fn listed(list: List, word: &str) -> bool {
    // Few lists hold the word at all, and that is quick to tell.
    list.contains(word) && list.split(' ').any(|entry| entry == word)
}

/// Questions about a run of tokens. An index outside it matches nothing.
pub(crate) trait Words<'a> {
    /// Whether the token at `at` is in `list`.
    fn at(&self, at: usize, list: List) -> bool;
    /// Whether any token is in `list`.
    fn has(&self, list: List) -> bool;
    /// Whether any token is in `list`, and is asserted.
    fn states(&self, list: List) -> bool;
    /// Whether the last token is in `list`.
    fn ends(&self, list: List) -> bool;
    /// Whether a token of `first` is followed by one of `second`.
    fn pair(&self, first: List, second: List) -> bool;
    fn names_file(&self) -> bool;
    /// Whether it places something elsewhere, as "in 1991" and "by Mozilla" do.
    fn tells_history(&self) -> bool;
    /// The tokens before `at`.
    fn before(&self, at: usize) -> &[Token<'a>];
    /// The tokens after `at`.
    fn after(&self, at: usize) -> &[Token<'a>];
    /// The first `count` tokens, or all.
    fn head(&self, count: usize) -> &[Token<'a>];
    /// The last `count` tokens, or all.
    fn tail(&self, count: usize) -> &[Token<'a>];
}

// These have hundreds of callers, so inlining them swells the smallest images.
impl<'a> Words<'a> for [Token<'a>] {
    #[inline(never)]
    fn at(&self, at: usize, list: List) -> bool {
        self.get(at).is_some_and(|token| token.is(list))
    }

    fn has(&self, list: List) -> bool {
        self.iter().any(|token| token.is(list))
    }

    #[inline(never)]
    fn states(&self, list: List) -> bool {
        self.iter().any(|token| token.stated() && token.is(list))
    }

    #[inline(never)]
    fn ends(&self, list: List) -> bool {
        self.last().is_some_and(|token| token.is(list))
    }

    #[inline(never)]
    fn pair(&self, first: List, second: List) -> bool {
        self.windows(2)
            .any(|two| two.at(0, first) && two.at(1, second))
    }

    #[inline(never)]
    fn names_file(&self) -> bool {
        self.iter().any(|token| token.file)
    }

    fn tells_history(&self) -> bool {
        self.windows(2).any(|two| {
            two.at(0, "in by since")
                && two.get(1).is_some_and(|next| {
                    next.capitalised() && !next.file
                        || next.word.len() == 4 && next.word.parse::<u16>().is_ok()
                })
        })
    }

    fn before(&self, at: usize) -> &[Token<'a>] {
        self.head(at)
    }

    fn after(&self, at: usize) -> &[Token<'a>] {
        self.get(at + 1..).unwrap_or_default()
    }

    fn head(&self, count: usize) -> &[Token<'a>] {
        self.get(..count).unwrap_or(self)
    }

    fn tail(&self, count: usize) -> &[Token<'a>] {
        self.get(self.len().saturating_sub(count)..)
            .unwrap_or_default()
    }
}
