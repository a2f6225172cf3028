//! Tells whether a message has changed since it was stored, without reading it back.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use tollgate_kernel::{Block, Content, Message};

/// Another build may give another digest. That costs one rewrite of the transcript, and no more.
pub(crate) fn of(message: &Message) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    discriminant(message).hash(&mut hasher);
    match message {
        Message::User(blocks) => add_blocks(blocks, &mut hasher),
        Message::Notice(text) => text.hash(&mut hasher),
        Message::Assistant {
            text,
            exchanges,
            reasoning,
        } => {
            let reasoning = reasoning.as_ref().map(|kept| (&kept.origin, &kept.data));
            (text, reasoning).hash(&mut hasher);
            for exchange in exchanges {
                let call = &exchange.call;
                (&call.id, &call.tool, &call.args, &call.cites, exchange.ok).hash(&mut hasher);
                add_blocks(&exchange.result, &mut hasher);
            }
        }
    }
    hasher.finish().to_le_bytes()
}

fn add_blocks(blocks: &[Block], hasher: &mut DefaultHasher) {
    blocks.len().hash(hasher);
    for block in blocks {
        (discriminant(&block.source), discriminant(&block.content)).hash(hasher);
        match &block.content {
            Content::Text(text) => text.hash(hasher),
            Content::Image(image) => (&image.media_type, &image.data).hash(hasher),
        }
    }
}
