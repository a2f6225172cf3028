//! A value belongs to its key or its row: `bolt,120` does not show that there are 120 nuts.

use super::Doubt;
use super::context::Context;
use super::frame::Clause;
use super::word_lists::SMALL;
use crate::ledger::{ALL, Calls, Cell, Ledger, Row};
use crate::text::{Figure, List, Shape, Token, Words, listed, numbers, terms, word_key};

const OPPOSITES: [(List, List); 6] = [
    ("high", "low"),
    ("true enabled", "false disabled"),
    ("on", "off"),
    ("active running", "inactive stopped dead exited"),
    ("open", "closed"),
    ("healthy", "unhealthy degraded"),
];
/// After "the host is", these describe the value and do not give it.
const QUALITIES: List = "set local remote fine correct valid wrong right unset there open public \
    private up down on off good bad yes no none not";

/// What a result has for the name beside a figure, in place of that figure.
pub(super) struct Rival {
    pub(super) call: Calls,
    pub(super) text: String,
    /// False if only the thing is named, and the figure may be another of its properties.
    pub(super) is_certain: bool,
}

pub(super) fn rival(
    ledger: &Ledger,
    sources: Calls,
    clause: &[Token<'_>],
    at: usize,
    figure: &Figure,
) -> Option<Rival> {
    // In "bolts and nuts number 120 and 80", the nearest name is not the right one.
    if clause.has("respectively") || clause.at(at + 1, "and") && clause.before(at).has("and") {
        return None;
    }
    let is_within = |&at: &usize| {
        !clause.at(at, "and , ; ( )") && (clause.has("|") || Figure::read(clause, at).is_none())
    };
    let before = (0..at).rev().take(5).take_while(is_within);
    let phrase = before.chain((at + 1..at + 3).take_while(is_within));
    let words = phrase
        .filter_map(|at| clause.get(at))
        .filter(|token| !token.is(SMALL));
    let keys: Vec<u64> = words
        .flat_map(|token| terms(token.text))
        .map(|term| term.key())
        .collect();
    let is_named = |name: &str| {
        name.contains(char::is_alphabetic) && terms(name).all(|term| keys.contains(&term.key()))
    };
    let cells = ledger.cells(sources & ledger.sets.ok);
    let named = cells.filter(|(_, row, cell)| {
        cell.number().is_some() && (is_named(&row.label) || is_named(&cell.key))
    });
    let mut named: Vec<_> = named.collect();
    if named.iter().any(|(_, row, _)| is_named(&row.label)) {
        named.retain(|(_, row, _)| is_named(&row.label));
    }
    let &(call, row, cell) = named.first()?;
    let is_one_row = named.iter().all(|(_, other, _)| std::ptr::eq(*other, row));
    let fits = named
        .iter()
        .filter_map(|(.., cell)| cell.number())
        .any(|number| figure.fits(number));
    let mut in_texts = row.cells.iter().flat_map(|cell| numbers(&cell.text));
    let fits = fits || is_named(&row.label) && in_texts.any(|number| figure.fits(number));
    (is_one_row && !fits).then(|| Rival {
        call,
        text: show(row, cell, is_named(&row.label)),
        is_certain: cell.key.is_empty() || is_named(&cell.key),
    })
}

/// Whether some result gives this word a number.
pub(super) fn is_measured(ledger: &Ledger, word: &Token<'_>) -> bool {
    let is_named = |name: &str| {
        terms(name)
            .last()
            .is_some_and(|last| last.key() == word_key(&word.word))
    };
    let mut cells = ledger.cells(ALL);
    word.plain()
        && !word.is(SMALL)
        && cells.any(|(_, row, cell)| {
            (is_named(&cell.key) || is_named(&row.label)) && cell.number().is_some()
        })
}

/// "The user is postgres" and "the pin is high", where the result has another word.
pub(super) fn check(context: &Context<'_>, clause: &Clause<'_>) -> Option<Doubt> {
    let ledger = &context.ledger;
    let sources = clause.sources?;
    let results = sources
        & ledger.sets.ok
        & if context.idle() {
            ALL
        } else {
            ledger.sets.this_turn
        };
    let tokens = clause.asserted(context);
    tokens.iter().enumerate().find_map(|(at, word)| {
        let before = tokens.before(at);
        let ends_phrase = tokens
            .get(at + 1)
            .is_none_or(|next| next.shape == Shape::Mark && !next.is("-") || next.is("and or"));
        if !word.plain() || word.hedged() || !word.stated() && !word.is("no") || !ends_phrase {
            return None;
        }
        opposite(context, results, before, word)
            .or_else(|| flag(context, results, before, word))
            .or_else(|| {
                let is_quality = word.is(QUALITIES)
                    || word.is(SMALL)
                    || ["ed", "ing", "ble", "al", "nt", "y"]
                        .iter()
                        .any(|end| word.word.ends_with(end));
                let is_new = !is_quality
                    && before.ends("is : to")
                    && ledger.with_word(&word.word) & sources == 0;
                let key = before
                    .iter()
                    .rev()
                    .find(|token| !token.is("is : to set"))
                    .filter(|_| is_new)?;
                let mut cells = ledger.cells(results).filter(|(.., cell)| {
                    terms(&cell.key)
                        .last()
                        .is_some_and(|last| last.key() == word_key(&key.word))
                });
                let (call, row, cell) = cells.next().filter(|(.., cell)| {
                    cell.text.len() > 2 && !cell.text.contains([' ', '_']) && cell.text != "null"
                })?;
                cells
                    .next()
                    .is_none()
                    .then(|| context.evidence(call, &show(row, cell, false)))?
            })
    })
}

fn opposite(
    context: &Context<'_>,
    results: Calls,
    before: &[Token<'_>],
    word: &Token<'_>,
) -> Option<Doubt> {
    let ledger = &context.ledger;
    // In any result but a device's, `on` is just a word.
    let is_state = (before.tail(2).has("is are reads was to") && !before.has("under over")
        || before.tail(4).has("turned switched"))
        && (results & !ledger.sets.device == 0 || !word.is("on off"));
    let mut opposites = OPPOSITES
        .iter()
        .flat_map(|&(one, other)| [(one, other), (other, one)]);
    let (own, other) = opposites.find(|(own, _)| is_state && word.is(own))?;
    let found = other
        .split(' ')
        .find(|other| ledger.with_word(other) & results != 0)?;
    (ledger.with_any(own) & results == 0)
        .then(|| context.evidence(ledger.with_word(found) & results, found))?
}

/// "Insured: No", where the result has `insured: true`.
fn flag(
    context: &Context<'_>,
    results: Calls,
    before: &[Token<'_>],
    word: &Token<'_>,
) -> Option<Doubt> {
    let [.., key, colon] = before else {
        return None;
    };
    let other = match word.word.as_str() {
        "yes" => "false no",
        "no" => "true yes",
        _ => return None,
    };
    let mut cells = context
        .ledger
        .cells(results)
        .filter(|(.., cell)| colon.is(":") && word_key(&cell.key) == word_key(key.text));
    let (call, row, cell) = cells
        .next()
        .filter(|(.., cell)| listed(other, &cell.text.to_lowercase()))?;
    cells
        .next()
        .is_none()
        .then(|| context.evidence(call, &show(row, cell, false)))?
}

/// A cell, or its whole row, as evidence.
fn show(row: &Row, cell: &Cell, whole_row: bool) -> String {
    let show = |cell: &Cell| match cell.key.as_str() {
        "" => cell.text.clone(),
        key => format!("{key}: {}", cell.text),
    };
    if !whole_row {
        return show(cell);
    }
    let cells: Vec<String> = row.cells.iter().map(show).collect();
    cells.join(if cell.key.is_empty() { " " } else { ", " })
}
