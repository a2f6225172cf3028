//! `tollgate serve`.

use std::process::ExitCode;

use super::{Fault, Outcome};
use crate::cli::Options;
use crate::interrupt::Interrupt;
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Read a new password for the gateway from standard input, store its hash, and exit
    #[cfg(feature = "gateway")]
    #[arg(long)]
    set_password: bool,
}

#[cfg_attr(
    not(feature = "gateway"),
    expect(unused_variables, reason = "only the gateway has a flag")
)]
pub(crate) fn run(args: Args, options: &Options) -> Outcome {
    #[cfg(feature = "gateway")]
    if args.set_password {
        return password::set();
    }
    let config = options.load()?;
    let service = config.service(
        #[cfg(feature = "gateway")]
        config.gateway()?,
    );
    let (service, engine) = service.map_err(Fault::Usage)?;
    let interrupt = Interrupt::watch(&engine)?;
    if let Err(stopped) = crate::wiring::switch()?.check() {
        terminal::note(&stopped.to_string());
    }
    // It goes on, so that what needs no such store still works, and `/health` can report the fault.
    if let Err(faults) = config.check_stores() {
        terminal::complain(&faults.to_string());
    }
    service.run(&interrupt.signalled())?;
    Ok(ExitCode::SUCCESS)
}

/// A service manager starts `serve` again after status 1, but not after status 2.
#[cfg(feature = "gateway")]
impl From<tollgate_gateway::StartError> for Fault {
    fn from(error: tollgate_gateway::StartError) -> Self {
        match error {
            tollgate_gateway::StartError::Config(error) => Self::Usage(error),
            tollgate_gateway::StartError::Listen(error) => Self::Failed(error),
        }
    }
}

#[cfg(feature = "gateway")]
mod password {
    use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
    use tollgate_kernel::Error;

    use super::{ExitCode, Fault, Outcome, terminal};
    use crate::config::{places, read_bounded};

    pub(super) fn set() -> Outcome {
        let password = read().map_err(|error| {
            Fault::Usage(Error::new(format!("cannot read the password: {error}")))
        })?;
        let keys = tollgate_gateway::Keys::new(&places::state()?);
        keys.set_password(password.trim_end_matches(['\r', '\n']))
            .map_err(Fault::Usage)?;
        terminal::print(
            "The password is set. It counts from the next `tollgate serve`, with gateway.auth = \"password\".",
        )?;
        Ok(ExitCode::SUCCESS)
    }

    /// From a pipe as it is; from a terminal twice, and unseen.
    fn read() -> std::io::Result<String> {
        let stdin = std::io::stdin();
        let Ok(normal) = tcgetattr(&stdin) else {
            return read_bounded(stdin);
        };
        let mut quiet = normal.clone();
        quiet.local_modes.remove(LocalModes::ECHO);
        tcsetattr(&stdin, OptionalActions::Flush, &quiet)?;
        let [first, second] = ["Type the new password:", "Type it again:"].map(|prompt| {
            terminal::note(prompt);
            let mut line = String::new();
            stdin.read_line(&mut line).map(|_| line)
        });
        tcsetattr(&stdin, OptionalActions::Now, &normal)?;
        let first = first?;
        if first == second? {
            Ok(first)
        } else {
            Err(std::io::Error::other("the two differ"))
        }
    }
}
