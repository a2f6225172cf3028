//! The one sandbox, which is layer 5 and starts every tool's processes.
#![cfg(feature = "sandbox")]

use std::path::Path;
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

    /// Keeps the sandbox's caches in another folder than the state folder. Call it before all else.
    #[cfg(feature = "demo")]
    pub(crate) fn sandbox_in(&self, folder: &Path) -> Result<Arc<Sandbox>, Error> {
        let make = || self.make_sandbox(&self.sections().sandbox, Some(folder));
        self.shared.sandbox.get_or_make(|| make().map(Arc::new))
    }

    /// A sandbox with these settings. A node has one of its own.
    pub(crate) fn sandbox_with(&self, settings: &Settings) -> Result<Sandbox, Error> {
        self.make_sandbox(settings, places::state().ok().as_deref())
    }

    fn make_sandbox(&self, settings: &Settings, state: Option<&Path>) -> Result<Sandbox, Error> {
        let sandbox = Sandbox::new(settings, self.sandbox_rules()?, self.secrets()?)?;
        let mut sandbox = sandbox
            .with_scanner(self.scanner()?)
            .with_proxy(self.proxy()?);
        if let Some(state) = state {
            sandbox.keep_state_in(state);
        }
        Ok(sandbox)
    }

    /// A sandbox that keeps no state, for `doctor` to try.
    pub(crate) fn bare_sandbox(&self) -> Result<Sandbox, Error> {
        Sandbox::new(
            &self.sections().sandbox,
            self.sandbox_rules()?,
            self.secrets()?,
        )
    }

    /// `workspace.read_paths` is for the file tools alone.
    fn sandbox_rules(&self) -> Result<Arc<tollgate_paths::Rules>, Error> {
        Ok(Arc::new(self.rules()?.without_grants()))
    }
}
