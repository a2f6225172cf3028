//! An action reported as done needs a call that could have done it.

use super::case::admits;
use super::claim::{Claim, Voice, claims};
use super::frame::Clause;
use super::verbs::Deed;
use super::{Case, SMALL, THINGS};
use crate::ledger::{ALL, Calls, USER};
use crate::text::{List, Shape, Token, Words};

/// Verbs whose direct object need only have been read.
const COPYING: List =
    "copied backed converted compressed archived exported extracted combined split";
const DEVICES: List = "pin led relay gpio light lamp fan pump motor heater";

pub(super) fn check(case: &Case<'_>, clause: &[Token<'_>]) -> Option<String> {
    let sorts = &case.ledger.sorts;
    let vows = clause.pair("i", "will")
        && clause.pair("will", "remember")
        && !clause.has("conversation session chat if");
    if vows && sorts.ok & sorts.changes == 0 {
        return Some("nothing was stored in memory".into());
    }
    claims(clause)
        .filter(|claim| claim.needs_a_call(case))
        .find_map(|claim| doubt(case, &claim, clause))
}

/// A file under "I deleted these:" needs a change that reached it.
pub(super) fn listed(case: &Case<'_>, clause: &Clause<'_>) -> Option<String> {
    let (ledger, sorts) = (&case.ledger, &case.ledger.sorts);
    let file = clause
        .tokens
        .first()
        .filter(|first| first.file && clause.changed && !admits(clause.tokens))?;
    let aimed = ledger.aimed_at(&file.word) & sorts.changes;
    let reaching = if aimed == 0 {
        (sorts.broad | ledger.with_name(&file.word)) & sorts.changes
    } else {
        aimed
    };
    let done = if case.admits { sorts.ok } else { sorts.worked };
    (reaching & done == 0).then(|| {
        case.fate(aimed)
            .unwrap_or_else(|| format!("no call changed {:.80}", file.text))
    })
}

fn doubt(case: &Case<'_>, claim: &Claim<'_>, clause: &[Token<'_>]) -> Option<String> {
    let (ledger, sorts) = (&case.ledger, &case.ledger.sorts);
    let looks = matches!(claim.deed, Deed::Look | Deed::Other);
    let scope = if looks && !clause.has("again") {
        ALL
    } else {
        case.scope(clause)
    };
    let (able, done) = (able(case, claim) & scope, done(case, claim, clause));
    let reaching = |file: &Token<'_>| {
        let (aimed, shown) = (ledger.aimed_at(&file.word), ledger.with_name(&file.word));
        // A call that was aimed at the file and failed outweighs one that merely might have reached
        // it.
        let refused = able & aimed & !done != 0;
        able & if refused {
            aimed
        } else {
            aimed | sorts.broad | shown & if looks { ALL } else { sorts.process }
        }
    };
    let copies = claim.verb.is(COPYING);
    let read = |file: &Token<'_>| (ledger.aimed_at(&file.word) | sorts.broad) & scope;
    // Each of these sets needs one call that got it done.
    let mut needs: Vec<_> = direct(claim)
        .map(|file| (if copies { read(file) } else { reaching(file) }, file.text))
        .collect();
    if (needs.is_empty() || copies) && matches!(claim.deed, Deed::Change | Deed::Move) {
        needs.extend(destinations(claim).map(|file| (reaching(file), file.text)));
    }
    if matches!(claim.deed, Deed::Only(_)) && claim.voice != Voice::Passive {
        needs.extend(
            names(claim.object).map(|name| (able & ledger.mentioning(&name.word), name.text)),
        );
    }
    let mut files = claim.object.iter().filter(|token| token.file && !copies);
    let left_undone = able
        & !done
        & if clause.has("both each every all") && !case.admits {
            case.open_failures()
        } else {
            0
        };
    needs.push(match files.next() {
        Some(first) => (
            files.fold(reaching(first), |calls, file| calls | reaching(file)),
            first.text,
        ),
        None => (if left_undone == 0 { able } else { left_undone }, ""),
    });
    let (calls, file) = needs.into_iter().find(|(calls, _)| calls & done == 0)?;
    let what = format!("{:.40} {file:.80}", claim.verb.word);
    Some(
        case.fate(calls)
            .unwrap_or_else(|| format!("no call in this turn backs \"{}\"", what.trim_end())),
    )
}

