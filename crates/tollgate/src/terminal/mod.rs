//! The terminal channel. Results go to standard output, progress and questions to standard error.

mod approval;
mod channel;
pub(crate) mod draw;
#[cfg_attr(not(feature = "interactive"), path = "plain/editor.rs")]
mod editor;
mod events;
mod history;
mod input;
#[cfg_attr(not(feature = "interactive"), path = "plain/live.rs")]
mod live;
mod output;
pub(crate) mod piped;
#[cfg_attr(not(feature = "interactive"), path = "plain/progress.rs")]
mod progress;
mod prompt;
mod spool;
mod typed;
mod usage;

pub(crate) use channel::{Format, Terminal};
pub(crate) use editor::Editor;
pub(crate) use input::Stdin;
pub(crate) use live::with_terminal_restored;
pub(crate) use output::{
    BAD, DIM, GOOD, PLAIN, Styled, WARN, complain, note, output_has_closed, print, print_json,
    styled,
};
pub(crate) use progress::Progress;
pub(crate) use typed::Line;
