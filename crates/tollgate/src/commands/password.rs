//! `tollgate serve --set-password`.
#![cfg(feature = "gateway")]

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use super::CommandResult;
use crate::failure::Failure;
use crate::text_file::read_bounded;
use crate::{places, terminal};

pub(super) fn set() -> CommandResult {
    let password =
        read().map_err(|error| Failure::usage(format!("cannot read the password: {error}")))?;
    let password = password.trim_end_matches(['\r', '\n']);
    let keys = tollgate_gateway::Keys::new(&places::state()?);
    keys.set_password(password).map_err(Failure::Usage)?;
    terminal::print(
        "The password is set. It counts from the next `tollgate serve`, \
        with gateway.auth = \"password\".",
    )?;
    Ok(ExitCode::SUCCESS)
}

/// From a pipe as it is; from a terminal twice, and unseen.
fn read() -> io::Result<String> {
    if !io::stdin().is_terminal() {
        return read_bounded(io::stdin());
    }
    let first = rpassword::prompt_password("Type the new password: ")?;
    let second = rpassword::prompt_password("Type it again: ")?;
    if first != second {
        return Err(io::Error::other("the two differ"));
    }
    Ok(first)
}
