//! Makes the mounts in a new mount namespace, and makes them the root.
//!
//! [`Tree::build`] runs in a process that shares the runtime's memory, so it allocates nothing.
#![allow(unsafe_code, reason = "rustix does not wrap mount_setattr")]

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::{Errno, Result};
use rustix::mount::{
    self, FsMountFlags, FsOpenFlags, MountAttrFlags as Attributes, MountPropagationFlags,
    MoveMountFlags, OpenTreeFlags, UnmountFlags,
};
use rustix::process;

use crate::os;
use crate::os::mounts::{Mount, Mounts};
use crate::os::ruleset::DEVICES;
use crate::policy::view::Access;

const PLAIN: Attributes = Attributes::MOUNT_ATTR_NOSUID.union(Attributes::MOUNT_ATTR_NODEV);
const READ_ONLY: Attributes = PLAIN.union(Attributes::MOUNT_ATTR_RDONLY);
/// A device can still be written, but its mode cannot be changed.
const DEVICE: Attributes = Attributes::MOUNT_ATTR_NOSUID.union(Attributes::MOUNT_ATTR_RDONLY);

const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];
/// Where a cover is written. It loses that name once it is mounted.
const STAGING: &CStr = c"dev/cover";
/// `/dev/shm` takes at most one part in this many of the machine's memory.
const SHARED_MEMORY_SHARE: u64 = 8;
const MAX_SHARED_FILES: u32 = 4096;

/// The steps, in the form that the system calls take.
pub(super) struct Tree {
    steps: Vec<Step>,
    /// The step that was begun last.
    current: AtomicUsize,
}

struct Step {
    path: PathBuf,
    /// The same, relative to the new root.
    target: CString,
    /// The folders on the way to it, outermost first.
    way: Vec<CString>,
    action: Action,
}

enum Action {
    Bind {
        source: CString,
        attributes: Attributes,
        is_enclosed: bool,
    },
    /// A new file system of this type, with these options.
    New(&'static CStr, Vec<(&'static CStr, CString)>, Attributes),
    Link(CString),
    File(Arc<[u8]>),
    Cover(Arc<[u8]>, Mode),
    /// Makes a mount read-only.
    Seal,
}

impl Tree {
    pub(super) fn new(mounts: &Mounts) -> io::Result<Self> {
        let mut tree = Self {
            steps: Vec::new(),
            current: AtomicUsize::new(usize::MAX),
        };
        for (path, mount) in &mounts.0 {
            tree.translate(path, mount)?;
        }
        for (path, mount) in &mounts.0 {
            if matches!(mount, Mount::Empty(_) | Mount::Dev) {
                tree.add(path, Action::Seal)?;
            }
        }
        Ok(tree)
    }

    /// Replaces the calling process's root. It must have a mount namespace of its own.
    pub(super) fn build(&self) -> Result<()> {
        let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
        mount::mount_change(c"/", private)?;
        let umask = process::umask(Mode::empty());
        let mut steps = self.steps.iter().enumerate();
        let (_, first) = steps.next().ok_or(Errno::INVAL)?;
        let root = first.detached()?.ok_or(Errno::NOENT)?;
        // A lookup starts beneath whatever is mounted on `/`, so the sources stay in reach.
        mount::move_mount(
            &root,
            c"",
            CWD,
            c"/",
            MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
        )?;
        for (number, step) in steps {
            self.current.store(number, Ordering::SeqCst);
            step.take(root.as_fd())?;
        }
        self.current.store(usize::MAX, Ordering::SeqCst);
        process::umask(umask);
        process::fchdir(&root)?;
        process::pivot_root(c".", c".")?;
        mount::unmount(c".", UnmountFlags::DETACH)?;
        process::chdir(c"/")
    }

    /// The path that a failed build was about, if it was about one.
    pub(super) fn failed_at(&self) -> Option<&Path> {
        Some(&self.steps.get(self.current.load(Ordering::SeqCst))?.path)
    }

