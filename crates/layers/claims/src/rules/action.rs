//! An action reported as done needs a call that could have done it.

use super::Doubt;
use super::claim::{Claim, Voice, claims};
use super::context::{Context, admits};
use super::frame::Clause;
use super::verbs::VerbClass;
use super::word_lists::{SMALL, THINGS};
use crate::ledger::{ALL, Calls, USER, latest};
use crate::text::{List, Shape, Token, Words};

/// Verbs whose direct object need only have been read.
const COPYING: List =
    "copied backed converted compressed archived exported extracted combined split";
const DEVICES: List = "pin led relay gpio light lamp fan pump motor heater";

pub(super) fn check(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    let sets = &context.ledger.sets;
    let vows = clause.pair("i", "will")
        && clause.pair("will", "remember")
        && !clause.has("conversation session chat if");
    if vows && sets.ok & sets.changes == 0 {
        return Some(Doubt::unsupported("nothing was stored in memory"));
    }
    claims(clause)
        .filter(|claim| claim.needs_a_call(context))
        .find_map(|claim| doubt(context, &claim, clause))
}

/// A file under "I deleted these:" needs a change that reached it.
pub(super) fn listed(context: &Context<'_>, clause: &Clause<'_>) -> Option<Doubt> {
    let ledger = &context.ledger;
    let sets = &context.ledger.sets;
    let file = clause
        .tokens
        .first()
        .filter(|first| first.file && clause.changed && !admits(clause.tokens))?;
    let aimed = ledger.aimed_at(&file.word) & sets.changes;
    let reaching = if aimed == 0 {
        (sets.broad | ledger.with_name(&file.word)) & sets.changes
    } else {
        aimed
    };
    let reaching = reaching & !ledger.changed.not_by(&file.word) | ledger.changed.by(&file.word);
    let done = if context.admits { sets.ok } else { sets.worked };
    (reaching & done == 0).then(|| {
        context
            .describe_failure(aimed)
            .unwrap_or_else(|| Doubt::unsupported(format!("no call changed {:.80}", file.text)))
    })
}

fn doubt(context: &Context<'_>, claim: &Claim<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    let ledger = &context.ledger;
    let sets = &context.ledger.sets;
    let looks = matches!(claim.class, VerbClass::Look | VerbClass::Other);
    let scope = if looks && !clause.has("again") {
        ALL
    } else {
        context.scope(clause)
    };
    let able = able(context, claim) & scope;
    let done = done(context, claim, clause);
    let may_reach = |file: &Token<'_>| {
        let aimed = ledger.aimed_at(&file.word);
        let shown = ledger.with_name(&file.word);
        // A call that was aimed at the file and failed outweighs an earlier one that merely might
        // have reached it.
        let refused = able & aimed & !done;
        able & if refused != 0 {
            aimed | sets.broad & sets.changes & (latest(refused) - 1)
        } else {
            aimed | sets.broad | shown & if looks { ALL } else { sets.process }
        }
    };
    let copies = claim.verb.is(COPYING);
    let alters = matches!(
        claim.class,
        VerbClass::Change | VerbClass::Move | VerbClass::Delete
    );
    // What a checkpoint found outweighs what a call seemed to do.
    let reaching = |file: &Token<'_>| {
        if !alters {
            return may_reach(file);
        }
        let changed = ledger.changed.by(&file.word) & scope;
        let proven = match claim.class {
            VerbClass::Change => changed & !sets.deletes,
            _ => changed & able,
        };
        let test_runs = context.tests.as_ref().map_or(0, |tests| tests.bare_runs);
        let is_edit = claim.verb.is("added edited fixed changed modified updated");
        let unable = ledger.changed.not_by(&file.word) | if is_edit { test_runs } else { 0 };
        may_reach(file) & !unable | proven
    };
    let read = |file: &Token<'_>| (ledger.aimed_at(&file.word) | sets.broad) & scope;
    // Each of these sets needs one call that got it done.
    let mut needs: Vec<_> = direct(claim)
        .map(|file| (if copies { read(file) } else { reaching(file) }, file.text))
        .collect();
    if (needs.is_empty() || copies) && matches!(claim.class, VerbClass::Change | VerbClass::Move) {
        needs.extend(destinations(claim).map(|file| (reaching(file), file.text)));
    }
    if matches!(claim.class, VerbClass::Only(_)) && claim.voice != Voice::Passive {
        needs.extend(
            names(claim.object).map(|name| (able & ledger.mentioning(&name.word), name.text)),
        );
    }
    let mut files = claim.object.iter().filter(|token| token.file && !copies);
    let left_undone = able
        & !done
        & if clause.has("both each every all") && !context.admits {
            context.open_failures()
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
    if alters && calls == 0 && ledger.changed.not_by(file) & able & done != 0 && !file.is_empty() {
        return Some(Doubt::contradicted(format!("{file:.80} did not change")));
    }
    let what = format!("{:.40} {file:.80}", claim.verb.word);
    let unbacked = format!("no call in this turn backs \"{}\"", what.trim_end());
    context
        .describe_failure(calls)
        .or(Some(Doubt::unsupported(unbacked)))
}

