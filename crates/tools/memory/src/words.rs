//! Prepares text for SQLite's tokenizer, which finds words only where there are spaces or
//! punctuation.

use std::collections::BTreeSet;

/// Scripts that are written without spaces, Korean with its attached particles, and symbols.
fn stands_alone(character: char) -> bool {
    matches!(
        character,
        '\u{a9}' | '\u{ae}' | '\u{b0}' | '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        | '\u{2100}'..='\u{2bff}' | '\u{2e80}'..='\u{2fff}' | '\u{3040}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{fe0f}' | '\u{ff66}'..='\u{ff9f}'
        | '\u{1f000}'..='\u{3ffff}'
    )
}

/// `text` with each character of those scripts made a word of its own.
pub(crate) fn spaced(text: &str) -> String {
    let mut spaced = String::new();
    for character in text.chars() {
        if stands_alone(character) {
            spaced.extend([' ', character, ' ']);
        } else {
            spaced.push(character);
        }
    }
    spaced
}

/// A full-text query for any of the words of `text`, or `None` if it is blank. Nothing in it acts
/// as an operator.
pub(crate) fn any_of(text: &str) -> Option<String> {
    let characters: Vec<char> = text.chars().collect();
    let pieces = characters
        .split(|one| one.is_whitespace() || one.is_control() || one.is_ascii_punctuation());
    let mut terms = BTreeSet::new();
    for run in pieces
        .flat_map(|piece| piece.chunk_by(|&one, &next| stands_alone(one) == stands_alone(next)))
    {
        let word = String::from_iter(run);
        if word.starts_with(stands_alone) {
            // Where words are not marked, neighbouring pairs are the usual stand-in.
            terms.extend(
                run.windows(run.len().min(2))
                    .map(|pair| format!("\"{}\"", spaced(&String::from_iter(pair)))),
            );
        } else {
            // The tokenizer stems only English; for the rest, a word also matches those that start
            // with it.
            let wildcard = if word.is_ascii() || run.len() < 3 {
                ""
            } else {
                "*"
            };
            terms.insert(format!("\"{word}\"{wildcard}"));
        }
    }
    // Punctuation alone matches nothing.
    let query = if terms.is_empty() {
        "\"\"".into()
    } else {
        Vec::from_iter(terms).join(" OR ")
    };
    (!text.trim().is_empty()).then_some(query)
}
