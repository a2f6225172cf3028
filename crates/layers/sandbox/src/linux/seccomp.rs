//! The system calls that a command may not make, because its backend would not contain them.

use libc::*;
use tollgate_kernel::Error;

use super::bpf::{ALLOW, Answer, Filter, Program, Test, fail, is};
use super::listeners::Listeners;
use crate::host::Mode;
use crate::policy::view::View;
use crate::policy::{Network, Policy};

/// The kernel's name for the only calling convention that is let through, where we know the calls.
const ARCHITECTURE: Option<u32> = match () {
    () if cfg!(any(target_endian = "big", target_pointer_width = "32")) => None,
    () if cfg!(target_arch = "x86_64") => Some(0xc000_003e),
    () if cfg!(target_arch = "aarch64") => Some(0xc000_00b7),
    () => None,
};

const DENY: Answer = fail(EPERM);
/// Programs take this for an old kernel, and fall back on calls that can be judged.
const MISSING: Answer = fail(ENOSYS);

/// Calls newer than this list, and all of x32, are reported missing.
const FIRST_UNKNOWN: c_long = 470;

// Recent calls have one number on every architecture, but libc does not name them on each.
pub(super) const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;

/// The requests with which `chattr` sets a file's flags.
pub(super) const SET_FLAGS: i32 = 0x4008_6602;
pub(super) const SET_ATTRIBUTES: i32 = 0x401c_5820;

/// What differs between commands and backends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Calls {
    pub(super) read_only: bool,
    /// Internet sockets: the network is on, or it is a private one.
    pub(super) internet: bool,
    /// TCP sockets over IPv4, which only the runtime connects.
    pub(super) tcp: bool,
    /// Unix sockets that can name a peer: the backend keeps outside ones out of reach.
    pub(super) unix: bool,
    /// Pairs of datagram sockets, of which either end can send to any other datagram socket in
    /// reach.
    pub(super) datagram_pairs: bool,
    /// Whether the command shares process numbers and System V objects with the host.
    pub(super) shares_host: bool,
    /// Whether the backend lets any file be truncated.
    pub(super) misses_truncation: bool,
}

impl Calls {
    /// For a command in namespaces, where even a read-only mount lets it connect to a socket.
    pub(super) fn in_namespaces(policy: &Policy, view: &View) -> Self {
        let online = policy.network == Network::Host;
        // Through a socket, a reader could have one of the session's servers act for it.
        let listeners =
            (policy.network != Network::None).then(|| Listeners::in_reach(view, online));
        Self {
            read_only: policy.mode == Mode::Reader,
            internet: policy.network != Network::None,
            tcp: false,
            // The host's network comes with its abstract sockets.
            unix: !online && listeners.as_ref().is_some_and(|it| !it.any),
            datagram_pairs: listeners.is_some_and(|it| !it.datagram),
            shares_host: false,
            misses_truncation: false,
        }
    }

    pub(super) fn program(&self) -> Program {
        let mut filter = Filter::default();
        guard_kernel(&mut filter);
        self.guard_sockets(&mut filter);
        self.guard_ioctls(&mut filter);
        if self.read_only {
            filter.always(METADATA, DENY);
            // With a second name, it could change a file after that has gone to the writers.
            filter.always(LINKS, DENY);
            filter.always(
                &[SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev],
                DENY,
            );
        }
        if self.shares_host {
            guard_neighbours(&mut filter);
        } else {
            // The first process starts the next command, which would inherit its limits.
            filter.depending(SYS_prlimit64, &[(&[is(0, 1)], DENY)], ALLOW);
        }
        if self.misses_truncation {
            guard_truncation(&mut filter);
        }
        assemble(filter)
    }

