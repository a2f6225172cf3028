//! Layer 5.
#![cfg(feature = "sandbox")]

use tollgate_kernel::{Engine, Error};

use crate::runtime::{Component, Finding, Runtime};

pub(super) struct Sandbox;

impl Component for Sandbox {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        engine.layers.push(runtime.sandbox()?);
        Ok(())
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        let found = runtime.bare_sandbox()?.diagnose();
        Ok(Some(Finding::of("sandbox", found)))
    }
}
