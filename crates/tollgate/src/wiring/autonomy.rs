//! Layer 2.
#![cfg(feature = "autonomy")]

use std::sync::Arc;

use tollgate_kernel::{Engine, Error};

use crate::runtime::{Component, Runtime};

pub(super) struct Autonomy;

impl Component for Autonomy {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        engine
            .layers
            .push(Arc::new(runtime.sections().autonomy.clone()));
        Ok(())
    }
}
