//! Layer 1.
#![cfg(feature = "access")]

use std::sync::Arc;

use tollgate_kernel::{Engine, Error};

use crate::places;
use crate::runtime::{Component, Runtime};

pub(super) struct Access;

impl Component for Access {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        engine.layers.push(Arc::new(layer(runtime)?));
        Ok(())
    }
}

/// The config's lists, and the users whom the operator has paired.
pub(super) fn layer(runtime: &Runtime) -> Result<tollgate_access::Access, Error> {
    let access = runtime.sections().access.clone();
    #[cfg(feature = "telegram")]
    let access = {
        let pairings = tollgate_telegram::Pairings::new(&places::state()?);
        access.with_paired(move |sender| pairings.is_paired(sender))
    };
    Ok(access)
}
