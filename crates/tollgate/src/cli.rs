//! The command line.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{self, Fault, Outcome};
use crate::interrupt::FileSizeLimit;
use crate::{Config, image, terminal};

/// An AI agent whose every tool call passes six layers and leaves a receipt.
#[derive(Parser)]
#[command(name = "tollgate")]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Command,
}

/// The options that every command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Options {
    /// The config file [default: $TOLLGATE_CONFIG, else ~/.config/tollgate/config.toml]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// The folder that the agent works in [default: workspace.root, else the current folder]
    #[arg(long, global = true, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Print results as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

impl Options {
    /// The config that these options name.
    pub(crate) fn load(&self) -> Result<Config, Fault> {
        let config = Config::load(self.config.as_deref()).map_err(Fault::Usage)?;
        Ok(match &self.workspace {
            Some(folder) => config.in_workspace(folder),
            None => config,
        })
    }
}

#[derive(Subcommand)]
enum Command {
    /// Give the agent a task; with none, start a chat
    Run(commands::run::Args),
    /// Show how the layers decide a call, and run nothing
    Check(commands::calls::Args),
    /// Decide a call, run it, and give a receipt
    Call(commands::calls::Args),
    /// Play a recorded model turn through the real loop, tools and sandbox
    #[cfg(feature = "demo")]
    Demo,
    /// List, show or forget what the agent has stored
    #[cfg(feature = "memory")]
    #[command(subcommand)]
    Memory(commands::memory::Command),
    /// Verify or search the audit log
    #[cfg(feature = "audit")]
    #[command(subcommand)]
    Audit(commands::audit::Command),
    /// Offer the tools, behind the cascade, to another agent over standard input and output
    #[cfg(feature = "mcp")]
    Mcp(commands::mcp::Args),
    /// Run the gateway, the chat channels and the schedules
    #[cfg(feature = "serve")]
    Serve(commands::serve::Args),
    /// Let in a chat user who was given a pairing code; with no code, list the requests
    #[cfg(feature = "telegram")]
    Pair(commands::pair::Args),
    /// List the schedules, or try one now
    #[cfg(feature = "schedule")]
    Schedule(commands::schedule::Args),
    /// End running calls and block new ones, in every tollgate process
    Stop,
    /// Let calls run again after `stop`
    Resume,
    /// Write a commented config, and make the keys
    Init,
    /// Say what this build holds and what this machine can enforce
    Doctor,
    /// Print a completion script for a shell
    #[cfg(feature = "interactive")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// The name under which `tollgate stop` lists a command that can run tools.
    fn listed_as(&self) -> Option<&'static str> {
        match self {
            Self::Run(_) => Some("run"),
            Self::Call(_) => Some("call"),
            #[cfg(feature = "mcp")]
            Self::Mcp(_) => Some("mcp"),
            #[cfg(feature = "serve")]
            Self::Serve(_) => Some("serve"),
            #[cfg(feature = "schedule")]
            Self::Schedule(args) if args.runs() => Some("schedule run"),
            _ => None,
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    #[cfg(feature = "sandbox")]
    if let Some(status) = tollgate_sandbox::serve_as_watchdog() {
        return status;
    }
    run().unwrap_or_else(|fault| {
        let (status, error) = match fault {
            Fault::Failed(error) => (1, error),
            Fault::Usage(error) => (2, error),
        };
        if error != terminal::output_closed() {
            terminal::complain(&error.to_string());
        }
        ExitCode::from(status)
    })
}

fn run() -> Outcome {
    let limit = FileSizeLimit::watch()?;
    let outcome = parse().and_then(dispatch);
    if limit.was_reached() {
        terminal::complain(
            "a write failed at the limit on a file's size (SIGXFSZ); raise `ulimit -f` or LimitFSIZE",
        );
    }
    outcome
}

fn command() -> clap::Command {
    let version = format!(
        "{} ({})",
        env!("CARGO_PKG_VERSION"),
        image::features().join(", ")
    );
    Cli::command().version(&*version.leak())
}

fn parse() -> Result<Cli, Fault> {
    command()
        .try_get_matches()
        .and_then(|matches| Cli::from_arg_matches(&matches))
        .map_err(|error| {
            if error.kind() == ErrorKind::InvalidSubcommand
                && let Some(name) = error
                    .get(ContextKind::InvalidSubcommand)
                    .map(ToString::to_string)
                && let Some(feature) = image::absent_feature(&name)
            {
                return Fault::Usage(image::lacks(&format!("`tollgate {name}`"), feature));
            }
            error.exit()
        })
}

fn dispatch(
    Cli {
        options,
        command: chosen,
    }: Cli,
) -> Outcome {
    let _listed = chosen
        .listed_as()
        .and_then(|name| Some(crate::wiring::switch().ok()?.register(name)));
    match chosen {
        Command::Run(args) => commands::run::run(args, &options),
        Command::Check(args) => commands::calls::check(&args, &options),
        Command::Call(args) => commands::calls::call(&args, &options),
        #[cfg(feature = "demo")]
        Command::Demo => commands::demo::run(&options),
        #[cfg(feature = "memory")]
        Command::Memory(command) => commands::memory::run(command, &options),
        #[cfg(feature = "audit")]
        Command::Audit(command) => commands::audit::run(command, &options),
        #[cfg(feature = "mcp")]
        Command::Mcp(args) => commands::mcp::run(args, &options),
        #[cfg(feature = "serve")]
        Command::Serve(args) => commands::serve::run(args, &options),
        #[cfg(feature = "telegram")]
        Command::Pair(args) => commands::pair::run(args, &options),
        #[cfg(feature = "schedule")]
        Command::Schedule(args) => commands::schedule::run(args, &options),
        Command::Stop => commands::stop::stop(&options),
        Command::Resume => commands::stop::resume(&options),
        Command::Init => commands::init::run(&options),
        Command::Doctor => commands::doctor::run(&options),
        #[cfg(feature = "interactive")]
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command(), "tollgate", &mut script);
            terminal::print(&String::from_utf8_lossy(&script))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
