//! `tollgate mcp`: the tools, behind the cascade, for another agent.
#![cfg(feature = "mcp")]

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;

use tollgate_kernel::Sender;
use tollgate_mcp::Server;

use super::{Command, CommandResult, INTERRUPTED, Options};
use crate::failure::Failure;
use crate::features;
use crate::interrupt::Interrupt;
use crate::runtime::{Runtime, new_session};
use crate::terminal;

#[derive(clap::Args)]
pub(super) struct Args {}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let runtime = options.runtime()?;
        if works_in_root_by_accident(&runtime) {
            return Err(Failure::usage(
                "the MCP host started tollgate in /; \
                name a workspace with --workspace or workspace.root",
            ));
        }
        let engine = Arc::new(runtime.engine().map_err(Failure::Usage)?);
        let interrupt = Interrupt::watch(&engine, runtime.switch()?)?;
        runtime.give_notices();
        if std::io::stdin().is_terminal() {
            terminal::note(
                "Speaking MCP on standard input and output; an MCP host should start this. \
                Ctrl-D ends.",
            );
        }
        let session = new_session(Sender::operator("mcp"))?;
        let mut server = Server::new(Arc::clone(&engine), session, runtime.approval_timeout());
        server.approver = runtime.approver().map_err(Failure::Usage)?;
        server.tools_changed = runtime.tools_changed();
        server.serve_stdio(&interrupt.signalled(), &interrupt.cancel())?;
        if interrupt.signalled().check().is_err() {
            return Ok(ExitCode::from(INTERRUPTED));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn listed_as(&self) -> Option<&'static str> {
        Some("mcp")
    }
}

/// A desktop host starts its servers in `/`, which nobody means as a workspace.
fn works_in_root_by_accident(runtime: &Runtime) -> bool {
    let is_unnamed = runtime.settings.root().as_os_str() == ".";
    let is_in_root = std::env::current_dir().is_ok_and(|folder| folder.parent().is_none());
    features::has("workspace") && is_unnamed && is_in_root
}
