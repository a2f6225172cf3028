//! The library's entry points.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tollgate_kernel::{Agent, Engine, Error, Provider};

use crate::runtime::Runtime;
use crate::settings::Settings;
use crate::wiring;

/// The operator's settings. The engine, agent and launcher that are made from one `Config` share
/// their path rules, secrets and sandbox.
pub struct Config {
    runtime: Runtime,
}

impl Config {
    /// Reads `file`, else `$TOLLGATE_CONFIG`, else the user's `config.toml` if there is one, else
    /// the defaults.
    pub fn load(file: Option<&Path>) -> Result<Self, Error> {
        Settings::load(file).map(Self::new)
    }

    /// Reads settings from TOML text. Relative paths in it start at the current folder.
    ///
    /// Unlike with [`load`](Self::load), calls are audited only if `[receipts]` names a key or a
    /// log.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Settings::parse(text).map(Self::new)
    }

    /// Uses `folder` as the workspace, whatever `workspace.root` says.
    pub fn in_workspace(self, folder: impl Into<PathBuf>) -> Self {
        let mut settings = self.runtime.settings;
        settings.workspace = Some(folder.into());
        Self::new(settings)
    }

    /// Uses the simulated board in place of the real devices, as `--simulate` does.
    #[cfg(feature = "devices")]
    pub fn simulated(self) -> Self {
        let mut settings = self.runtime.settings;
        settings.simulate = true;
        Self::new(settings)
    }

    /// The cascade with every layer and tool that is compiled in. More can be pushed onto it.
    pub fn engine(&self) -> Result<Engine, Error> {
        self.runtime.engine()
    }

    /// The loop around `engine`, with the configured provider, limits and claim check. It stores no
    /// session.
    pub fn agent(&self, engine: Arc<Engine>) -> Result<Agent, Error> {
        self.agent_with(engine, self.runtime.provider()?)
    }

    /// The same with another provider.
    pub fn agent_with(
        &self,
        engine: Arc<Engine>,
        provider: Arc<dyn Provider>,
    ) -> Result<Agent, Error> {
        self.runtime.agent_with(engine, provider)
    }

    /// The sandbox, for a tool of your own that starts a [`Process`](tollgate_kernel::Process).
    #[cfg(feature = "sandbox")]
    pub fn launcher(&self) -> Result<Arc<dyn tollgate_kernel::Launcher>, Error> {
        Ok(self.runtime.sandbox()?)
    }

    fn new(settings: Settings) -> Self {
        Self {
            runtime: wiring::runtime(settings),
        }
    }
}
