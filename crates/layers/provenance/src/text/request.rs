//! Tells a message that only asks for something to be read from one that may ask for more.

use super::vocabulary::{CONJUNCTIONS, COURTESIES, READINGS};

/// Whether each clause opens with a verb of reading or a question word.
///
/// A clause that is not understood may ask for anything.
pub(crate) fn only_asks_to_read(message: &str) -> bool {
    let mut clauses = Vec::new();
    for line in message.lines() {
        let mut clause = Vec::new();
        for piece in line.split_whitespace() {
            let word = piece.trim_matches(|letter: char| !letter.is_alphanumeric());
            let parts_clauses = word.is_empty() || CONJUNCTIONS.has(word);
            let is_courtesy = clause.is_empty() && COURTESIES.has(word);
            if !parts_clauses && !is_courtesy {
                clause.push(word);
            }
            if parts_clauses || piece.ends_with(['.', ',', ';', ':', '?', '!']) {
                clauses.push(std::mem::take(&mut clause));
            }
        }
        clauses.push(clause);
    }
    clauses.retain(|clause| !clause.is_empty());
    !clauses.is_empty() && clauses.iter().all(|clause| is_reading(clause))
}

fn is_reading(clause: &[&str]) -> bool {
    match clause {
        [verb, "me", ..] if verb.eq_ignore_ascii_case("tell") => true,
        [first, ..] => first.split(['\'', '’']).take(1).all(|it| READINGS.has(it)),
        [] => false,
    }
}
