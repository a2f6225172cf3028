//! The rules by which the switch blocks a call.

use std::path::Path;

use tollgate_kernel::Reason;

/// Someone has turned the switch on.
pub(crate) fn stopped(by: &str) -> Reason {
    let message = format!("tollgate was stopped by {by:?}; the operator can run `tollgate resume`");
    Reason::block("stop.on", by, message)
}

/// The switch's file cannot be read, so the switch may be on.
pub(crate) fn unreadable(file: &Path) -> Reason {
    let message = format!("tollgate counts as stopped, since {file:?} cannot be read");
    Reason::block("stop.unreadable", file.display().to_string(), message)
}
