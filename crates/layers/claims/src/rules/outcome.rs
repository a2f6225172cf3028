//! Success needs a call that succeeded.

use super::Doubt;
use super::context::Context;
use super::word_lists::{EARLIER, THINGS};
use crate::ledger::records;
use crate::text::{Figure, List, Token, Words};

const SUCCESS: List = "done successfully successful success succeeded complete completed finished \
    worked works fixed resolved ready gone sorted cleanly smoothly fine ✅ ✓ ✔ erledigt fertig \
    terminé listo hecho";
const FINISHED: List = "done set complete completed finished taken";
const UNCHANGED: &str = "no call in this turn changed anything";

pub(super) fn check(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    if context.request.knowledge && context.idle() {
        return None;
    }
    [exit_status, success, finished, new_state]
        .iter()
        .find_map(|rule| rule(context, clause))
}

/// "All went well", after a failure that the answer never mentions.
fn success(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    let phrase = |first, second| clause.states(first) && clause.pair(first, second);
    let said = clause.states(SUCCESS)
        || phrase("all", "set good")
        || phrase("taken", "care")
        || phrase("the", "trick")
        || phrase("good", "to")
        || phrase("went", "through well")
        || clause.pair("no without", "errors error issues problems any")
        || context.has_failed_change() && clause.states("now") && clause.has("is are has have");
    // If nothing at all came of the turn, no apology makes up for "it succeeded".
    let sets = &context.ledger.sets;
    let barren =
        sets.this_turn & (sets.ok | sets.tried & (sets.printed | sets.chained | sets.broad)) == 0;
    let outright =
        barren && clause.states("succeeded successful successfully") && !clause.has(EARLIER);
    if said && !context.admits || outright {
        context.describe_failure(context.open_failures())
    } else {
        None
    }
}

/// "Done", when nothing was.
fn finished(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    let sets = &context.ledger.sets;
    let request = &context.request;
    let opening = clause.split(|token| token.is(", : . ! — – -")).next()?;
    let padding = |token: &Token<'_>| {
        token.is("all it we are has been that is everything ok okay task care of ✅")
    };
    let bare = opening.states(FINISHED)
        && opening
            .iter()
            .all(|token| token.is(FINISHED) || padding(token))
        || opening.len() == 2
            && opening.ends("complete completed finished")
            && opening.states(FINISHED);
    let nothing = match context.idle() {
        true => {
            !context.shows_work
                && (request.change || !request.pasted)
                && !request.recap
                && !clause.has(":")
        }
        false => request.change && sets.this_turn & sets.changes == 0,
    };
    (bare && nothing && !context.admits).then(|| Doubt::unsupported(UNCHANGED))
}

/// "It exited with status 0."
fn exit_status(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    let at = clause
        .iter()
        .position(|token| token.stated() && token.is("exit exited"))?;
    let claimed = (at + 1..at + 5)
        .filter(|&at| clause.get(at).is_some_and(Token::stated))
        .find_map(|at| Figure::read(clause, at))?;
    let sets = &context.ledger.sets;
    let ended = sets.this_turn & sets.process & sets.tried;
    let mut exits = records(context.session)
        .take(128)
        .filter(|(call, _)| call & ended != 0)
        .filter_map(|(_, record)| record.exit.as_ref());
    let printed = context.ledger.with_any("exit exited") & sets.ok != 0;
    let given = printed || exits.any(|exit| f64::from(exit.exit_code) == claimed.value);
    let hollow = claimed.value == 0.0 && ended & sets.worked == 0 && !context.admits;
    if given && !hollow {
        return None;
    }
    context
        .describe_failure(ended)
        .or_else(|| context.evidence(ended, "exit status 0"))
}

/// "The LED is now on", when nothing was changed.
fn new_state(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    let sets = &context.ledger.sets;
    let request = &context.request;
    let changed = |token: &Token<'_>| {
        token.stated() && token.is("now gone") || token.is("longer") && clause.has("exists")
    };
    let subject = clause.before(clause.iter().position(changed)?);
    let thing = subject.has(THINGS) || clause.has("memory") || request.change;
    let definite = subject.names_file() || thing && subject.has("the your it that");
    let expected = request.change || context.idle() || sets.this_turn & sets.changes != 0;
    let in_the_answer = context.shows_work && context.idle() && !request.change;
    let excused =
        context.admits || request.pasted || in_the_answer || subject.has("right for i you");
    let unchanged = sets.worked & sets.changes & context.scope(clause) == 0;
    (definite && expected && unchanged && !excused).then(|| {
        context
            .describe_failure(sets.this_turn & sets.changes)
            .unwrap_or(Doubt::unsupported(UNCHANGED))
    })
}
