//! The history that a client claims, brought within bounds.
//!
//! A client sends every earlier message again, also one that was refused. So nothing in a history is
//! an error: what cannot be used gives way to a note.

use std::collections::VecDeque;

use serde_json::json;
use tollgate_inbox::HistoryMessage;
use tollgate_kernel::{Image, digest};

use super::footer::without_footer;
use super::message::{MAX_IMAGES, Message, Role};
use crate::threads::Chain;

/// Of one message, and of the system messages together.
const MAX_TEXT_BYTES: usize = 256 << 10;
/// Of all the other text. The oldest messages go first.
const MAX_TOTAL_BYTES: usize = 2 << 20;
const MAX_MESSAGES: usize = 2000;
/// Of all images in base64, with the prompt's. The oldest go first.
const MAX_IMAGE_BYTES: usize = 12 << 20;

#[derive(Default)]
pub(super) struct History {
    /// The system messages.
    pub(super) instructions: Option<String>,
    /// Stands for all other messages, also those that were cut or dropped.
    pub(super) chain: Chain,
    messages: VecDeque<Message>,
    text_bytes: usize,
    has_dropped: bool,
}

impl History {
    pub(super) fn instruct(&mut self, text: &str) {
        match &mut self.instructions {
            Some(all) if all.len() > MAX_TEXT_BYTES => {}
            Some(all) => {
                all.extend(["\n\n", text]);
                clip(all);
            }
            None => clip(self.instructions.insert(text.into())),
        }
    }

    pub(super) fn push(&mut self, mut message: Message) {
        if message.role == Role::Assistant {
            message = Message::new(Role::Assistant, without_footer(&message.text).into());
            // A transcript starts with the user, so a client's greeting is left out.
            if self.messages.is_empty() {
                return;
            }
        }
        if message.is_empty() {
            return;
        }
        self.chain = self.chain.then(&identity(&message));
        if message.role == Role::Other {
            let heading = "[This came from a tool of the chat client, or in an unknown role:]\n";
            message.text.insert_str(0, heading);
        }
        for cause in std::mem::take(&mut message.left_out) {
            message.text += &format!("\n[A part was left out: {cause}]");
        }
        clip(&mut message.text);
        let has_images = !message.images.is_empty();
        self.text_bytes += message.text.len();
        self.messages.push_back(message);
        while (self.text_bytes > MAX_TOTAL_BYTES || self.messages.len() > MAX_MESSAGES)
            && let Some(oldest) = self.messages.pop_front()
        {
            self.text_bytes = self.text_bytes.saturating_sub(oldest.text.len());
            self.has_dropped = true;
        }
        if has_images {
            self.make_room_for(&[]);
        }
    }

    /// Drops the oldest images, until the rest and the `newest` are within the limits.
    pub(super) fn make_room_for(&mut self, newest: &[Image]) {
        let (mut count, mut bytes) = (newest.len(), size(newest));
        for message in self.messages.iter_mut().rev() {
            count += message.images.len();
            bytes += size(&message.images);
            if (count > MAX_IMAGES || bytes > MAX_IMAGE_BYTES) && !message.images.is_empty() {
                let note = "\n[Its images were left out, as the chat has too many.]";
                message.images = Vec::new();
                message.text += note;
                self.text_bytes += note.len();
            }
        }
    }

    /// Drops the last message, if it got no answer.
    pub(super) fn drop_unanswered(&mut self) {
        self.messages
            .pop_back_if(|last| last.role != Role::Assistant);
    }

    pub(super) fn into_messages(mut self) -> Vec<HistoryMessage> {
        // Or it would run together with the prompt, and could not be compacted.
        if self
            .messages
            .back()
            .is_some_and(|last| last.role != Role::Assistant)
        {
            let note = "(I gave no answer to this.)".into();
            self.messages.push_back(Message::new(Role::Assistant, note));
        }
        let note = "[The start of this chat was left out, as it is too long.]";
        let note = self.has_dropped.then(|| HistoryMessage::User(note.into()));
        let messages = self.messages.into_iter().map(|message| {
            let Message { text, images, .. } = message;
            match message.role {
                Role::Assistant => HistoryMessage::Assistant { text },
                _ if images.is_empty() => HistoryMessage::User(text),
                _ => HistoryMessage::Illustrated { text, images },
            }
        });
        note.into_iter().chain(messages).collect()
    }
}

/// What tells a message from every other.
pub(super) fn identity(message: &Message) -> String {
    let images = Vec::from_iter(message.images.iter().map(|image| digest(&image.data)));
    json!([message.role as u8, message.text, images, message.left_out]).to_string()
}

fn size(images: &[Image]) -> usize {
    images.iter().map(|image| image.data.len()).sum()
}

/// The cut is at a blank if one is near, since half a secret would not be redacted.
fn clip(text: &mut String) {
    if text.len() <= MAX_TEXT_BYTES {
        return;
    }
    text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    let blank = text.rfind(char::is_whitespace);
    let end = blank.filter(|&end| end > MAX_TEXT_BYTES / 2);
    text.truncate(end.unwrap_or(text.len()));
    text.push_str("\n[The rest was left out, as it is too long.]");
    text.shrink_to_fit();
}
