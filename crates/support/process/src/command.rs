//! Exactly what to start.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::time::Duration;

/// Variables, by name.
pub type Environment = BTreeMap<OsString, OsString>;

/// A program to start. It inherits no variable and no terminal.
#[non_exhaustive]
pub struct Command {
    /// The file to run. It is not looked for in `PATH`.
    pub program: PathBuf,
    /// The arguments, starting with the program's name for itself.
    pub argv: Vec<OsString>,
    /// All of its variables.
    pub environment: Environment,
    /// Where it starts.
    pub folder: PathBuf,
    /// Its standard input, output and error.
    pub stdio: Stdio,
    /// Whether it keeps the runtime's limit on core dumps. Otherwise, on Linux, it makes none.
    pub may_dump_core: bool,
    /// The time that its processes get to end by themselves. Without it they are killed at once.
    pub grace: Option<Grace>,
    /// The only descriptors that it inherits beyond the standard three.
    pub inherit: Vec<OwnedFd>,
    #[cfg(target_os = "linux")]
    pub(crate) before_exec: Vec<Box<dyn Fn() -> std::io::Result<()> + Send>>,
    #[cfg(not(target_os = "linux"))]
    pub(crate) file_size: Option<rustix::process::Rlimit>,
    pub(crate) kept: Vec<Box<dyn Send>>,
}

/// Where a program's standard input, output and error lead.
#[derive(Debug, Default)]
#[non_exhaustive]
pub enum Stdio {
    /// The input is empty, and each output is a pipe.
    #[default]
    Captured,
    /// All three are pipes.
    Piped,
    /// These descriptors, in that order.
    Given([OwnedFd; 3]),
    /// The same. The first is a terminal, which becomes the program's controlling one.
    Terminal([OwnedFd; 3]),
}

/// The steps of a gentle end. They are cut short once no process is left.
#[derive(Debug, Clone, Copy)]
#[expect(clippy::exhaustive_structs, reason = "callers build it")]
pub struct Grace {
    /// The time until the program's process group gets SIGTERM.
    pub before_term: Duration,
    /// The time from then until everything gets SIGKILL.
    pub before_kill: Duration,
}

impl Command {
    /// A command that starts in `/`, with no variables, no input and no grace.
    pub fn new(program: PathBuf, argv: Vec<OsString>) -> Self {
        Self {
            program,
            argv,
            environment: Environment::new(),
            folder: "/".into(),
            stdio: Stdio::Captured,
            may_dump_core: false,
            grace: None,
            inherit: Vec::new(),
            #[cfg(target_os = "linux")]
            before_exec: Vec::new(),
            #[cfg(not(target_os = "linux"))]
            file_size: None,
            kept: Vec::new(),
        }
    }

    /// Keeps its processes from making a file longer than `bytes`, or than the runtime's own limit.
    #[cfg_attr(
        target_os = "linux",
        expect(unsafe_code, reason = "the limit is set in the new process")
    )]
    pub fn limit_file_size(&mut self, bytes: u64) {
        use rustix::process::{Resource, Rlimit, getrlimit};
        let own = getrlimit(Resource::Fsize).current;
        let bytes = Some(own.map_or(bytes, |own| own.min(bytes)));
        let limit = Rlimit {
            current: bytes,
            maximum: bytes,
        };
        #[cfg(target_os = "linux")]
        // SAFETY: the hook makes one system call.
        unsafe {
            self.before_exec(move || Ok(rustix::process::setrlimit(Resource::Fsize, limit)?));
        }
        #[cfg(not(target_os = "linux"))]
        {
            self.file_size = Some(limit);
        }
    }

    /// Keeps `value` until nothing is left of the program. The last one kept is dropped first.
    pub fn keep(&mut self, value: impl Send + 'static) {
        self.kept.insert(0, Box::new(value));
    }

    /// Runs `hook` in the new process, after the earlier hooks and before the program, which an
    /// error keeps from starting.
    ///
    /// # Safety
    /// The new process still shares the runtime's memory. So `hook` must not allocate, take a lock,
    /// write to that memory or panic.
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "the caller has a promise to make")]
    pub unsafe fn before_exec(&mut self, hook: impl Fn() -> std::io::Result<()> + Send + 'static) {
        self.before_exec.push(Box::new(hook));
    }
}
