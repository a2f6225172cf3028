//! Splits text into whole values.

use super::date::{self, Date};

const OPENERS: &str = "'(*‘“«¿¡";
const CLOSERS: &str = ".,;:!?')*’”»…";

/// One value in a text.
#[derive(Debug, Clone)]
pub(crate) struct Token {
    pub(crate) text: String,
    pub(crate) kind: Kind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Letters, perhaps joined by hyphens, underscores or apostrophes.
    Word,
    /// A number, as [`number`] writes it.
    Number(String),
    Date(Date),
    /// A time of day, in minutes.
    Time(u16),
    /// Neither letters nor digits.
    Symbol,
    /// Anything else, such as an address, a link, an account number or a file's name.
    Code,
}

impl Token {
    /// What two tokens must share to be the same value.
    pub(crate) fn key(&self) -> String {
        self.text.to_ascii_lowercase()
    }
}

/// The values in `text`, without the punctuation around them.
pub(crate) fn tokens(text: &str) -> Vec<Token> {
    let mut spaced = String::with_capacity(text.len());
    for letter in text.chars() {
        if stands_alone(letter) {
            spaced.extend([' ', letter, ' ']);
        } else {
            spaced.push(letter);
        }
    }
    let is_gap = |letter: char| letter.is_ascii_whitespace() || "<>\"[]{}`—，。、".contains(letter);
    let mut tokens = Vec::new();
    for piece in spaced.split(is_gap).flat_map(split_at_punctuation) {
        let text = piece.trim_start_matches(|letter| OPENERS.contains(letter));
        let text = trim_end(text);
        if let Some((day, time)) = date::split_timestamp(text) {
            tokens.extend([day, time].map(classify));
        } else if !text.is_empty() {
            tokens.push(classify(text));
        }
    }
    date::join(tokens)
}

/// `text` as a plain decimal, if it is a number, an amount of money, a share or a rank.
pub(crate) fn number(text: &str) -> Option<String> {
    let text = text.trim_matches(['$', '€', '£', '%', '°']);
    let mut ranks = ["st", "nd", "rd", "th"].iter();
    let text = ranks.find_map(|it| text.strip_suffix(it)).unwrap_or(text);
    let (sign, text) = text.strip_prefix('-').map_or(("", text), |it| ("-", it));
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
    let whole = whole.replace(',', "");
    // With a zero in front, it is a code whose every digit counts.
    let is_padded = whole.len() > 1 && whole.starts_with('0');
    if !is_grouped || is_padded || !is_digits(&whole) || !is_digits(fraction) {
        return None;
    }
    Some(match fraction.trim_end_matches('0') {
        "" => format!("{sign}{whole}"),
        fraction => format!("{sign}{whole}.{fraction}"),
    })
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it belongs to a script that is written without spaces.
pub(super) fn stands_alone(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// A link stays whole. Elsewhere a comma or a colon parts two values, unless it joins digits.
fn split_at_punctuation(piece: &str) -> Vec<&str> {
    if piece.contains('/') {
        return vec![piece];
    }
    let is_digit_at = |index| piece.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
    let mut parts = Vec::new();
    let mut start = 0;
    for (index, mark) in piece.match_indices([',', ';', ':', '(', ')', '=']) {
        let follows_digit = index > 0 && is_digit_at(index - 1);
        let is_port = mark == ":" && piece.contains('.');
        let joins = matches!(mark, "," | ":") && is_digit_at(index + 1);
        if !(joins && (follows_digit || is_port)) {
            parts.extend(piece.get(start..index));
            start = index + 1;
        }
    }
    parts.extend(piece.get(start..));
    parts
}

/// A bracket that a link itself opened is a part of it.
fn trim_end(text: &str) -> &str {
    let trimmed = text.trim_end_matches(|letter| CLOSERS.contains(letter));
    let is_open = trimmed.matches('(').count() > trimmed.matches(')').count();
    let closed = text.get(..=trimmed.len()).filter(|it| it.ends_with(')'));
    closed.filter(|_| is_open).unwrap_or(trimmed)
}

fn classify(text: &str) -> Token {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(char::is_alphabetic);
    let kind = if text.split(['-', '_', '\'', '’']).all(is_word) {
        Kind::Word
    } else if let Some(number) = number(text) {
        Kind::Number(number)
    } else if let Some(date) = Date::from_iso(text) {
        Kind::Date(date)
    } else if let Some(minutes) = date::time(text) {
        Kind::Time(minutes)
    } else if text.chars().any(char::is_alphanumeric) {
        Kind::Code
    } else {
        Kind::Symbol
    };
    let text = text.into();
    Token { text, kind }
}
