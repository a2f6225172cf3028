//! Layer 6.
#![cfg(feature = "receipts")]

use std::path::PathBuf;
use std::sync::Arc;

use tollgate_kernel::{Engine, Error};

use crate::features;
use crate::runtime::{Component, Resolve, Runtime};

pub(super) struct Receipts;

impl Component for Receipts {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        let settings = &runtime.sections().receipts;
        if settings.key_file.is_some() && !features::has("audit") {
            return Err(features::lacks("receipts.key_file", "audit"));
        }
        if settings.audit_log.is_some() && !features::has("audit") {
            return Err(features::lacks("receipts.audit_log", "audit"));
        }
        if !settings.enabled {
            engine.signer = None;
        }
        engine
            .layers
            .push(Arc::new(tollgate_receipts::Receipts::default()));
        Ok(())
    }

    fn protected_paths(&self, runtime: &Runtime, _: &Resolve<'_>) -> Result<Vec<PathBuf>, Error> {
        let settings = &runtime.sections().receipts;
        let files = settings.key_file.iter().chain(&settings.audit_log);
        Ok(files.map(|file| runtime.settings.locate(file)).collect())
    }
}
