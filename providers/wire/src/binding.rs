//! Claude accepts a thinking block only after the very system prompt, tools and messages that
//! came before it. So each is stored with a digest of those, and left out once that differs.
//!
//! The digest covers the earlier thinking that was sent. Leaving out one block therefore leaves out
//! all that built on it, while the blocks that the model writes afterwards stay valid.
//! See <https://platform.claude.com/docs/en/build-with-claude/preserved-thinking>.

use sha2::{Digest, Sha256};

use crate::{Conversation, Part, Parts, Turn};

/// Leaves out the reasoning whose prefix has changed or is not known. Returns the digest of the
/// whole conversation, which is the prefix of its reply.
pub(crate) fn drop_stale_reasoning(conversation: &mut Conversation<'_>) -> String {
    let mut prefix = Prefix::default();
    prefix.add("system", &conversation.system);
    for tool in conversation.tools {
        prefix.add("tool", &tool.name);
        prefix.add("description", &tool.description);
        prefix.add("schema", &tool.schema.to_string());
    }
    for turn in &mut conversation.turns {
        if let Turn::Assistant { reasoning, .. } = turn {
            reasoning.take_if(|kept| kept.prefix != prefix.digest());
        }
        prefix.add_turn(turn);
    }
    prefix.digest()
}

#[derive(Default)]
struct Prefix(Sha256);

impl Prefix {
    fn add_turn(&mut self, turn: &Turn<'_>) {
        match turn {
            Turn::User(parts) => self.add_parts("user", parts),
            Turn::Assistant {
                text,
                calls,
                reasoning,
            } => {
                self.add("assistant", text);
                if let Some(kept) = reasoning {
                    self.add("reasoning", &kept.data.to_string());
                }
                for call in calls {
                    self.add("call", call.id);
                    self.add("name", &call.tool);
                    self.add("arguments", &call.args.to_string());
                    self.add_parts(if call.ok { "result" } else { "error" }, &call.result);
                }
            }
        }
    }

    fn add_parts(&mut self, label: &str, parts: &Parts<'_>) {
        self.add(label, "");
        for part in parts.iter() {
            match part {
                Part::Text(text) => self.add("text", text),
                Part::Image(image) => self.add("image", &image.data),
            }
        }
    }

    fn add(&mut self, label: &str, text: &str) {
        self.0.update(label);
        self.0.update((text.len() as u64).to_le_bytes());
        self.0.update(text);
    }

    fn digest(&self) -> String {
        let digest = self.0.clone().finalize();
        let start = digest.first_chunk().copied().unwrap_or_default();
        format!("{:032x}", u128::from_be_bytes(start))
    }
}
