//! Layer 2.
#![cfg(feature = "autonomy")]

use std::sync::Arc;

use tollgate_kernel::{Engine, Error};

use crate::runtime::{Component, Runtime};

pub(super) struct Autonomy;

impl Component for Autonomy {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        let settings = runtime.sections().autonomy.clone();
        let layer = settings.with_coverage(runtime.coverage()?);
        engine.layers.push(Arc::new(layer));
        Ok(())
    }
}
