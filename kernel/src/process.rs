//! How a tool starts a process: only through the sandbox layer.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Cancel, Error, Output, Permit};

/// The detail of a [`Kind::PROCESS`](crate::Kind::PROCESS) effect.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Process {
    /// The program and its arguments. No shell reads them.
    pub argv: Vec<String>,
    /// How long it may run.
    pub timeout: Duration,
    /// The setting to name when it runs out of time.
    pub timeout_setting: String,
    /// False only where the operator has declared that this program runs outside the sandbox.
    pub confined: bool,
}

impl Process {
    /// A process that runs in the sandbox.
    pub fn new(argv: Vec<String>, timeout: Duration, timeout_setting: impl Into<String>) -> Self {
        Self {
            argv,
            timeout,
            timeout_setting: timeout_setting.into(),
            confined: true,
        }
    }
}

/// How a process ended.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exit {
    /// Its status as a shell reports it: 128 plus the number of the signal, if one ended it.
    pub exit_code: i32,
    /// What it wrote to standard error.
    pub stderr: String,
    /// The backend that confined it, or `none`.
    pub sandbox: String,
}

/// Starts processes.
pub trait Launcher: Send + Sync {
    /// Runs the permit's process to its end. If the effect only reads, the process can change
    /// nothing.
    fn launch(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error>;
}
