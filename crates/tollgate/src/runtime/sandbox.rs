//! The one sandbox, which is layer 5 and starts every tool's processes.
#![cfg(feature = "sandbox")]

use std::sync::Arc;

use tollgate_kernel::Error;
use tollgate_sandbox::{Sandbox, Settings};

use super::Runtime;
use crate::places;

impl Runtime {
    pub(crate) fn sandbox(&self) -> Result<Arc<Sandbox>, Error> {
        self.shared
            .sandbox
            .get_or_make(|| self.sandbox_with(&self.sections().sandbox).map(Arc::new))
    }

    /// A sandbox with these settings. A node has one of its own.
    pub(crate) fn sandbox_with(&self, settings: &Settings) -> Result<Sandbox, Error> {
        let sandbox = Sandbox::new(settings, self.rules()?, self.secrets()?)?;
        let mut sandbox = sandbox
            .with_scanner(self.scanner()?)
            .with_proxy(self.proxy()?);
        if let Ok(state) = places::state() {
            sandbox.keep_state_in(&state);
        }
        Ok(sandbox)
    }

    /// A sandbox that keeps no state, for `doctor` to try.
    pub(crate) fn bare_sandbox(&self) -> Result<Sandbox, Error> {
        Sandbox::new(&self.sections().sandbox, self.rules()?, self.secrets()?)
    }
}
