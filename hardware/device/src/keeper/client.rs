//! The runtime's way to its keeper, which is started at the first write.

use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{in_background, lock};

use super::owner::Owner;
use super::process::Process;
use super::protocol::{Order, Reply, Request, Setup};
use super::server;
use crate::Machine;

/// A keeper that takes longer than this to answer has hung. A busy SD card can take seconds.
const TIMEOUT: Duration = Duration::from_secs(20);
/// A halt is also made on the way out of the process, which must not be held up.
const HALT_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct Keeper {
    /// What a keeper process is built from. Without it, the keeper is a part of this process.
    setup: Option<Setup>,
    running: Mutex<Option<Running>>,
}

#[derive(Clone)]
enum Running {
    Process(Arc<Process>),
    Here(Arc<Owner>),
}

impl Keeper {
    pub(crate) fn new(setup: Option<Setup>) -> Self {
        Self {
            setup,
            running: Mutex::default(),
        }
    }

    /// Has an output carry out an order.
    pub(crate) fn start(
        &self,
        machine: &Machine,
        output: usize,
        order: Order,
        port: Option<BorrowedFd<'_>>,
    ) -> Result<Reply, Error> {
        let running = self.launch(machine)?;
        if let (Running::Process(process), Some(used)) = (&running, machine.outputs().get(output)) {
            process.note_use(Arc::clone(used));
        }
        running.ask(Request::Start { output, order }, port, TIMEOUT)
    }

    /// Asks the keeper, if there is one.
    pub(crate) fn ask_if_running(&self, request: Request) -> Result<Option<Reply>, Error> {
        let reply = self.running().map(|it| it.ask(request, None, TIMEOUT));
        reply.transpose()
    }

    /// Asks for something that may take long.
    pub(crate) fn wait(&self, request: Request, cancel: &Cancel) -> Result<Reply, Error> {
        let running = lock(&self.running).clone();
        running.ok_or(Error::Cancelled)?.wait(request, cancel)
    }

    pub(crate) fn halt(&self) {
        if let Some(running) = self.running() {
            _ = running.ask(Request::Halt, None, HALT_TIMEOUT);
        }
    }

    fn running(&self) -> Option<Running> {
        lock(&self.running).clone().filter(Running::is_alive)
    }

    fn launch(&self, machine: &Machine) -> Result<Running, Error> {
        let mut slot = lock(&self.running);
        if let Some(running) = slot.clone().filter(Running::is_alive) {
            return Ok(running);
        }
        let running = match self.setup.as_ref().filter(|_| server::is_available()) {
            Some(setup) => {
                let process = Process::start(setup).map_err(|error| {
                    Error::new(format!(
                        "nothing was switched on, as the keeper process did not start: {error}"
                    ))
                })?;
                Running::Process(Arc::new(process))
            }
            None => Running::Here(Owner::new(machine)),
        };
        Ok(slot.insert(running).clone())
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        match self.running() {
            Some(Running::Here(owner)) => owner.close(),
            _ => self.halt(),
        }
    }
}

impl Running {
    fn is_alive(&self) -> bool {
        !matches!(self, Self::Process(process) if process.is_gone())
    }

    fn ask(
        &self,
        request: Request,
        port: Option<BorrowedFd<'_>>,
        timeout: Duration,
    ) -> Result<Reply, Error> {
        let process = match self {
            Self::Process(process) => process,
            Self::Here(owner) => {
                let port = port.map(|port| port.try_clone_to_owned()).transpose();
                return owner.handle(request, port.map_err(Error::new)?);
            }
        };
        match process.ask(request, port, &Cancel::default().or_after(timeout)) {
            Err(Error::TimedOut) => {
                process.kill();
                // This returns once the outputs are safe.
                process.ask(Request::Check, None, &Cancel::default().or_after(timeout))?;
                Err(Error::TimedOut)
            }
            reply => reply,
        }
    }

    fn wait(self, request: Request, cancel: &Cancel) -> Result<Reply, Error> {
        match self {
            Self::Process(process) => process.ask(request, None, cancel),
            Self::Here(owner) => in_background(cancel, move || owner.handle(request, None))?,
        }
    }
}
