//! Tools on other machines and servers.
#![cfg(feature = "remote")]

use std::path::Path;
use std::sync::Arc;

use tollgate_kernel::{Engine, Error};
use tollgate_remote::{Address, Dialer, Nodes, Pins, Surroundings};
use tollgate_store::Database;

use crate::runtime::{Component, Finding, Runtime};
use crate::settings::Purpose;
use crate::{places, terminal};

pub(super) struct Remote;

impl Component for Remote {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        if !runtime.sections().nodes.is_empty() {
            let nodes = Arc::new(guarded_nodes(runtime)?);
            engine.layers.push(nodes.clone());
            #[cfg(feature = "undo")]
            let nodes = with_checkpoints(runtime, nodes)?;
            engine.toolsets.push(nodes);
        }
        Ok(())
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        Ok(Some(Finding::of("nodes", describe(runtime))))
    }

    fn stores(&self, _: &Runtime) -> Result<Vec<Database>, Error> {
        Ok(vec![Pins::new(&places::state()?).into_database()])
    }
}

/// The nodes, if the agent cannot rewrite what they run.
pub(crate) fn guarded_nodes(runtime: &Runtime) -> Result<Nodes, Error> {
    let nodes = nodes(runtime)?;
    refuse_exposed(runtime, &nodes)?;
    Ok(nodes)
}

/// Nodes start beside the config, not in the workspace: npx and python load code from the folder
/// they start in.
fn nodes(runtime: &Runtime) -> Result<Nodes, Error> {
    let folder = runtime.settings.folder().unwrap_or(Path::new("/"));
    let pins = Pins::new(&places::state()?);
    let pins = match runtime.settings.purpose {
        Purpose::Inspect => pins.inspecting(),
        Purpose::Run | Purpose::Embed => pins,
    };
    let surroundings = Surroundings {
        folder,
        secrets: &runtime.secrets()?,
        warn: terminal::note,
        tools_changed: runtime.tools_changed(),
        confine: &|grants| super::node_sandbox::confine(runtime, &grants),
        dial: &dial,
    };
    Nodes::new(&runtime.sections().nodes, pins, &surroundings)
}

#[cfg(feature = "remote-http")]
fn dial(address: Address<'_>) -> Result<Box<dyn Dialer>, Error> {
    Ok(Box::new(super::remote_http::client(address)?))
}

#[cfg(not(feature = "remote-http"))]
fn dial(address: Address<'_>) -> Result<Box<dyn Dialer>, Error> {
    let setting = format!("nodes.{}.url", address.name);
    Err(crate::features::lacks(&setting, "remote-http"))
}

/// Takes a checkpoint around each call of a node that may change the workspace.
#[cfg(feature = "undo")]
fn with_checkpoints(
    runtime: &Runtime,
    nodes: Arc<Nodes>,
) -> Result<Arc<dyn tollgate_kernel::Toolset>, Error> {
    let checkpoints = runtime.checkpoints()?;
    if !checkpoints.is_enabled() {
        return Ok(nodes);
    }
    let tools = tollgate_undo::Checkpointed::new(nodes.clone(), checkpoints);
    Ok(Arc::new(
        tools.also_around(move |tool| nodes.writes_workspace(tool)),
    ))
}

/// Fails if the agent could rewrite a file that a node runs.
fn refuse_exposed(runtime: &Runtime, nodes: &Nodes) -> Result<(), Error> {
    let rules = runtime.rules()?;
    let writable = runtime.writable()?;
    nodes.refuse_exposed(&|file| {
        let resolved = writable.check(file, tollgate_kernel::Action::Write);
        resolved.is_ok_and(|resolved| !rules.forbids(&resolved))
    })
}

fn describe(runtime: &Runtime) -> Result<Vec<String>, Error> {
    let rules = runtime.rules()?;
    let is_writable = |path: &Path| rules.check(path, tollgate_kernel::Action::Write).is_ok();
    nodes(runtime)?.describe(&is_writable)
}
