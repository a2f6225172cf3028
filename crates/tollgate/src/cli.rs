//! The process: its arguments in, its status out.

use std::process::ExitCode;

use clap::FromArgMatches;
use clap::error::{ContextKind, ErrorKind};
use tollgate_kernel::Error;

use crate::commands::{self, CommandLine, CommandResult};
use crate::failure::Failure;
use crate::interrupt::FileSizeLimit;
use crate::{features, terminal};

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    #[cfg(all(feature = "devices", not(target_os = "linux")))]
    crate::wiring::hardware::keep_outputs_if_asked();
    #[cfg(feature = "sandbox")]
    if let Some(status) = tollgate_sandbox::serve_as_watchdog() {
        return status;
    }
    #[cfg(feature = "exec")]
    if let Some(status) = tollgate_relay::serve_as_monitor() {
        return status;
    }
    let (status, error) = match run() {
        Ok(status) => return status,
        Err(Failure::Failed(error)) => (1, error),
        Err(Failure::Usage(error)) => (2, error),
    };
    if !terminal::output_has_closed() {
        terminal::complain(&error.to_string());
    }
    ExitCode::from(status)
}

fn run() -> CommandResult {
    let limit = FileSizeLimit::watch()?;
    let result = parse()?.run();
    if limit.was_reached() {
        terminal::complain(
            "a write failed at the limit on a file's size (SIGXFSZ); \
            raise `ulimit -f` or LimitFSIZE",
        );
    }
    result
}

fn parse() -> Result<CommandLine, Failure> {
    let matches = commands::grammar().try_get_matches();
    let parsed = matches.and_then(|matches| CommandLine::from_arg_matches(&matches));
    parsed.map_err(|error| match absent_command(&error) {
        Some(explanation) => Failure::Usage(explanation),
        None => error.exit(),
    })
}

/// Names the feature, if the error is about a command that this build lacks.
fn absent_command(error: &clap::Error) -> Option<Error> {
    if error.kind() != ErrorKind::InvalidSubcommand {
        return None;
    }
    let name = error.get(ContextKind::InvalidSubcommand)?.to_string();
    let feature = commands::feature_of(&name)?;
    Some(features::lacks(&format!("`tollgate {name}`"), feature))
}
