//! What the devices of one config share.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use tollgate_kernel::Error;
use tollgate_stop::Switch;
use tollgate_sync::lock;

use crate::keeper::protocol::Request;
use crate::keeper::{Keeper, Setup};
use crate::limits::Ledger;
use crate::output::Output;
use crate::{Actuator, Declaration, Input, Limiter, Limits, Simulation, interlock};

/// Longer ids are cut, to fit in a file's name.
const MAX_ID_BYTES: usize = 200;

/// The inputs and outputs of every family, real or simulated, and the keeper of those outputs.
///
/// Give it to each family, and then call [`connect`](Self::connect).
pub struct Machine {
    /// Where the limits are kept.
    folder: PathBuf,
    simulation: Option<Simulation>,
    pub(crate) switch: Switch,
    pub(crate) only_inspects: bool,
    outputs: Mutex<Vec<Arc<Output>>>,
    inputs: Mutex<Vec<Arc<dyn Input>>>,
    pub(crate) keeper: Keeper,
}

impl Machine {
    /// A machine whose keeper is a process, which builds the same machine from `setup`. One that
    /// `only_inspects` will run no call, so judging one must not open a real device.
    pub fn new(setup: Setup, only_inspects: bool) -> Arc<Self> {
        Self::with_keeper(&setup.clone(), only_inspects, Keeper::new(Some(setup)))
    }

    /// A machine whose keeper is a thread, for drivers that no other process could build. Its
    /// limits do not outlast `kill -9` or SIGSTOP.
    pub fn in_process(state: &Path) -> Arc<Self> {
        let setup = Setup::new(String::new(), state.into(), None, false);
        Self::with_keeper(&setup, false, Keeper::new(None))
    }

    /// The simulated board, if the families are to use that and no real device.
    pub fn simulation(&self) -> Option<&Simulation> {
        self.simulation.as_ref()
    }

    /// A folder in the state folder. The simulated board has its own.
    pub fn folder(&self, name: &str) -> PathBuf {
        self.folder.with_file_name(name)
    }

    /// Adds a device that can be written. `id` names the hardware, such as `gpio-24`. Only a device
    /// with an actuator has a safe state.
    pub fn add_output(
        self: &Arc<Self>,
        declaration: Declaration,
        id: &str,
        limits: Limits,
        actuator: Option<Arc<dyn Actuator>>,
    ) -> Limiter {
        let mut outputs = lock(&self.outputs);
        let output = Arc::new(Output {
            index: outputs.len(),
            declaration,
            limits,
            ledger: Ledger::new(&self.folder, &file_name(id)),
            actuator,
            interlocks: OnceLock::new(),
        });
        outputs.push(Arc::clone(&output));
        Limiter {
            machine: Arc::clone(self),
            output,
        }
    }

    /// Adds a device that outputs may require. It must not hold this machine.
    pub fn add_input(&self, input: Arc<dyn Input>) {
        lock(&self.inputs).push(input);
    }

    /// The input with this name, which may start with its family.
    pub fn input(&self, name: &str) -> Option<Arc<dyn Input>> {
        let inputs = lock(&self.inputs);
        let mut named = inputs.iter().filter(|it| it.declaration().is_named(name));
        named.next().filter(|_| named.next().is_none()).cloned()
    }

    /// Resolves the interlocks, once every family has added its devices. No output can be switched
    /// on before this.
    pub fn connect(&self) -> Result<(), Error> {
        interlock::connect(&self.outputs(), &lock(&self.inputs))
    }

    /// Fails if the keeper does not answer, or cannot make an output safe.
    pub fn check_health(&self) -> Result<(), Error> {
        self.keeper.ask_if_running(Request::Check).map(drop)
    }

    /// Makes every output of this process safe, and those of `section` that a crash has left on.
    pub(crate) fn halt(&self, section: &str) {
        self.keeper.halt();
        // Opening a device takes its driver's locks, which the panicking thread may hold.
        if std::thread::panicking() {
            return;
        }
        for output in self.outputs() {
            if output.declaration.section == section {
                output.recover(false);
            }
        }
    }

    pub(crate) fn outputs(&self) -> Vec<Arc<Output>> {
        lock(&self.outputs).clone()
    }

    pub(crate) fn may_read_inputs(&self) -> bool {
        !self.only_inspects || self.simulation.is_some()
    }

    fn with_keeper(setup: &Setup, only_inspects: bool, keeper: Keeper) -> Arc<Self> {
        let simulated = setup.is_simulated.then(|| setup.state.join("simulated"));
        Arc::new(Self {
            folder: simulated.as_ref().unwrap_or(&setup.state).join("limits"),
            simulation: simulated.map(|folder| Simulation::new(folder.join("board"))),
            switch: Switch::new(&setup.state).shared_through(setup.shared_state.clone()),
            only_inspects,
            outputs: Mutex::default(),
            inputs: Mutex::default(),
            keeper,
        })
    }
}

/// An id as the name of a file. A long one keeps its end, where a serial number is.
pub(crate) fn file_name(id: &str) -> String {
    let mut name = Vec::new();
    for byte in id.bytes() {
        match byte {
            b'/' => name.push(b'+'),
            b'-' | b'_' => name.push(byte),
            _ if byte.is_ascii_alphanumeric() => name.push(byte),
            _ => name.extend(format!("%{byte:02x}").bytes()),
        }
    }
    let end = name.split_off(name.len().saturating_sub(MAX_ID_BYTES));
    String::from_utf8_lossy(&end).into()
}
