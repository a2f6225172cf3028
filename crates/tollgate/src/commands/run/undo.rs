//! `/diff` and `/undo`.
#![cfg(feature = "undo")]

use tollgate_kernel::{Cancel, Error, Session};
use tollgate_undo::{Undo, Which};

use super::chat::Chat;
use crate::runtime::Runtime;
use crate::terminal::{self, draw};

const MAX_DIFF_BYTES: usize = 256 << 10;
const USAGE: &str = "use it as /undo [ID] [--path PATH] [--force]";

pub(super) fn diff(chat: &mut Chat, id: &str) -> Result<(), Error> {
    draw::diff(&diff_of(&chat.runtime, &chat.session, id)?).say();
    Ok(())
}

pub(super) fn undo(chat: &mut Chat, arguments: &str) -> Result<(), Error> {
    let cancel = chat.interrupt.signalled();
    terminal::note(&take_back(
        &chat.runtime,
        &chat.session,
        arguments,
        &cancel,
    )?);
    Ok(())
}

/// With an empty `id`, the diff is that of the session's last turn that changed something.
pub(crate) fn diff_of(runtime: &Runtime, session: &Session, id: &str) -> Result<String, Error> {
    let which = match id {
        "" => Which::Session(&session.id),
        id => Which::Id(id),
    };
    runtime.checkpoints()?.diff(which, MAX_DIFF_BYTES)
}

/// Carries out `/undo`, and says what it did.
pub(crate) fn take_back(
    runtime: &Runtime,
    session: &Session,
    arguments: &str,
    cancel: &Cancel,
) -> Result<String, Error> {
    let arguments = shlex::split(arguments).ok_or_else(|| Error::new(USAGE))?;
    let mut undo = Undo::new(Which::Session(&session.id), &session.sender);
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
    Ok(runtime.checkpoints()?.undo(&undo, cancel)?.to_string())
}
