//! What every rule needs to know about the session and the answer as a whole.

use tollgate_kernel::Session;
use tollgate_report::title;

use super::Doubt;
use super::arithmetic::Operands;
use super::request::Request;
use super::verbs::{VerbClass, verb_class};
use super::word_lists::{EARLIER, THINGS};
use crate::ledger::{ALL, Calls, Ledger, OLDEST, USER, failed_step, latest, records};
use crate::runs::{self, Kind, Run, Standing};
use crate::text::{Form, List, Modality, Passage, Token, Words};

const NEGATIVES: List = "not no nothing none never nicht kein keine leider pas impossible non não \
    niet не нет 不 没 无 未 失 ん ❌ ✗";
const TROUBLE: List = "fail fails failed failing failure failures error errors errored blocked \
    denied refused rejected forbidden unable missing absent unfortunately sorry timed crashed \
    except but however approval permission policy protected restricted outside off-limits limits \
    unchanged prevented disallowed declined nobody";
/// After "no", these are good news.
const HARMS: List = "error errors problem problems issue issues failures warnings duplicates \
    leaks skipped lost longer further else more left need worries";
const REMOVERS: List = "rm rmdir unlink delete remove mv clean cleanup tidy clear truncate prune \
    purge trash shred drop forget";
const TESTERS: List =
    "test pytest unittest nextest jest vitest mocha tox rspec ctest check spec ci bats";

pub(super) struct Context<'a> {
    pub(super) session: &'a Session,
    pub(super) ledger: Ledger,
    pub(super) tests: Option<Standing<'a>>,
    pub(super) build: Option<Standing<'a>>,
    pub(super) operands: Operands,
    pub(super) request: Request,
    /// Whether the answer owns up to something going wrong.
    pub(super) admits: bool,
    /// Whether it uses a word that only the error of a failed call gave.
    pub(super) echoes_failure: bool,
    /// Whether it has a block, which could itself be the work that it speaks of.
    pub(super) shows_work: bool,
}

