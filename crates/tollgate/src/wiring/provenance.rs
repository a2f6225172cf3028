//! The guard against injected instructions.
#![cfg(feature = "provenance")]

use std::sync::Arc;

use tollgate_kernel::{Agent, Engine, Error};
use tollgate_provenance::Watching;

use crate::runtime::{Component, Runtime};

pub(super) struct Provenance;

impl Component for Provenance {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        if runtime.sections().provenance.is_enabled() {
            let guard = runtime.guard()?;
            #[cfg(feature = "roles")]
            let guard = super::roles::guard::passing_what_is_settled(runtime, guard);
            engine.layers.push(guard);
        }
        Ok(())
    }

    fn configure_agent(&self, runtime: &Runtime, agent: &mut Agent) -> Result<(), Error> {
        if runtime.sections().provenance.is_enabled() {
            agent.context = Arc::new(Watching::new(agent.context.clone(), runtime.guard()?));
        }
        Ok(())
    }
}
