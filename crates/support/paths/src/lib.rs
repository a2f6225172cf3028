//! The path rules that layers 3, 4 and 5 and the file tools share.
//!
//! A path is judged by its components, after `~`, `..` and links are resolved.

mod direct;
mod effect;
mod git;
mod index;
mod policy;
mod resolve;
mod rules;
mod system;
mod within;

pub use direct::exists_directly;
pub use effect::{PATH, path_effect};
pub use git::judge_change;
pub use index::{Found, Index, MAX_FOLDERS, Stamp};
pub use policy::Rules;
pub use resolve::{Resolved, resolve};
pub use rules::git_protected;
pub use within::is_within;
