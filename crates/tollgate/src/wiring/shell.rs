//! `shell_exec`.
#![cfg(feature = "shell")]

use std::time::Duration;

use tollgate_kernel::Error;
use tollgate_shell::ShellTool;

use crate::runtime::Runtime;

pub(super) fn tool(runtime: &Runtime) -> Result<ShellTool, Error> {
    let timeout = Duration::from_secs(runtime.sections().shell.timeout_secs);
    let sandbox = runtime.sandbox()?;
    Ok(ShellTool::new(sandbox.clone(), timeout).with_jobs(runtime.jobs()?, sandbox))
}
