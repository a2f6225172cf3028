//! The Seatbelt backend of macOS, through `sandbox-exec`.

mod profile;

use std::ffi::{OsStr, OsString};
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;

use tollgate_kernel::Error;
use tollgate_process::{Child, Command};
use tollgate_proxy::{Listener, Loopback};

use self::profile::{Profile, Reach};
use super::Backend;
use crate::host::Host;
use crate::policy::view::Access;
use crate::policy::{Network, Policy};
use crate::space::{Showing, Space};
use crate::spawn;

/// The system protects this path, so it is not looked for in `PATH`.
const PROGRAM: &str = "/usr/bin/sandbox-exec";

const GAPS: [&str; 4] = [
    "a command can see which folders exist",
    "/tmp is closed, so a program must use $TMPDIR, and a job cannot run a server",
    "a secret file is closed to a reader, not masked",
    "a process that leaves its group outlives its command, though still confined",
];

pub(super) struct Seatbelt;

impl Seatbelt {
    pub(super) fn find() -> Result<Self, Error> {
        if !cfg!(target_os = "macos") {
            return Err(Error::new("only macOS has it"));
        }
        if !Path::new(PROGRAM).is_file() {
            return Err(Error::new(format!("{PROGRAM} is missing")));
        }
        Ok(Self)
    }
}

impl Backend for Seatbelt {
    fn name(&self) -> &'static str {
        "seatbelt"
    }

    fn describe(&self) -> Vec<String> {
        let title = format!("Seatbelt ({PROGRAM})");
        [title].into_iter().chain(GAPS.map(Into::into)).collect()
    }

    fn spawn(
        &self,
        _: &Host,
        policy: &Policy,
        space: &Space,
        mut command: Command,
    ) -> Result<Child, Error> {
        let mut view = policy.view();
        // Seatbelt cannot put one file in the place of another.
        for file in policy.substitutes.iter().filter(|file| file.is_secret) {
            view.hide(&file.path);
        }
        let git = space.scratch()?;
        for (name, text) in policy.profile.git.files_in(git.path()) {
            std::fs::write(git.path().join(name), text).map_err(Error::new)?;
        }
        view.set(git.path(), Access::Read);

        let temporary = space.temporary(policy.mode, &command.argv, Showing::Links)?;
        view.set(temporary.path(), Access::Write);
        if let Some(writers) = temporary.linked() {
            view.set(writers, Access::Read);
        }
        command.environment = policy.environment_in(temporary.path(), git.path());
        command.keep((git, temporary));

        let reach = match policy.network {
            Network::Host => Reach::Everything,
            _ => proxy_port(policy).map_or(Reach::Nothing, Reach::Port),
        };
        wrap(&mut command, Profile::new(&view, reach));
        spawn::run(command)
    }

    fn program(&self) -> Option<&Path> {
        Some(Path::new(PROGRAM))
    }

    fn loopback(&self, _: &Arc<Space>) -> Option<Arc<dyn Loopback>> {
        Some(Arc::new(MachineLoopback))
    }
}

/// macOS has only the one loopback, so the proxy listens there and the profile opens its port.
struct MachineLoopback;

impl Loopback for MachineLoopback {
    fn listen(&self, port: u16) -> io::Result<Listener> {
        if port != 0 {
            return Err(no_loopback());
        }
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map(Listener::from)
    }

    fn connect(&self, _: u16) -> io::Result<TcpStream> {
        Err(no_loopback())
    }
}

fn no_loopback() -> io::Error {
    io::Error::other("under Seatbelt a command has no loopback of its own")
}

fn proxy_port(policy: &Policy) -> Option<u16> {
    let address = policy.environment.get(OsStr::new("HTTP_PROXY"));
    let address = address.filter(|_| policy.has_proxy)?.to_str()?;
    address.rsplit_once(':')?.1.parse().ok()
}

fn wrap(command: &mut Command, profile: Profile) {
    let mut argv: Vec<OsString> = vec![PROGRAM.into(), "-p".into(), profile.text.into()];
    for (number, path) in profile.paths.iter().enumerate() {
        let mut parameter = OsString::from(format!("-DP{number}="));
        parameter.push(path);
        argv.push(parameter);
    }
    let program = std::mem::replace(&mut command.program, PROGRAM.into());
    argv.extend(["--".into(), program.into()]);
    argv.extend(command.argv.drain(..).skip(1));
    command.argv = argv;
}