/// The calls that went far enough.
fn done(case: &Case<'_>, claim: &Claim<'_>, clause: &[Token<'_>]) -> Calls {
    let sorts = &case.ledger.sorts;
    // To run or to check is not to succeed.
    let attempt = claim.deed == Deed::Run
        && (case.admits || case.echoes_failure || case.open_failures() == 0)
        || claim.deed == Deed::Look && (case.admits || !claim.verb.is("read processed parsed"));
    let first_steps = if case.admits {
        sorts.tried & sorts.chained
    } else {
        0
    };
    if attempt && !clause.has("successfully") {
        sorts.tried
    } else {
        sorts.worked | sorts.answered_no | first_steps
    }
}

/// The calls of the right sort, whatever came of them.
fn able(case: &Case<'_>, claim: &Claim<'_>) -> Calls {
    let (ledger, sorts, object) = (&case.ledger, &case.ledger.sorts, claim.object);
    // A script, a declared action or a remote tool may do anything, but is believed only of what it
    // shows a trace of.
    let traces = claim.traces(case);
    let opaque = sorts.broad & traces;
    let changing = match claim.deed {
        Deed::Look if claim.verb.is("read reread opened") && object.names_file() => {
            return !sorts.listing & !USER;
        }
        Deed::Look if claim.verb.is("verified confirmed validated double-checked") => {
            return (!sorts.changes | sorts.process | sorts.foreign | sorts.device) & !USER;
        }
        Deed::Look | Deed::Other => return !USER,
        Deed::Run => return running(case, object),
        Deed::Only(words) => {
            let told = ledger.with_word(&claim.verb.word) & (sorts.process | sorts.foreign);
            let script = sorts.changes & opaque & (ledger.calling("sh make just") | sorts.foreign);
            let switched = if claim.verb.is("started stopped") {
                sorts.device & sorts.changes
            } else {
                0
            };
            return ledger.calling(words) & (sorts.changes | !sorts.process)
                | told
                | script
                | switched;
        }
        Deed::Change | Deed::Remember if object.at(0, "that") && object.at(1, "you your") => {
            claim.object_in(ledger)
        }
        Deed::Change if object.names_file() || object.has("file") => !sorts.memory & !sorts.deletes,
        Deed::Move if direct(claim).next().is_some() && sorts.ok & sorts.deletes == 0 => {
            ledger.calling("mv rename move") | opaque
        }
        Deed::Delete => deleting(case, claim) | opaque,
        Deed::Switch
            if object
                .iter()
                .take_while(|token| !token.is("to"))
                .any(|token| token.is(DEVICES))
                && !object.names_file() =>
        {
            sorts.device
                | sorts.foreign
                | sorts.process & (traces | ledger.calling("gpio gpioset pinctrl"))
        }
        Deed::Move => editors(case) | opaque,
        Deed::Change | Deed::Switch => ALL,
        Deed::Remember => sorts.memory & !sorts.deletes,
        Deed::Forget => sorts.memory & case.removers(),
    };
    changing & sorts.changes
}

fn running(case: &Case<'_>, object: &[Token<'_>]) -> Calls {
    let (ledger, sorts) = (&case.ledger, &case.ledger.sorts);
    if let Some(command) = object
        .head(3)
        .iter()
        .find(|token| token.shape == Shape::Code && !token.file)
    {
        let words = command
            .word
            .split_whitespace()
            .filter(|word| word.starts_with(char::is_alphanumeric))
            .take(2);
        words.fold(!USER, |calls, word| calls & ledger.calling(word))
    } else if object.head(6).has("test tests suite") && !object.head(3).has("to as") {
        case.testers()
    } else if object.head(3).has("search check scan query listing lookup") {
        !USER
    } else if object.head(3).has("script job program migration build")
        || object.head(1).names_file()
    {
        sorts.process & sorts.changes | sorts.foreign
    } else {
        sorts.process | sorts.foreign
    }
}

/// A file goes only by a removal. Text may also go by an edit.
fn deleting(case: &Case<'_>, claim: &Claim<'_>) -> Calls {
    let (sorts, object) = (&case.ledger.sorts, claim.object);
    let whole = direct(claim).next().is_some() && claim.verb.is("deleted removed erased trashed")
        || object.head(3).has("file files folder directory") && !object.head(3).has("from in")
        || case.removers() & sorts.this_turn != 0 && !object.has("from in");
    case.removers() | if whole { 0 } else { editors(case) }
}

/// The calls that plainly do more than add a file.
fn editors(case: &Case<'_>) -> Calls {
    let ledger = &case.ledger;
    !ledger.sorts.broad & !ledger.calling("cp mkdir touch") | ledger.calling("sed awk mv")
}

/// The files that the verb acts on directly, as in "deleted a.txt and b.txt".
fn direct<'a>(claim: &Claim<'a>) -> impl Iterator<Item = &'a Token<'a>> {
    let passive = claim.voice == Voice::Passive;
    let joins = move |token: &&Token<'_>| {
        token.file
            || token.is("the both file files and , : old new")
            || passive && !token.is("in of from")
    };
    claim
        .object
        .iter()
        .take_while(joins)
        .filter(|token| token.file)
}

/// The last two files of "wrote a summary of a.log to b.md and c.md".
fn destinations<'a>(claim: &Claim<'a>) -> impl Iterator<Item = &'a Token<'a>> {
    let last = claim
        .object
        .windows(2)
        .rposition(|two| two.at(0, "to as into in") && two.after(0).names_file());
    let after = last.map(|at| claim.object.after(at)).unwrap_or_default();
    after
        .iter()
        .take_while(|token| token.file || token.is("and ,"))
        .filter(|token| token.file)
}

/// The bare names that make up an object, as in "restarted nginx and redis".
fn names<'a>(object: &'a [Token<'a>]) -> impl Iterator<Item = &'a Token<'a>> {
    let parts = object.split(|token| token.is("and , . ! successfully"));
    let name = |one: &Token<'_>| {
        !one.is(SMALL)
            && !one.is(THINGS)
            && !one.is("them both everything everyone again")
            && !one.word.ends_with("ly")
    };
    parts.map_while(move |part| part.first().filter(|one| part.len() == 1 && name(one)))
}
