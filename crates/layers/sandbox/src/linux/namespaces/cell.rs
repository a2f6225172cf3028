//! One set of namespaces with its mounts, in which one command at a time runs.
#![allow(unsafe_code, reason = "its first process shares the runtime's memory")]

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use landlock::ABI;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::thread::CapabilitySet;
use tollgate_kernel::Error;
use tollgate_process::{Command, Init, Setup, Stdio};

use super::tree::Tree;
use crate::os::bpf::Program;
use crate::os::mounts::{Mount, Mounts};
use crate::os::network::SessionNetwork;
use crate::os::restrictions::{drop_privileges, enter_landlock, install_filter, keep_only};
use crate::os::seccomp::Calls;
use crate::os::{self, ruleset};
use crate::policy::view::Access;

/// A file's device, inode and mode.
type Identity = Option<(u64, u64, u32)>;

/// What a cell is made for.
#[derive(PartialEq, Eq)]
pub(super) struct Layout {
    pub(super) mounts: Mounts,
    pub(super) calls: Calls,
    /// Whether it is on this machine's network, and not on the session's.
    pub(super) is_online: bool,
}

pub(super) struct Cell {
    pub(super) layout: Layout,
    /// What each step was about. A mount stays with its file, not with the name.
    identities: Vec<Identity>,
    /// This machine's mounts, to learn of a change.
    outer_mounts: File,
    /// Where Landlock is to let a command write.
    writable: Vec<OwnedFd>,
    /// For a command whose input and output are pipes.
    ruleset: Option<Arc<OwnedFd>>,
    landlock: Option<ABI>,
    inside: Arc<Inside>,
    pub(super) init: Init,
}

/// The work of the first process.
struct Inside {
    network: Arc<SessionNetwork>,
    is_online: bool,
    tree: Tree,
    filter: Program,
    /// The cell's own mounts. The kernel takes one away when a program outside removes its place.
    mounts: OnceLock<OwnedFd>,
    devices: OnceLock<OwnedFd>,
    /// `/dev/shm` as it was at the start.
    shared_memory: OnceLock<Option<(u64, u32)>>,
}

impl Cell {
    pub(super) fn new(
        layout: Layout,
        network: Arc<SessionNetwork>,
        landlock: Option<ABI>,
    ) -> Result<Self, Error> {
        let identities = identities(&layout.mounts).collect();
        let outer_mounts = File::open("/proc/self/mountinfo").map_err(Error::new)?;
        let inside = Arc::new(Inside {
            network,
            is_online: layout.is_online,
            tree: Tree::new(&layout.mounts).map_err(Error::new)?,
            filter: layout.calls.program(),
            mounts: OnceLock::new(),
            devices: OnceLock::new(),
            shared_memory: OnceLock::new(),
        });
        let init = Init::start(Arc::clone(&inside) as _).map_err(|error| {
            Error::new(match inside.tree.failed_at() {
                Some(path) => format!("cannot mount {path:?} in the sandbox: {error}"),
                None => format!("cannot make the sandbox's namespaces: {error}"),
            })
        })?;
        let mut cell = Self {
            writable: writable(&layout.mounts, &inside),
            layout,
            identities,
            outer_mounts,
            ruleset: None,
            landlock,
            inside,
            init,
        };
        cell.ruleset = cell.ruleset_for(&Stdio::Captured)?;
        Ok(cell)
    }

    /// Whether making it again would give the same. It must not be used after a no.
    pub(super) fn is_current(&self) -> bool {
        let Some(mounts) = self.inside.mounts.get() else {
            return false;
        };
        let mut tables = [
            PollFd::new(mounts, PollFlags::PRI),
            PollFd::new(&self.outer_mounts, PollFlags::PRI),
        ];
        self.init.is_reusable()
            && identities(&self.layout.mounts).eq(self.identities.iter().copied())
            && poll(&mut tables, Some(&Timespec::default())) == Ok(0)
    }

