//! What a model is shown. [`Compacting`] fits the history to its window, and [`Guidance`] words
//! the runtime's side of the conversation.
#![forbid(unsafe_code)]

mod call_ids;
mod clock;
mod compaction;
mod declined;
mod guidance;
mod message;
mod policy;
mod request;
mod results;
mod size;
mod stream;
mod summary;
mod user_words;
mod whole;
mod window;

pub use clock::{Clock, LocalTime, restate_date};
pub use compaction::{compact, compact_step};
pub use guidance::{Guidance, unsupported};
pub use policy::Compacting;
pub use size::cost;
pub use summary::is_summary_request;
pub use whole::WholeHistory;

/// The limits of a turn, where the config sets none.
pub const DEFAULT_LIMITS: tollgate_kernel::Limits = tollgate_kernel::Limits {
    max_steps: 500,
    max_tokens: 20_000_000,
    context_tokens: 100_000,
};
