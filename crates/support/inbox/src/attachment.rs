//! A file that came with a message. It is fetched when the turn starts, so that no download holds
//! up the channel, and the inbox stays small.

use serde::{Deserialize, Serialize};
use tollgate_kernel::{Block, Cancel, Error, Source};

use crate::event::image_block;
use crate::{Event, Inbox};

/// As many as one Telegram album holds.
pub(crate) const MAX_ATTACHMENTS: usize = 10;

/// A file that its channel still holds.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(clippy::exhaustive_structs, reason = "channels build it")]
pub struct Attachment {
    /// What the channel needs to fetch it.
    pub id: String,
    /// Its name, which is untrusted. A photo has none.
    pub name: Option<String>,
}

impl Inbox {
    /// The message that opens an event's turn. Whoever sent a file may not have written it, so it
    /// is outside text.
    pub(crate) fn message(&self, event: &Event, cancel: &Cancel) -> Result<Vec<Block>, Error> {
        let mut message = self.fetch_attachments(event, cancel)?;
        message.extend(event.images.iter().map(image_block));
        if message.is_empty() || !event.text.trim().is_empty() {
            message.extend(event.message());
        }
        Ok(message)
    }

    fn fetch_attachments(&self, event: &Event, cancel: &Cancel) -> Result<Vec<Block>, Error> {
        if event.attachments.is_empty() {
            return Ok(Vec::new());
        }
        self.admit(&event.sender)?;
        let channel = event.key().route().channel();
        let outbox = self.outboxes.get(channel);
        let outbox = outbox.ok_or_else(|| Error::new(format!("{channel} is switched off")))?;
        let mut message = Vec::new();
        for attachment in &event.attachments {
            let blocks = outbox.outlet.open(attachment, cancel)?;
            message.extend(blocks.into_iter().map(|block| Block {
                source: Source::Outside,
                ..block
            }));
        }
        Ok(message)
    }
}
