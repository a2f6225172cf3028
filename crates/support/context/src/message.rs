//! Adds what a person has said to the history.

use tollgate_kernel::{Block, Content, Message, Redactor, Session, Source};

const STOPPED: &str =
    "(This task was stopped before it was finished. I will go on with it only if asked.)";

/// Adds the message that opens a turn.
pub(crate) fn open_turn(session: &mut Session, mut message: Vec<Block>, redactor: &dyn Redactor) {
    redactor.update();
    for block in &mut message {
        session.outside_text |= block.source == Source::Outside;
        if let Content::Text(text) = &mut block.content {
            *text = redactor.redact(text);
        }
    }
    // Or the model would take up a stopped task along with the new one.
    if session.transcript.last().is_some_and(is_unanswered) {
        session.transcript.push(Message::assistant(STOPPED, None));
    }
    session.transcript.push(Message::User(message));
}

/// Whether the model had more to say after this message.
fn is_unanswered(message: &Message) -> bool {
    matches!(message, Message::Notice(_)) || !message.exchanges().is_empty()
}
