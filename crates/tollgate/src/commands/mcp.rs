//! `tollgate mcp`: the tools, behind the cascade, for another agent.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;

use tollgate_kernel::Sender;
use tollgate_mcp::Server;

use super::{Fault, INTERRUPTED, Outcome};
use crate::cli::Options;
use crate::interrupt::Interrupt;
use crate::terminal;
use crate::wiring::new_session;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args, options: &Options) -> Outcome {
    let config = options.load()?;
    #[cfg(feature = "workspace")]
    if config.root().as_os_str() == "."
        && std::env::current_dir().is_ok_and(|folder| folder.parent().is_none())
    {
        let message = "the MCP host started tollgate in /; name a workspace with --workspace or workspace.root";
        return Err(Fault::Usage(tollgate_kernel::Error::new(message)));
    }
    let engine = Arc::new(config.engine().map_err(Fault::Usage)?);
    let interrupt = Interrupt::watch(&engine)?;
    if std::io::stdin().is_terminal() {
        terminal::note(
            "Speaking MCP on standard input and output; an MCP host should start this. Ctrl-D ends.",
        );
    }
    let mut server = Server::new(
        Arc::clone(&engine),
        new_session(Sender::operator("mcp"))?,
        config.approval_timeout(),
    );
    server.approver = config.approver().map_err(Fault::Usage)?;
    server.serve_stdio(&interrupt.signalled(), &interrupt.cancel())?;
    Ok(if interrupt.signalled().check().is_err() {
        ExitCode::from(INTERRUPTED)
    } else {
        ExitCode::SUCCESS
    })
}
