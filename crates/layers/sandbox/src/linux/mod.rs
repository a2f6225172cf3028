//! The backends of Linux.

mod advisory;
mod bpf;
mod bubblewrap;
mod landlock;
mod listeners;
mod memfd;
mod metadata;
mod mounts;
mod namespaces;
mod network;
mod notifier;
mod open_redirect;
mod pins;
mod remedy;
mod restrictions;
mod ruleset;
mod seccomp;
mod tcp;

use std::os::fd::OwnedFd;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};

pub(crate) use self::advisory::known_escape;
use self::bubblewrap::Bubblewrap;
use self::landlock::Landlock;
pub(crate) use self::listeners::listeners_in_reach;
use self::namespaces::Namespaces;
pub(crate) use self::network::{adopt_network, tcp_socket};
pub(crate) use self::pins::Pins;
pub(crate) use self::remedy::{circumstances, remedies};
use crate::backend::Candidate;
use crate::host::Host;
use crate::settings::Choice;

/// The better one comes first.
pub(crate) const CANDIDATES: &[Candidate] = &[
    Candidate {
        choice: Choice::Namespaces,
        title: "namespaces",
        find: |_| Ok(Box::new(Namespaces::find()?)),
    },
    Candidate {
        choice: Choice::Bubblewrap,
        title: "bubblewrap",
        find: |host| Ok(Box::new(Bubblewrap::find(host)?)),
    },
    Candidate {
        choice: Choice::Landlock,
        title: "Landlock",
        find: |_| Ok(Box::new(Landlock::find()?)),
    },
];

/// Whether some backend is all but sure to work, so that the trial can wait for the first command.
pub(crate) fn is_sure_to_confine(host: &Host) -> bool {
    [Choice::Auto, Choice::Landlock].contains(&host.settings.backend) && Landlock::find().is_ok()
}

/// Opens a resolved path. It fails if a link has been put on the way since.
fn open(resolved: impl rustix::path::Arg, flags: OFlags) -> rustix::io::Result<OwnedFd> {
    let flags = flags | OFlags::CLOEXEC;
    rustix::fs::openat2(
        CWD,
        resolved,
        flags,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )
}