    fn guard_sockets(&self, filter: &mut Filter) {
        const UNIX: Test = is(0, AF_UNIX);
        const INTERNET: [&[Test]; 3] = [
            &[is(0, AF_INET)],
            &[is(0, AF_INET6)],
            &[is(0, AF_NETLINK), is(2, NETLINK_ROUTE)],
        ];
        let kinds = [SOCK_STREAM, SOCK_SEQPACKET]
            .into_iter()
            .chain(self.datagram_pairs.then_some(SOCK_DGRAM));
        let pairs: Vec<[Test; 2]> = kinds.map(|kind| [UNIX, is(1, kind).under(0xf)]).collect();
        let pairs: Vec<(&[Test], Answer)> = pairs
            .iter()
            .map(|tests| (tests.as_slice(), ALLOW))
            .collect();
        filter.depending(SYS_socketpair, &pairs, DENY);
        let mut open: Vec<(&[Test], Answer)> = Vec::new();
        if self.unix {
            open.push((&[UNIX], ALLOW));
        }
        if self.internet {
            open.extend(INTERNET.map(|tests| (tests, ALLOW)));
        }
        let tcp = [0, IPPROTO_TCP].map(|protocol| {
            [
                is(0, AF_INET),
                is(1, SOCK_STREAM).under(0xf),
                is(2, protocol),
            ]
        });
        if self.tcp {
            open.extend(tcp.iter().map(|tests| (tests.as_slice(), ALLOW)));
        }
        filter.depending(SYS_socket, &open, DENY);
    }

    fn guard_ioctls(&self, filter: &mut Filter) {
        const TYPING: [(&[Test], Answer); 2] = [
            (&[is(1, TIOCSTI as i32)], DENY),
            (&[is(1, TIOCLINUX as i32)], DENY),
        ];
        // Requests about terminals and descriptors, and those that only fetch. Others can set a
        // file's flags.
        const HARMLESS: [(&[Test], Answer); 2] = [
            (&[is(1, 0x5400).under(!0xff)], ALLOW),
            (&[is(1, 2 << 30).under(3 << 30)], ALLOW),
        ];
        if self.read_only {
            filter.depending(SYS_ioctl, &[TYPING, HARMLESS].concat(), fail(ENOTTY));
        } else if self.shares_host {
            let cases = [&TYPING[..], &HARMLESS, FILE_SYSTEM_REQUESTS].concat();
            filter.depending(SYS_ioctl, &cases, ALLOW);
        } else {
            filter.depending(SYS_ioctl, &TYPING, ALLOW);
        }
    }
}

pub(super) fn check_architecture() -> Result<(), Error> {
    let unknown = || Error::new("the seccomp filter knows only x86-64 and 64-bit Arm");
    ARCHITECTURE.map(drop).ok_or_else(unknown)
}

pub(super) fn assemble(filter: Filter) -> Program {
    filter.assemble(ARCHITECTURE.unwrap_or_default(), FIRST_UNKNOWN)
}

/// Many requests to a file system change a file that is open only for reading, which Landlock does
/// not govern. The runtime judges the first two, and the next three are harmless.
const FILE_SYSTEM_REQUESTS: &[(&[Test], Answer)] = {
    const FIEMAP: i32 = 0xc020_660b_u32.cast_signed();
    const fn of_family(family: u8) -> Test {
        is(1, (family as i32) << 8).under(0xff00)
    }
    &[
        (&[is(1, SET_FLAGS)], ALLOW),
        (&[is(1, SET_ATTRIBUTES)], ALLOW),
        (&[is(1, FICLONE as i32)], ALLOW),
        (&[is(1, FICLONERANGE as i32)], ALLOW),
        (&[is(1, FIEMAP)], ALLOW),
        // Those of all file systems and ext4, of versions, FAT, XFS, Btrfs, F2FS and bcachefs.
        (&[of_family(b'f')], fail(ENOTTY)),
        (&[of_family(b'v')], fail(ENOTTY)),
        (&[of_family(b'r')], fail(ENOTTY)),
        (&[of_family(b'X')], fail(ENOTTY)),
        (&[of_family(0x94)], fail(ENOTTY)),
        (&[of_family(0xf5)], fail(ENOTTY)),
        (&[of_family(0xbc)], fail(ENOTTY)),
    ]
};

const LINKS: &[c_long] = &[
    SYS_linkat,
    #[cfg(target_arch = "x86_64")]
    SYS_link,
];

