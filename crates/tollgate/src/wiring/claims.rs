//! The check of an answer's claims.
#![cfg(feature = "claims")]

use std::sync::Arc;

use tollgate_claims::ClaimCheck;
use tollgate_kernel::{Agent, Error};

use crate::runtime::{Component, Runtime};

pub(super) struct Claims;

impl Component for Claims {
    fn configure_agent(&self, runtime: &Runtime, agent: &mut Agent) -> Result<(), Error> {
        if runtime.sections().receipts.enabled {
            agent.reviewer = Some(Arc::new(ClaimCheck::default()));
        }
        Ok(())
    }
}
