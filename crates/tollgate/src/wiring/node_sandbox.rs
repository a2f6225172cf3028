//! Gives each confined node a sandbox of its own.
#![cfg(feature = "remote")]

use std::sync::Arc;

use tollgate_kernel::{Error, Output};
use tollgate_remote::{Child, Command, Confinement, Explain, Grants};
use tollgate_sandbox::{GuestProfile, Sandbox};

use crate::places;
use crate::runtime::Runtime;

struct NodeSandbox(Sandbox);

pub(super) fn confine(
    runtime: &Runtime,
    grants: &Grants<'_>,
) -> Result<Option<Arc<dyn Confinement>>, Error> {
    let general = &runtime.sections().sandbox;
    if general.is_off() {
        return Ok(None);
    }
    let mut profile = GuestProfile::default();
    profile.read_paths = grants.read_paths.into();
    profile.write_paths = grants.write_paths.into();
    profile.allowed_hosts = grants.allowed_hosts.into();
    profile.pass_env = grants.pass_env.into();
    profile.env = grants.env.clone();
    let settings = general.for_node(grants.name, profile, &places::state()?)?;
    let sandbox = runtime.sandbox_with(&settings)?;
    Ok(Some(Arc::new(NodeSandbox(sandbox))))
}

impl Confinement for NodeSandbox {
    fn start(&self, command: Command) -> Result<(Child, Explain), Error> {
        let (child, guard) = self.0.start_node(command)?;
        let explain = move |said: &str, has_ended| guard.explain(said, has_ended);
        Ok((child, Box::new(explain)))
    }

    fn watch(&self, call: &dyn Fn() -> Result<Output, Error>) -> Result<Output, Error> {
        self.0.watch_node(call)
    }

    fn writes_workspace(&self) -> bool {
        self.0.node_writes_workspace()
    }
}
