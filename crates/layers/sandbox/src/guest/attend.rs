//! Runs a program for `tollgate exec`, on descriptors that the caller gives.

use std::os::fd::OwnedFd;
use std::sync::{Arc, Weak};
use std::thread;

use tollgate_kernel::{Cancel, Error, Exit, Output, Permit};
use tollgate_process::{Child, Signal, Stdio};
use tollgate_proxy::Owner;

use super::{Guest, variables};
use crate::explain::Trouble;
use crate::host::Mode;
use crate::job::Completed;
use crate::policy::view::Access;
use crate::{Reach, Sandbox, Spawn, capture, git, mode_of, process_effect, process_of};

/// What a shell gives for a program that it may not run.
const NOT_RUNNABLE: i32 = 126;

/// Sends signals to a program's process group, for as long as that runs.
pub struct Signaller(Weak<Child>);

impl Signaller {
    /// Returns at once.
    pub fn send(&self, signal: Signal) {
        if let Some(child) = self.0.upgrade() {
            child.signal(signal);
        }
    }
}

/// Stands between a program and the person who runs it.
pub trait Attendant {
    /// The program runs.
    fn started(&self, signaller: Signaller);

    /// Nothing is left of it. Returns the end of its errors, from which a failure is explained.
    fn ended(&self) -> String;
}

impl Sandbox {
    /// Runs `guest` to its end as the permit's process, with no time limit. It gets `standard` as
    /// its input, output and error, and `inherited` under their own numbers.
    ///
    /// Nothing is captured. In place of standard error, the result has the sandbox's own notes.
    pub fn attend(
        &self,
        permit: Permit<'_>,
        guest: &Guest,
        (standard, inherited): (Stdio, Vec<OwnedFd>),
        attendant: &dyn Attendant,
        cancel: &Cancel,
    ) -> Result<Output, Error> {
        let mode = mode_of(process_effect(&permit)?)?;
        let (session, _) = permit.turn();
        let (backend, space) = (self.backend_for(mode)?, self.space(session));
        let mut spawn = thread::scope(|scope| {
            _ = thread::Builder::new().spawn_scoped(scope, || backend.warm_up(&space));
            self.spawn_of(session, mode, guest)
        })?;
        for (name, value) in variables::attended() {
            spawn.extras.environment.entry(name).or_insert(value);
        }
        spawn.extras.is_attended = true;
        spawn.stdio = standard;
        spawn.inherit = inherited;
        if let Some(refusal) = self.refuse_closed_program(guest, &spawn) {
            return Ok(output(backend.name(), NOT_RUNNABLE, Some(refusal), &[]));
        }
        let run = || self.run_attended(&permit, spawn, attendant, cancel);
        if mode == Mode::Writer && self.confines(mode) {
            git::run_watched(&self.host, &self.git, permit.effects(), run)
        } else {
            run()
        }
    }

    fn run_attended(
        &self,
        permit: &Permit<'_>,
        mut spawn: Spawn,
        attendant: &dyn Attendant,
        cancel: &Cancel,
    ) -> Result<Output, Error> {
        let mode = spawn.mode;
        let (_published, mut notes) = match mode {
            Mode::Writer => self.publish(&spawn.session),
            _ => (None, Vec::new()),
        };
        spawn.reach = Some(Reach {
            is_attended: true,
            ..self.reach(Owner::of(permit))
        });
        let running = self.spawn(spawn)?;
        let child = Arc::new(running.child);
        attendant.started(Signaller(Arc::downgrade(&child)));
        let ask = |reason, offers, cancel: &Cancel| permit.ask(reason, offers, cancel);
        let waited = match &running.egress {
            Some(egress) => egress.attend(&ask, cancel, || child.wait(cancel)),
            None => child.wait(cancel),
        };
        let exit_code = capture::exit_code(join(child)?);
        let mut completed = Completed {
            stdout: String::new(),
            stderr: attendant.ended(),
            exit_code,
            stopped: waited.err().map(|error| error.to_string()),
            connection_errors: match running.egress {
                Some(egress) => egress.close(),
                None if exit_code == 0 => Vec::new(),
                None => Vec::from_iter(self.unenforced_hosts(mode, running.backend)),
            },
        };
        notes.extend_from_slice(&completed.connection_errors);

        if let Some(breach) = running.limits.breach(exit_code, &completed.stderr) {
            completed.stopped = Some(format!("the program {breach}"));
        } else if exit_code != 0 {
            notes.extend(self.advise(&Trouble {
                session: permit.turn().0,
                mode,
                argv: &process_of(process_effect(permit)?)?.argv,
                limits: &running.limits,
                completed: &completed,
            }));
        }
        Ok(output(
            running.backend,
            exit_code,
            completed.stopped,
            &notes,
        ))
    }

    /// A command's hint, and the narrower way to follow it.
    fn advise(&self, trouble: &Trouble<'_>) -> Option<String> {
        let hint = self.hint(trouble)?;
        Some(match &self.host.settings.profile {
            Some(applied) => format!("{hint}; [{}] takes the same lists", applied.section),
            None => format!("{hint}; with --profile, a program has its own lists and its own home"),
        })
    }

    /// Each backend would fail in its own way, and none would say why.
    fn refuse_closed_program(&self, guest: &Guest, spawn: &Spawn) -> Option<String> {
        if !self.confines(spawn.mode) {
            return None;
        }
        let mut view = self.profile_for(spawn.mode).granted.clone();
        if spawn.mode == Mode::Writer && guest.opens.len() < guest.runs.len() {
            self.host.virtualenvs.show_bases(&self.host, &mut view);
        }
        guest.runs.iter().find_map(|file| {
            let resolved = file.canonicalize().ok()?;
            let why = if self.host.rules.forbids(&resolved) {
                "it is in workspace.forbidden_paths, or is among tollgate's own files"
            } else if view.access(&resolved) == Access::Hidden && !guest.opens.contains(file) {
                "only a file that a command can change leads there; add it to sandbox.read_paths"
            } else {
                return None;
            };
            Some(format!("the sandbox keeps {resolved:?} closed: {why}"))
        })
    }
}

fn output(backend: &str, exit_code: i32, stopped: Option<String>, notes: &[String]) -> Output {
    let mut exit = Exit::default();
    exit.exit_code = exit_code;
    exit.stderr = notes
        .iter()
        .map(|note| format!("tollgate: {note}\n"))
        .collect();
    exit.sandbox = backend.into();
    let mut output = Output::default();
    let failed = (exit_code != 0).then(|| format!("exited with status {exit_code}"));
    output.error = stopped.or(failed);
    output.exit = Some(exit);
    output
}

/// Ends all of its processes. A signaller holds the child only while it sends.
fn join(mut shared: Arc<Child>) -> Result<std::process::ExitStatus, Error> {
    loop {
        match Arc::try_unwrap(shared) {
            Ok(child) => return child.join().map_err(Error::new),
            Err(again) => shared = again,
        }
        thread::yield_now();
    }
}
