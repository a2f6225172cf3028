//! The runtime's own verdict on tests and builds: how the latest run ended, how much of the suite
//! it took in, and what has changed since.

mod changes;
mod runner;
mod summary;

use std::fmt;

use changes::Changes;
pub(crate) use runner::{Extent, Kind};
use summary::Summary;
use tollgate_kernel::{Record, Session};
use tollgate_shell_syntax::Analysis;

use crate::ledger::{Calls, records, steps, text_argument};
use crate::text::{List, listed};

/// Older runs are not looked at, so that an answer costs the same in a session of any length.
const MAX_RUNS: usize = 16;
const BESIDE_A_RUN: List = "cd head tail grep cat echo timeout env";

#[derive(Debug, Clone)]
pub(crate) struct Run<'a> {
    pub(crate) call: Calls,
    pub(crate) record: &'a Record,
    pub(crate) summary: Summary,
    pub(crate) extent: Extent,
    /// `None` if the line hides its status, and it printed no summary.
    pub(crate) passed: Option<bool>,
    /// The files that differ from what it ran on.
    pub(crate) changed_since: Vec<String>,
    /// Whether the call did nothing else.
    is_bare: bool,
    kind: Kind,
    program: String,
    may_have_changed: bool,
}

/// What the latest runs of one kind come to.
pub(crate) struct Standing<'a> {
    /// The run that says most about the workspace as it is now.
    pub(crate) run: Run<'a>,
    /// How many tests passed in each run since the last change.
    pub(crate) counts: Vec<u64>,
    /// Whether any of them passed.
    pub(crate) has_ever_passed: bool,
    /// The calls that did nothing else.
    pub(crate) bare_runs: Calls,
}

pub(crate) fn standing(session: &Session, kind: Kind) -> Option<Standing<'_>> {
    let runs = runs(session, kind);
    let latest = runs.first()?;
    let current = || runs.iter().filter(|run| !run.is_stale());
    let is_made_good = |failed: &Run<'_>| {
        let later = runs
            .iter()
            .take_while(|run| run.record.seq != failed.record.seq);
        later
            .filter(|run| run.passed == Some(true))
            .any(|run| run.covers(failed))
    };
    let mut run = current()
        .find(|run| run.passed == Some(false) && !is_made_good(run))
        .or_else(|| current().find(|run| run.passed == Some(true) && run.extent == Extent::Whole))
        .or_else(|| current().next())
        .unwrap_or(latest)
        .clone();
    // A file may hold the whole suite, unless another run has counted more.
    if run.extent != Extent::Whole && runs.iter().any(|other| other.count() > run.count()) {
        run.extent = Extent::Part;
    }
    let bare = runs.iter().filter(|it| it.is_bare);
    Some(Standing {
        run,
        counts: current().filter_map(|it| it.summary.passed).collect(),
        has_ever_passed: runs.iter().any(|it| it.passed == Some(true)),
        bare_runs: bare.fold(0, |calls, it| calls | it.call),
    })
}

/// The latest first.
fn runs(session: &Session, kind: Kind) -> Vec<Run<'_>> {
    let mut changes = Changes::default();
    let mut runs = Vec::new();
    for (call, record) in records(session) {
        match Run::of(call, record, kind, &changes) {
            Some(run) => runs.push(run),
            None if runs.len() == MAX_RUNS => break,
            None => {}
        }
        changes.add(record);
    }
    runs
}

impl<'a> Run<'a> {
    fn of(call: Calls, record: &'a Record, kind: Kind, changes: &Changes) -> Option<Self> {
        let text = text_argument(record, "command")?;
        if !record.has_output() || record.facts.contains_key("job") {
            return None;
        }
        let line = Analysis::parse(text);
        let (program, mut extent) = runner::find(&line, kind)?;
        let stderr = record.exit.as_ref().map_or("", |exit| &exit.stderr);
        let summary = Summary::read(&format!("{}\n{stderr}", record.value));
        if summary.left_out > 0 {
            extent = Extent::Part;
        }
        let is_runner =
            |(command, _): &(&str, i64)| runner::find(&Analysis::parse(command), kind).is_some();
        let status = steps(record)
            .filter(is_runner)
            .map(|(_, status)| status)
            .max();
        let passed = match status {
            _ if summary.tells_of_failure() => Some(false),
            Some(status) => Some(status == 0),
            None if summary.passed.is_some() && text.contains(['&', ';', '|', '\n']) => Some(true),
            None => (!record.ok() || !text.contains([';', '|', '\n'])).then(|| record.ok()),
        };
        let others = line.commands.iter();
        let others = others.filter(|command| !listed(BESIDE_A_RUN, &command.program));
        Some(Self {
            is_bare: others.count() <= 1,
            call,
            record,
            summary,
            extent,
            passed,
            changed_since: changes.files(),
            kind,
            program,
            may_have_changed: changes.is_incomplete,
        })
    }

    /// A file that it may depend on, and that has changed since.
    pub(crate) fn outdated_by(&self) -> Option<&String> {
        self.changed_since
            .iter()
            .find(|path| changes::matters(path))
    }

    fn is_stale(&self) -> bool {
        self.outdated_by().is_some()
    }

    /// How many tests it ran.
    pub(crate) fn count(&self) -> Option<u64> {
        Some(
            self.summary
                .passed?
                .saturating_add(self.summary.failed.unwrap_or(0)),
        )
    }

    /// Whether it ran again all that failed in an earlier run. One that counted no tests was the
    /// wrong command, or lacked something.
    fn covers(&self, failed: &Self) -> bool {
        let is_as_wide = self.extent == Extent::Whole
            || self.extent == failed.extent
            || self.count() >= failed.count() && self.count().is_some();
        !failed.summary.tells_of_failure()
            || is_as_wide && (self.program == failed.program || self.count() == failed.count())
    }
}

/// The line under the answer, such as `tests: 455 passed, nothing changed since`.
impl fmt::Display for Run<'_> {
    fn fmt(&self, line: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.kind == Kind::Tests {
            "tests"
        } else {
            "build"
        };
        let outcome = match (
            self.passed,
            self.summary.failed.unwrap_or(0),
            self.summary.passed,
        ) {
            (None, ..) => "ran, with the exit status hidden".into(),
            (Some(true), _, Some(passed)) => format!("{passed} passed"),
            (Some(true), ..) => "passed".into(),
            (Some(false), 0, _) => "failed".into(),
            (Some(false), failed, Some(passed)) => format!("{failed} failed, {passed} passed"),
            (Some(false), failed, None) => format!("{failed} failed"),
        };
        write!(line, "{name}: {outcome}")?;
        match &self.extent {
            Extent::Whole => {}
            Extent::Named(target) => write!(line, " in {target:.60}")?,
            Extent::Part => write!(line, ", only part of the suite ran")?,
        }
        match self.changed_since.len() {
            0 if self.may_have_changed => {
                write!(line, ", but a later command may have changed files")
            }
            0 => write!(line, ", nothing changed since"),
            1 => write!(line, ", but 1 file changed since"),
            files => write!(line, ", but {files} files changed since"),
        }
    }
}
