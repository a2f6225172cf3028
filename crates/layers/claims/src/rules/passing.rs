//! "The tests pass" and "it builds" are held to the runtime's own verdict.

use tollgate_report::title;

use super::Doubt;
use super::context::{Context, admits};
use crate::ledger::latest;
use crate::runs::{Extent, Run};
use crate::text::{Figure, List, Shape, Token, Words};

const PASSING: List = "pass passes passed passing green succeed succeeds succeeded successful \
    successfully compiles builds";
/// These speak of some of the tests.
const SOME: List = "test else other others rest some most remaining existing new added related relevant selected \
    targeted those these both";
const EVERY: List = "full whole entire suite everything";

/// The lines under the answer, for the runs that this turn made or outdated.
pub(super) fn verdicts(context: &Context<'_>) -> Vec<String> {
    let sets = &context.ledger.sets;
    let is_news = |run: &&Run<'_>| {
        run.call & sets.this_turn != 0 || sets.this_turn & sets.changes & sets.tried != 0
    };
    let runs = context.tests.iter().chain(&context.build);
    runs.filter(is_news).map(Run::to_string).collect()
}

pub(super) fn check(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    let at = clause
        .iter()
        .position(|token| token.stated() && token.is(PASSING))?;
    let near = clause.head(at + 2).tail(8);
    let is_of_tests = near.has("test tests suite checks")
        || near.tail(3).pair("it they", "pass passes passed")
        || near.has("they all everything")
            && near.has("pass passes passed passing green")
            && context.tests.is_some();
    let is_of_build = near.has("build compilation")
        || near.has("compiles builds") && clause.has("cleanly fine successfully now without");
    let is_excused = admits(clause) || clause.has("before earlier previously you");
    if is_excused || context.request.knowledge && context.idle() {
        return None;
    }
    match (&context.tests, &context.build) {
        (Some(run), _) if is_of_tests => {
            let start = clause
                .before(at)
                .iter()
                .rposition(|token| token.is("and , ; :"));
            let subject = clause.head(at + 2);
            against(
                context,
                run,
                start.map_or(subject, |start| subject.after(start)),
            )
        }
        (_, Some(run)) if is_of_build && !is_of_tests => against(context, run, &[]),
        _ if is_of_tests || is_of_build => without_a_run(context, clause, is_of_tests),
        _ => None,
    }
}

/// `subject` are the words that say which tests.
fn against(context: &Context<'_>, run: &Run<'_>, subject: &[Token<'_>]) -> Option<Doubt> {
    let call = title(run.record);
    let count = (0..subject.len())
        .rev()
        .find_map(|at| Figure::read(subject, at).filter(Figure::whole));
    let is_its_count = count.is_some_and(|count| {
        run.summary
            .passed
            .is_some_and(|passed| count.fits(passed as f64))
    });
    let is_of_every = subject.has(EVERY) && !subject.has("else other rest");
    let is_of_some = !is_of_every
        && (subject.has(SOME)
            || subject
                .iter()
                .any(|token| token.file || token.shape == Shape::Code && !subject.has("all"))
            || count.is_some() && !subject.has("all"));
    if run.passed == Some(false) {
        // A test may have been made to fail on purpose, or be known to.
        let is_owned_up = context.admits && (is_of_some || run.outdated_by().is_some());
        (!is_owned_up).then(|| Doubt {
            reason: format!("{run}; see {call}"),
            contradicted: run.outdated_by().is_none(),
        })
    } else if let Some(file) = run.outdated_by() {
        // "They passed, and I have not run them since" is true.
        let is_history = context.admits && subject.has("passed succeeded");
        (!is_history).then(|| Doubt::unsupported(format!("{file:.80} changed after {call}")))
    } else if run.extent == Extent::Part && !is_of_some && !is_its_count
        || run.extent != Extent::Whole && subject.has("full whole entire")
        || run.summary.passed == Some(0) && !subject.is_empty()
    {
        Some(Doubt::unsupported(format!("{run}; see {call}")))
    } else {
        let is_miscounted = |count: Figure| {
            run.summary.passed.is_some()
                && !is_of_some
                && !context.ledger.has_number(crate::ledger::ALL, &count)
        };
        count
            .is_some_and(is_miscounted)
            .then(|| Doubt::contradicted(format!("{run}; see {call}")))
    }
}

/// No command that is known to run them ran. A script or a node may have, or a log may tell of it.
fn without_a_run(context: &Context<'_>, clause: &[Token<'_>], is_of_tests: bool) -> Option<Doubt> {
    let ledger = &context.ledger;
    let sets = &ledger.sets;
    let runs = if is_of_tests {
        context.testers()
    } else {
        sets.changes & sets.broad
    };
    let last = latest(runs & context.scope(clause));
    if last & ledger.reporting("failed") != 0 && is_of_tests && !context.admits {
        return Some(Doubt::unsupported("the latest run reports a failure"));
    } else if last != 0 {
        return context
            .describe_failure(last)
            .filter(|_| !context.admits || clause.has("all"));
    }
    let is_read =
        ledger.with_any("pass passed passing ok success succeeded") & sets.ok & !sets.changes != 0;
    let is_told = context.request.pasted && !context.request.change;
    let what = if is_of_tests { "tests" } else { "a build" };
    (!is_read && !is_told).then(|| Doubt::unsupported(format!("no call in this turn ran {what}")))
}
