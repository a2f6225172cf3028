//! Whether a figure could be a count of things in the results, or a place among them.

use super::absence::SIGNS;
use crate::ledger::{Ledger, Tally};
use crate::text::{Figure, Token, Words};

pub(super) fn could_be(
    ledger: &Ledger<'_>,
    tallies: &[&Tally],
    figure: &Figure,
    before: &[Token<'_>],
    after: &[Token<'_>],
) -> bool {
    let calls = tallies.iter().fold(0, |calls, tally| calls | tally.call);
    let rows = |word: &str| {
        ledger
            .rows(calls, word)
            .map_or(f64::MAX, |rows| rows.len() as f64)
    };
    let sized = |sets| {
        tallies
            .iter()
            .flat_map(|tally| tally.sizes.iter().take(sets))
            .any(|&size| figure.fits(size))
    };
    let things = tallies
        .iter()
        .map(|tally| tally.things)
        .sum::<f64>()
        .max(tallies.len() as f64);
    let exact = before.ends("has contains is");
    let noun = after.first().filter(|noun| noun.plain());

    let counters = ledger.calling("wc") | ledger.calling("grep") & ledger.calling("c");
    if calls & !counters == 0 && after.at(0, "line lines words match matches times") {
        // The command has done the counting.
        return false;
    } else if after.at(0, "words characters chars bytes kb kib letters") {
        return sized(6) || figure.whole() && figure.value < 10.0 && !exact;
    } else if exact
        && after.at(0, "lines")
        && (after.len() == 1 || after.at(1, ". : long in total"))
    {
        let mut lines = tallies.iter().flat_map(|tally| tally.sizes.iter().take(2));
        return lines.any(|&lines| figure.value == lines || figure.value + 1.0 == lines)
            || figure.value == things;
    } else if before.tail(4).has("words characters bytes size length") && sized(6) {
        return true;
    }
    let most = match (before, noun) {
        ([.., word, verb], Some(noun))
            if noun.is("times") && verb.is("appears occurs") && rows(&word.word) > 0.0 =>
        {
            rows(&word.word)
        }
        // A search says itself which line it found.
        ([.., place], _) if place.is("line") && calls & !ledger.calling("search grep rg") == 0 => {
            0.0
        }
        (_, Some(noun)) if ledger.measures(calls, &noun.word) => rows(&noun.word),
        _ if is_a_value(
            before,
            noun.is_some_and(|noun| !noun.is("in and as for on")),
        ) =>
        {
            0.0
        }
        _ => {
            let signs = SIGNS
                .iter()
                .find(|(words, _)| after.head(2).has(words) && !words.contains("problems"));
            let shown = signs.map(|(_, signs)| signs.split(' ').map(rows).sum());
            shown.filter(|&shown| shown > 0.0).unwrap_or(things)
        }
    };
    figure.whole() && figure.value <= most.min(things)
}

/// "It printed 2", "workers is set to 2" and "the port is 2" count nothing.
fn is_a_value(before: &[Token<'_>], noun_follows: bool) -> bool {
    let counts = |token: &Token<'_>| {
        token.is("count number row line total answer that it there")
            || token.plain() && token.word.len() > 3 && token.word.ends_with('s')
    };
    let given = before.ends("printed prints returned")
        || before.ends("to") && before.has("set sets")
        || before.ends("is was") && !before.iter().any(counts);
    given && !noun_follows
}