    fn translate(&mut self, path: &Path, mount: &Mount) -> io::Result<()> {
        let action = match mount {
            Mount::Bind {
                source,
                access,
                is_enclosed,
            } => {
                let attributes = match access {
                    Access::Write if source.starts_with("/dev") => Attributes::MOUNT_ATTR_NOSUID,
                    Access::Write => PLAIN,
                    _ => READ_ONLY,
                };
                bind(source, attributes, *is_enclosed)?
            }
            Mount::Empty(mode) => new(c"tmpfs", &[(c"mode", &format!("{mode:o}"))], PLAIN)?,
            // Devices do not work in such a mount, so opening it is refused.
            Mount::Closed => bind(Path::new("/dev/null"), READ_ONLY, true)?,
            Mount::Link(target) => Action::Link(c_path(target)?),
            Mount::File(content) => Action::File(Arc::clone(content)),
            Mount::Cover(content, mode) => {
                Action::Cover(Arc::clone(content), Mode::from_raw_mode(*mode))
            }
            // The first process shares the runtime's command line, so it is hidden.
            Mount::Proc => {
                let attributes = READ_ONLY | Attributes::MOUNT_ATTR_NOEXEC;
                new(c"proc", &[(c"hidepid", "ptraceable")], attributes)?
            }
            Mount::Dev => return self.add_devices(),
        };
        self.add(path, action)
    }

    fn add_devices(&mut self) -> io::Result<()> {
        self.add("/dev", new(c"tmpfs", &[(c"mode", "755")], PLAIN)?)?;
        for device in DEVICES {
            self.add(device, bind(Path::new(device), DEVICE, false)?)?;
        }
        for (link, target) in DEVICE_LINKS {
            self.add(link, Action::Link(CString::new(target)?))?;
        }
        let options = [(c"ptmxmode", "666"), (c"mode", "620")];
        self.add(
            "/dev/pts",
            new(c"devpts", &options, Attributes::MOUNT_ATTR_NOSUID)?,
        )?;
        let memory = rustix::system::sysinfo();
        let size = (memory.totalram as u64).saturating_mul(memory.mem_unit.into());
        let (size, files) = (
            (size / SHARED_MEMORY_SHARE).to_string(),
            MAX_SHARED_FILES.to_string(),
        );
        let options = [(c"mode", "1777"), (c"size", &size), (c"nr_inodes", &files)];
        self.add("/dev/shm", new(c"tmpfs", &options, PLAIN)?)
    }

    fn add(&mut self, path: impl AsRef<Path>, action: Action) -> io::Result<()> {
        let path = path.as_ref();
        let relative = path.strip_prefix("/").unwrap_or(path);
        let way = relative.ancestors().take_while(|it| *it != Path::new(""));
        let mut way = way.map(c_path).collect::<io::Result<Vec<_>>>()?;
        way.reverse();
        self.steps.push(Step {
            path: path.to_owned(),
            target: way.pop().unwrap_or_else(|| c".".into()),
            way,
            action,
        });
        Ok(())
    }
}

impl Step {
    fn take(&self, root: BorrowedFd<'_>) -> Result<()> {
        match &self.action {
            Action::Bind { .. } | Action::New(..) => match self.detached()? {
                Some(mount) => self.attach(root, &mount),
                None => Ok(()),
            },
            Action::Link(target) => {
                let folder = self.make_way(root)?;
                fs::symlinkat(target.as_c_str(), folder, last_name(&self.target))
            }
            Action::File(content) => {
                let mode = Mode::from_raw_mode(0o444);
                create(self.make_way(root)?, last_name(&self.target), content, mode)
            }
            Action::Cover(content, mode) => {
                create(root, STAGING, content, *mode)?;
                let cover = clone(&find(root, STAGING)?, READ_ONLY)?;
                move_onto(&cover, &find(root, &self.target)?)?;
                fs::unlinkat(root, STAGING, AtFlags::empty())
            }
            Action::Seal => set_attributes(&find(root, &self.target)?, READ_ONLY, 0),
        }
    }

