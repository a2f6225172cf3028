//! Tollgate's tamper-evident audit log: one JSON record a line, each chained to the one before.
//!
//! A [`Log`] writes it with a [`Key`]. A [`Reader`] verifies it, lists its calls and checks claims
//! against it. The format is described in the manual's page on the audit log.

mod archive;
mod call;
mod claim;
mod compressed;
mod connection;
mod crypto;
mod fault;
mod file;
mod key;
mod line;
mod log;
mod process;
mod reader;
mod verify;

pub use archive::{LogFile, archive_folder, snapshot};
pub use call::{Call, Control, LoggedEffect, Status, Verdict};
pub use claim::Claim;
pub use connection::{Connection, Traffic};
pub use fault::{LogFault, Problem};
pub use key::{Key, Trust};
pub use line::Head;
pub use log::Log;
pub use reader::Reader;
pub use verify::Summary;
