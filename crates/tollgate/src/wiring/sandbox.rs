//! Layer 5.
#![cfg(feature = "sandbox")]

use tollgate_kernel::{Engine, Error};

use crate::places;
use crate::runtime::{Component, Finding, Health, Runtime};

pub(super) struct Sandbox;

impl Component for Sandbox {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        engine.layers.push(runtime.sandbox()?);
        Ok(())
    }

    fn notice(&self, runtime: &Runtime) -> Option<String> {
        let refusal = runtime.sandbox().ok()?.check_backend().err()?;
        Some(refusal.to_string())
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        let mut sandbox = runtime.bare_sandbox()?;
        if let Ok(state) = places::state() {
            sandbox.keep_passes_in(&state);
        }
        let diagnosis = match sandbox.diagnose() {
            Ok(diagnosis) => diagnosis,
            Err(error) => return Ok(Some(Finding::of("sandbox", Err(error)))),
        };
        let mut finding = Finding::of("sandbox", Ok(diagnosis.lines));
        if !diagnosis.is_usable {
            finding.health = Health::Broken;
        }
        if let Some(warning) = diagnosis.warning {
            finding.merge(Finding::optional("sandbox", Err(Error::new(warning))));
        }
        Ok(Some(finding))
    }
}
