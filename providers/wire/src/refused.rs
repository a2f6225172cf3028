//! The images and the reasoning that a server has refused. They stay in the history, where they
//! would fail every later request, so they are left out of what is sent.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use tollgate_kernel::Image;

use crate::{Conversation, Turn};

/// Past this, all are forgotten, which costs each conversation one more refused request.
const MAX_REMEMBERED: usize = 16_384;
const NO_IMAGES: &str = "[an image was left out here, because this model takes no images]";
const BAD_IMAGE: &str = "[an image was left out here, because the model's server refused it]";

#[derive(Default)]
pub(crate) struct Refused {
    /// Whether the model takes no images at all.
    pub(crate) all_images: bool,
    hashes: HashSet<u64>,
}

impl Refused {
    /// Puts a notice in the place of each refused image, and drops refused reasoning.
    pub(crate) fn leave_out(&self, conversation: &mut Conversation<'_>) {
        if !self.all_images && self.hashes.is_empty() {
            return;
        }
        for parts in conversation.parts_mut() {
            parts.replace_images(|image| self.notice_for(image));
        }
        for turn in &mut conversation.turns {
            if let Turn::Assistant { reasoning, .. } = turn {
                reasoning.take_if(|kept| self.hashes.contains(&hash(kept.data)));
            }
        }
    }

    /// Remembers the conversation's images. False if it has none.
    pub(crate) fn add_images(&mut self, conversation: &Conversation<'_>) -> bool {
        let images = conversation.parts().flat_map(|parts| parts.images());
        self.add(images.map(|image| hash(&image.data)).collect())
    }

    /// Remembers the conversation's reasoning. False if it has none.
    pub(crate) fn add_reasoning(&mut self, conversation: &Conversation<'_>) -> bool {
        let hashes = conversation.turns.iter().filter_map(|turn| match turn {
            Turn::Assistant { reasoning, .. } => reasoning.map(|kept| hash(kept.data)),
            Turn::User(_) => None,
        });
        self.add(hashes.collect())
    }

    fn add(&mut self, hashes: Vec<u64>) -> bool {
        if self.hashes.len() > MAX_REMEMBERED {
            self.hashes.clear();
        }
        self.hashes.extend(&hashes);
        !hashes.is_empty()
    }

    fn notice_for(&self, image: &Image) -> Option<&'static str> {
        if self.all_images {
            return Some(NO_IMAGES);
        }
        let is_refused = self.hashes.contains(&hash(&image.data));
        is_refused.then_some(BAD_IMAGE)
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
