//! Starts a program under a supervisor, which ends it together with everything that it started.
//!
//! The supervisor is a small process of its own. It acts when the program exits, or when the
//! *lifeline* closes. That is a pipe from the runtime, which the system closes however the runtime
//! ends, even by SIGKILL.
//!
//! On Linux no descendant escapes. Elsewhere the supervisor reaches the program's process group.
//!
//! This crate judges and confines nothing. A tool starts a process through the sandbox layer.

mod child;
mod command;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod os;
mod shared;

pub use child::{Child, spawn};
pub use command::{Command, Environment, Grace, Stdio};
#[cfg(target_os = "linux")]
pub use os::{Init, Setup, in_helper};
pub use rustix::process::Signal;
