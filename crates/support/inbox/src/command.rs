//! What a person can ask of a conversation, other than a new turn.

use serde::{Deserialize, Serialize};
use tollgate_kernel::Error;

use crate::{Event, Inbox};

/// A command is stored and queued like a prompt. So it runs at most once, and never beside a turn
/// of its conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Command {
    /// Goes on with a turn that has not given its answer.
    Continue,
    /// Compacts the history.
    Compact,
    /// Shows what [`Undo`](Self::Undo) would take back.
    Diff,
    /// Takes back the last turn that changed something and has not been undone.
    Undo,
}

impl Command {
    /// The command of this name.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Continue, Self::Compact, Self::Diff, Self::Undo]
            .into_iter()
            .find(|command| command.name().eq_ignore_ascii_case(name))
    }

    /// The command that a message starts with, if it starts with one.
    pub fn in_message(text: &str) -> Option<Self> {
        Self::named(text.split_whitespace().next()?.strip_prefix('/')?)
    }

    /// What a person writes after the slash.
    pub fn name(self) -> &'static str {
        match self {
            Self::Continue => "continue",
            Self::Compact => "compact",
            Self::Diff => "diff",
            Self::Undo => "undo",
        }
    }
}

impl Inbox {
    /// Fails if the event is a command that is not to be obeyed.
    pub(crate) fn check_command(&self, event: &Event) -> Result<(), Error> {
        let Some(command) = event.command else {
            return Ok(());
        };
        // To ignore the path in `/undo a.txt` would take back more than was meant.
        if event.text.split_whitespace().count() > 1 {
            let name = command.name();
            return Err(Error::new(format!(
                "/{name} takes no words after it; send it alone"
            )));
        }
        match command {
            Command::Undo => self.check_undoer(&event.sender),
            _ => Ok(()),
        }
    }
}
