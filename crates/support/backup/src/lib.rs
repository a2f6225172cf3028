//! Backs up a state folder while it is in use, and restores it.
//!
//! [`Backup`] writes an archive, and [`Restore`] unpacks one into an empty folder. The format is
//! described in the manual's page on backups.

mod backup;
mod format;
mod pack;
mod restore;
mod selection;
mod unpack;

pub use backup::{Backup, NAMED_KEY, NAMED_LOG, Saved};
pub use format::Totals;
pub use restore::Restore;
