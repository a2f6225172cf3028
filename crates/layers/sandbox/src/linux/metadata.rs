//! Under Landlock, makes a writer's changes to modes, owners, times and attributes for it.
//!
//! Landlock governs none of these. So the runtime opens the file itself, checks that it lies where
//! the command may write, and changes that very file, with no more privileges than the command has.
#![allow(
    unsafe_code,
    reason = "rustix wraps neither request that sets a file's flags"
)]

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW};
use rustix::fs::{
    self, AtFlags, CWD, FileType, Gid, Mode, OFlags, ResolveFlags, Timespec, Timestamps, Uid,
    XattrFlags,
};
use rustix::io::{Errno, Result};

use super::bpf::{ALLOW, Answer, Filter, is};
use super::notifier::{Call, Handler, Reply};
use super::restrictions::drop_privileges;
use super::seccomp::{FCHMODAT2, METADATA, SET_ATTRIBUTES, SET_FLAGS};
use crate::policy::view::{Access, View};

const MAX_ATTRIBUTE_BYTES: u64 = 64 << 10;
/// The size of the kernel's `fsxattr`. Of it, `SET_FLAGS` takes an `int`.
const REQUEST_BYTES: usize = 28;

/// Names for the caller's own descriptors and folder, and their places in its folder under /proc.
const OWN_NAMES: [(&str, &str); 6] = [
    ("/proc/self", ""),
    ("/proc/thread-self", ""),
    ("/dev/fd", "fd"),
    ("/dev/stdin", "fd/0"),
    ("/dev/stdout", "fd/1"),
    ("/dev/stderr", "fd/2"),
];

pub(super) struct Metadata {
    view: View,
    is_privileged: bool,
    /// Whether the thread that answers has given up its privileges.
    is_unprivileged: OnceCell<bool>,
}

/// How a call names its file.
enum Target {
    Descriptor(u64),
    /// A folder's descriptor, the address of a path, and `AT_` flags.
    Path(u64, u64, u64),
}

/// With the arguments of the call.
enum Change {
    Mode(u64),
    Owner(u64, u64),
    /// The address of two times, each of seconds and of a fraction in this many nanoseconds.
    Times(u64, Option<i64>),
    SetAttribute([u64; 4]),
    RemoveAttribute(u64),
    Flags(u64, u64),
}

impl Metadata {
    pub(super) fn new(view: View, is_privileged: bool) -> Self {
        Self {
            view,
            is_privileged,
            is_unprivileged: OnceCell::new(),
        }
    }

    fn perform(&self, call: &Call<'_>) -> Result<()> {
        // Programs take this for an older kernel, and use the calls that we know.
        let (target, change) = decode(call).ok_or(Errno::NOSYS)?;
        let give_up = || drop_privileges(self.is_privileged).is_ok();
        if !self.is_unprivileged.get_or_init(give_up) {
            return Err(Errno::PERM);
        }
        let file = open(call, &target)?;
        if !call.is_waiting() || !self.may_change(&file)? {
            return Err(Errno::ACCESS);
        }
        apply(call, &file, &change)
    }

    fn may_change(&self, file: &OwnedFd) -> Result<bool> {
        let path = own_path(file).read_link().or(Err(Errno::ACCESS))?;
        // A pipe, a socket and a file without a name are nobody else's.
        let is_nameless = path.is_relative() || fs::fstat(file)?.st_nlink == 0;
        Ok(is_nameless || self.view.access(&path) == Access::Write)
    }
}

impl Handler for Metadata {
    fn watch(&self, filter: &mut Filter, notify: Answer) {
        filter.always(METADATA, notify);
        let [flags, attributes] = [SET_FLAGS, SET_ATTRIBUTES].map(|request| [is(1, request)]);
        let cases = [(&flags[..], notify), (&attributes, notify)];
        filter.depending(libc::SYS_ioctl, &cases, ALLOW);
    }

    fn answer(&self, call: &Call<'_>) -> Option<Reply> {
        let is_ours = call.number == libc::SYS_ioctl || METADATA.contains(&call.number);
        is_ours.then(|| {
            self.perform(call)
                .map_or_else(Reply::Fail, |()| Reply::Return(0))
        })
    }
}

