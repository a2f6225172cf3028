//! Systems other than Linux: there is no backend, so only unconfined processes run.

use std::io;
use std::os::fd::OwnedFd;

use rustix::net::AddressFamily;

use crate::backend::Candidate;
use crate::host::Host;

pub(crate) const CANDIDATES: &[Candidate] = &[];

pub(crate) fn is_sure_to_confine(_: &Host) -> bool {
    false
}

pub(crate) fn tcp_socket(_: &crate::Space, _: AddressFamily) -> io::Result<OwnedFd> {
    Err(io::ErrorKind::Unsupported.into())
}
