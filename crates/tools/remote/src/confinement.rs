//! What this crate needs of a sandbox.

use std::collections::BTreeMap;
use std::sync::Arc;

use tollgate_kernel::{Error, Output};
use tollgate_process::{Child, Command};

/// Makes the sandbox for one node. `None` means that the operator has switched all sandboxes off.
pub type Confine<'a> = &'a dyn Fn(Grants<'_>) -> Result<Option<Arc<dyn Confinement>>, Error>;

/// Words to add to a running node's failure, if its sandbox may be the cause. It is given what the
/// node said, and whether the node has ended.
pub type Explain = Box<dyn Fn(&str, bool) -> Option<String> + Send + Sync>;

/// What a node's section gives it.
#[non_exhaustive]
pub struct Grants<'a> {
    /// The node's name.
    pub name: &'a str,
    /// Files and folders to read.
    pub read_paths: &'a [String],
    /// Files and folders to write.
    pub write_paths: &'a [String],
    /// Hosts to reach.
    pub allowed_hosts: &'a [String],
    /// The names of variables to pass on.
    pub pass_env: &'a [String],
    /// Variables to set.
    pub env: &'a BTreeMap<String, String>,
}

/// The sandbox of one node.
pub trait Confinement: Send + Sync {
    /// Finds the command's program and starts it, with a pipe for each standard stream.
    fn start(&self, command: Command) -> Result<(Child, Explain), Error>;

    /// Makes one call of the node, under whatever guards its writes.
    fn watch(&self, call: &dyn Fn() -> Result<Output, Error>) -> Result<Output, Error>;

    /// Whether the node may change the workspace.
    fn writes_workspace(&self) -> bool;
}
