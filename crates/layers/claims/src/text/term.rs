//! The smallest pieces of text that an answer and a result are compared by.

use super::List;

/// A run of letters or of digits, or a whole hexadecimal id.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Term<'a> {
    pub(crate) text: &'a str,
    /// What lies between it and the term before.
    pub(crate) gap: &'a str,
    /// Where it starts in the text.
    pub(crate) start: usize,
}

impl Term<'_> {
    pub(crate) fn is(&self, list: List) -> bool {
        list.split(' ')
            .any(|word| word.eq_ignore_ascii_case(self.text))
    }

    pub(crate) fn numeric(&self) -> bool {
        self.text.bytes().all(|byte| byte.is_ascii_digit())
    }

    /// Whether it is a number that belongs with the term before it, as in `1.2`, `eth0` or `x = 3`.
    pub(crate) fn is_tied_to(&self, previous: &Self) -> bool {
        match (previous.numeric(), self.numeric()) {
            (true, true) => self.gap.len() == 1 && self.gap != " " && self.gap != "/",
            (false, true) => {
                self.gap.is_empty() && previous.text.len() > 1 || self.gap.trim() == "="
            }
            _ => false,
        }
    }

    pub(crate) fn key(&self) -> u64 {
        word_key(self.text)
    }
}

/// The same whatever the word's case, plural `s` or leading zeros.
pub(crate) fn word_key(word: &str) -> u64 {
    if word.bytes().all(|byte| byte.is_ascii_digit()) {
        return key(word.trim_start_matches('0'));
    }
    let singular = word.strip_suffix(['s', 'S']).filter(|stem| stem.len() > 2);
    key(singular.unwrap_or(word))
}

/// Whether a word is written as a name is: a capital, and then small letters.
pub(crate) fn is_titled(word: &str) -> bool {
    let rest = word.strip_prefix(char::is_uppercase);
    rest.is_some_and(|rest| !rest.is_empty() && rest.chars().all(char::is_lowercase))
}

/// FNV-1a of the text in lower case. A collision can only let a claim pass.
pub(crate) fn key(text: &str) -> u64 {
    let mix = |hash: u64, c: char| (hash ^ u64::from(c)).wrapping_mul(0x0100_0000_01b3);
    const START: u64 = 0xcbf2_9ce4_8422_2325;
    match text.is_ascii() {
        true => text
            .bytes()
            .map(|byte| char::from(byte.to_ascii_lowercase()))
            .fold(START, mix),
        false => text.chars().flat_map(char::to_lowercase).fold(START, mix),
    }
}

/// The key of two terms that stand side by side.
pub(crate) fn pair(first: u64, second: u64) -> u64 {
    first.rotate_left(23).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ second
}

pub(crate) fn terms(mut text: &str) -> impl Iterator<Item = Term<'_>> {
    let whole = text.len();
    std::iter::from_fn(move || {
        let (gap, rest) = text.split_at(text.find(char::is_alphanumeric)?);
        let run = |belongs: &dyn Fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
        let first = rest.chars().next()?;
        let hex = run(&|c| c.is_ascii_hexdigit());
        let id = rest
            .get(..hex)
            .is_some_and(|id| id.len() >= 6 && id.contains(|c: char| c.is_ascii_digit()));
        let length = match first {
            _ if id => hex,
            '0'..='9' => run(&|c| c.is_ascii_digit()),
            '\u{2e80}'.. => first.len_utf8(),
            _ => run(&|c| c.is_alphanumeric() && !c.is_ascii_digit() && c < '\u{2e80}'),
        };
        let (term, after) = rest.split_at(length);
        text = after;
        Some(Term {
            text: term,
            gap,
            start: whole - rest.len(),
        })
    })
}

/// The numbers of a line, without their signs. A comma parts two of them.
pub(crate) fn numbers(line: &str) -> impl Iterator<Item = f64> {
    let runs = line.split(|c: char| !c.is_ascii_digit() && c != '.');
    runs.filter_map(|run| run.trim_matches('.').parse().ok())
        .filter(|number: &f64| number.is_finite())
}

/// Numbers that [`numbers`] reads another way: `1,234`, `21,5`, `0x48` and the parts of `1.2.3`.
pub(crate) fn other_numbers(line: &str) -> impl Iterator<Item = f64> {
    let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !".,".contains(c));
    let words =
        words.filter(|word| word.len() < 32 && word.starts_with(|c: char| c.is_ascii_digit()));
    words.flat_map(|word| {
        let word = word.trim_end_matches(['.', ',']);
        let hex = word
            .strip_prefix("0x")
            .and_then(|hex| u32::from_str_radix(hex, 16).ok())
            .map(f64::from);
        let comma = |with| {
            word.contains(',')
                .then(|| word.replace(',', with).parse().ok())
                .flatten()
        };
        let version = word
            .match_indices('.')
            .nth(1)
            .and_then(|(at, _)| word.get(..at)?.parse().ok());
        let major = version.map(f64::trunc);
        [hex, comma(""), comma("."), version, major]
            .into_iter()
            .flatten()
    })
}
