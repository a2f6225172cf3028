//! A session's network. An idle container holds it, and those of the session's writers join it.

use std::io::Read;
use std::sync::{Arc, Mutex};

use tollgate_kernel::Error;
use tollgate_process::{Child, Command, Stdio};
use tollgate_sync::lock;

use super::{Container, Started};
use crate::backend::Backend;
use crate::host::{Host, Mode};
use crate::os;
use crate::policy::Policy;
use crate::policy::git_config::GitConfig;
use crate::policy::profile::Profile;
use crate::space::{Space, Spaces};

/// Says that it runs, and waits for the end of its input.
const SCRIPT: &str = "echo; read -r _";
const MAX_COMPLAINT_BYTES: u64 = 4096;

pub(super) struct Holder {
    pub(super) name: String,
    child: Mutex<Option<Child>>,
}

#[derive(Default)]
struct Slot(Mutex<Option<Arc<Holder>>>);

impl Holder {
    /// The session's, which is started if it has none that runs.
    pub(super) fn of(backend: &Container, host: &Host, space: &Space) -> Result<Arc<Self>, Error> {
        let slot = space.state::<Slot>();
        let mut slot = lock(&slot.0);
        let holder = match slot.take().filter(|holder| holder.is_running()) {
            Some(holder) => holder,
            None => Arc::new(Self::start(backend, host, space)?),
        };
        Ok(Arc::clone(slot.insert(holder)))
    }

    fn start(backend: &Container, host: &Host, space: &Space) -> Result<Self, Error> {
        let profile = Profile::new(host, Mode::Reader, GitConfig::default());
        let policy = Policy::new(host, Mode::Reader, Arc::new(profile));
        // It must not hold the temporary folder of the session's readers.
        let own_space = Spaces::new(host).get("");
        // It tells this container's processes from any others.
        let mark = own_space.tmp()?.into_os_string();
        let argv = vec!["/bin/sh".into(), "-c".into(), SCRIPT.into(), mark.clone()];
        let mut command = Command::new("/bin/sh".into(), argv);
        command.stdio = Stdio::Piped;
        let Started { mut child, name } =
            backend.start(host, &policy, &own_space, "none", command)?;
        if let Err(complaint) = wait_until_running(&mut child) {
            _ = child.join();
            return Err(no_network(&complaint));
        }
        let holder = Self {
            name,
            child: Mutex::new(Some(child)),
        };
        if backend.has_session_network() {
            let question = ["inspect", "--format={{.State.Pid}}", &holder.name];
            let pid = backend.engine.ask(&question)?;
            let pid = pid.trim().parse().map_err(|error| no_network(&error))?;
            os::adopt_network(space, pid, &mark).map_err(|error| no_network(&error))?;
        }
        Ok(holder)
    }

    fn is_running(&self) -> bool {
        let child = lock(&self.child);
        child.as_ref().is_some_and(|child| child.status().is_none())
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        _ = lock(&self.child).take().map(Child::join);
    }
}

/// Fails with what the engine said.
fn wait_until_running(child: &mut Child) -> Result<(), String> {
    if let Some(stdout) = &mut child.stdout
        && stdout.read_exact(&mut [0]).is_ok()
    {
        return Ok(());
    }
    let mut complaint = String::new();
    if let Some(stderr) = child.stderr.take() {
        _ = stderr
            .take(MAX_COMPLAINT_BYTES)
            .read_to_string(&mut complaint);
    }
    Err(complaint.trim().into())
}

fn no_network(cause: &dyn std::fmt::Display) -> Error {
    Error::new(format!(
        "cannot make the session's network in a container: {cause} (sandbox.container)"
    ))
}
