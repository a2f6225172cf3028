//! The system calls that a container may not make, as the profile that both engines read.
//!
//! It follows the filter of the other Linux backends. An engine's own profile would let a command
//! connect to any Unix socket in the workspace.

use serde_json::{Value, json};

// The numbers are Linux's, whatever system the runtime is on.
const EPERM: u32 = 1;
const ENOSYS: u32 = 38;
const AF_UNIX: u64 = 1;
/// IPv4, IPv6 and netlink.
const INTERNET: [u64; 3] = [2, 10, 16];
const FAMILIES: u64 = 64;
const SOCK_DGRAM: u64 = 2;
const SOCK_RAW: u64 = 3;
const CLONE_NEWUSER: u64 = 0x1000_0000;
/// TIOCSTI and TIOCLINUX, which type into a terminal.
const TYPING: [u64; 2] = [0x5412, 0x541c];
/// The kernel ignores the upper half of an `int` argument, so a test must too.
const INT: u64 = 0xffff_ffff;

/// A filter cannot see what these are asked to do.
const OPAQUE: [&str; 4] = [
    "io_uring_setup",
    "io_uring_enter",
    "io_uring_register",
    "clone3",
];
/// They need no privilege, but reach beyond the container.
#[rustfmt::skip]
const DENIED: [&str; 11] = [
    "add_key", "request_key", "keyctl", "bpf", "perf_event_open", "userfaultfd", "syslog",
    "open_by_handle_at", "fanotify_init", "pidfd_getfd", "setns",
];

/// The sockets that a command may make.
pub(super) struct Sockets {
    pub(super) internet: bool,
    pub(super) unix: bool,
    pub(super) datagram_pairs: bool,
}

pub(super) fn profile(sockets: &Sockets) -> String {
    let mut rules = vec![
        json!({ "names": OPAQUE, "action": "SCMP_ACT_ERRNO", "errnoRet": ENOSYS }),
        json!({ "names": DENIED, "action": "SCMP_ACT_ERRNO", "errnoRet": EPERM }),
        deny("clone", 0, CLONE_NEWUSER, CLONE_NEWUSER),
        deny("unshare", 0, CLONE_NEWUSER, CLONE_NEWUSER),
    ];
    rules.extend(TYPING.map(|request| deny("ioctl", 1, INT, request)));
    let is_open = |family: &u64| {
        (sockets.unix && *family == AF_UNIX) || (sockets.internet && INTERNET.contains(family))
    };
    let closed = (0..FAMILIES).filter(|family| !is_open(family));
    rules.extend(closed.map(|family| deny("socket", 0, INT, family)));
    if !sockets.datagram_pairs {
        rules.extend([SOCK_DGRAM, SOCK_RAW].map(|kind| deny("socketpair", 1, 0xf, kind)));
    }
    json!({ "defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules }).to_string()
}

/// Refuses a call whose argument at `index` has `value` under `mask`.
fn deny(call: &str, index: u8, mask: u64, value: u64) -> Value {
    let test = json!({
        "index": index, "op": "SCMP_CMP_MASKED_EQ", "value": mask, "valueTwo": value,
    });
    json!({ "names": [call], "action": "SCMP_ACT_ERRNO", "errnoRet": EPERM, "args": [test] })
}
