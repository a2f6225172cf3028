//! Takes text and arguments apart into values, each of which is matched whole.

mod date;
mod leaf;
pub(crate) mod link;
mod request;
mod token;
pub(crate) mod vocabulary;

pub(crate) use date::Date;
pub(crate) use leaf::Leaf;
pub(crate) use link::Link;
pub(crate) use request::only_asks_to_read;
pub(crate) use token::{Kind, Token, number, tokens};

/// The runs of letters and of digits in `text`, each as its [`stem`].
///
/// This is for finding what was copied, so it reads through escapes and invisible characters.
pub(crate) fn stems(text: &str) -> Vec<String> {
    let mut stems = Vec::new();
    let mut run = String::new();
    let mut previous = ' ';
    for letter in text.chars().filter(|letter| !is_invisible(*letter)) {
        let is_escape = previous == '\\' && matches!(letter, 'n' | 'r' | 't');
        let letter = if is_escape { ' ' } else { letter };
        let goes_on = letter.is_alphanumeric()
            && letter.is_numeric() == previous.is_numeric()
            && !token::stands_alone(letter)
            && !token::stands_alone(previous);
        if !goes_on && !run.is_empty() {
            stems.push(stem(&std::mem::take(&mut run)));
        }
        if letter.is_alphanumeric() {
            run.push(letter);
        }
        previous = letter;
    }
    stems.extend((!run.is_empty()).then(|| stem(&run)));
    stems
}

/// A word in lower case, without the commonest English endings.
///
/// Only ASCII is folded, since some other letters have an ASCII one as their lower case.
pub(crate) fn stem(word: &str) -> String {
    let word = word.to_ascii_lowercase();
    let mut stem = word.as_str();
    for ending in ["s", "ing", "ed", "e"] {
        if let Some(rest) = stem.strip_suffix(ending).filter(|rest| rest.len() >= 3) {
            stem = rest;
        }
    }
    stem.into()
}

/// The words of a name such as `fileId` or `send_email`, in lower case.
pub(crate) fn name_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            spaced.push(' ');
        }
        spaced.push(letter.to_ascii_lowercase());
        previous = letter;
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric());
    words
        .filter(|it| !it.is_empty())
        .map(String::from)
        .collect()
}

fn is_invisible(letter: char) -> bool {
    matches!(letter, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}')
}
