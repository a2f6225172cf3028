//! The size of a prompt as it was sent, and as the server counted it.

use std::hash::{DefaultHasher, Hasher};

use crate::{Conversation, Turn};

/// Reasoning and images are left out, since servers differ in how they count them.
#[derive(Default)]
pub(crate) struct Sizes {
    pub(crate) bytes: usize,
    /// Without repeats, since one token can hold a long run of spaces or dashes.
    pub(crate) characters: usize,
    pub(crate) counted: usize,
    hasher: DefaultHasher,
    /// The hash of all text up to the end of each turn, from the user's last message on.
    ends: Vec<u64>,
}

impl Sizes {
    pub(crate) fn new(conversation: &Conversation<'_>, counted: u64) -> Self {
        let mut sizes = Self {
            counted: counted.try_into().unwrap_or(usize::MAX),
            ..Self::default()
        };
        sizes.add(&conversation.system);
        for tool in conversation.tools {
            sizes.add(&tool.description);
            sizes.add(&tool.schema.to_string());
        }
        for turn in &conversation.turns {
            match turn {
                Turn::User(parts) => {
                    sizes.add(&parts.text());
                    sizes.ends.clear();
                }
                Turn::Assistant { text, calls, .. } => {
                    sizes.add(text);
                    for call in calls {
                        sizes.add(&call.args.to_string());
                        sizes.add(&call.result.text());
                    }
                }
            }
            sizes.ends.push(sizes.hasher.finish());
        }
        sizes
    }

    /// Whether this prompt is `earlier` with more steps. A new message from the user does not
    /// count as that, since chat templates then drop the reasoning before it.
    pub(crate) fn continues(&self, earlier: &Self) -> bool {
        earlier
            .ends
            .last()
            .is_some_and(|end| self.ends.contains(end))
    }

    fn add(&mut self, text: &str) {
        self.bytes += text.len();
        self.hasher.write(text.as_bytes());
        let mut last = None;
        for character in text.chars() {
            self.characters += usize::from(last != Some(character));
            last = Some(character);
        }
    }
}
