//! What is built from the settings: the parts that components share, the engine and the agent.
//!
//! The runtime knows its components only through the trait [`Component`].

mod agent;
mod approver;
mod checkpoints;
mod clock;
mod component;
mod coverage;
mod engine;
mod finding;
pub(crate) mod footprint;
mod guard;
mod hardware;
mod jobs;
mod levels;
mod paths;
mod project_notes;
mod provider;
mod proxy;
mod sandbox;
mod secrets;
mod service;
mod session_levels;
mod stores;
mod systemd;

use std::sync::OnceLock;

pub(crate) use component::{Component, Credential, Resolve, StopRecorder, Tools};
pub(crate) use engine::{add_guarded_tools, as_users_own, new_session};
pub(crate) use finding::{Finding, Health};
#[cfg(feature = "devices")]
pub(crate) use hardware::Hardware;
pub(crate) use secrets::secret_in;
#[cfg(feature = "serve")]
pub(crate) use service::Listener;
#[cfg(feature = "acp")]
pub(crate) use session_levels::SessionLevels;
use tollgate_kernel::Error;
use tollgate_stop::Switch;
use tollgate_text::Secrets;

use crate::places;
use crate::settings::{Sections, Settings};

/// The settings, the components, and what those share. Each shared part is made on first use, so a
/// command pays only for what it needs.
pub(crate) struct Runtime {
    pub(crate) settings: Settings,
    pub(crate) components: &'static [&'static dyn Component],
    shared: Shared,
}

#[derive(Default)]
struct Shared {
    switch: Lazy<Switch>,
    secrets: Lazy<Secrets>,
    #[cfg(any(feature = "mcp", feature = "remote"))]
    tools_changed: tollgate_sync::Notifier,
    #[cfg(feature = "acp")]
    levels: OnceLock<SessionLevels>,
    #[cfg(feature = "audit")]
    audit_key: Lazy<Option<tollgate_audit::Key>>,
    #[cfg(feature = "audit")]
    audit_file: Lazy<std::path::PathBuf>,
    #[cfg(feature = "devices")]
    hardware: Lazy<Hardware>,
    #[cfg(feature = "undo")]
    checkpoints: Lazy<std::sync::Arc<tollgate_undo::Checkpoints>>,
    #[cfg(feature = "sandbox")]
    jobs: Lazy<std::sync::Arc<tollgate_jobs::Jobs>>,
    #[cfg(feature = "provenance")]
    guard: Lazy<std::sync::Arc<tollgate_provenance::Guard>>,
    #[cfg(feature = "workspace")]
    paths: paths::Paths,
    #[cfg(feature = "sandbox")]
    proxy: Lazy<std::sync::Arc<tollgate_proxy::Proxy>>,
    #[cfg(feature = "sandbox")]
    sandbox: Lazy<std::sync::Arc<tollgate_sandbox::Sandbox>>,
}

impl Runtime {
    pub(crate) fn new(settings: Settings, components: &'static [&'static dyn Component]) -> Self {
        Self {
            settings,
            components,
            shared: Shared::default(),
        }
    }

    pub(crate) fn sections(&self) -> &Sections {
        &self.settings.sections
    }

    /// The stop switch.
    pub(crate) fn switch(&self) -> Result<Switch, Error> {
        self.shared.switch.get_or_make(places::stop_switch)
    }

    /// Is notified when the engine's list of tools may have changed.
    #[cfg(any(feature = "mcp", feature = "remote"))]
    pub(crate) fn tools_changed(&self) -> tollgate_sync::Notifier {
        self.shared.tools_changed.clone()
    }

    /// The key that calls are recorded with. `load` is called once, since many parts record.
    #[cfg(feature = "audit")]
    pub(crate) fn audit_key(
        &self,
        load: impl FnOnce() -> Result<Option<tollgate_audit::Key>, Error>,
    ) -> Result<Option<tollgate_audit::Key>, Error> {
        self.shared.audit_key.get_or_make(load)
    }

    /// The same for the file that they are recorded in.
    #[cfg(feature = "audit")]
    pub(crate) fn audit_file(
        &self,
        choose: impl FnOnce() -> Result<std::path::PathBuf, Error>,
    ) -> Result<std::path::PathBuf, Error> {
        self.shared.audit_file.get_or_make(choose)
    }

    /// Records stops and resumes, if a component keeps such a record.
    pub(crate) fn stop_recorder(&self) -> Result<Option<StopRecorder>, Error> {
        self.first(|component| component.stop_recorder(self))
    }

    /// Says what will not work, before the agent finds that out call by call.
    pub(crate) fn give_notices(&self) {
        for notice in self.notices() {
            crate::terminal::complain(&notice);
        }
    }

    pub(crate) fn notices(&self) -> impl Iterator<Item = String> {
        self.components.iter().filter_map(|it| it.notice(self))
    }

    /// What the first component that has an answer gives.
    fn first<T>(
        &self,
        ask: impl Fn(&dyn Component) -> Result<Option<T>, Error>,
    ) -> Result<Option<T>, Error> {
        for &component in self.components {
            if let Some(answer) = ask(component)? {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }
}

/// A value that is made on first use. An error is not kept.
struct Lazy<T>(OnceLock<T>);

impl<T: Clone> Lazy<T> {
    fn get_or_make(&self, make: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        if let Some(value) = self.0.get() {
            return Ok(value.clone());
        }
        let value = make()?;
        Ok(self.0.get_or_init(|| value).clone())
    }
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}
