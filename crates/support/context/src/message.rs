//! Adds what a person has said to the history.

use tollgate_kernel::{Block, Content, Message, Redactor, Session, Source};

pub(crate) const STOPPED: &str =
    "(This task was stopped before it was finished. I will go on with it only if asked.)";
const ADDED: &str = "[The user added this while you worked:]";

/// Adds the message that opens a turn.
pub(crate) fn open_turn(session: &mut Session, mut message: Vec<Block>, redactor: &dyn Redactor) {
    receive(session, &mut message, redactor);
    // Or the model would take up a stopped task along with the new one.
    if session.transcript.last().is_some_and(is_unanswered) {
        session.transcript.push(Message::Assistant {
            text: STOPPED.into(),
            exchanges: Vec::new(),
            reasoning: None,
        });
    }
    session.transcript.push(Message::User(message));
}

/// Adds what was said during a turn.
pub(crate) fn add_input(session: &mut Session, mut input: Vec<Block>, redactor: &dyn Redactor) {
    if input.is_empty() {
        return;
    }
    receive(session, &mut input, redactor);
    if let Some(Message::User(unsent)) = session.transcript.last_mut() {
        unsent.append(&mut input);
    } else {
        input.insert(0, Block::text(ADDED, Source::Runtime));
        session.transcript.push(Message::User(input));
    }
}

/// Whether this message came during a turn, and did not open one.
pub(crate) fn is_added_input(message: &[Block]) -> bool {
    message.first().is_some_and(|first| {
        first.source == Source::Runtime
            && matches!(&first.content, Content::Text(text) if text == ADDED)
    })
}

/// Takes the secrets out of a message, and marks the session if it holds outside text.
fn receive(session: &mut Session, message: &mut [Block], redactor: &dyn Redactor) {
    redactor.update();
    for block in message {
        session.outside_text |= block.source == Source::Outside;
        if let Content::Text(text) = &mut block.content {
            *text = redactor.redact(text);
        }
    }
}

/// Whether the model had more to say after this message.
fn is_unanswered(message: &Message) -> bool {
    matches!(message, Message::Notice(_)) || !message.exchanges().is_empty()
}
