//! Tollgate layer 5: the operating system's sandbox.
//!
//! [`Sandbox`] is both the layer that guards processes and the only way to start one. It confines
//! each by the effect that was judged, with bubblewrap or Landlock, and a seccomp filter with
//! either.

mod capture;
mod environment;
mod git;
mod host;
mod job;
mod live;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod os;
mod reach;
mod rules;

mod scratch;
mod secrecy;
mod settings;
mod trust;

use std::path::Path;
use std::sync::Arc;

use tollgate_git::Guard;
pub use tollgate_git::serve_as_watchdog;
use tollgate_kernel::{
    Cancel, Effect, Error, Kind, Launcher, Layer, Output, Permit, Process, Reason, Request, Verdict,
};
use tollgate_paths::Rules;
use tollgate_secrets::Scanner;
use tollgate_text::Secrets;

use crate::host::{Host, Mode};
use crate::job::Job;
use crate::scratch::Scratch;
use crate::secrecy::Secrecy;
use crate::settings::Choice;
pub use crate::settings::Settings;

/// The layer, and the launcher.
pub struct Sandbox {
    host: Host,
    backends: os::Backends,
    git: Guard,
    secrets: Secrets,
}

impl Sandbox {
    /// A sandbox around the workspace of `rules`. No backend is tried until one is needed.
    ///
    /// `secrets` are redacted from a command's output before that is shortened.
    pub fn new(settings: &Settings, rules: Arc<Rules>, secrets: Secrets) -> Result<Self, Error> {
        let host = Host::new(settings, rules)?;
        Ok(Self {
            git: git::guard(&host),
            host,
            backends: os::Backends::default(),
            secrets,
        })
    }

    /// Keeps a snapshot of git's hooks and settings under `state` while a writer runs, so that it
    /// outlasts a crash.
    pub fn keep_state_in(&mut self, state: &Path) {
        self.git.keep_state_in(state);
    }

    /// The same, sharing the scanner that the engine redacts with.
    #[must_use]
    pub fn with_scanner(mut self, scanner: Arc<Scanner>) -> Self {
        self.host.scanner = scanner;
        self
    }

    /// Names the backend that a trial picks and what it does not stop, or says how to get one.
    pub fn diagnose(&self) -> Result<Vec<String>, Error> {
        if self.host.settings.backend == Choice::None {
            return Ok(vec![
                "none (sandbox.backend): a command can do all that you can, even a read-only one"
                    .into(),
            ]);
        }
        self.backends.diagnose(&self.host)
    }

    fn confines(&self, process: &Process) -> bool {
        process.confined && self.host.settings.backend != Choice::None
    }

    fn judge_process(&self, effect: &Effect) -> Result<Option<Reason>, Error> {
        if self.confines(process_of(effect)?) {
            self.backends.judge(&self.host, Mode::of(effect))
        } else {
            Ok(None)
        }
    }

    /// Runs a reader of the sandbox's own, and returns its output if it succeeds.
    fn query(&self, process: &Process, cancel: &Cancel) -> Option<String> {
        let job = Job::internal(process, Mode::Reader, cancel);
        let output = if self.confines(process) {
            self.backends.run(&self.host, &job)
        } else {
            self.run_unconfined(&job)
        };
        output
            .ok()
            .filter(|output| output.error.is_none())
            .map(|output| output.value)
    }

    fn run_unconfined(&self, job: &Job<'_>) -> Result<Output, Error> {
        let scratch = Scratch::new()?;
        let command = job.command(&self.host, scratch.path())?;
        Ok(job.run(command, &self.host.settings)?.into_output("none"))
    }
}

fn process_of(effect: &Effect) -> Result<&Process, Error> {
    let process = effect.detail();
    process.ok_or_else(|| rules::process_undefined(&effect.target).into())
}

impl Layer for Sandbox {
    fn number(&self) -> u8 {
        5
    }

    fn guards(&self, kind: &Kind) -> bool {
        *kind == Kind::PROCESS
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let mut reasons = Vec::new();
        for effect in request.effects_of(Kind::PROCESS) {
            reasons.extend(self.judge_process(effect)?);
            reasons.extend(secrecy::judge(&self.host, request, effect));
        }
        let query = |process| self.query(&process, request.cancel);
        reasons.extend(secrecy::judge_history(&self.host, request, query));
        if self.host.settings.backend != Choice::None {
            let declared = git::Declared::by(request.effects, &self.host.rules, &self.git);
            reasons.extend(declared.question());
        }
        Ok(Verdict::Because(reasons))
    }
}

impl Launcher for Sandbox {
    fn launch(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        let mut effects = permit
            .effects()
            .iter()
            .filter(|effect| effect.kind == Kind::PROCESS);
        let (Some(effect), None) = (effects.next(), effects.next()) else {
            return Err(Error::new(
                "a permit must hold exactly one process to be launched",
            ));
        };
        let process = process_of(effect)?;
        let mode = if process.confined {
            Mode::of(effect)
        } else {
            Mode::Outside
        };
        let print = |lines: &str| permit.print(lines);
        let job = Job {
            process,
            mode,
            cancel,
            secrecy: Some(Secrecy::new(
                &self.host,
                &self.secrets,
                mode,
                permit.effects(),
            )),
            print: &print,
        };
        if !self.confines(process) {
            return self.run_unconfined(&job);
        }
        let run = || self.backends.run(&self.host, &job);
        if mode == Mode::Writer {
            git::run_watched(&self.host, &self.git, permit.effects(), run)
        } else {
            run()
        }
    }
}
