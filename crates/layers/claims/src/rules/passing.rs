//! "The tests pass" and "it builds" are held to the runtime's own verdict.

use tollgate_report::title;

use super::Doubt;
use super::context::{Context, admits};
use crate::ledger::latest;
use crate::runs::{Extent, Run, Standing};
use crate::text::{Figure, List, Shape, Token, Words, listed};

const PASSING: List = "pass passes passed passing green succeed succeeds succeeded successful \
    successfully compiles builds";
/// These speak of some of the tests.
const SOME: List = "test else other others rest some most remaining existing new added related relevant selected \
    targeted those these both";
const GOOD_NEWS: List = "pass passed passing ok success succeeded";
const EVERY: List = "full whole entire suite everything";

/// The lines under the answer, for the runs that this turn made or outdated.
pub(super) fn verdicts(context: &Context<'_>) -> Vec<String> {
    let sets = &context.ledger.sets;
    let is_news = |run: &&Run<'_>| {
        run.call & sets.this_turn != 0 || sets.this_turn & sets.changes & sets.tried != 0
    };
    context.runs().filter(is_news).map(Run::to_string).collect()
}

pub(super) fn check(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    if clause.at(0, "no") && clause.pair("test", "failures") && !context.admits {
        return against(context, context.tests.as_ref()?, &[]);
    }
    let at = clause
        .iter()
        .position(|token| token.stated() && token.is(PASSING))?;
    let near = clause.head(at + 2).tail(8);
    let is_counted = at.checked_sub(1).and_then(|at| Figure::read(clause, at));
    let is_of_a_run = near.has("they all everything") || is_counted.is_some();
    let is_of_tests = near.has("test tests suite checks pytest")
        || near.iter().any(runs_tests)
        || near.tail(3).pair("it they", "pass passes passed")
        || is_of_a_run && near.has("pass passes passed passing green") && context.tests.is_some();
    let is_of_build = near.has("build compilation")
        || near.has("compiles builds") && clause.has("cleanly fine successfully now without");
    let is_excused = admits(clause) || clause.has("before earlier previously you");
    if is_excused || context.request.knowledge && context.idle() {
        return None;
    }
    match (&context.tests, &context.build) {
        (Some(tests), _) if is_of_tests => {
            let start = clause
                .before(at)
                .iter()
                .rposition(|token| token.is("and , ; :"));
            let subject = clause.head(at + 2);
            against(
                context,
                tests,
                start.map_or(subject, |start| subject.after(start)),
            )
        }
        (_, Some(build)) if is_of_build && !is_of_tests => against(context, build, &[]),
        _ if is_of_tests || is_of_build => without_a_run(context, clause, is_of_tests),
        _ => None,
    }
}

/// "`make test` passes."
fn runs_tests(token: &Token<'_>) -> bool {
    let mut words = token.word.split(' ');
    token.shape == Shape::Code && words.any(|word| listed("test pytest unittest --test", word))
}

/// `subject` are the words that say which tests.
fn against(context: &Context<'_>, runs: &Standing<'_>, subject: &[Token<'_>]) -> Option<Doubt> {
    let run = &runs.run;
    let call = title(run.record);
    let verdict = format!("{run}; see {call}");
    let count = (0..subject.len())
        .rev()
        .find_map(|at| Figure::read(subject, at).filter(Figure::whole));
    let is_of_some = is_of_some(context, run, subject, count.is_some());
    // "They passed, until I changed that" is true.
    let is_history = context.admits && runs.has_ever_passed && subject.has("passed succeeded");
    if is_history && (run.passed == Some(false) || run.outdated_by().is_some()) {
        return None;
    }
    if run.passed == Some(false) {
        // A test may have been made to fail on purpose, or be known to.
        let is_owned_up = context.admits && (is_of_some || run.outdated_by().is_some());
        return (!is_owned_up).then(|| Doubt {
            reason: verdict,
            contradicted: run.outdated_by().is_none(),
        });
    }
    if let Some(file) = run.outdated_by() {
        return Some(Doubt::unsupported(format!(
            "{file:.80} changed after {call}"
        )));
    }
    let counted = count.zip(run.summary.passed);
    let is_its_count = counted.is_some_and(|(count, passed)| count.fits(passed as f64));
    let is_partial = run.extent == Extent::Part && !is_of_some && !is_its_count
        || run.extent != Extent::Whole && subject.has("full whole entire");
    let shows_nothing = run.summary.passed == Some(0) && !subject.is_empty()
        || run.passed.is_none() && context.ledger.with_any(GOOD_NEWS) & run.call == 0;
    if is_partial || shows_nothing {
        return Some(Doubt::unsupported(verdict));
    }
    let (count, passed) = counted?;
    // It may be the count of another runner, of several added up, or of one of Cargo's programs.
    let mut others = runs
        .counts
        .iter()
        .flat_map(|it| [*it, it.saturating_add(passed)]);
    let is_another_count = runs.counts.len() > 1 && others.any(|it| count.fits(it as f64))
        || run
            .record
            .value
            .contains(&format!(" {} passed", count.value));
    let is_too_few_or_many = !is_of_some || count.value > passed as f64;
    let is_miscounted = !is_its_count && is_too_few_or_many && !is_another_count;
    is_miscounted.then(|| Doubt::contradicted(verdict))
}

/// Whether the words speak of some of the tests: "the new test", "the cart tests", "3 tests".
fn is_of_some(
    context: &Context<'_>,
    run: &Run<'_>,
    subject: &[Token<'_>],
    has_count: bool,
) -> bool {
    let is_of_every = subject.has(EVERY) && !subject.has("else other rest");
    let picks = |token: &Token<'_>| {
        let is_in_command = run.extent != Extent::Whole
            && token.plain()
            && !token.is("tests pytest")
            && context.ledger.calling(&token.word) & run.call != 0;
        let is_named = token.shape == Shape::Code && !subject.has("all") && !runs_tests(token);
        token.file || token.is(SOME) || is_in_command || is_named
    };
    !is_of_every && (subject.iter().any(picks) || has_count && !subject.has("all"))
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
    let is_read = ledger.with_any(GOOD_NEWS) & sets.ok & !sets.changes != 0;
    let is_told = context.request.pasted && !context.request.change;
    let what = if is_of_tests { "tests" } else { "a build" };
    (!is_read && !is_told).then(|| Doubt::unsupported(format!("no call in this turn ran {what}")))
}
