//! `tollgate completions`.
#![cfg(feature = "interactive")]

use std::process::ExitCode;

use super::{Command, CommandResult, Options, grammar};
use crate::terminal;

#[derive(clap::Args)]
pub(super) struct Args {
    shell: clap_complete::Shell,
}

impl Command for Args {
    fn run(self, _: &Options) -> CommandResult {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut grammar(), "tollgate", &mut script);
        terminal::print(&String::from_utf8_lossy(&script))?;
        Ok(ExitCode::SUCCESS)
    }
}
