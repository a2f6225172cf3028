//! What the commands that run a turn on the terminal share.

use std::process::ExitCode;

use tollgate_kernel::{Answer, Approver, Cancel, Channel, Error, Event, Question, Report};

use super::INTERRUPTED;
use crate::terminal::Terminal;

/// The answer was delivered, but holds a claim that no receipt supports.
const UNVERIFIED: u8 = 3;

/// Watches the turn on the terminal, and may be asked elsewhere.
pub(super) struct Person<'a> {
    pub(super) terminal: &'a Terminal,
    pub(super) approver: &'a dyn Approver,
}

impl Approver for Person<'_> {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        self.approver.ask(question, cancel)
    }
}

impl Channel for Person<'_> {
    fn show(&self, event: Event<'_>) {
        self.terminal.show(event);
    }
}

/// The exit status for a turn that ended in this way.
pub(super) fn status(report: &Report) -> ExitCode {
    match report.error {
        Some(Error::Cancelled) => ExitCode::from(INTERRUPTED),
        Some(_) => ExitCode::FAILURE,
        None if report.review.unverified.is_empty() => ExitCode::SUCCESS,
        None => ExitCode::from(UNVERIFIED),
    }
}
