//! A conversation on the terminal.

use std::sync::Arc;

use tollgate_kernel::{Agent, Approver, Block, Error, Report, Session, Source};

use super::store::Store;
use super::{pause, shell, slash};
use crate::commands::turn::Person;
use crate::interrupt::Interrupt;
use crate::runtime::Runtime;
use crate::terminal::{self, Editor, Line, Terminal};

const WELCOME: &str = "Type a task, or /help. Ctrl-C stops a turn, and Ctrl-D leaves.";

/// One session with the person at the terminal.
pub(super) struct Chat {
    pub(super) runtime: Runtime,
    pub(super) agent: Agent,
    pub(super) store: Store,
    pub(super) session: Session,
    pub(super) terminal: Terminal,
    /// Without one, questions are asked on the terminal.
    pub(super) approver: Option<Arc<dyn Approver>>,
    pub(super) interrupt: Interrupt,
    /// What goes to the model along with the next message.
    pub(super) attached: Vec<Block>,
    pub(super) is_recorded: bool,
    pub(super) has_ended: bool,
}

impl Chat {
    /// Reads and answers lines until the person leaves. With `goes_on`, a paused turn comes first.
    pub(super) fn run(&mut self, goes_on: bool) -> Result<(), Error> {
        terminal::note(WELCOME);
        let mut editor = Editor::new(slash::names(), self.agent.engine.redactor.clone())?;
        if goes_on {
            self.turn(Vec::new())?;
        }
        while !self.has_ended
            && self.interrupt.resume()
            && let Some(line) = self
                .terminal
                .next_line(&mut editor, &self.interrupt.signalled())?
        {
            self.answer(&line)?;
            // What was queued was meant for work that has now been stopped.
            if self.interrupt.signalled().check().is_err() {
                self.terminal.unqueue();
            }
        }
        Ok(())
    }

    /// Runs one turn, and shows how it ended. An empty message goes on with the last turn.
    pub(super) fn turn(&mut self, mut message: Vec<Block>) -> Result<Report, Error> {
        let attached = std::mem::take(&mut self.attached);
        message.splice(..0, attached.iter().cloned());
        let person = Person::new(&self.terminal, self.approver.as_deref());
        let cancel = self.interrupt.cancel();
        pause::unmark(&mut self.session);
        let report = self
            .agent
            .turn_with(&mut self.session, message, &person, &cancel);
        // A message that got no reply has left the history, but its attachments are still wanted.
        if report.error.is_some() && report.tokens == 0 && report.calls.is_empty() {
            self.attached = attached;
        }
        let report = self.interrupt.explain(report);
        self.terminal.finish(&report)?;
        if report.error.is_none() || report.tokens > 0 {
            self.store.note_model(&self.session, &self.runtime);
        }
        if tollgate_report::is_paused(&report) {
            pause::mark(&self.agent, &mut self.session)?;
        }
        Ok(report)
    }

    fn answer(&mut self, line: &str) -> Result<(), Error> {
        let result = match Line::parse(line) {
            Line::Message("") => Ok(()),
            Line::Message(words) => {
                return self.turn(vec![Block::text(words, Source::User)]).map(drop);
            }
            Line::Command(name, argument) => slash::run(self, name, argument),
            Line::Shell(command) => shell::run(self, command),
        };
        // A command that fails does not end the chat.
        if let Err(error) = result {
            terminal::complain(&error.to_string());
        }
        Ok(())
    }
}
