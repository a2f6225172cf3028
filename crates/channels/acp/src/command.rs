//! The commands that the runtime answers itself, such as `/undo`.

use tollgate_kernel::Error;

use crate::acp;
use crate::prompt::Part;

/// Each command's name, what may follow it, and what it does.
const COMMANDS: [(&str, &str, &str); 4] = [
    ("diff", "[ID]", "Show what a turn changed"),
    (
        "undo",
        "[ID] [--path PATH] [--force]",
        "Take a turn's changes back",
    ),
    ("compact", "", "Summarise the history"),
    ("continue", "", "Go on with a paused turn"),
];

pub(crate) enum Command<'a> {
    Diff(&'a str),
    Undo(&'a str),
    Compact,
    Continue,
}

impl<'a> Command<'a> {
    /// The command that a prompt starts with, if it does. A path such as `/etc/hosts` is none.
    pub(crate) fn of(prompt: &'a [Part]) -> Option<Result<Self, Error>> {
        let line = prompt.first()?.typed()?.trim().strip_prefix('/')?;
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let is_word = !name.is_empty() && name.chars().all(|it| it.is_ascii_alphabetic());
        is_word.then(|| Self::parse(name, rest.trim()))
    }

    fn parse(name: &str, arguments: &'a str) -> Result<Self, Error> {
        match (name, arguments) {
            ("diff", id) => Ok(Self::Diff(id)),
            ("undo", arguments) => Ok(Self::Undo(arguments)),
            ("compact", "") => Ok(Self::Compact),
            ("continue", "") => Ok(Self::Continue),
            ("compact" | "continue", _) => {
                Err(Error::new(format!("/{name} takes nothing after it")))
            }
            _ => Err(Error::new(format!(
                "unknown command /{name}, so nothing was sent. The commands are /{}",
                COMMANDS.map(|(name, ..)| name).join(", /")
            ))),
        }
    }
}

/// Tells the editor what to offer after a `/`.
pub(crate) fn list() -> acp::SessionUpdate {
    let commands = COMMANDS.map(|(name, hint, summary)| {
        let input = (!hint.is_empty()).then(|| acp::UnstructuredCommandInput::new(hint));
        acp::AvailableCommand::new(name, summary)
            .input(input.map(acp::AvailableCommandInput::Unstructured))
    });
    acp::SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(commands.into()))
}
