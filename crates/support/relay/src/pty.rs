//! The program's own terminal.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, OptionalActions, OutputModes, Termios};
use rustix::termios::{tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize};

pub(crate) struct Pty {
    /// Our end, which never blocks.
    pub(crate) master: OwnedFd,
    /// The program's end. While we hold it, the master reports no hang-up.
    pub(crate) slave: OwnedFd,
}

impl Pty {
    pub(crate) fn open() -> io::Result<Self> {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        grantpt(&master)?;
        unlockpt(&master)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        rustix::io::ioctl_fionbio(&master, true)?;
        Ok(Self { master, slave })
    }

    /// Gives it the user's mode, or leaves it its own. Only one of the two terminals may translate
    /// line ends.
    pub(crate) fn set_mode(&self, users: Option<Termios>, translates: bool) -> io::Result<()> {
        let mut mode = users.map_or_else(|| tcgetattr(&self.slave), Ok)?;
        if !translates {
            mode.output_modes -= OutputModes::OPOST;
        }
        Ok(tcsetattr(&self.slave, OptionalActions::Now, &mode)?)
    }

    /// Whether the program takes single keys, as one that draws its own screen does.
    pub(crate) fn reads_keys(&self) -> bool {
        tcgetattr(&self.slave).is_ok_and(|mode| !mode.local_modes.contains(LocalModes::ICANON))
    }

    /// Gives it the size of `screen`, less some columns. A change sends the program SIGWINCH.
    pub(crate) fn fit(&self, screen: BorrowedFd<'_>, margin: u16) {
        if let Ok(mut size) = tcgetwinsize(screen) {
            size.ws_col = size.ws_col.saturating_sub(margin);
            _ = tcsetwinsize(&self.slave, size);
        }
    }
}
