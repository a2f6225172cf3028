//! The options that every command takes.

use std::path::PathBuf;

use crate::failure::Failure;
use crate::runtime::Runtime;
use crate::settings::{Purpose, Settings};
use crate::wiring;

/// The options that every command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub(super) struct Options {
    /// The config file [default: $TOLLGATE_CONFIG, else ~/.config/tollgate/config.toml]
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
    /// The folder that the agent works in [default: workspace.root, else the current folder]
    #[arg(long, global = true, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// How much runs unasked: readonly, supervised, auto or full [default: autonomy.level]
    #[cfg(feature = "autonomy")]
    #[arg(long, global = true, value_name = "LEVEL")]
    autonomy: Option<tollgate_autonomy::Level>,
    /// Use simulated pins and devices, and open no real one
    #[cfg(feature = "devices")]
    #[arg(long, global = true)]
    simulate: bool,
    /// Print results as JSON
    #[arg(long, global = true)]
    pub(super) json: bool,
}

impl Options {
    /// The settings that these options name.
    pub(super) fn settings(&self) -> Result<Settings, Failure> {
        let mut settings = Settings::load(self.config.as_deref()).map_err(Failure::Usage)?;
        settings.workspace.clone_from(&self.workspace);
        #[cfg(feature = "autonomy")]
        if let Some(level) = self.autonomy {
            settings.sections.autonomy.override_level(level);
        }
        #[cfg(feature = "devices")]
        {
            settings.simulate = self.simulate;
        }
        Ok(settings)
    }

    /// The runtime for those settings.
    pub(super) fn runtime(&self) -> Result<Runtime, Failure> {
        self.settings().map(wiring::runtime)
    }

    /// The same for a command that runs nothing, and so leaves nothing behind.
    pub(super) fn runtime_to_inspect(&self) -> Result<Runtime, Failure> {
        let mut settings = self.settings()?;
        settings.purpose = Purpose::Inspect;
        Ok(wiring::runtime(settings))
    }
}
