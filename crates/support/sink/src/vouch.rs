//! Calls that no model made.

use tollgate_kernel::{Message, Session};

/// Only the runtime writes a notice, and a model's own calls always follow its reply.
const MARK: &str = "The user or the config gave the next call, with all its arguments.";

/// Runs `work`, whose calls count as chosen whatever the session has read.
///
/// It is for a call that the user typed or the config spells out. No model may have had a say in it.
pub fn vouching<T>(session: &mut Session, work: impl FnOnce(&mut Session) -> T) -> T {
    session.transcript.push(Message::Notice(MARK.into()));
    let result = work(session);
    session.transcript.retain(|message| !is_mark(message));
    result
}

/// Whether the call that is being judged was made inside [`vouching`].
pub fn is_vouched(session: &Session) -> bool {
    session.transcript.last().is_some_and(is_mark)
}

fn is_mark(message: &Message) -> bool {
    matches!(message, Message::Notice(text) if text == MARK)
}
