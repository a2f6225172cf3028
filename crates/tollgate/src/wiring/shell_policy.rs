//! Layer 4.
#![cfg(feature = "shell-policy")]

use std::sync::Arc;

use tollgate_kernel::{Engine, Error};
use tollgate_paths::Rules;

use crate::runtime::{Component, Runtime};

pub(super) struct ShellPolicy;

impl Component for ShellPolicy {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        // A command may name what the sandbox is told to let it reach; the file tools may not.
        let rules = Rules::clone(&*runtime.rules()?);
        let rules = Arc::new(runtime.with_sandbox_grants(rules)?);
        let layer = tollgate_shell_policy::ShellPolicy::new(&runtime.sections().shell, rules)?;
        #[cfg(feature = "sandbox")]
        let layer = {
            let sandbox = runtime.sandbox()?;
            layer.with_private_tmp(move |path| sandbox.is_private(path))
        };
        #[cfg(feature = "autonomy")]
        let layer = match &runtime.sections().autonomy {
            autonomy if autonomy.runs_what_is_covered() => {
                layer.passing_covered(runtime.coverage()?, !autonomy.explains_gaps())
            }
            _ => layer,
        };
        engine.layers.push(Arc::new(layer));
        Ok(())
    }
}
