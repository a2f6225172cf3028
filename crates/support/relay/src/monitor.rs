//! A small process inside the sandbox, which does for the program what a shell does for a job.
//!
//! The system ignores Ctrl-Z for a process group that has no parent in its session. So the monitor
//! leads the session of the program's terminal, and runs the program in a group of its own. It
//! talks to the relay in single bytes: it reports the signal of each stop, and is sent signals to
//! pass on.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::thread;

use rustix::io::{Errno, FdFlags};
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::stdio::stdin;
use rustix::termios::{tcgetpgrp, tcsetpgrp};

const FLAG: &str = "--terminal-monitor";
const FOREGROUND: &str = "foreground";
const BACKGROUND: &str = "background";

/// Not a signal: tells the monitor to put the program in the foreground of its terminal.
pub(crate) const GIVE_TERMINAL: u8 = 0;

/// How to start a program under a monitor, which is this very executable.
pub struct Monitor {
    /// The monitor must inherit this, under the same number.
    pub socket: OwnedFd,
    in_foreground: bool,
}

impl Monitor {
    pub(crate) fn new(socket: UnixStream, in_foreground: bool) -> Self {
        Self {
            socket: socket.into(),
            in_foreground,
        }
    }

    /// The arguments that make this executable a monitor, which runs `program` with `argv`.
    pub fn arguments(&self, program: &Path, argv: &[OsString]) -> Vec<OsString> {
        let place = if self.in_foreground {
            FOREGROUND
        } else {
            BACKGROUND
        };
        let socket = self.socket.as_raw_fd().to_string();
        let own = [FLAG.into(), socket.into(), place.into(), program.into()];
        own.into_iter().chain(argv.iter().cloned()).collect()
    }
}

/// Call this first in `main`, and exit if it returns a status: the process was then started as a
/// monitor.
pub fn serve_as_monitor() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    if args.next()? != FLAG {
        return None;
    }
    let socket = inherited(args.next()?.to_str()?.parse().ok()?)?;
    let in_foreground = args.next()? == FOREGROUND;
    let mut command = Command::new(args.next()?);
    let name = args.next()?;
    command.arg0(&name).args(args).process_group(0);
    let status = run(&mut command, socket, in_foreground).unwrap_or_else(|error| {
        _ = writeln!(io::stderr(), "error: cannot run {name:?}: {error}");
        status_for(&error)
    });
    Some(status.into())
}

/// The status that a shell gives for a program that it could not start.
pub fn status_for(error: &io::Error) -> u8 {
    match error.kind() {
        io::ErrorKind::NotFound => 127,
        _ => 126,
    }
}

#[expect(
    unsafe_code,
    reason = "an inherited descriptor is known only by number"
)]
fn inherited(number: RawFd) -> Option<UnixStream> {
    // SAFETY: asking for a descriptor's flags touches no memory.
    let is_open = number > 2 && unsafe { libc::fcntl(number, libc::F_GETFD) } >= 0;
    // SAFETY: it is open, and `main` has opened nothing yet that could own it.
    is_open.then(|| unsafe { UnixStream::from_raw_fd(number) })
}

fn run(command: &mut Command, socket: UnixStream, in_foreground: bool) -> io::Result<u8> {
    rustix::io::fcntl_setfd(&socket, FdFlags::CLOEXEC)?;
    // This fails if the backend has made us a leader already.
    _ = process::setsid();
    process::ioctl_tiocsctty(stdin())?;
    if in_foreground {
        start_in_foreground(command);
    }
    let program = Pid::from_child(&command.spawn()?);
    let orders = socket.try_clone()?;
    thread::Builder::new().spawn(move || obey(orders, program))?;
    wait(program, socket)
}

/// The program takes the terminal before it runs, or an early Ctrl-Z would reach only the monitor.
#[expect(unsafe_code, reason = "it must happen in the new process")]
fn start_in_foreground(command: &mut Command) {
    // SAFETY: the hook makes only system calls, and restores the signal that it ignores.
    unsafe {
        command.pre_exec(|| {
            // A process in the background is otherwise stopped for asking.
            let previous = libc::signal(libc::SIGTTOU, libc::SIG_IGN);
            _ = tcsetpgrp(stdin(), process::getpid());
            libc::signal(libc::SIGTTOU, previous);
            Ok(())
        });
    }
}

fn wait(program: Pid, mut relay: UnixStream) -> io::Result<u8> {
    loop {
        let status = match process::waitpid(Some(program), WaitOptions::UNTRACED) {
            Ok(Some((_, status))) => status,
            Ok(None) | Err(Errno::INTR) => continue,
            Err(error) => return Err(error.into()),
        };
        if let Some(signal) = status.stopping_signal() {
            relay.write_all(&[signal as u8])?;
            continue;
        }
        let killed = status.terminating_signal().map(|signal| 128 + signal);
        return Ok(killed.or(status.exit_status()).unwrap_or(1) as u8);
    }
}

fn obey(mut relay: UnixStream, program: Pid) {
    let mut order = [0];
    while relay.read_exact(&mut order).is_ok() {
        let [order] = order;
        match Signal::from_named_raw(order.into()) {
            None => give_terminal(program),
            // These would end the children, which do not expect them.
            Some(signal @ (Signal::USR1 | Signal::USR2 | Signal::ALARM)) => {
                _ = process::kill_process(program, signal);
            }
            Some(signal) => _ = process::kill_process_group(program, signal),
        }
    }
    _ = process::kill_process_group(program, Signal::KILL);
}

/// Once the program has the terminal, who gets it next is the program's business.
fn give_terminal(program: Pid) {
    if tcgetpgrp(stdin()) == Ok(process::getpgrp()) {
        _ = tcsetpgrp(stdin(), program);
    }
}
