//! Layer 4.
#![cfg(feature = "shell-policy")]

use std::sync::Arc;

use tollgate_kernel::{Engine, Error};

use crate::runtime::{Component, Runtime};

pub(super) struct ShellPolicy;

impl Component for ShellPolicy {
    #[cfg(feature = "autonomy")]
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        engine.layers.push(runtime.at_senders_level(|autonomy| {
            let mut layer = layer(runtime)?;
            if autonomy.runs_what_is_covered() {
                layer = layer.passing_covered(runtime.coverage()?, !autonomy.explains_gaps());
            }
            Ok(Arc::new(layer))
        })?);
        Ok(())
    }

    #[cfg(not(feature = "autonomy"))]
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        engine.layers.push(Arc::new(layer(runtime)?));
        Ok(())
    }
}

fn layer(runtime: &Runtime) -> Result<tollgate_shell_policy::ShellPolicy, Error> {
    // A command may name what the sandbox is told to let it reach. The file tools have folders
    // of their own.
    let rules = Arc::new(runtime.with_sandbox_grants(runtime.rules()?.without_grants())?);
    let layer = tollgate_shell_policy::ShellPolicy::new(&runtime.sections().shell, rules)?;
    #[cfg(feature = "sandbox")]
    let layer = {
        let sandbox = runtime.sandbox()?;
        layer.with_private_tmp(move |path| sandbox.is_private(path))
    };
    Ok(layer)
}