fn decode(call: &Call<'_>) -> Option<(Target, Change)> {
    use Target::{Descriptor, Path};

    let [a, b, c, d, e, _] = call.arguments;
    let here = AT_FDCWD as u64;
    let (followed, unfollowed) = (Path(here, a, 0), Path(here, a, AT_SYMLINK_NOFOLLOW as u64));
    let timed = |flags| {
        if b == 0 {
            Descriptor(a)
        } else {
            Path(a, b, flags)
        }
    };
    Some(match call.number {
        libc::SYS_fchmod => (Descriptor(a), Change::Mode(b)),
        libc::SYS_fchmodat => (Path(a, b, 0), Change::Mode(c)),
        FCHMODAT2 => (Path(a, b, d), Change::Mode(c)),
        libc::SYS_fchown => (Descriptor(a), Change::Owner(b, c)),
        libc::SYS_fchownat => (Path(a, b, e), Change::Owner(c, d)),
        libc::SYS_utimensat => (timed(d), Change::Times(c, Some(1))),
        libc::SYS_setxattr => (followed, Change::SetAttribute([b, c, d, e])),
        libc::SYS_lsetxattr => (unfollowed, Change::SetAttribute([b, c, d, e])),
        libc::SYS_fsetxattr => (Descriptor(a), Change::SetAttribute([b, c, d, e])),
        libc::SYS_removexattr => (followed, Change::RemoveAttribute(b)),
        libc::SYS_lremovexattr => (unfollowed, Change::RemoveAttribute(b)),
        libc::SYS_fremovexattr => (Descriptor(a), Change::RemoveAttribute(b)),
        libc::SYS_ioctl => (Descriptor(a), Change::Flags(b, c)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => (followed, Change::Mode(b)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown => (followed, Change::Owner(b, c)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown => (unfollowed, Change::Owner(b, c)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_utime => (followed, Change::Times(b, None)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_utimes => (followed, Change::Times(b, Some(1000))),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_futimesat => (timed(0), Change::Times(c, Some(1000))),
        _ => return None,
    })
}

/// The file that the caller means, opened only as a place.
fn open(call: &Call<'_>, target: &Target) -> Result<OwnedFd> {
    let place = OFlags::PATH | OFlags::CLOEXEC;
    let open_own = |path: &Path| fs::open(path, place, Mode::empty());
    let descriptor = |number: u64| open_own(&call.path_of(number as i32)).or(Err(Errno::BADF));
    let (folder, address, flags) = match *target {
        Target::Descriptor(number) if (number as i32) < 0 => return Err(Errno::BADF),
        Target::Descriptor(number) => return descriptor(number),
        Target::Path(folder, address, flags) => (folder, address, flags as i32),
    };
    if flags & !(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) != 0 {
        return Err(Errno::INVAL);
    }
    let name = call.read_string(address)?;
    let name = Path::new(OsStr::from_bytes(name.to_bytes()));
    let (start, rest) = match split_own(call, name) {
        Some((own, rest)) => (Some(open_own(&own)?), rest),
        None if name.is_absolute() => (None, name),
        None if name == Path::new("") && flags & AT_EMPTY_PATH == 0 => return Err(Errno::NOENT),
        None => (Some(descriptor(folder)?), name),
    };
    let place = match flags & AT_SYMLINK_NOFOLLOW {
        0 => place,
        _ => place | OFlags::NOFOLLOW,
    };
    // Any other link under /proc would be followed with our rights, and `self` would be us.
    let resolve = ResolveFlags::NO_MAGICLINKS;
    match start {
        Some(start) if rest == Path::new("") => Ok(start),
        Some(start) => fs::openat2(start, rest, place, Mode::empty(), resolve),
        None => fs::openat2(CWD, rest, place, Mode::empty(), resolve),
    }
}

/// Splits a path that starts at one of the caller's descriptors, or at its folder. The C library
/// changes a mode in that way.
fn split_own<'a>(call: &Call<'_>, name: &'a Path) -> Option<(PathBuf, &'a Path)> {
    let (inside, rest) = OWN_NAMES
        .iter()
        .find_map(|(own, inside)| Some((inside, name.strip_prefix(own).ok()?)))?;
    let mut steps = rest.components();
    let mut own = PathBuf::from(inside);
    while own == Path::new("") || own == Path::new("fd") {
        own.push(steps.next()?);
    }
    let descriptor = match own.strip_prefix("fd") {
        Ok(number) => number.to_str()?.parse().ok()?,
        Err(_) => (own == Path::new("cwd")).then_some(AT_FDCWD)?,
    };
    Some((call.path_of(descriptor), steps.as_path()))
}

fn apply(call: &Call<'_>, file: &OwnedFd, change: &Change) -> Result<()> {
    // This leads to the file itself, even if that is a link.
    let path = own_path(file);
    match *change {
        Change::Mode(_) if kind(file)? == FileType::Symlink => Err(Errno::OPNOTSUPP),
        Change::Mode(mode) => fs::chmod(path, Mode::from_raw_mode(mode as u32)),
        Change::Owner(user, group) => {
            let given = |id: u64| Some(id as u32).filter(|id| *id != u32::MAX);
            let (user, group) = (
                given(user).map(Uid::from_raw),
                given(group).map(Gid::from_raw),
            );
            fs::chownat(file, c"", user, group, AtFlags::EMPTY_PATH)
        }
        Change::Times(address, unit) => fs::utimensat(
            CWD,
            path,
            &read_times(call, address, unit)?,
            AtFlags::empty(),
        ),
        Change::SetAttribute([_, _, size, _]) if size > MAX_ATTRIBUTE_BYTES => Err(Errno::TOOBIG),
        Change::SetAttribute([name, value, size, flags]) => {
            let (name, value) = (call.read_string(name)?, call.read(value, size as usize)?);
            fs::setxattr(
                path,
                name,
                &value,
                XattrFlags::from_bits_retain(flags as u32),
            )
        }
        Change::RemoveAttribute(name) => fs::removexattr(path, call.read_string(name)?),
        Change::Flags(request, address) => set_flags(call, file, request as i32, address),
    }
}

fn read_times(call: &Call<'_>, address: u64, unit: Option<i64>) -> Result<Timestamps> {
    let mut numbers = [0, fs::UTIME_NOW, 0, fs::UTIME_NOW];
    if address != 0 {
        let bytes = call.read(address, if unit.is_some() { 32 } else { 16 })?;
        let read: Vec<i64> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|it| i64::from_ne_bytes(*it))
            .collect();
        numbers = match (read.as_slice(), unit) {
            (&[a, b, c, d], Some(unit)) => [a, b.saturating_mul(unit), c, d.saturating_mul(unit)],
            (&[access, change], None) => [access, 0, change, 0],
            _ => return Err(Errno::FAULT),
        };
    }
    let time = |tv_sec, tv_nsec| Timespec { tv_sec, tv_nsec };
    let [a, b, c, d] = numbers;
    Ok(Timestamps {
        last_access: time(a, b),
        last_modification: time(c, d),
    })
}

fn set_flags(call: &Call<'_>, file: &OwnedFd, request: i32, address: u64) -> Result<()> {
    // Opening anything else could wait, or act on a device.
    if !matches!(kind(file)?, FileType::RegularFile | FileType::Directory) {
        return Err(Errno::NOTTY);
    }
    let length = if request == SET_FLAGS {
        size_of::<i32>()
    } else {
        REQUEST_BYTES
    };
    let mut argument = call.read(address, length)?;
    argument.resize(REQUEST_BYTES, 0);
    let errno = |error: std::io::Error| Errno::from_io_error(&error).unwrap_or(Errno::IO);
    let opened = File::open(own_path(file)).map_err(errno)?;
    // SAFETY: the filter reports only two requests, and neither reads more than these bytes.
    match unsafe { libc::ioctl(opened.as_raw_fd(), request as _, argument.as_ptr()) } {
        0 => Ok(()),
        _ => Err(errno(std::io::Error::last_os_error())),
    }
}

fn kind(file: &OwnedFd) -> Result<FileType> {
    Ok(FileType::from_raw_mode(fs::fstat(file)?.st_mode))
}

fn own_path(file: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