/// Modes, owners, times and attributes, which Landlock does not govern.
#[rustfmt::skip]
pub(super) const METADATA: &[c_long] = &[
    SYS_fchmod, SYS_fchmodat, FCHMODAT2, SYS_fchown, SYS_fchownat, SYS_utimensat, FILE_SETATTR,
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SETXATTRAT,
    SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, REMOVEXATTRAT,
    #[cfg(target_arch = "x86_64")] SYS_chmod,
    #[cfg(target_arch = "x86_64")] SYS_chown,
    #[cfg(target_arch = "x86_64")] SYS_lchown,
    #[cfg(target_arch = "x86_64")] SYS_utime,
    #[cfg(target_arch = "x86_64")] SYS_utimes,
    #[cfg(target_arch = "x86_64")] SYS_futimesat,
];

/// Ways around the filter, and parts of the kernel that need no privilege but reach beyond the
/// command.
fn guard_kernel(filter: &mut Filter) {
    // A filter cannot see what these are asked to do.
    filter.always(
        &[
            SYS_io_uring_setup,
            SYS_io_uring_enter,
            SYS_io_uring_register,
            SYS_clone3,
        ],
        MISSING,
    );
    filter.always(&[SYS_add_key, SYS_request_key, SYS_keyctl], DENY);
    filter.always(
        &[SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_syslog],
        DENY,
    );
    filter.always(
        &[
            SYS_open_by_handle_at,
            SYS_fanotify_init,
            SYS_pidfd_getfd,
            SYS_setns,
        ],
        DENY,
    );
    // In a new user namespace a process has every privilege again, mounting among them.
    for call in [SYS_clone, SYS_unshare] {
        filter.depending(call, &[(&[is(0, 0).under(CLONE_NEWUSER)], ALLOW)], DENY);
    }
}

/// What a process may do to any other of the same user.
fn guard_neighbours(filter: &mut Filter) {
    const ITSELF: (&[Test], Answer) = (&[is(0, 0)], ALLOW);
    const IOPRIO_WHO_PROCESS: i32 = 1;
    filter.always(
        &[
            SYS_shmget,
            SYS_shmat,
            SYS_shmctl,
            SYS_semget,
            SYS_semop,
            SYS_semtimedop,
            SYS_semctl,
        ],
        DENY,
    );
    filter.always(
        &[
            SYS_msgget,
            SYS_msgsnd,
            SYS_msgrcv,
            SYS_msgctl,
            SYS_mq_open,
            SYS_mq_unlink,
        ],
        DENY,
    );
    // Should ours ever close, a listener of its own could let through the calls that we judge.
    let listens = SECCOMP_FILTER_FLAG_NEW_LISTENER as i32;
    filter.depending(
        SYS_seccomp,
        &[(&[is(1, listens).under(listens)], DENY)],
        ALLOW,
    );
    // A limit on another's processor time is a way to kill it.
    filter.depending(
        SYS_prlimit64,
        &[ITSELF, (&[is(2, 0), is(2, 0).high_half()], ALLOW)],
        DENY,
    );
    filter.depending(SYS_setpriority, &[(&[is(0, 0), is(1, 0)], ALLOW)], DENY);
    filter.depending(
        SYS_ioprio_set,
        &[(&[is(0, IOPRIO_WHO_PROCESS), is(1, 0)], ALLOW)],
        DENY,
    );
    for call in [
        SYS_sched_setparam,
        SYS_sched_setscheduler,
        SYS_sched_setattr,
    ] {
        filter.depending(call, &[ITSELF], DENY);
    }
}

/// Leaves only the ways to truncate a file that need it open for writing.
fn guard_truncation(filter: &mut Filter) {
    filter.always(&[SYS_truncate], DENY);
    filter.always(&[SYS_openat2], MISSING);
    let opens = [
        (SYS_openat, 2),
        #[cfg(target_arch = "x86_64")]
        (SYS_open, 1),
    ];
    for (call, flags) in opens {
        let [reading, neither] =
            [O_RDONLY, 3].map(|access| [is(flags, O_TRUNC | access).under(O_TRUNC | 3)]);
        filter.depending(call, &[(&reading, DENY), (&neither, DENY)], ALLOW);
    }
}
