//! A conversation on the terminal, and the commands that can be typed in it.

use std::ops::ControlFlow;
use std::sync::Arc;

use tollgate_kernel::{Agent, Approver, Block, Error, Report, Session, Source};

use crate::commands::turn::Person;
use crate::interrupt::Interrupt;
use crate::terminal::{self, Editor, Terminal};

const HELP: &str = "Type a task. Ctrl-C stops a turn, and Ctrl-D or /exit leaves.";

/// A line that is none of these goes to the model. A name that ends in a space takes an argument.
const COMMANDS: &[(&str, ChatCommand)] = &[("/help", help), ("/exit", exit), ("/quit", exit)];

/// Is given its argument, and says whether the chat goes on.
type ChatCommand = fn(&mut Chat, &str) -> Result<ControlFlow<()>, Error>;

/// One session with the person at the terminal.
pub(super) struct Chat {
    pub(super) agent: Agent,
    pub(super) session: Session,
    pub(super) terminal: Terminal,
    /// Without one, questions are asked on the terminal.
    pub(super) approver: Option<Arc<dyn Approver>>,
    pub(super) interrupt: Interrupt,
}

impl Chat {
    /// Reads and answers lines until the person leaves.
    pub(super) fn run(&mut self) -> Result<(), Error> {
        terminal::note(HELP);
        let mut editor = Editor::new()?;
        while self.interrupt.resume()
            && let Some(line) = editor.read(&self.interrupt.signalled())?
        {
            if self.answer(line.trim())?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Runs one turn, and shows how it ended.
    pub(super) fn turn(&mut self, message: Vec<Block>) -> Result<Report, Error> {
        let person = Person {
            terminal: &self.terminal,
            approver: self.approver.as_deref().unwrap_or(&self.terminal),
        };
        let cancel = self.interrupt.cancel();
        let report = self
            .agent
            .turn_with(&mut self.session, message, &person, &cancel);
        let report = self.interrupt.explain(report);
        self.terminal.finish(&report)?;
        Ok(report)
    }

    fn answer(&mut self, line: &str) -> Result<ControlFlow<()>, Error> {
        for (name, command) in COMMANDS {
            if let Some(argument) = line.strip_prefix(name)
                && (argument.is_empty() || name.ends_with(' '))
            {
                return command(self, argument.trim());
            }
        }
        if !line.is_empty() {
            self.turn(vec![Block::text(line, Source::User)])?;
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn help(_: &mut Chat, _: &str) -> Result<ControlFlow<()>, Error> {
    terminal::note(HELP);
    Ok(ControlFlow::Continue(()))
}

fn exit(_: &mut Chat, _: &str) -> Result<ControlFlow<()>, Error> {
    Ok(ControlFlow::Break(()))
}
