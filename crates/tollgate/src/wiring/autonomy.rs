//! Layer 2.
#![cfg(feature = "autonomy")]

use std::sync::Arc;

use tollgate_kernel::{Engine, Error};

use crate::runtime::{Component, Runtime};

pub(super) struct Autonomy;

impl Component for Autonomy {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        let coverage = runtime.coverage()?;
        engine.layers.push(runtime.at_senders_level(|settings| {
            Ok(Arc::new(settings.clone().with_coverage(coverage.clone())))
        })?);
        Ok(())
    }
}
