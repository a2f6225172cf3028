//! One module for each command.

#[cfg(feature = "audit")]
pub(crate) mod audit;
pub(crate) mod calls;
#[cfg(feature = "demo")]
pub(crate) mod demo;
pub(crate) mod doctor;
pub(crate) mod init;
#[cfg(feature = "mcp")]
pub(crate) mod mcp;
#[cfg(feature = "memory")]
pub(crate) mod memory;
#[cfg(feature = "telegram")]
pub(crate) mod pair;
pub(crate) mod run;
#[cfg(feature = "schedule")]
pub(crate) mod schedule;
#[cfg(feature = "serve")]
pub(crate) mod serve;
pub(crate) mod stop;

use std::process::ExitCode;

use tollgate_kernel::Error;

/// The status after Ctrl-C, as a shell would give it.
const INTERRUPTED: u8 = 130;

/// How a command ends.
pub(crate) type Outcome = Result<ExitCode, Fault>;

/// Why a command could not do its work.
pub(crate) enum Fault {
    /// Status 1.
    Failed(Error),
    /// Bad usage or config: status 2.
    Usage(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Status 0 or 1.
fn status(success: bool) -> ExitCode {
    if success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
