//! The keeper's process.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use signal_hook::consts::{
    SIGABRT, SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1,
    SIGUSR2, SIGXCPU, SIGXFSZ,
};
use signal_hook::iterator::Signals;
use tollgate_kernel::Error;
use tollgate_sync::lock;

use super::owner::Owner;
use super::protocol::{self, Answer, Incoming, Question, Setup, VARIABLE};
use crate::Machine;

/// Whether this program would become a keeper if it were started as one.
static IS_AVAILABLE: AtomicBool = AtomicBool::new(false);

/// Builds the machine that the runtime has built from the same setup.
type Build = fn(Setup) -> Result<Arc<Machine>, Error>;

/// If this process was started as a keeper, does that work and exits. Call it before the program
/// does anything else. In a program that does not, the keeper is only a thread.
pub fn serve_if_asked(build: Build) {
    IS_AVAILABLE.store(true, Ordering::Relaxed);
    let Some(runtime) = std::env::var_os(VARIABLE) else {
        return;
    };
    let is_our_parent = runtime == *parent_id().to_string();
    let served = is_our_parent && serve(build).is_some();
    std::process::exit(i32::from(!served));
}

pub(super) fn is_available() -> bool {
    IS_AVAILABLE.load(Ordering::Relaxed) && is_in_the_executable()
}

/// False in a shared library, whose host is some other program.
fn is_in_the_executable() -> bool {
    let Ok(maps) = std::fs::read_to_string("/proc/self/maps") else {
        return !cfg!(target_os = "linux");
    };
    let address = is_available as fn() -> bool as usize;
    let program = std::env::current_exe().unwrap_or_default();
    let holds_us = |line: &&str| {
        let range = line.split([' ', '-']).take(2);
        let mut range = range.map(|number| usize::from_str_radix(number, 16).unwrap_or(0));
        (range.next()..range.next()).contains(&Some(address))
    };
    let mapping = maps.lines().find(holds_us);
    mapping.is_some_and(|line| line.ends_with(&*program.to_string_lossy()))
}

fn serve(build: Build) -> Option<()> {
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned().ok()?);
    let signals = detach()?;
    let mut incoming = Incoming::new(socket.try_clone().ok()?);
    let machine = build(incoming.next()?).ok()?;
    let owner = Owner::new(&machine);
    close_on_signal(signals, socket.try_clone().ok()?)?;

    let socket = Arc::new(Mutex::new(socket));
    while let Some((number, request, has_port)) = incoming.next::<Question>() {
        let port = has_port.then(|| incoming.take_port()).flatten();
        let (owner, socket) = (Arc::clone(&owner), Arc::clone(&socket));
        // This thread only reads, so it sees the runtime's end whatever a request is waiting for.
        let thread = thread::Builder::new().spawn(move || {
            let answer: Answer = (number, owner.handle(request, port));
            _ = protocol::send(&lock(&socket), &answer, None);
        });
        if thread.is_err() {
            break;
        }
    }
    owner.close();
    Some(())
}

/// Moves this process out of the way of whatever may strike the runtime.
fn detach() -> Option<Signals> {
    rustix::process::setsid().ok()?;
    // With these caught, a write that would raise one fails, and the keeper lives on.
    for signal in [SIGPIPE, SIGXFSZ, SIGTSTP] {
        signal_hook::flag::register(signal, Arc::default()).ok()?;
    }
    let ending = [
        SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGABRT, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU,
    ];
    let signals = Signals::new(ending.into_iter().chain([SIGCONT])).ok()?;
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Signal, set_parent_process_death_signal};

        _ = rustix::thread::set_name(protocol::PROCESS_NAME);
        // The socket alone would stay open if the runtime had forked a child that outlives it.
        // This signal also wakes a keeper that was frozen together with its runtime.
        _ = set_parent_process_death_signal(Some(Signal::CONT));
        // Only a privileged process may lower these by much. Its small size is its other shield.
        for score in ["-1000", "0"] {
            if std::fs::write("/proc/self/oom_score_adj", score).is_ok() {
                break;
            }
        }
        _ = rustix::process::setpriority_process(None, -10);
    }
    Some(signals)
}

/// Has a signal end the loop over the requests, as the runtime's end does.
fn close_on_signal(mut signals: Signals, socket: UnixStream) -> Option<()> {
    let runtime = parent_id();
    let thread = thread::Builder::new().spawn(move || {
        let is_the_end = |signal: &i32| *signal != SIGCONT || parent_id() != runtime;
        signals.forever().find(is_the_end);
        _ = socket.shutdown(std::net::Shutdown::Read);
    });
    thread.ok().map(drop)
}