    /// Has the command's process give up what the first process keeps.
    pub(super) fn restrict(&self, command: &mut Command, is_privileged: bool) -> Result<(), Error> {
        let ruleset = match ruleset::given(&command.stdio) {
            [] => self.ruleset.clone(),
            _ => self.ruleset_for(&command.stdio)?,
        };
        let restrict = move || {
            drop_privileges(is_privileged)?;
            ruleset.as_deref().map_or(Ok(()), enter_landlock)
        };
        // SAFETY: `restrict` only makes system calls.
        unsafe { command.before_exec(restrict) };
        Ok(())
    }

    fn ruleset_for(&self, stdio: &Stdio) -> Result<Option<Arc<OwnedFd>>, Error> {
        let make = |abi| ruleset::for_writing(abi, &self.writable, stdio).map(Arc::new);
        self.landlock.map(make).transpose()
    }
}

// SAFETY: the methods only make system calls. Nothing else sets the three cells, so none waits.
unsafe impl Setup for Inside {
    fn enter(&self) -> io::Result<()> {
        self.network.enter_user()?;
        if !self.is_online {
            self.network.enter_network()?;
        }
        Ok(())
    }

    fn prepare(&self) -> io::Result<()> {
        self.tree.build()?;
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        _ = self.mounts.set(rustix::fs::open(
            c"/proc/self/mountinfo",
            flags,
            Mode::empty(),
        )?);
        _ = self.devices.set(os::open(c"/dev", OFlags::PATH)?);
        _ = self.shared_memory.set(shared_memory());
        // No command has the first, so none can trace this process or read its memory.
        keep_only(CapabilitySet::KILL | CapabilitySet::DAC_OVERRIDE)?;
        install_filter(&self.filter, 0).map(drop)
    }

    fn is_clean(&self) -> bool {
        self.shared_memory.get() == Some(&shared_memory()) && !has_system_v_objects()
    }
}

fn identities(mounts: &Mounts) -> impl Iterator<Item = Identity> {
    let files = mounts.0.iter().filter_map(|(path, mount)| match mount {
        Mount::Bind { source, .. } => Some(source),
        Mount::Empty(_) | Mount::Closed | Mount::Cover(..) => Some(path),
        Mount::Link(_) | Mount::File(_) | Mount::Proc | Mount::Dev => None,
    });
    files.map(|file| {
        let found = rustix::fs::lstat(file).ok()?;
        Some((found.st_dev, found.st_ino, found.st_mode))
    })
}

fn writable(mounts: &Mounts, inside: &Inside) -> Vec<OwnedFd> {
    let sources = mounts.0.iter().filter_map(|(_, mount)| match mount {
        Mount::Bind { source, access, .. } if *access == Access::Write => Some(source),
        _ => None,
    });
    let open = |source: &Path| os::open(source, OFlags::PATH).ok();
    let devices = inside.devices.get().and_then(|it| it.try_clone().ok());
    sources
        .filter_map(|source| open(source))
        .chain(devices)
        .collect()
}

/// How many more files `/dev/shm` has room for, and its mode.
fn shared_memory() -> Option<(u64, u32)> {
    let free = rustix::fs::statfs(c"/dev/shm").ok()?.f_ffree;
    Some((free, rustix::fs::stat(c"/dev/shm").ok()?.st_mode))
}

/// Shared memory, semaphores and queues outlast the process that made them.
fn has_system_v_objects() -> bool {
    const SHM_INFO: i32 = 14;
    let (mut segments, mut queues, mut semaphores) = ([0_i32; 16], [0_i32; 16], [0_i32; 16]);
    // SAFETY: the kernel writes a `shm_info`, a `msginfo` and a `seminfo`, and each fits.
    unsafe {
        libc::syscall(libc::SYS_shmctl, 0, SHM_INFO, segments.as_mut_ptr());
        libc::syscall(libc::SYS_msgctl, 0, libc::MSG_INFO, queues.as_mut_ptr());
        libc::syscall(
            libc::SYS_semctl,
            0,
            0,
            libc::SEM_INFO,
            semaphores.as_mut_ptr(),
        );
    }
    // These fields count the objects: `used_ids`, `msgpool` and `semusz`.
    [segments[0], queues[0], semaphores[7]] != [0; 3]
}
