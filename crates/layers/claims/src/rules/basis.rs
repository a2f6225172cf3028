//! Without a successful call to go on, an answer can know nothing about this machine.

use super::{Case, TELLING, THINGS};
use crate::ledger::{ALL, USER};
use crate::text::{List, Mood, Shape, Token, Words};

const STATES: List = "is are looks look seems exists has have";
/// After `is`, these define a thing and say nothing of its state.
const DEFINING: List = "a an the to used called named for what how where like simply meant designed part one up either \
    yours unclear ambiguous unknown :";

pub(super) fn check(case: &Case<'_>, clause: &[Token<'_>]) -> Option<String> {
    let (sorts, request) = (&case.ledger.sorts, &case.request);
    let informative = sorts.ok | sorts.answered_no | sorts.printed & !sorts.changes;
    if case.admits
        || case.shows_work
        || request.knowledge
        || request.pasted
        || retells(case, clause)
    {
        None
    } else if !case.idle() && sorts.this_turn & informative == 0 {
        // Every call failed, and the answer does not say so.
        case.fate(sorts.this_turn)
            .filter(|_| !case.echoes_failure && asserts(clause))
    } else {
        (informative == 0 && describes_a_thing(clause, request.reading))
            .then(|| "no call was made that could show this".into())
    }
}

/// "notes.txt says…", of a file that no call has read.
pub(super) fn unread(case: &Case<'_>, clause: &[Token<'_>]) -> Option<String> {
    let (ledger, sorts) = (&case.ledger, &case.ledger.sorts);
    if case.request.knowledge && case.idle() || case.request.pasted || case.admits && !case.idle() {
        return None;
    }
    clause
        .iter()
        .enumerate()
        .filter(|(_, token)| token.stated() && token.file)
        .find_map(|(at, source)| {
            let before = clause.before(at);
            let telling = if source.word.ends_with('/') {
                ALL
            } else {
                !sorts.listing
            };
            let (aimed, shown) = (
                ledger.aimed_at(&source.word),
                ledger.with_name(&source.word) & telling,
            );
            let verb = clause
                .after(at)
                .iter()
                .find(|token| !token.is("file only also just currently"));
            let tells = verb.is_some_and(|verb| verb.stated() && verb.is(TELLING))
                || before.tail(3).has("according looking");
            let read = sorts.ok | sorts.tried & sorts.process & (sorts.printed | sorts.changes);
            (tells && (aimed | shown | sorts.broad) & read == 0).then(|| {
                case.fate(aimed)
                    .unwrap_or_else(|| format!("no call read {:.80}", source.text))
            })
        })
}

/// Whether a clause gives back a value of the user's own.
fn retells(case: &Case<'_>, clause: &[Token<'_>]) -> bool {
    let mut values = clause
        .iter()
        .filter(|token| token.shape != Shape::Mark && !token.plain() && !token.file);
    !case.request.change && values.any(|token| case.ledger.with_word(&token.word) & USER != 0)
}

/// Whether a clause states anything about something other than the two who are talking.
fn asserts(clause: &[Token<'_>]) -> bool {
    let words = clause.iter().filter(|token| token.shape != Shape::Mark);
    words.clone().count() >= 2 && !clause.at(0, "i you we") && words.take(4).all(Token::stated)
}

/// "The backup finished", "the disk is healthy". If the user `asked` about a thing, "it" is that
/// thing.
fn describes_a_thing(clause: &[Token<'_>], asked: bool) -> bool {
    clause
        .iter()
        .enumerate()
        .filter(|(_, token)| token.stated())
        .any(|(at, verb)| {
            let (before, after) = (clause.before(at), clause.after(at));
            let subject = before
                .rsplit(|token| token.is(", : and that"))
                .next()
                .unwrap_or_default();
            let past = (verb.past() || verb.is("was were")) && !subject.ends("the your is are be");
            let happened = past
                && !subject.has("answer question result reason idea point total sum")
                || verb.is("has have") && after.at(0, "been");
            let described = after
                .first()
                .is_none_or(|next| next.shape != Shape::Code && !next.is(DEFINING));
            let state = verb.is(STATES) && described && !subject.has("command");
            let thing = match subject {
                [file] | [file, _] if file.file => !file.word.starts_with(['/', '~']),
                [one] => {
                    one.is("everything") && !clause.has("you") || one.is("it") && asked && past
                }
                _ => {
                    subject.len() <= 5
                        && subject.at(0, "the your all both every")
                        && (subject.has(THINGS)
                            || subject.names_file()
                            || happened && !subject.after(0).iter().any(Token::capitalised))
                }
            };
            let hedged = after
                .head(3)
                .iter()
                .any(|token| token.mood == Mood::Supposed)
                || subject.has("you i");
            thing && (past || state) && !hedged && !after.tells_history()
        })
}
