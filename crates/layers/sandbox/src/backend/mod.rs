//! The ways to confine a command, and the choice among them.

mod choice;
pub(crate) mod container;
mod passes;
mod seatbelt;
mod self_test;
mod unconfined;

use std::path::Path;
use std::sync::Arc;

use tollgate_kernel::{Error, Reason};
use tollgate_process::{Child, Command};
use tollgate_proxy::Loopback;

pub use self::choice::Diagnosis;
#[cfg(not(target_os = "linux"))]
pub(crate) use self::choice::SEATBELT;
pub(crate) use self::choice::{Backends, Candidate};
pub(crate) use self::unconfined::Unconfined;
use crate::hint::Hint;
use crate::host::{Host, Mode};
use crate::policy::Policy;
use crate::space::Space;

/// Enforces a [`Policy`].
pub(crate) trait Backend: Send + Sync {
    /// For a result's `sandbox` field.
    fn name(&self) -> &'static str;

    /// For `doctor`: a title, and then what it does not stop.
    fn describe(&self) -> Vec<String>;

    /// Gives `command` its variables, confines it and starts it. What must last as long as its
    /// processes goes into [`Command::keep`].
    fn spawn(
        &self,
        host: &Host,
        policy: &Policy,
        space: &Space,
        command: Command,
    ) -> Result<Child, Error>;

    /// The outside program that does the confining, if there is one.
    fn program(&self) -> Option<&Path> {
        None
    }

    /// Whatever else could change how it confines. After a change it is tested again.
    fn configuration(&self, _: &Host) -> String {
        self.describe().join("\n")
    }

    /// Whether a container's engine starts the command, and is told its limits.
    fn has_engine(&self) -> bool {
        false
    }

    /// Makes the session's network, where [`Space::listen`] cannot do that by itself.
    fn open_session_network(&self, _: &Host, _: &Space) -> Result<(), Error> {
        Ok(())
    }

    /// Does ahead what the session's first command would wait for. [`spawn`](Self::spawn) reports
    /// any failure.
    fn warm_up(&self, _: &Space) {}

    /// Whether its commands are on the network that [`Space::listen`] and [`Space::connect`] reach.
    fn has_session_network(&self) -> bool {
        false
    }

    /// Where the proxy listens for the session's commands, if they can be held to that.
    fn loopback(&self, space: &Arc<Space>) -> Option<Arc<dyn Loopback>> {
        self.has_session_network().then(|| Arc::clone(space) as _)
    }

    /// Whether a command's `/tmp` is its session's own.
    fn has_private_tmp(&self) -> bool {
        false
    }

    /// What a person must know before a writer runs, if it cannot be kept from a forbidden path.
    fn question(&self, _: &Host) -> Option<Reason> {
        None
    }

    /// The likely cause of a failure, if that looks like the sandbox's doing.
    fn hint(&self, host: &Host, mode: Mode, stderr: &str) -> Option<Hint<'static>> {
        Hint::from_stderr(host, mode, stderr)
    }
}
