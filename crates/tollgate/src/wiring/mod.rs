//! Joins each compiled-in crate to the runtime. A component that needs more than its line in
//! `components.rs` has a file here, which names its feature at the top.

mod access;
mod actions;
mod anthropic;
pub(crate) mod approvals;
pub(crate) mod audit;
mod autonomy;
mod chat_changes;
mod claims;
mod connections;
mod console;
mod endpoint;
mod file;
mod gateway;
pub(crate) mod hardware;
mod hooks;
mod host_approvals;
mod http;
mod inbox;
mod mcp_http;
pub(crate) mod memory;
mod node_sandbox;
mod openai;
mod provenance;
mod receipts;
pub(crate) mod remote;
pub(crate) mod remote_http;
pub(crate) mod roles;
mod sandbox;
pub(crate) mod schedule;
mod sensors;
pub(crate) mod sessions;
mod shell;
mod shell_policy;
pub(crate) mod telegram;
mod trigger;
mod undo;
mod workspace;

use crate::components::with_components;
use crate::runtime::{Component, Runtime, Tools};
use crate::settings::Settings;

macro_rules! define_components {
    ($(
        $feature:literal $([$section:ident: $type:ty])? $(tools $prefix:literal)?
        $(=> $component:expr)?;
    )*) => {
        /// The components that are compiled in.
        pub(crate) static COMPONENTS: &[&dyn Component] = &[
            $($(#[cfg(feature = $feature)] &$component,)?)*
        ];
    };
}
with_components!(define_components);

/// What a program under `tollgate exec` passes through. The operator typed its command line, so
/// layers 2 and 4 have nothing to judge, and it calls no tool.
#[cfg(feature = "exec")]
pub(crate) fn around_exec(may_write: bool) -> Vec<&'static dyn Component> {
    let mut components: Vec<&dyn Component> = vec![
        &access::Access,
        &sandbox::Sandbox,
        &receipts::Receipts,
        &audit::Audit,
    ];
    if may_write {
        components.push(&undo::Undo);
    }
    components
}

/// The runtime of this build.
pub(crate) fn runtime(settings: Settings) -> Runtime {
    Runtime::new(settings, COMPONENTS)
}