    /// The mount, not yet attached anywhere. `None` if it can be left out.
    fn detached(&self) -> Result<Option<OwnedFd>> {
        match &self.action {
            Action::Bind {
                source,
                attributes,
                is_enclosed,
            } => match os::open(source.as_c_str(), OFlags::PATH) {
                Ok(source) => clone(&source, *attributes).map(Some),
                Err(Errno::NOENT) => Ok(None),
                Err(Errno::ACCESS) if !is_enclosed => Ok(None),
                Err(error) => Err(error),
            },
            Action::New(kind, options, attributes) => {
                let context = mount::fsopen(*kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
                mount::fsconfig_set_string(&context, c"source", *kind)?;
                for (name, value) in options {
                    mount::fsconfig_set_string(&context, *name, value.as_c_str())?;
                }
                mount::fsconfig_create(&context)?;
                mount::fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, *attributes).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn attach(&self, root: BorrowedFd<'_>, mount: &OwnedFd) -> Result<()> {
        let place = match find(root, &self.target) {
            Err(Errno::NOENT) => {
                let (folder, name) = (self.make_way(root)?, last_name(&self.target));
                if FileType::from_raw_mode(fs::fstat(mount)?.st_mode).is_dir() {
                    fs::mkdirat(&folder, name, Mode::from_raw_mode(0o755))?;
                } else {
                    fs::mknodat(&folder, name, FileType::RegularFile, Mode::RUSR, 0)?;
                }
                find(folder.as_fd(), name)?
            }
            found => found?,
        };
        move_onto(mount, &place)
    }

    /// Makes the folders on the way, and opens the last.
    fn make_way(&self, root: BorrowedFd<'_>) -> Result<OwnedFd> {
        if let Some(Ok(folder)) = self.way.last().map(|last| find(root, last)) {
            return Ok(folder);
        }
        let mut folder = find(root, c".")?;
        for step in &self.way {
            // If this fails for any cause but that it exists, so does what follows.
            _ = fs::mkdirat(&folder, last_name(step), Mode::from_raw_mode(0o755));
            folder = find(folder.as_fd(), last_name(step))?;
        }
        Ok(folder)
    }
}

fn bind(source: &Path, attributes: Attributes, is_enclosed: bool) -> io::Result<Action> {
    Ok(Action::Bind {
        source: c_path(source)?,
        attributes,
        is_enclosed,
    })
}

fn new(
    kind: &'static CStr,
    options: &[(&'static CStr, &str)],
    attributes: Attributes,
) -> io::Result<Action> {
    let option = |(name, value): &(&'static CStr, &str)| Ok((*name, CString::new(*value)?));
    let options = options.iter().map(option).collect::<io::Result<_>>()?;
    Ok(Action::New(kind, options, attributes))
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

fn last_name(path: &CStr) -> &CStr {
    let name = path.to_bytes_with_nul().rsplit(|byte| *byte == b'/').next();
    name.and_then(|name| CStr::from_bytes_with_nul(name).ok())
        .unwrap_or(path)
}

/// Follows no link, since a command may have planted one where it can write.
fn find(folder: BorrowedFd<'_>, path: &CStr) -> Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    fs::openat2(
        folder,
        path,
        flags,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )
}

fn create(folder: impl AsFd, name: &CStr, mut content: &[u8], mode: Mode) -> Result<()> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let file = fs::openat(folder, name, flags, mode)?;
    while !content.is_empty() {
        let written = rustix::io::write(&file, content)?;
        content = content.get(written..).unwrap_or_default();
    }
    Ok(())
}

/// A copy of the mounts at and beneath `source`.
fn clone(source: &OwnedFd, attributes: Attributes) -> Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_EMPTY_PATH
        | OpenTreeFlags::AT_RECURSIVE;
    let copy = mount::open_tree(source, c"", flags)?;
    set_attributes(&copy, attributes, libc::AT_RECURSIVE)?;
    Ok(copy)
}

fn move_onto(mount: &OwnedFd, place: &OwnedFd) -> Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    mount::move_mount(mount, c"", place, c"", flags)
}

fn set_attributes(mount: &OwnedFd, attributes: Attributes, flags: i32) -> Result<()> {
    // The kernel's `mount_attr`: what to set and to clear, the propagation, and a user namespace.
    let request: [u64; 4] = [attributes.bits().into(), 0, 0, 0];
    // SAFETY: the kernel only reads the path, and the request, whose size it is given.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_raw_fd(),
            c"".as_ptr(),
            flags | libc::AT_EMPTY_PATH,
            request.as_ptr(),
            size_of_val(&request),
        )
    };
    match result {
        0 => Ok(()),
        _ => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::INVAL)),
    }
}
