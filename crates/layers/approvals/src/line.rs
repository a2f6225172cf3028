//! Splits a plain command line into its commands.
//!
//! A rule must know all that a line does. So this takes only literal words, joined by `&&`, `||`,
//! `;` and `|`, and gives up at anything else: an expansion, a pattern, a redirection, a comment.

use std::str::Chars;

/// These only choose where output is shown.
const REDIRECTIONS: [&str; 3] = ["2>&1", "2>/dev/null", ">/dev/null"];

/// One command of a line.
#[derive(Default)]
pub(crate) struct Simple {
    pub(crate) words: Vec<String>,
    /// Whether its input is the output of the one before.
    pub(crate) piped: bool,
}

/// The commands of a line, if it is plain.
pub(crate) fn split(line: &str) -> Option<Vec<Simple>> {
    let mut commands = Vec::new();
    let mut current = Simple::default();
    let mut rest = line.trim_matches([' ', '\n']);
    while !rest.is_empty() {
        if let Some(after) = after_redirection(rest) {
            rest = after;
        } else if let Some((operator, after)) = operator(rest) {
            commands.push(std::mem::take(&mut current));
            current.piped = operator == "|";
            rest = after;
        } else {
            let (word, after) = word(rest)?;
            current.words.push(word);
            rest = after;
        }
        rest = rest.trim_start_matches(' ');
    }
    commands.push(current);
    let is_whole = commands.iter().all(|command| !command.words.is_empty());
    is_whole.then_some(commands)
}

/// The words as a line that bash would split in the same way.
pub(crate) fn quote(words: &[String]) -> String {
    let quoted = words.iter().map(|word| {
        if !word.is_empty() && word.chars().all(is_plain) {
            word.clone()
        } else {
            format!("'{}'", word.replace('\'', r#"'"'"'"#))
        }
    });
    Vec::from_iter(quoted).join(" ")
}

fn after_redirection(text: &str) -> Option<&str> {
    let after = REDIRECTIONS.iter().find_map(|it| text.strip_prefix(it))?;
    after.chars().next().is_none_or(ends_word).then_some(after)
}

fn operator(text: &str) -> Option<(&'static str, &str)> {
    let mut operators = ["&&", "||", ";", "|"].into_iter();
    operators.find_map(|operator| Some((operator, text.strip_prefix(operator)?)))
}

/// The word at the start of `text`, without its quotes, and what follows it.
fn word(text: &str) -> Option<(String, &str)> {
    let mut word = String::new();
    let mut letters = text.chars();
    loop {
        let rest = letters.as_str();
        match letters.next() {
            Some('\'') => word.push_str(quoted(&mut letters, '\'')?),
            Some('"') => {
                let inside = quoted(&mut letters, '"')?;
                if inside.contains(['$', '`', '\\']) {
                    return None;
                }
                word.push_str(inside);
            }
            Some(letter) if is_plain(letter) => word.push(letter),
            Some(letter) if !ends_word(letter) => return None,
            _ => return (rest.len() < text.len()).then_some((word, rest)),
        }
    }
}

/// Takes the text up to the closing `mark`.
fn quoted<'a>(letters: &mut Chars<'a>, mark: char) -> Option<&'a str> {
    let (inside, after) = letters.as_str().split_once(mark)?;
    *letters = after.chars();
    Some(inside)
}

fn is_plain(letter: char) -> bool {
    letter.is_alphanumeric() || "_-./:=,+@".contains(letter)
}

fn ends_word(letter: char) -> bool {
    " &|;".contains(letter)
}
