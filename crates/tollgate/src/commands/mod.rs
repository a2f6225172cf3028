//! The commands. Each has a module whose arguments implement [`Command`], and an entry in the list
//! below. A module that needs a feature names it at its top.

mod acp;
mod approvals;
mod audit;
mod backup;
mod calls;
mod completions;
mod demo;
mod devices;
mod doctor;
mod exec;
mod import;
mod init;
mod login;
mod mcp;
mod memory;
mod nodes;
mod options;
mod pair;
mod password;
mod restore;
mod run;
mod schedule;
mod serve;
mod sessions;
mod span;
mod stop;
mod turn;
mod undo;

use std::process::ExitCode;

use clap::CommandFactory;
use options::Options;

use crate::failure::Failure;
use crate::{features, places};

/// Makes the enum that clap parses, its dispatch, and the table of features from one list.
macro_rules! commands {
    ($($(#[$attribute:meta])* $name:ident($args:ty) $(if $feature:literal)?,)*) => {
        #[derive(clap::Subcommand)]
        enum AnyCommand {
            $($(#[$attribute])* $(#[cfg(feature = $feature)])? $name($args),)*
        }

        impl AnyCommand {
            fn run(self, options: &Options) -> CommandResult {
                match self {
                    $($(#[cfg(feature = $feature)])? Self::$name(args) => start(args, options),)*
                }
            }
        }

        /// Each command that needs a feature, with that feature.
        const OPTIONAL: &[(&str, &str)] = &[$($((stringify!($name), $feature),)?)*];
    };
}

commands! {
    /// Give the agent a task; with none, start a chat
    Run(run::Args),
    /// List the stored sessions; `run --resume ID` goes on with one
    Sessions(sessions::Args) if "sessions",
    /// Show how the layers decide a call, and run nothing
    Check(calls::Check),
    /// Decide a call, run it, and give a receipt
    Call(calls::Call),
    /// Run any program in the sandbox, with a checkpoint and an audit record
    Exec(exec::Args) if "exec",
    /// List what the agent changed in the workspace, or show one checkpoint's diff
    Changes(undo::Changes) if "undo",
    /// Take back the agent's last changes to the workspace, or earlier ones
    Undo(undo::Undo) if "undo",
    /// Play a recorded model turn through the real loop, tools and sandbox
    Demo(demo::Args) if "demos",
    /// List, show or forget what the agent has stored
    #[command(subcommand)]
    Memory(memory::Args) if "memory",
    /// List the standing approvals, or revoke some
    Approvals(approvals::Args) if "approvals",
    /// Show how the nodes' tools have changed since they were pinned, or accept that
    Nodes(nodes::Args) if "remote",
    /// Sign in to a node that has a url, with OAuth
    Login(login::Login) if "remote-http",
    /// Remove a node's sign-in, and have its tokens revoked
    Logout(login::Logout) if "remote-http",
    /// Show each declared device, its state, and what is left of its limits
    Devices(devices::Args) if "devices",
    /// Verify or search the audit log
    #[command(subcommand)]
    Audit(audit::Args) if "audit",
    /// Work for an editor, over the Agent Client Protocol on standard input and output
    Acp(acp::Args) if "acp",
    /// Offer the tools, behind the cascade, to another agent over standard input and output
    Mcp(mcp::Args) if "mcp",
    /// Run the gateway, the chat channels, the schedules and the triggers
    Serve(serve::Args) if "serve",
    /// Let in a chat user who was given a pairing code; with no code, list the requests
    Pair(pair::Args) if "telegram",
    /// List the schedules, or try one now
    Schedule(schedule::Args) if "schedule",
    /// End running calls and block new ones, in every tollgate process
    Stop(stop::Stop),
    /// Let calls run again after `stop`
    Resume(stop::Resume),
    /// Save the state folder, keys included, in one file; it may be in use
    Backup(backup::Args) if "backup",
    /// Fill an empty state folder from a backup
    Restore(restore::Args) if "backup",
    /// Write a commented config, and make the keys
    Init(init::Args),
    /// Say what this build holds and what this machine can enforce
    Doctor(doctor::Args),
    /// Print a completion script for a shell
    Completions(completions::Args) if "interactive",
}

/// The status after Ctrl-C, as a shell would give it.
const INTERRUPTED: u8 = 130;

/// How a command ends.
pub(crate) type CommandResult = Result<ExitCode, Failure>;

/// An AI agent whose every tool call passes six layers and leaves a receipt.
#[derive(clap::Parser)]
#[command(name = "tollgate")]
pub(crate) struct CommandLine {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: AnyCommand,
}

impl CommandLine {
    pub(crate) fn run(self) -> CommandResult {
        self.command.run(&self.options)
    }
}

/// The command line as clap knows it, with this build's version and features.
pub(crate) fn grammar() -> clap::Command {
    let features = features::built().join(", ");
    let version = format!("{} ({features})", env!("CARGO_PKG_VERSION"));
    CommandLine::command().version(&*version.leak())
}

/// The feature that brings a command, if this build lacks it.
pub(crate) fn feature_of(command: &str) -> Option<&'static str> {
    let (_, feature) = OPTIONAL
        .iter()
        .find(|(name, _)| name.to_ascii_lowercase() == command)?;
    (!features::has(feature)).then_some(feature)
}

/// The parsed arguments of one command.
trait Command {
    fn run(self, options: &Options) -> CommandResult;

    /// The name under which `tollgate stop` lists it, if it can run tools.
    fn listed_as(&self) -> Option<&'static str> {
        None
    }
}

fn start(command: impl Command, options: &Options) -> CommandResult {
    let _registration = match (command.listed_as(), places::stop_switch()) {
        (Some(name), Ok(switch)) => Some(switch.register(name)),
        _ => None,
    };
    command.run(options)
}

/// Status 0 or 1.
fn status(success: bool) -> ExitCode {
    if success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
