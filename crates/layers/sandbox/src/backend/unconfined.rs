//! No backend: only the scrubbed environment, the private folder and the clean-up.

use tollgate_kernel::Error;
use tollgate_process::{Child, Command};

use super::Backend;
use crate::host::{Host, Mode};
use crate::policy::Policy;
use crate::space::Space;
use crate::{environment, spawn};

pub(crate) struct Unconfined;

impl Backend for Unconfined {
    fn name(&self) -> &'static str {
        "none"
    }

    fn describe(&self) -> Vec<String> {
        vec![
            "none (sandbox.backend): a command can do all that you can, even a read-only one"
                .into(),
        ]
    }

    fn spawn(
        &self,
        _: &Host,
        policy: &Policy,
        space: &Space,
        mut command: Command,
    ) -> Result<Child, Error> {
        command.environment = policy.environment.clone();
        if policy.mode == Mode::Outside {
            // It has the user's rights, so it must not load what a confined command has left.
            let scratch = space.scratch()?;
            environment::add_temporary(&mut command.environment, scratch.path());
            command.keep(scratch);
        } else {
            environment::add_temporary(&mut command.environment, &space.tmp()?);
        }
        spawn::run(command)
    }
}
