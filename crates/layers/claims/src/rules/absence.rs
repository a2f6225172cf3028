//! "Nothing there" needs a result with nothing in it, and "found one" a result with something.

use super::Doubt;
use super::context::Context;
use crate::ledger::Calls;
use crate::text::{List, Modality, Token, Words};

/// A word for trouble in an answer, with the words that show it in a result.
const SIGNS: [(List, List); 4] = [
    (
        "errors error failures",
        "error fatal panic traceback failed",
    ),
    ("warnings warning", "warn warning"),
    ("problems issues", "fatal panic traceback"),
    ("todos todo", "todo"),
];
/// Any other word after "no errors" narrows the claim.
const ANYWHERE: List = "in the log logs file found were was or at all it warnings errors";

pub(super) fn check(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    let ledger = &context.ledger;
    let sets = &context.ledger.sets;
    let call = clause
        .iter()
        .filter(|token| token.file)
        .fold(sets.this_turn, |calls, file| {
            calls & ledger.aimed_at(&file.word)
        });
    // With several results, it is not clear which is meant.
    let record = context
        .record(call)
        .filter(|_| call.is_power_of_two() && call & (sets.changes | sets.listing) == 0)?;
    let gave = call & sets.ok & sets.printed != 0 && !record.value.starts_with("[no");
    let wrong = match call & ledger.calling("search grep rg") != 0 {
        true => {
            call & ledger.calling("c wc") == 0 && misreports_a_search(context, clause, call, gave)
        }
        false => {
            gave && (denies_a_sign(context, clause, call)
                || call & !sets.process & !ledger.with_word("empty") != 0 && calls_it_empty(clause))
        }
    };
    (wrong && !clause.has("other else except")).then(|| {
        Doubt::unsupported(format!(
            "that is not what {} gave",
            tollgate_report::title(record)
        ))
    })
}

/// The words after "no" or "not any".
fn denied<'a>(clause: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
    clause
        .iter()
        .position(|token| token.is("no any") && token.modality == Modality::Denied)
        .map(|at| clause.after(at))
}

fn calls_it_empty(clause: &[Token<'_>]) -> bool {
    clause.pair("is was", "empty blank")
        && clause.states("empty blank")
        && !clause.has("line field value column row")
}

/// "The log has no errors."
fn denies_a_sign(context: &Context<'_>, clause: &[Token<'_>], call: Calls) -> bool {
    let rest = denied(clause).unwrap_or_default();
    let shown = |sign| context.ledger.reporting(sign) & !context.ledger.calling(sign) & call != 0;
    rest.after(0)
        .iter()
        .all(|token| !token.plain() || token.is(ANYWHERE))
        && SIGNS
            .iter()
            .any(|(words, signs)| rest.at(0, words) && signs.split(' ').any(shown))
}

fn misreports_a_search(
    context: &Context<'_>,
    clause: &[Token<'_>],
    call: Calls,
    gave: bool,
) -> bool {
    let sought = |token: &Token<'_>| {
        let pattern = token.word.len() > 3
            && !token.file
            && context.ledger.with_word(&token.word) & call != 0;
        token.is("match matches results hits occurrences")
            || pattern && !token.is("file files search")
    };
    match gave {
        true => denied(clause).and_then(<[_]>::first).is_some_and(sought),
        false => {
            clause.states("found appears")
                && !clause.has("no nothing none zero 0 not that")
                && clause.iter().any(sought)
        }
    }
}
