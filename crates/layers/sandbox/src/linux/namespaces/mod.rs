//! Our own backend: user, mount, PID, IPC, UTS and network namespaces, in which only the view is
//! mounted, with seccomp and, where the kernel has it, Landlock on top. It needs no other program.

mod cell;
mod tree;

use std::sync::{Arc, Mutex, Weak};

use landlock::ABI;
use tollgate_kernel::Error;
use tollgate_process::{Child, Command};
use tollgate_sync::lock;

use self::cell::{Cell, Layout};
use super::mounts::Mounts;
use super::network::SessionNetwork;
use super::restrictions::landlock_version;
use super::seccomp::{self, Calls};
use crate::backend::Backend;
use crate::host::Host;
use crate::policy::{Network, Policy};
use crate::space::Space;

/// Each idle cell holds a process and a thread, so only the latest sessions keep theirs.
const MAX_SESSIONS_WITH_SPARES: usize = 4;

pub(super) struct Namespaces {
    landlock: Option<ABI>,
    /// The latest comes last.
    recent: Mutex<Vec<Weak<Spares>>>,
}

/// The cells of a session's last reader and last writer, which are kept for the next.
#[derive(Default)]
struct Spares(Mutex<Vec<Cell>>);

/// Hands a cell back when its command has ended.
struct Loan {
    cell: Option<Cell>,
    spares: Weak<Spares>,
}

impl Namespaces {
    /// Asks the kernel, and runs no program.
    pub(super) fn find() -> Result<Self, Error> {
        seccomp::check_architecture()?;
        SessionNetwork::check()
            .map_err(|error| Error::new(format!("the system refuses a user namespace: {error}")))?;
        // The first version would refuse to move a file into another folder.
        let landlock = landlock_version().ok().map(ABI::from);
        Ok(Self {
            landlock: landlock.filter(|abi| *abi >= ABI::V2),
            recent: Mutex::default(),
        })
    }

    fn spares_of(&self, space: &Space) -> Arc<Spares> {
        let spares = space.state::<Spares>();
        let mut recent = lock(&self.recent);
        recent.retain(|it| it.strong_count() > 0 && it.as_ptr() != Arc::as_ptr(&spares));
        recent.push(Arc::downgrade(&spares));
        let oldest = (recent.len() > MAX_SESSIONS_WITH_SPARES).then(|| recent.remove(0));
        drop(recent);
        if let Some(oldest) = oldest.as_ref().and_then(Weak::upgrade) {
            lock(&oldest.0).clear();
        }
        spares
    }
}

impl Backend for Namespaces {
    fn name(&self) -> &'static str {
        "namespaces"
    }

    fn has_session_network(&self) -> bool {
        true
    }

    fn warm_up(&self, space: &Space) {
        _ = SessionNetwork::of(space);
    }

    fn has_private_tmp(&self) -> bool {
        true
    }

    fn describe(&self) -> Vec<String> {
        let on_top = match self.landlock {
            Some(_) => "seccomp and Landlock",
            None => "seccomp",
        };
        vec![
            format!("namespaces with {on_top}"),
            "a command that may write can change whatever you later run from the workspace".into(),
        ]
    }

    fn spawn(
        &self,
        host: &Host,
        policy: &Policy,
        space: &Space,
        mut command: Command,
    ) -> Result<Child, Error> {
        let (mut mounts, view) = Mounts::plan(host, policy, space, &mut command)?;
        mounts.add_console(&command.stdio);
        let layout = Layout {
            mounts,
            calls: Calls::in_namespaces(policy, &view),
            is_online: policy.network == Network::Host,
        };
        let spares = self.spares_of(space);
        let spare = spares.take(&layout);
        let cell = match spare.filter(|cell| cell.layout == layout && cell.is_current()) {
            Some(cell) => cell,
            None => {
                let network = SessionNetwork::of(space).map_err(|error| {
                    Error::new(format!("cannot make the session's network: {error}"))
                })?;
                Cell::new(layout, network, self.landlock)?
            }
        };
        cell.restrict(&mut command, space.is_privileged)?;

        let (init, program) = (cell.init.clone(), command.program.clone());
        command.keep(Loan {
            cell: Some(cell),
            spares: Arc::downgrade(&spares),
        });
        init.spawn(command)
            .map_err(|error| Error::new(format!("cannot run {program:?}: {error}")))
    }
}

impl Spares {
    /// The cell that was kept for a command of the same mode.
    fn take(&self, layout: &Layout) -> Option<Cell> {
        let is_like = |cell: &mut Cell| cell.layout.calls.read_only == layout.calls.read_only;
        lock(&self.0).extract_if(.., is_like).next()
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let cell = self.cell.take().filter(|cell| cell.init.is_reusable());
        if let (Some(cell), Some(spares)) = (cell, self.spares.upgrade()) {
            drop(spares.take(&cell.layout));
            lock(&spares.0).push(cell);
        }
    }
}
