//! A value belongs to the name beside it: `bolt,120` does not show that there are 120 nuts.

use super::word_lists::SMALL;
use crate::ledger::{Calls, Ledger, Row};
use crate::text::{Figure, Shape, Token, Words};

/// Whether the value at `at` is on the row of a name beside it. None if no such name has a row in
/// `sources`.
pub(super) fn fits(
    ledger: &Ledger<'_>,
    sources: Calls,
    clause: &[Token<'_>],
    at: usize,
    holds: &dyn Fn(Row<'_>) -> bool,
) -> Option<bool> {
    let figure = |at: usize| Figure::read(clause, at).is_some();
    // In "bolts and nuts number 120 and 80", the nearest name is not the right one.
    if clause.has("respectively")
        || clause.at(at + 1, "and") && figure(at + 2) && clause.before(at).has("and")
    {
        return None;
    }
    let table = clause.has("|");
    let within = |&at: &usize| !clause.at(at, "and , ; (") && (table || !figure(at));
    let phrase = (0..at)
        .rev()
        .take(6)
        .take_while(within)
        .chain((at + 1..at + 4).take_while(within));
    let words = phrase.filter_map(|at| clause.get(at)).filter(|token| {
        token.shape != Shape::Mark
            && !token.is(SMALL)
            && !token.is("lines")
            && token.word.contains(char::is_alphabetic)
    });
    let mut named = false;
    for word in words {
        for row in ledger.rows(sources, &word.word).unwrap_or_default() {
            if holds(row) {
                return Some(true);
            }
            named |= row.measures(&word.word);
        }
    }
    named.then_some(false)
}