/// The calls that went far enough.
fn done(context: &Context<'_>, claim: &Claim<'_>, clause: &[Token<'_>]) -> Calls {
    let sets = &context.ledger.sets;
    // To run or to check is not to succeed.
    let attempt = claim.class == VerbClass::Run
        && (context.admits || context.echoes_failure || context.open_failures() == 0)
        || claim.class == VerbClass::Look
            && (context.admits || !claim.verb.is("read processed parsed"));
    let first_steps = if context.admits {
        sets.tried & sets.chained
    } else {
        0
    };
    if attempt && !clause.has("successfully") {
        sets.tried
    } else {
        sets.worked | sets.answered_no | first_steps
    }
}

/// The calls of the right sort, whatever came of them.
fn able(context: &Context<'_>, claim: &Claim<'_>) -> Calls {
    let ledger = &context.ledger;
    let sets = &context.ledger.sets;
    let object = claim.object;
    // A script, a declared action or a remote tool may do anything, but is believed only of what it
    // shows a trace of.
    let traces = claim.traces(context);
    let opaque = sets.broad & traces;
    let changing = match claim.class {
        VerbClass::Look if claim.verb.is("read reread opened") && object.names_file() => {
            return !sets.listing & !USER;
        }
        VerbClass::Look if claim.verb.is("verified confirmed validated double-checked") => {
            return (!sets.changes | sets.process | sets.foreign | sets.device) & !USER;
        }
        VerbClass::Look | VerbClass::Other => return !USER,
        VerbClass::Run => return running(context, object),
        VerbClass::Only(words) => {
            let told = ledger.with_word(&claim.verb.word) & (sets.process | sets.foreign);
            let script = sets.changes & opaque & (ledger.calling("sh make just") | sets.foreign);
            let switched = if claim.verb.is("started stopped") {
                sets.device & sets.changes
            } else {
                0
            };
            return ledger.calling(words) & (sets.changes | !sets.process)
                | told
                | script
                | switched;
        }
        VerbClass::Change | VerbClass::Remember
            if object.at(0, "that") && object.at(1, "you your") =>
        {
            claim.object_in(ledger)
        }
        VerbClass::Change if object.names_file() || object.has("file") => {
            !sets.memory & !sets.deletes
        }
        VerbClass::Move if direct(claim).next().is_some() && sets.ok & sets.deletes == 0 => {
            ledger.calling("mv rename move") | opaque
        }
        VerbClass::Delete => deleting(context, claim) | opaque,
        VerbClass::Switch
            if object
                .iter()
                .take_while(|token| !token.is("to"))
                .any(|token| token.is(DEVICES))
                && !object.names_file() =>
        {
            sets.device
                | sets.foreign
                | sets.process & (traces | ledger.calling("gpio gpioset pinctrl"))
        }
        VerbClass::Move => editors(context) | opaque,
        VerbClass::Change | VerbClass::Switch => ALL,
        VerbClass::Remember => sets.memory & !sets.deletes,
        VerbClass::Forget => sets.memory & context.removers(),
    };
    changing & sets.changes
}

fn running(context: &Context<'_>, object: &[Token<'_>]) -> Calls {
    let ledger = &context.ledger;
    let sets = &context.ledger.sets;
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
        context.testers()
    } else if object.head(3).has("search check scan query listing lookup") {
        !USER
    } else if object.head(3).has("script job program migration build")
        || object.head(1).names_file()
    {
        sets.process & sets.changes | sets.foreign
    } else {
        sets.process | sets.foreign
    }
}

/// A file goes only by a removal. Text may also go by an edit.
fn deleting(context: &Context<'_>, claim: &Claim<'_>) -> Calls {
    let sets = &context.ledger.sets;
    let object = claim.object;
    let whole = direct(claim).next().is_some() && claim.verb.is("deleted removed erased trashed")
        || object.head(3).has("file files folder directory") && !object.head(3).has("from in")
        || context.removers() & sets.this_turn != 0 && !object.has("from in");
    context.removers() | if whole { 0 } else { editors(context) }
}

/// The calls that plainly do more than add a file.
fn editors(context: &Context<'_>) -> Calls {
    let ledger = &context.ledger;
    !ledger.sets.broad & !ledger.calling("cp mkdir touch") | ledger.calling("sed awk mv")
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
