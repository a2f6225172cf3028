//! Systems other than Linux. On macOS, `auto` means Seatbelt, and elsewhere it finds nothing.

#[path = "linux/pins.rs"]
mod pins;

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::net::AddressFamily;

pub(crate) use self::pins::Pins;
use crate::backend::{Backend, Candidate, SEATBELT};
use crate::host::Host;
use crate::policy::view::View;
use crate::settings::Choice;
use crate::space::Space;

pub(crate) const CANDIDATES: &[Candidate] = if cfg!(target_os = "macos") {
    &[SEATBELT]
} else {
    &[]
};

pub(crate) fn is_sure_to_confine(_: &Host) -> bool {
    false
}

/// Nothing here names the boot, so no pass of the self-test is remembered.
pub(crate) fn circumstances(_: bool) -> Option<String> {
    None
}

pub(crate) fn remedies(_: Choice) -> Vec<String> {
    Vec::new()
}

pub(crate) fn known_escape(_: &dyn Backend) -> Option<String> {
    None
}

/// There is no table of Unix sockets to read, so any may be in reach.
pub(crate) fn listeners_in_reach(_: &View, _: bool) -> (bool, bool) {
    (true, true)
}

pub(crate) fn adopt_network(_: &Space, _: u32, _: &OsStr) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn tcp_socket(_: &Space, _: AddressFamily) -> io::Result<OwnedFd> {
    Err(io::ErrorKind::Unsupported.into())
}

fn open(resolved: &Path, flags: OFlags) -> rustix::io::Result<OwnedFd> {
    let flags = flags | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    rustix::fs::open(resolved, flags, Mode::empty())
}
