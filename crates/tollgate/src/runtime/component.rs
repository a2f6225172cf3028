//! How a feature takes part in the runtime.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tollgate_kernel::{Agent, Approver, Engine, Error, Provider, Toolset};
use tollgate_stop::Change;

use super::{Finding, Runtime};
use crate::settings::ProviderKind;

/// One entry of the list in `components.rs`. By default, each method does nothing.
#[allow(unused_variables, reason = "the names document the methods")]
pub(crate) trait Component: Sync {
    /// Adds its layers, tools and journals.
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        Ok(())
    }

    /// Fails if it cannot work beside the others, once all are installed.
    fn validate(&self, runtime: &Runtime, engine: &Engine) -> Result<(), Error> {
        Ok(())
    }

    /// Adds its part to the loop.
    fn configure_agent(&self, runtime: &Runtime, agent: &mut Agent) -> Result<(), Error> {
        Ok(())
    }

    /// Adds its part to the checkpoints.
    #[cfg(feature = "undo")]
    fn configure_checkpoints(
        &self,
        runtime: &Runtime,
        checkpoints: &mut tollgate_undo::Checkpoints,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// Adds its part to the sandbox's proxy.
    #[cfg(feature = "sandbox")]
    fn configure_proxy(
        &self,
        runtime: &Runtime,
        proxy: &mut tollgate_proxy::Proxy,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// Values that no result, record or prompt may hold. They are gathered before anything is
    /// installed, so this must not ask for `Runtime::secrets`.
    fn secrets(&self, runtime: &Runtime) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }

    /// Its files outside the state folder, which no tool may reach. The path rules are made from
    /// these, so this must not ask for `Runtime::rules`.
    fn protected_paths(
        &self,
        runtime: &Runtime,
        resolve: &Resolve<'_>,
    ) -> Result<Vec<PathBuf>, Error> {
        Ok(Vec::new())
    }

    /// What a person must hear once, as `run`, `serve` or `mcp` starts.
    fn notice(&self, runtime: &Runtime) -> Option<String> {
        None
    }

    /// What `doctor` says of it. An error stops `doctor`, as a bad config does.
    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        Ok(None)
    }

    /// Makes its key or token for `init`. One that is already there is kept.
    fn make_credential(&self) -> Result<Option<Credential>, Error> {
        Ok(None)
    }

    /// The provider, if it has one of this kind.
    fn provider(
        &self,
        runtime: &Runtime,
        kind: ProviderKind,
    ) -> Result<Option<Arc<dyn Provider>>, Error> {
        Ok(None)
    }

    /// An approver that asks on `channel`, if it can reach that from outside `serve`.
    fn approver(
        &self,
        runtime: &Runtime,
        channel: &str,
    ) -> Result<Option<Arc<dyn Approver>>, Error> {
        Ok(None)
    }

    /// A way to record stops and resumes.
    fn stop_recorder(&self, runtime: &Runtime) -> Result<Option<StopRecorder>, Error> {
        Ok(None)
    }

    /// A way to record how each job has ended.
    #[cfg(feature = "sandbox")]
    fn job_journal(&self, runtime: &Runtime) -> Result<Option<tollgate_jobs::Journal>, Error> {
        Ok(None)
    }

    /// Its SQLite files, whether or not they have been made.
    #[cfg(any(
        feature = "approvals",
        feature = "memory",
        feature = "remote",
        feature = "sessions",
        feature = "undo"
    ))]
    fn stores(&self, runtime: &Runtime) -> Result<Vec<tollgate_store::Database>, Error> {
        Ok(Vec::new())
    }

    /// Takes its port for `serve`. This comes before the secrets are gathered, so it may make one.
    #[cfg(feature = "serve")]
    fn listen(
        &self,
        runtime: &Runtime,
    ) -> Result<Option<super::Listener>, crate::failure::Failure> {
        Ok(None)
    }

    /// Changes what it has installed, for an engine that `serve` will run.
    #[cfg(feature = "serve")]
    fn adapt_to_serve(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        Ok(())
    }

    /// Whether it gives `serve` work that needs no model.
    #[cfg(feature = "serve")]
    fn works_without_model(&self, runtime: &Runtime) -> bool {
        false
    }

    /// Adds its channel or task to `serve`.
    #[cfg(feature = "serve")]
    fn join(&self, runtime: &Runtime, service: &mut tollgate_inbox::Service) -> Result<(), Error> {
        Ok(())
    }

    /// The way to send a message on `channel` without `serve`, if that is its channel.
    #[cfg(feature = "serve")]
    fn outlet(
        &self,
        runtime: &Runtime,
        channel: &str,
    ) -> Result<Option<Box<dyn tollgate_inbox::Outlet>>, Error> {
        Ok(None)
    }
}

/// Follows the links in a path, as the path rules do.
pub(crate) type Resolve<'a> = dyn Fn(&Path) -> Result<PathBuf, Error> + 'a;

/// Records one stop or resume.
pub(crate) type StopRecorder = Box<dyn Fn(&Change) -> Result<(), Error> + Send + Sync>;

/// A key or token that `init` has made.
pub(crate) struct Credential {
    /// Its field in `init --json`. A setting of that name in the template is filled in.
    pub(crate) field: &'static str,
    /// Starts a sentence, such as "The gateway's token".
    pub(crate) description: &'static str,
    pub(crate) file: PathBuf,
}

/// The component of a crate that only adds a toolset. It holds the constructor.
pub(crate) struct Tools<T>(pub(crate) fn(&Runtime) -> Result<T, Error>);

impl<T: Toolset + 'static> Component for Tools<T> {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        engine.toolsets.push(Arc::new(self.0(runtime)?));
        Ok(())
    }
}
