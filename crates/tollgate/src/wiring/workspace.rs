//! Layer 3, for paths.
#![cfg(feature = "workspace")]

use std::sync::Arc;

use tollgate_kernel::{Engine, Error};

use crate::runtime::{Component, Runtime};

pub(super) struct Workspace;

impl Component for Workspace {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        let layer = tollgate_workspace::Workspace::new(runtime.rules()?);
        engine.layers.push(Arc::new(layer));
        Ok(())
    }
}
