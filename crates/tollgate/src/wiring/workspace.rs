//! Layer 3, for paths.
#![cfg(feature = "workspace")]

use std::sync::Arc;

use tollgate_kernel::{Engine, Error};

use crate::runtime::{Component, Runtime};

pub(super) struct Workspace;

impl Component for Workspace {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        let layer = Arc::new(tollgate_workspace::Workspace::new(runtime.rules()?));
        #[cfg(feature = "roles")]
        let layer = super::roles::paths::widened(runtime, layer)?;
        engine.layers.push(layer);
        Ok(())
    }
}
