//! Reminds the person where a stored session left off.

use tollgate_kernel::{Content, Message, Session, Source};

use super::pause::is_unfinished;
use crate::terminal::{self, DIM, PLAIN, draw, styled};

const MAX_LINES: usize = 8;
const MAX_CHARS: usize = 600;

pub(super) fn show(session: &Session, model: &str, is_chat: bool) {
    let turns = if session.turn == 1 { "turn" } else { "turns" };
    terminal::note(&format!(
        "Continuing session {:.8}, after {} {turns}, with {model}.",
        session.id, session.turn
    ));
    let mut earlier = session.transcript.iter().rev();
    if let Some(words) = earlier.find_map(users_words) {
        draw::said(&start_of(words)).add(PLAIN, "\n").say();
    }
    match session.transcript.last() {
        Some(Message::Assistant { text, .. }) if !is_unfinished(session) => {
            for line in start_of(text).lines() {
                styled(DIM, draw::GUTTER)
                    .add(PLAIN, line)
                    .add(PLAIN, "\n")
                    .say();
            }
        }
        _ if is_chat => terminal::note("That turn has no answer yet. /continue goes on with it."),
        _ => {}
    }
}

fn users_words(message: &Message) -> Option<&str> {
    let Message::User(blocks) = message else {
        return None;
    };
    blocks.iter().rev().find_map(|block| match &block.content {
        Content::Text(text) if block.source == Source::User => Some(text.as_str()),
        _ => None,
    })
}

fn start_of(text: &str) -> String {
    let text = text.trim();
    let lines: Vec<&str> = text.lines().take(MAX_LINES).collect();
    let start = format!("{:.MAX_CHARS$}", lines.join("\n"));
    if start.len() < text.len() {
        start + "…"
    } else {
        start
    }
}
