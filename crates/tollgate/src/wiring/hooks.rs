//! The webhooks that schedules and triggers report to.
#![cfg(feature = "hooks")]

use std::sync::Arc;

use tollgate_inbox::{HOOK, Outlet, Service};
use tollgate_kernel::Error;

use crate::runtime::{Component, Finding, Runtime, secret_in};

pub(super) struct Hooks;

impl Component for Hooks {
    fn secrets(&self, runtime: &Runtime) -> Result<Vec<String>, Error> {
        Ok(runtime.sections().hooks.secrets(secret_in))
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        let lines = hooks(runtime).map(|hooks| hooks.describe());
        Ok(Some(Finding::of("hooks", lines)))
    }

    fn join(&self, runtime: &Runtime, service: &mut Service) -> Result<(), Error> {
        if !runtime.sections().hooks.is_empty() {
            service.outlet(HOOK, Arc::new(hooks(runtime)?));
        }
        Ok(())
    }

    fn outlet(&self, runtime: &Runtime, channel: &str) -> Result<Option<Box<dyn Outlet>>, Error> {
        if channel != HOOK {
            return Ok(None);
        }
        Ok(Some(Box::new(hooks(runtime)?)))
    }
}

fn hooks(runtime: &Runtime) -> Result<tollgate_hooks::Hooks, Error> {
    tollgate_hooks::Hooks::new(&runtime.sections().hooks, secret_in)
}
