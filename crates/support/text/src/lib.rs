//! Handling for text that comes from users, models and tools.

mod clip;
pub mod json;
mod markdown;
mod reasoning;
mod visible;

pub use clip::Clip;
pub use reasoning::{ReasoningFilter, without_reasoning};
pub use visible::{visible, visible_line};

/// `text` without the byte-order mark that some editors put first.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
