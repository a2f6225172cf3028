//! Keeps tools from changing what git runs, since the user runs git outside the sandbox.
//!
//! A repository's *protected files* are its hooks, its config, and the files that lead git to
//! others. [`Guard`] takes a snapshot of them before a command, and afterwards reverts what nobody
//! approved. [`Finder`] tells a layer which writes to ask about. [`ExternalRepository`] is a
//! repository that lies outside the workspace.

mod approval;
mod config;
mod disk;
mod external;
mod guard;
mod harmless;
mod layout;
mod protected;
mod recovery;
mod report;
mod review;
mod scope;
mod search;
mod snapshot;
mod store;
mod walk;
mod watchdog;

pub use crate::config::list_config;
pub use approval::Approvals;
pub use external::{ExternalRepository, linked_gitfiles};
pub use guard::{Guard, Watch};
pub use harmless::is_harmless;
pub use protected::{Finder, ProtectedFiles};
pub use scope::Scope;
pub use watchdog::serve_as_watchdog;
