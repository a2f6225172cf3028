//! What the new process does between its creation and its program.

use std::convert::Infallible;
use std::ffi::{CString, OsStr, c_char};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};

use rustix::io::FdFlags;
use rustix::process::{self, Resource, Rlimit, Signal};

use super::sys;
use crate::command::Command;
use crate::shared::Descriptors;

const NO_CORE: Rlimit = Rlimit {
    current: Some(0),
    maximum: Some(0),
};

/// A command in the form that `execve` takes, so that running it allocates nothing.
pub(super) struct Exec {
    program: CString,
    argv: CStringArray,
    environment: CStringArray,
    folder: CString,
    stdio: [RawFd; 3],
    inherited: Vec<RawFd>,
    has_terminal: bool,
}

impl Exec {
    pub(super) fn new(
        command: &Command,
        descriptors: &Descriptors,
        inherited: &[OwnedFd],
    ) -> io::Result<Self> {
        let mut argv = Vec::new();
        for word in &command.argv {
            argv.push(c_string(word)?);
        }
        let mut environment = Vec::new();
        for (name, value) in &command.environment {
            environment.push(c_string(&[name.as_os_str(), value].join(OsStr::new("=")))?);
        }
        Ok(Self {
            program: c_string(command.program.as_os_str())?,
            argv: CStringArray::new(argv),
            environment: CStringArray::new(environment),
            folder: c_string(command.folder.as_os_str())?,
            stdio: descriptors.stdio.each_ref().map(AsRawFd::as_raw_fd),
            inherited: inherited.iter().map(AsRawFd::as_raw_fd).collect(),
            has_terminal: descriptors.has_terminal,
        })
    }

    /// Turns the calling process into the program.
    pub(super) fn run(&self, command: &Command) -> io::Result<Infallible> {
        // A session of its own has no terminal.
        process::setsid()?;
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        if !command.may_dump_core {
            process::setrlimit(Resource::Core, NO_CORE)?;
        }
        process::chdir(self.folder.as_c_str())?;
        self.arrange_descriptors()?;
        for hook in &command.before_exec {
            hook()?;
        }
        sys::reset_signals();
        // SAFETY: both lists end in a null pointer, and `self` owns what they point to.
        unsafe {
            libc::execve(
                self.program.as_ptr(),
                self.argv.pointers.as_ptr(),
                self.environment.pointers.as_ptr(),
            )
        };
        Err(io::Error::last_os_error())
    }

    fn arrange_descriptors(&self) -> io::Result<()> {
        // SAFETY: they were open when this process's table of descriptors was copied.
        let [stdin, stdout, stderr] = self.stdio.map(|fd| unsafe { BorrowedFd::borrow_raw(fd) });
        rustix::stdio::dup2_stdin(stdin)?;
        rustix::stdio::dup2_stdout(stdout)?;
        rustix::stdio::dup2_stderr(stderr)?;
        if self.has_terminal {
            process::ioctl_tiocsctty(stdin)?;
        }
        sys::close_on_exec_from(3);
        for &file in &self.inherited {
            // SAFETY: as above.
            let file = unsafe { BorrowedFd::borrow_raw(file) };
            rustix::io::fcntl_setfd(file, FdFlags::empty())?;
        }
        Ok(())
    }
}

struct CStringArray {
    _strings: Vec<CString>,
    /// One for each string, and then a null pointer.
    pointers: Vec<*const c_char>,
}

impl CStringArray {
    fn new(strings: Vec<CString>) -> Self {
        let mut pointers: Vec<_> = strings.iter().map(|string| string.as_ptr()).collect();
        pointers.push(std::ptr::null());
        Self {
            _strings: strings,
            pointers,
        }
    }
}

fn c_string(text: &OsStr) -> io::Result<CString> {
    Ok(CString::new(text.as_encoded_bytes())?)
}
