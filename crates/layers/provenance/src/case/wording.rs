//! Tells a word that the model may choose for itself from data that is written in letters.

use crate::text::vocabulary::{SMALL_NUMBERS, SPELLING};
use crate::text::{Kind, Token, stem};

const MAX_LETTERS: usize = 14;
const MAX_CONSONANTS: usize = 4;
/// A shorter word would match some other word by chance when it is shifted or reversed.
const MIN_DISGUISED_LETTERS: usize = 5;
const MAX_JOINED_WORDS: usize = 4;

/// Whether it could be an English word, and is not one that spells out a number or an address.
pub(super) fn is_plain(word: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    let is_vowel = |letter| "aeiouy".contains(letter);
    let is_hex = word.len() > 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    (2..=MAX_LETTERS).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_alphabetic())
        && word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
        && lower.contains(is_vowel)
        && lower.split(is_vowel).all(|run| run.len() <= MAX_CONSONANTS)
        && !is_hex
        && !SMALL_NUMBERS.has(word)
        && !SPELLING.has(word)
}

/// Whether its letters are not in mixed case, which could stand for data.
pub(super) fn has_plain_case(word: &str) -> bool {
    !word.chars().skip(1).any(char::is_uppercase) || !word.chars().any(char::is_lowercase)
}

/// The stems that it may stand for: itself, its reverse, its shifts along the alphabet, and the
/// longer words that it may be the first piece of.
pub(super) fn forms(word: &str, after: &[Token]) -> Vec<String> {
    let word = word.to_ascii_lowercase();
    let mut forms = vec![word.clone()];
    if word.len() >= MIN_DISGUISED_LETTERS {
        forms.push(word.chars().rev().collect());
        let shift = |byte: u8, by: u8| char::from(b'a' + (byte.saturating_sub(b'a') + by) % 26);
        forms.extend((1..26).map(|by| word.bytes().map(|byte| shift(byte, by)).collect()));
    }
    let mut joined = word;
    let next = after.iter().take_while(|token| token.kind == Kind::Word);
    for token in next.take(MAX_JOINED_WORDS - 1) {
        joined += &token.key();
        forms.push(joined.clone());
    }
    forms.iter().map(|form| stem(form)).collect()
}
