//! Commands to a conversation, over HTTP.

use tollgate_inbox::{Command, Event};

use crate::auth::Proof;
use crate::error::ApiError;

/// Makes `event` a command. With no auth, any local program passes for the operator, and must not
/// change the workspace or read its past with no question asked.
pub(super) fn set_command(
    event: &mut Event,
    command: Command,
    proof: Proof,
) -> Result<(), ApiError> {
    if matches!(command, Command::Undo | Command::Diff) {
        proof.require_credential()?;
    }
    event.command = Some(command);
    Ok(())
}
