//! Handling for text that comes from users, models and tools.

mod arguments;
mod clip;
pub mod json;
mod markdown;
mod reasoning;
mod secrets;
mod visible;

use tollgate_kernel::{Block, Content};

pub use arguments::{offer_cites, read_arguments};
pub use clip::Clip;
pub use reasoning::{ReasoningFilter, without_reasoning};
pub use secrets::{Detector, Secrets};
pub use visible::{visible, visible_line};

/// `text` without the byte-order mark that some editors put first.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Such as `1 file` or `2 files`, for a noun whose plural adds an s.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The text of a message or a result, with a line break between its blocks.
pub fn text_of(blocks: &[Block]) -> String {
    let texts = blocks.iter().filter_map(|block| match &block.content {
        Content::Text(text) => Some(text.as_str()),
        Content::Image(_) => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}
