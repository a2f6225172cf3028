//! What a model reads, and where each piece of it came from.

use serde::{Deserialize, Serialize};

/// Who wrote a piece of content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Source {
    /// The person whom the turn is for.
    User,
    /// Tollgate, or a tool in its own words.
    Runtime,
    /// The model, in place of earlier history. It may repeat outside text, and proves nothing.
    Summary,
    /// Anyone else, as in a file, a page or a command's output. It may hold injected instructions.
    Outside,
}

/// A picture.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::exhaustive_structs, reason = "tools build it")]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// The file's bytes, in base64.
    pub data: String,
}

/// Text or a picture.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(clippy::exhaustive_enums, reason = "a provider must send every kind")]
pub enum Content {
    /// Text.
    Text(String),
    /// A picture.
    Image(Image),
}

/// One piece of a message or of a result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::exhaustive_structs, reason = "channels build it")]
pub struct Block {
    /// What it holds.
    pub content: Content,
    /// Who wrote it.
    pub source: Source,
}

impl Block {
    /// A block of text.
    pub fn text(text: impl Into<String>, source: Source) -> Self {
        let content = Content::Text(text.into());
        Self { content, source }
    }
}
