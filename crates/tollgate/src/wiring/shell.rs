//! `shell_exec`, and the tools for its jobs.
#![cfg(feature = "shell")]

use std::sync::Arc;
use std::time::Duration;

use tollgate_kernel::{Engine, Error};
use tollgate_sandbox::BesideJobs;
use tollgate_shell::ShellTool;

use crate::runtime::{Component, Runtime};

pub(super) struct Shell;

impl Component for Shell {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        let (sandbox, jobs) = (runtime.sandbox()?, runtime.jobs()?);
        // The file tools come before it in the list of components.
        for tools in &mut engine.toolsets {
            *tools = Arc::new(BesideJobs::new(
                tools.clone(),
                sandbox.clone(),
                jobs.clone(),
            ));
        }
        let timeout = Duration::from_secs(runtime.sections().shell.timeout_secs);
        let tool = ShellTool::new(sandbox.clone(), timeout)
            .with_jobs(jobs, sandbox.clone())
            .with_shared_tmpdir(move |line| sandbox.names_writers_file(line));
        engine.toolsets.push(Arc::new(tool));
        Ok(())
    }
}
