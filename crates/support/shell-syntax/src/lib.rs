//! What a bash command line would run, read and write.
//!
//! `parse` turns the text into a `tree`, `walk` visits every command in it, and the table in
//! `programs` says what each argument means. Nothing here touches the file system or knows a
//! setting.

mod analysis;
mod arg;
mod doubt;
mod parse;
mod programs;
mod shape;
mod tree;
mod walk;

pub use analysis::{Analysis, COMMAND, Certainty, Command, Named, system_name};
pub use doubt::{Doubt, DoubtKind, Limit};
pub use parse::excerpt;
pub use programs::is_everyday;
pub use shape::is_plain_list;
