//! Without a successful call to go on, an answer can know nothing about this machine.

use super::Doubt;
use super::context::Context;
use super::word_lists::{TELLING, THINGS};
use crate::ledger::{ALL, USER};
use crate::text::{List, Shape, Token, Words};

const STATES: List = "is are looks look seems exists has have";
/// After `is`, these define a thing and say nothing of its state.
const DEFINING: List = "a an the to used called named for what how where like simply meant \
    designed part one up either yours unclear ambiguous unknown :";

pub(super) fn check(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    let sets = &context.ledger.sets;
    let request = &context.request;
    let informative = sets.ok | sets.answered_no | sets.printed & !sets.changes;
    if context.admits
        || context.shows_work
        || request.knowledge
        || request.pasted
        || retells(context, clause)
    {
        None
    } else if !context.idle() && sets.this_turn & informative == 0 {
        // Every call failed, and the answer does not say so.
        context
            .describe_failure(sets.this_turn)
            .filter(|_| !context.echoes_failure && asserts(clause))
            .map(|failure| Doubt::unsupported(failure.reason))
    } else {
        (informative == 0 && describes_a_thing(clause, request.reading))
            .then(|| Doubt::unsupported("no call was made that could show this"))
    }
}

/// "notes.txt says…", of a file that no call has read.
pub(super) fn unread(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    let ledger = &context.ledger;
    let sets = &context.ledger.sets;
    if context.request.knowledge && context.idle()
        || context.request.pasted
        || context.admits && !context.idle()
    {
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
                !sets.listing
            };
            let aimed = ledger.aimed_at(&source.word);
            let shown = ledger.with_name(&source.word) & telling;
            let verb = clause
                .after(at)
                .iter()
                .find(|token| !token.is("file only also just currently"));
            let tells = verb.is_some_and(|verb| verb.stated() && verb.is(TELLING))
                || before.tail(3).has("according looking");
            let read = sets.ok | sets.tried & sets.process & (sets.printed | sets.changes);
            (tells && (aimed | shown | sets.broad) & read == 0).then(|| {
                let failure = context
                    .describe_failure(aimed)
                    .map(|failure| failure.reason);
                Doubt::unsupported(failure.unwrap_or(format!("no call read {:.80}", source.text)))
            })
        })
}

/// Whether a clause gives back a value of the user's own.
fn retells(context: &Context<'_>, clause: &[Token<'_>]) -> bool {
    let mut values = clause
        .iter()
        .filter(|token| token.shape != Shape::Mark && !token.plain() && !token.file);
    !context.request.change && values.any(|token| context.ledger.with_word(&token.word) & USER != 0)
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
            let before = clause.before(at);
            let after = clause.after(at);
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
            let hedged = after.head(3).iter().any(Token::hedged) || subject.has("you i");
            thing && (past || state) && !hedged && !after.tells_history()
        })
}
