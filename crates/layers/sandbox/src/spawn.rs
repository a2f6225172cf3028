//! Starts a program under a policy, in its session's space.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;

use tollgate_kernel::Error;
use tollgate_process::{Child, Command, Grace, Stdio};
use tollgate_proxy::Egress;

use crate::host::{Host, Mode};
use crate::limits::{Blame, Watch};
use crate::policy::{Extras, Policy};
use crate::secrecy::Secrecy;
use crate::space::Space;
use crate::{Reach, Sandbox, backend};

/// What to start.
#[non_exhaustive]
pub struct Spawn {
    /// The id of the session whose space it runs in.
    pub session: String,
    /// How far it is trusted.
    pub mode: Mode,
    /// The program, which is looked for in the mode's `PATH`, and its arguments.
    pub argv: Vec<OsString>,
    /// What it gets beyond the settings.
    pub extras: Extras,
    /// Its standard input, output and error.
    pub stdio: Stdio,
    /// More descriptors, which it gets under the same numbers.
    pub inherit: Vec<OwnedFd>,
    /// Where it starts, if not in the workspace, or for [`Mode::Outside`] in `/`.
    pub folder: Option<PathBuf>,
    /// The time that its processes get to end by themselves.
    pub grace: Option<Grace>,
    /// The hosts that it may reach through the proxy. Without it, it reaches none.
    pub reach: Option<Reach>,
    /// Shell code of the sandbox's own, which goes before the script that is the last argument.
    pub(crate) prelude: Option<String>,
}

/// A program that has started.
#[non_exhaustive]
pub struct Started {
    /// It may outlive the call. Dropping it ends all of its processes.
    pub child: Child,
    /// Its way to the hosts of [`Spawn::reach`]. Keep it for as long as the child.
    pub egress: Option<Egress>,
    /// The backend that confines it, or `none`.
    pub backend: &'static str,
    /// Ends it at a limit, and says afterwards which that was.
    pub limits: Arc<Watch>,
}

impl Spawn {
    /// A program with no extras and no input, whose output is captured.
    pub fn new(session: impl Into<String>, mode: Mode, argv: Vec<OsString>) -> Self {
        Self {
            session: session.into(),
            mode,
            argv,
            extras: Extras::default(),
            stdio: Stdio::Captured,
            inherit: Vec::new(),
            folder: None,
            grace: None,
            reach: None,
            prelude: None,
        }
    }
}

impl Sandbox {
    /// Starts a program that the operator has named. No layer judges it, git's hooks are not
    /// watched, and its output is not redacted.
    pub fn spawn(&self, spawn: Spawn) -> Result<Started, Error> {
        let secrecy = (spawn.mode == Mode::Reader)
            .then(|| Secrecy::new(&self.host, &self.secrets, spawn.mode, &[]));
        self.start(spawn, secrecy.as_ref())
    }

    /// The space of a session, which is made if it has none.
    pub fn space(&self, session: &str) -> Arc<Space> {
        self.spaces.get(session)
    }

    /// Drops what the session's space holds. Its folder and network go with its last program.
    pub fn end_session(&self, session: &str) {
        self.spaces.end(session);
    }

    /// Every program starts here.
    pub(crate) fn start(
        &self,
        spawn: Spawn,
        secrecy: Option<&Secrecy<'_>>,
    ) -> Result<Started, Error> {
        let (host, mode) = (&self.host, spawn.mode);
        let backend = self.backend_for(mode)?;
        let blame = self.admit(&spawn)?;
        let space = self.space(&spawn.session);

        let mut policy = Policy::new(host, mode, self.profile_for(mode));
        policy.extend(host, spawn.extras)?;
        if mode == Mode::Writer && self.confines(mode) {
            host.virtualenvs.show_bases(host, &mut policy.granted);
        }
        if !host.writable.holds(space.base()) {
            policy.hidden.push(space.base().to_owned());
        }
        if let Some(secrecy) = secrecy.filter(|_| self.confines(mode)) {
            policy.conceal(secrecy, &spawn.argv);
        }

        let egress = self.open_egress(&mut policy, &space, spawn.reach)?;
        let caches = self.caches.as_ref().filter(|_| self.confines(mode));
        let lease = caches.and_then(|caches| caches.open(host, &mut policy, &spawn.argv));

        let mut command = command(host, mode, spawn.argv)?;
        if let (Some(prelude), Some(script)) = (spawn.prelude, command.argv.last_mut()) {
            *script = OsString::from_iter([prelude.as_ref(), script.as_os_str()]);
        }
        command.stdio = spawn.stdio;
        command.inherit = spawn.inherit;
        command.grace = spawn.grace;
        if let Some(folder) = spawn.folder {
            command.folder = folder;
        }
        command.keep(Arc::clone(&space));
        command.keep(lease);
        let limits = host
            .limits
            .impose_on(&mut command, blame, backend.has_engine());

        let child = backend.spawn(host, &policy, &space, command)?;
        limits.start(&child)?;
        Ok(Started {
            child,
            egress,
            backend: backend.name(),
            limits,
        })
    }

    /// Holds a writer to the floor on free space. A node is a server, and starts all the same.
    fn admit(&self, spawn: &Spawn) -> Result<Blame, Error> {
        if spawn.mode != Mode::Writer || matches!(spawn.stdio, Stdio::Piped) {
            return Ok(Blame::IfWriting);
        }
        let words = spawn.argv.iter().map(|word| word.to_string_lossy());
        self.host.limits.admit_writer(&Vec::from_iter(words))?;
        let is_awaited = matches!(spawn.stdio, Stdio::Captured) && spawn.grace.is_none();
        Ok(if is_awaited {
            Blame::Presumed
        } else {
            Blame::IfWriting
        })
    }

    pub(crate) fn backend_for(&self, mode: Mode) -> Result<&dyn backend::Backend, Error> {
        if self.confines(mode) {
            self.backends.chosen(&self.host)
        } else {
            Ok(&backend::Unconfined)
        }
    }
}

/// The command as it is, with no variables and no confinement yet.
pub(crate) fn command(host: &Host, mode: Mode, argv: Vec<OsString>) -> Result<Command, Error> {
    let Some(name) = argv.first() else {
        return Err(Error::new("the command names no program"));
    };
    if argv.iter().any(|word| word.as_encoded_bytes().contains(&0)) {
        return Err(Error::new(
            "the command holds a NUL character, which no program can be given",
        ));
    }
    let program = match name.to_str() {
        _ if mode != Mode::Outside && host.settings.has_own_programs() => name.into(),
        Some(name) => host.find(name, mode)?,
        None => host.rules.root().join(name),
    };
    let mut command = Command::new(program, argv);
    // Many programs load code from the folder that they start in.
    if mode != Mode::Outside && !host.settings.is_for_node() {
        command.folder = host.rules.root().to_owned();
    }
    Ok(command)
}

/// Starts a command that a backend has finished preparing.
pub(crate) fn run(command: Command) -> Result<Child, Error> {
    let program = command.program.clone();
    tollgate_process::spawn(command)
        .map_err(|error| Error::new(format!("cannot run {program:?}: {error}")))
}
