//! `/diff` and `/undo`.
#![cfg(feature = "undo")]

use tollgate_kernel::Error;
use tollgate_undo::{Undo, Which};

use super::chat::Chat;
use crate::terminal::{self, draw};

const MAX_DIFF_BYTES: usize = 256 << 10;
const USAGE: &str = "use it as /undo [ID] [--path PATH] [--force]";

pub(super) fn diff(chat: &mut Chat, id: &str) -> Result<(), Error> {
    let which = match id {
        "" => Which::Session(&chat.session.id),
        id => Which::Id(id),
    };
    let diff = chat.runtime.checkpoints()?.diff(which, MAX_DIFF_BYTES)?;
    draw::diff(&diff).say();
    Ok(())
}

pub(super) fn undo(chat: &mut Chat, arguments: &str) -> Result<(), Error> {
    let arguments = shlex::split(arguments).ok_or_else(|| Error::new(USAGE))?;
    let mut undo = Undo::new(Which::Session(&chat.session.id), &chat.session.sender);
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        match (word, undo.which) {
            ("--force", _) => undo.force = true,
            ("--path", _) => {
                undo.path = Some(words.next().ok_or_else(|| Error::new(USAGE))?.into())
            }
            (id, Which::Session(_)) if !id.starts_with('-') => undo.which = Which::Id(id),
            _ => return Err(Error::new(USAGE)),
        }
    }
    let undone = chat
        .runtime
        .checkpoints()?
        .undo(&undo, &chat.interrupt.signalled())?;
    terminal::note(&undone.to_string());
    Ok(())
}
