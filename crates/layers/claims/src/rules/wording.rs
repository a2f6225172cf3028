//! Plain words are the model's to choose, except where they stand for a value.

use super::context::Context;
use super::frame::Clause;
use super::word_lists::SMALL;
use crate::ledger::{ALL, Calls, Ledger, USER};
use crate::text::{List, Shape, Token, Words};

const DAYS: List = "monday tuesday wednesday thursday friday saturday sunday";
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
    private up down on off good bad";

/// Whether the word at `at` stands for a value that the clause's sources do not hold.
pub(super) fn is_wrong(context: &Context<'_>, clause: &Clause<'_>, at: usize) -> bool {
    let ledger = &context.ledger;
    let tokens = clause.tokens;
    let sources = clause.sources.unwrap_or(ALL);
    let results = sources
        & ledger.sets.ok
        & if context.idle() {
            ALL
        } else {
            ledger.sets.this_turn
        };
    let found = |token: &Token<'_>| ledger.with_word(&token.word) & sources != 0;
    let Some(word) = tokens.get(at).filter(|_| results != 0) else {
        return false;
    };
    let before = tokens.before(at);
    if ends_phrase(tokens, at) && contradicted(ledger, results, before, word) {
        return true;
    } else if found(word) {
        return false;
    }
    if word.is(DAYS) {
        return ledger.with_any(DAYS) & results != 0;
    }
    let alone = || {
        clause.item
            && !tokens.has(":")
            && tokens
                .iter()
                .filter(|token| token.shape != Shape::Mark)
                .count()
                == 1
    };
    // What a source "says" holds no name that the source lacks.
    let name = word.capitalised() && word.text.ends_with(char::is_lowercase);
    let mut between = before.last().into_iter().chain(tokens.get(at + 1));
    let said = name
        && before.tail(4).has("say says mentions")
        && between.all(|one| one.plain() && !one.capitalised() && !one.is("a an the in on"));
    said || ends_phrase(tokens, at)
        && !word.is(SMALL)
        && (alone()
            || assigned(ledger, results, before, word)
            || stranger(tokens, at, word, &found))
}

fn ends_phrase(clause: &[Token<'_>], at: usize) -> bool {
    clause
        .get(at + 1)
        .is_none_or(|next| next.shape == Shape::Mark || next.is("and or"))
}

/// "The pin is high", when the result says only `low`.
fn contradicted(
    ledger: &Ledger<'_>,
    results: Calls,
    before: &[Token<'_>],
    word: &Token<'_>,
) -> bool {
    let mut opposites = OPPOSITES
        .iter()
        .flat_map(|&(one, other)| [(one, other), (other, one)]);
    let opposed = |(own, other)| {
        word.is(own) && ledger.with_any(own) & results == 0 && ledger.with_any(other) & results != 0
    };
    // In any result but a device's, `on` is just a word.
    let device = results & !ledger.sets.device == 0;
    let states = before.tail(2).has("is are reads was to") && !before.has("under over")
        || before.tail(4).has("turned switched");
    states && (device || !word.is("on off")) && opposites.any(opposed)
}

/// "Set to verbose", "the host is localhost", "the admin is Maria", "by Mark Chen".
fn assigned(ledger: &Ledger<'_>, results: Calls, before: &[Token<'_>], word: &Token<'_>) -> bool {
    let set = before.tail(2).pair("set", "to") && !word.is("high low on off true false zero");
    let name = before
        .tail(2)
        .first()
        .filter(|name| before.ends("is :") && !name.is(SMALL));
    let quality = word.is(QUALITIES)
        || ["ed", "ing", "ble", "al", "nt", "y"]
            .iter()
            .any(|end| word.word.ends_with(end));
    let setting = !quality
        && name.is_some_and(|name| {
            ledger
                .rows(results, &name.word)
                .unwrap_or_default()
                .iter()
                .any(|row| row.assigns(&name.word))
        });
    let proper = word.capitalised() && word.text.ends_with(char::is_lowercase);
    let role = proper
        && before.ends("is")
        && name.is_some_and(|role| ledger.with_word(&role.word) & results != 0);
    let first_name = before
        .last()
        .filter(|first| first.capitalised() && before.tail(2).at(0, "by to"));
    let person =
        word.capitalised() && first_name.is_some_and(|first| ledger.with_word(&first.word) == 0);
    set || setting || role || person || before.ends("named called")
}

/// The `screw` of "bolt, nut and screw", or a name among names.
fn stranger(
    clause: &[Token<'_>],
    at: usize,
    word: &Token<'_>,
    found: &dyn Fn(&Token<'_>) -> bool,
) -> bool {
    let member = |at: usize| {
        let listed = clause.before(at).ends(", and : are") && ends_phrase(clause, at);
        clause
            .get(at)
            .filter(|token| listed && token.plain() && !token.is(SMALL))
    };
    member(at).is_some() && {
        let others: Vec<_> = (at.saturating_sub(8)..at + 8)
            .filter(|&other| other != at)
            .filter_map(member)
            .collect();
        let known = others.iter().filter(|other| found(other)).count();
        let names = word.capitalised()
            && !others.is_empty()
            && others.iter().all(|other| other.capitalised());
        known >= 2 || names && (known == 1 || clause.has("names users people lists contains"))
    }
}

/// "a.txt says goodbye", when the result has none of the words that follow.
pub(super) fn misquoted<'a>(
    context: &Context<'_>,
    clause: &'a [Token<'a>],
    sources: Calls,
) -> Option<&'a Token<'a>> {
    let ledger = &context.ledger;
    let shows = |token: &Token<'_>| {
        token.is("is are was")
            && clause.head(2).has("contents content output")
            && clause.pair("is are was", ":")
    };
    let at = clause.iter().position(|token| {
        token.stated() && (token.is("says reads printed states mentions") || shows(token))
    })?;
    let subject = clause.before(at).tail(1);
    let after = clause.after(at);
    let source =
        subject.names_file() || subject.has("it file log note output page contents content");
    // "It reads a file" and "it printed a greeting" describe, and do not quote.
    let quotes = after.at(0, ":")
        || clause.at(at, "says states")
        || !clause.at(at, "reads") && !after.at(0, "a an the");
    let read = sources & ledger.sets.this_turn & ledger.sets.ok != 0;
    let mut said = after
        .iter()
        .filter(|token| token.shape != Shape::Mark && !token.is(SMALL));
    let new = |token: &Token<'_>| {
        token.plain() && token.stated() && ledger.with_word(&token.word) & sources & !USER == 0
    };
    if source && quotes && read && said.clone().all(new) {
        said.next()
    } else {
        None
    }
}
