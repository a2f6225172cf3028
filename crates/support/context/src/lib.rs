//! What a model is shown. [`Trimming`] fits the history to its window, and [`Guidance`] words the
//! runtime's side of the conversation.
#![forbid(unsafe_code)]

mod call_ids;
mod guidance;
mod message;
mod size;
mod stream;
mod trim;

pub use guidance::Guidance;
pub use trim::Trimming;
