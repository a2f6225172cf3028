//! What the commands that run a turn on the terminal share.

use std::process::ExitCode;

use tollgate_kernel::{Answer, Approver, Block, Cancel, Channel, Error, Event, Question, Report};

use super::INTERRUPTED;
use crate::terminal::Terminal;

/// The answer was delivered, but holds a claim that no receipt supports.
pub(super) const UNVERIFIED: u8 = 3;

/// Watches the turn on the terminal, and may be asked elsewhere.
pub(super) struct Person<'a> {
    pub(super) terminal: &'a Terminal,
    pub(super) approver: &'a dyn Approver,
}

impl<'a> Person<'a> {
    /// With no other approver, questions are asked on the terminal.
    pub(super) fn new(terminal: &'a Terminal, approver: Option<&'a dyn Approver>) -> Self {
        let approver = approver.unwrap_or(terminal);
        Self { terminal, approver }
    }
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

    fn take_input(&self) -> Vec<Block> {
        self.terminal.take_input()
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
