//! `tollgate serve`.
#![cfg(feature = "serve")]

use std::process::ExitCode;

use super::{Command, CommandResult, Options};
use crate::interrupt::Interrupt;
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Read a new password for the gateway from standard input, store its hash, and exit
    #[cfg(feature = "gateway")]
    #[arg(long)]
    set_password: bool,
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        #[cfg(feature = "gateway")]
        if self.set_password {
            return super::password::set();
        }
        let runtime = options.runtime()?;
        let (mut service, engine) = runtime.service()?;
        runtime.report_to_systemd(&mut service)?;
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        crate::runtime::footprint::keep_small(&mut service);
        let switch = runtime.switch()?;
        let interrupt = Interrupt::watch(&engine, switch.clone())?;
        if let Err(stopped) = switch.check() {
            terminal::note(&stopped.to_string());
        }
        runtime.give_notices();
        // It goes on, so that what needs no such store still works, and `/health` can report it.
        if let Err(damage) = runtime.check_stores() {
            terminal::complain(&damage.to_string());
        }
        service.run(&interrupt.signalled())?;
        Ok(ExitCode::SUCCESS)
    }

    fn listed_as(&self) -> Option<&'static str> {
        Some("serve")
    }
}
