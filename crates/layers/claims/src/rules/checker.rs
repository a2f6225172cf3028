//! "Lint passed" and "valgrind finds no leaks" need that checker to have run, and to have succeeded.

use super::Doubt;
use super::context::{Context, admits};
use crate::ledger::latest;
use crate::text::{List, Token, Words, listed};

const LINTERS: List = "lint eslint ruff flake8 pylint clippy shellcheck rubocop vet biome";
const CHECKERS: List =
    "eslint ruff flake8 pylint clippy shellcheck rubocop mypy pyright tsc valgrind rustfmt";
const CLEAN: List = "pass passes passed passing clean green happy";
const FINDINGS: List = "errors warnings leaks issues problems complaints";

pub(super) fn check(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    let ledger = &context.ledger;
    let sets = &ledger.sets;
    let is_clean = clause.states(CLEAN) || clause.pair("no without zero", FINDINGS);
    if !is_clean || admits(clause) || sets.this_turn & sets.process == 0 {
        return None;
    }
    let is_checker = |token: &&Token<'_>| token.stated() && listed(CHECKERS, &token.word);
    let is_linter = |token: &&Token<'_>| token.stated() && token.is("lint linter linting");
    let (name, programs) = match clause.iter().find(is_checker) {
        Some(checker) => (checker.text, checker.word.as_str()),
        None => match clause.iter().find(is_linter) {
            Some(linter) => (linter.text, LINTERS),
            None => return warnings(context, clause),
        },
    };
    let runs = ledger.calling(programs) & sets.process;
    if runs != 0 {
        return context.describe_failure(latest(runs));
    }
    // A script may have run it, and a log may tell of it.
    let is_shown = ledger.with_any(programs) & sets.tried != 0;
    (!is_shown).then(|| Doubt::unsupported(format!("no call shows a run of {name:.40}")))
}

/// "It compiles with no warnings."
fn warnings(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Doubt> {
    let run = context.runs().max_by_key(|run| run.record.seq)?;
    let stderr = run.record.exit.as_ref().map_or("", |exit| &exit.stderr);
    let mut lines = run.record.value.lines().chain(stderr.lines());
    let is_claimed = clause.pair("no without zero", "warnings") && run.outdated_by().is_none();
    let warning = lines.find(|line| is_claimed && line.contains("warning: "))?;
    context.evidence(run.call, warning.trim())
}