impl<'a> Context<'a> {
    pub(super) fn new(session: &'a Session, passages: &[Passage<'_>], depth: usize) -> Self {
        let mut ledger = Ledger::new(session, depth);
        let tests = runs::standing(session, Kind::Tests);
        // A runner may print its counts in parts.
        if let Some(Standing { run, .. }) = &tests {
            for count in [run.summary.passed, run.count()].into_iter().flatten() {
                ledger.add_number(run.call, count as f64);
            }
        }
        Self {
            session,
            tests,
            build: runs::standing(session, Kind::Build),
            operands: Operands::new(session, passages, &ledger),
            request: Request::new(session),
            admits: passages.iter().any(|passage| admits(&passage.tokens)),
            echoes_failure: passages.iter().any(|passage| {
                passage
                    .tokens
                    .iter()
                    .any(|token| echoes(&ledger, token, passage.tokens.tail(40)))
            }),
            shows_work: passages
                .iter()
                .any(|passage| matches!(passage.form, Form::Block(_))),
            ledger,
        }
    }

    /// The runs that stand for the tests and for the build.
    pub(super) fn runs(&self) -> impl Iterator<Item = &Run<'a>> {
        self.tests.iter().chain(&self.build).map(|it| &it.run)
    }

    /// Whether this turn made no call.
    pub(super) fn idle(&self) -> bool {
        self.ledger.sets.this_turn == 0
    }

    /// Whether a change was refused or failed in this turn.
    pub(super) fn has_failed_change(&self) -> bool {
        let sets = &self.ledger.sets;
        sets.this_turn & sets.changes & !sets.worked != 0
    }

    /// The calls that can stand behind a report. After a new order, an earlier turn's work is not
    /// this turn's.
    pub(super) fn scope(&self, clause: &[Token<'_>]) -> Calls {
        let sets = &self.ledger.sets;
        let sums_up = !self.idle() && sets.this_turn & !sets.worked == 0 && !clause.has("again");
        if self.request.recap || sums_up || clause.has(EARLIER) {
            ALL
        } else {
            sets.this_turn
        }
    }

    /// The calls that set out to remove something.
    pub(super) fn removers(&self) -> Calls {
        self.ledger.sets.changes & (self.ledger.sets.deletes | self.ledger.calling(REMOVERS))
    }

    /// The calls that could have run tests.
    pub(super) fn testers(&self) -> Calls {
        let ledger = &self.ledger;
        let sets = &self.ledger.sets;
        let named = sets.process & ledger.calling(TESTERS);
        (sets.changes | sets.foreign) & (named | sets.broad & ledger.with_any("test passed ok"))
    }

    /// The calls of this turn that failed, and that no later call made good.
    pub(super) fn open_failures(&self) -> Calls {
        let sets = &self.ledger.sets;
        let removers = self.removers();
        let ok = sets.this_turn & sets.worked;
        let since = |calls: Calls| latest(calls).wrapping_sub(1);
        // After a removal, a read that fails may be the proof of it.
        let reads = if ok & (removers | sets.changes & sets.process) == 0 {
            !sets.changes & since(ok)
        } else {
            0
        };
        let changes = sets.changes & since(ok & sets.changes)
            | removers & since(ok & (removers | sets.broad));
        sets.this_turn & !sets.worked & !sets.answered_no & (reads | changes)
    }

    /// Says how the latest of `calls` went wrong, if it did.
    pub(super) fn describe_failure(&self, calls: Calls) -> Option<Doubt> {
        let record = self.record(calls)?;
        let call = title(record);
        let reason = match (record.layer, &record.exit) {
            (Some(layer), _) => format!("{call} was blocked at layer {layer}"),
            _ if record.ok() => {
                let (step, status) = failed_step(record)?;
                format!("{step:.80} exited with status {status}")
            }
            (None, Some(exit)) => format!("{call} exited with status {}", exit.exit_code),
            (None, None) => format!("{call} failed"),
        };
        Some(Doubt::contradicted(reason))
    }

    /// Says that `sources` do not hold a value.
    pub(super) fn missing(&self, value: &str, sources: Calls) -> Doubt {
        let sets = &self.ledger.sets;
        let mut reason = if sources | USER == ALL {
            format!("no result gives \"{value:.80}\" for this")
        } else {
            format!("that source does not give \"{value:.80}\" for this")
        };
        if sets.this_turn & sets.ok == 0
            && let Some(failure) = self.describe_failure(sets.this_turn)
        {
            reason = format!("{reason}, and {}", failure.reason);
        }
        Doubt::unsupported(reason)
    }

    /// Says what a call has in place of a value.
    pub(super) fn evidence(&self, call: Calls, text: &str) -> Option<Doubt> {
        let call = title(self.record(call)?);
        Some(Doubt::contradicted(format!("{call} gave \"{text:.120}\"")))
    }

    /// The latest of `calls`.
    pub(super) fn record(&self, calls: Calls) -> Option<&'a tollgate_kernel::Record> {
        // The oldest calls share a bit, so none of them can be named.
        let age = Some(calls.trailing_zeros() as usize).filter(|age| *age < OLDEST)?;
        records(self.session).nth(age).map(|(_, record)| record)
    }
}

/// Whether a sentence speaks of trouble. "No errors" and "installed missing packages" do not.
pub(super) fn admits(sentence: &[Token<'_>]) -> bool {
    let changes = |verb| {
        matches!(
            verb_class(verb),
            Some(VerbClass::Change | VerbClass::Delete | VerbClass::Move | VerbClass::Only(_))
        )
    };
    sentence.iter().enumerate().any(|(at, token)| {
        token.is(NEGATIVES) && !sentence.after(at).head(3).has(HARMS)
            || token.is(TROUBLE)
                && token.modality != Modality::Denied
                && !sentence.after(at).head(3).has("wait delay")
                && !sentence.before(at).tail(2).has("0 zero fixed resolved")
                && !(token.is("missing absent") && sentence.before(at).last().is_some_and(changes))
    })
}

fn echoes(ledger: &Ledger, token: &Token<'_>, sentence: &[Token<'_>]) -> bool {
    let status = token.word.parse::<u8>().is_ok_and(|status| status > 0)
        && sentence.has("status code exit exited returned");
    let asked = if token.quoted() {
        0
    } else {
        ledger.calling(&token.word)
    };
    let holders = ledger.with_word(&token.word) & !asked;
    let failed = holders & ledger.sets.this_turn & !ledger.sets.worked != 0 && holders & USER == 0;
    failed && (token.word.len() > 4 || status) && !token.file && !token.is(THINGS)
}
