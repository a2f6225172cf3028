//! Tells a turn that paused at a limit from one that was stopped. Only the first goes on by itself
//! in a chat, since the person may have had a reason to stop the other.

use tollgate_kernel::{Agent, Error, Message, Session};

/// Ends the stored history of a paused turn. It is taken away before the model is asked again.
const MARK: &str = "[The turn reached a limit here.]";

pub(super) fn mark(agent: &Agent, session: &mut Session) -> Result<(), Error> {
    session.transcript.push(Message::Notice(MARK.into()));
    agent.store.iter().try_for_each(|store| store.save(session))
}

/// Says whether there was a mark.
pub(super) fn unmark(session: &mut Session) -> bool {
    session.transcript.pop_if(|last| is_mark(last)).is_some()
}

pub(super) fn is_paused(session: &Session) -> bool {
    session.transcript.last().is_some_and(is_mark)
}

/// Whether the last turn ended, in whatever way, before the model had answered.
pub(super) fn is_unfinished(session: &Session) -> bool {
    match session.transcript.last() {
        Some(Message::Assistant { exchanges, .. }) => !exchanges.is_empty(),
        last => last.is_some(),
    }
}

fn is_mark(message: &Message) -> bool {
    matches!(message, Message::Notice(text) if text == MARK)
}
