//! Which of the user's messages outlast a summary, word for word.

use tollgate_kernel::{Block, Content, Message, Source};

use crate::results::cut_text;
use crate::{message, size};

const MIN_BYTES: usize = 400;

/// The blocks of a message in the user's role.
pub(crate) fn blocks(message: &Message) -> &[Block] {
    match message {
        Message::User(blocks) => blocks,
        _ => &[],
    }
}

/// The index of the message that opened the last turn.
pub(crate) fn open_task(transcript: &[Message]) -> Option<usize> {
    let opens_turn = |one: &Message| is_from_user(one) && !message::is_added_input(blocks(one));
    transcript.iter().rposition(opens_turn)
}

/// The size of what the user has said since then, which is never cut.
pub(crate) fn open_task_bytes(transcript: &[Message]) -> usize {
    let turn = transcript.iter().skip(open_task(transcript).unwrap_or(0));
    let own = turn
        .flat_map(blocks)
        .filter(|one| one.source == Source::User);
    own.map(size::of_block).sum()
}

/// The user's messages among the first `old`. Those of the open turn all stay. Of the earlier ones,
/// the first stays, and as many of the latest as fit in a share of `room`.
pub(crate) fn keep(transcript: &[Message], old: usize, room: usize) -> Vec<Message> {
    let task = open_task(transcript).unwrap_or(0);
    let share = (room / 10).max(MIN_BYTES);
    let mut left = share;
    let mut kept = Vec::new();
    for (index, message) in transcript.iter().enumerate().take(old).rev() {
        if !is_from_user(message) {
            continue;
        }
        if index >= task {
            let is_attached = |block: &Block| block.source == Source::Outside;
            kept.push(cut(message, share, is_attached));
            continue;
        }
        let message = cut(message, share / 2, |_| true);
        let bytes = size::of_message(&message);
        if bytes <= left || index == 0 {
            left = left.saturating_sub(bytes);
            kept.push(message);
        }
    }
    kept.reverse();
    kept
}

fn is_from_user(message: &Message) -> bool {
    let is_summary = |block: &Block| block.source == Source::Summary;
    matches!(message, Message::User(blocks) if !blocks.iter().any(is_summary))
}

/// `message`, with each of the `chosen` blocks cut to `bytes`.
fn cut(message: &Message, bytes: usize, chosen: fn(&Block) -> bool) -> Message {
    let mut blocks = blocks(message).to_vec();
    for block in &mut blocks {
        if !chosen(block) || size::of_block(block) <= bytes {
            continue;
        }
        match &mut block.content {
            Content::Text(text) => cut_text(text, bytes),
            Content::Image(_) => *block = Block::text("[a picture was here]", Source::Runtime),
        }
    }
    Message::User(blocks)
}
