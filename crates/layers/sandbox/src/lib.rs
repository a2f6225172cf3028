//! Tollgate layer 5: the operating system's sandbox.
//!
//! [`Sandbox`] is both the layer that guards processes and the only way to start one. It confines
//! each by the effect that was judged. On Linux it does so with namespaces of its own, bubblewrap or
//! Landlock, and a seccomp filter with each.
#![cfg_attr(
    not(target_os = "linux"),
    allow(
        dead_code,
        reason = "parts of a policy serve only the backends of Linux"
    )
)]

mod backend;
mod background;
mod caches;
mod capture;
mod environment;
mod explain;
mod git;
mod guest;
mod hint;
mod host;
mod job;
mod limits;
mod live;
mod network;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod os;
mod policy;
mod reach;
mod rules;
mod secrecy;
mod settings;
mod space;
mod spawn;
mod steps;
mod trust;

use std::path::Path;
use std::sync::Arc;

use tollgate_git::Guard;
pub use tollgate_git::serve_as_watchdog;
use tollgate_kernel::{
    Cancel, Effect, Error, Kind, Launcher, Layer, Output, Permit, Process, Reason, Request, Verdict,
};
use tollgate_paths::Rules;
pub use tollgate_process::{Child, Grace, Signal, Stdio};
use tollgate_proxy::Proxy;
pub use tollgate_proxy::{AllowedHost, Ask, Egress, Hosts, Owner, Published, Unlisted};
use tollgate_secrets::Scanner;
use tollgate_text::Secrets;

pub use crate::backend::Diagnosis;
use crate::backend::{Backend, Backends};
use crate::caches::Caches;
pub use crate::git::BesideJobs;
pub use crate::guest::{Attendant, Guest, GuestProfile, GuestProfiles, NodeGuard, Signaller};
use crate::host::Host;
pub use crate::host::Mode;
use crate::job::Job;
pub use crate::limits::{Breach, Shortage, Watch};
pub use crate::network::Reach;
use crate::policy::profile::{Profile, Profiles};
pub use crate::policy::{Extras, Network};
use crate::secrecy::Secrecy;
use crate::settings::Choice;
pub use crate::settings::Settings;
pub use crate::space::Space;
use crate::space::Spaces;
pub use crate::spawn::{Spawn, Started};
use crate::steps::Recorder;

/// The layer, and the launcher.
pub struct Sandbox {
    host: Host,
    backends: Backends,
    profiles: Profiles,
    spaces: Spaces,
    proxy: Arc<Proxy>,
    caches: Option<Caches>,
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
            spaces: Spaces::new(&host),
            host,
            backends: Backends::default(),
            profiles: Profiles::default(),
            caches: None,
            proxy: Arc::new(Proxy::new(Arc::new(secrets.clone()))),
            secrets,
        })
    }

    /// Keeps a snapshot of git's hooks and settings under `state` while a writer runs, so that it
    /// outlasts a crash. The workspace's package caches go there too.
    pub fn keep_state_in(&mut self, state: &Path) {
        self.git.keep_state_in(state);
        self.host.limits.add_folder(state);
        self.caches = Some(Caches::new(&self.host, state));
        self.keep_passes_in(state);
    }

    /// Remembers under `state` which backends have passed their self-test.
    pub fn keep_passes_in(&mut self, state: &Path) {
        self.backends.keep_passes_in(state);
    }

    /// The same, sharing the scanner that the engine redacts with.
    #[must_use]
    pub fn with_scanner(mut self, scanner: Arc<Scanner>) -> Self {
        self.host.scanner = scanner;
        self
    }

    /// Tests the backends afresh, and describes the first that passes, or says how to get one.
    pub fn diagnose(&self) -> Result<Diagnosis, Error> {
        if self.host.settings.backend == Choice::None {
            return Ok(Diagnosis {
                is_usable: true,
                lines: [backend::Unconfined.describe(), self.host.limits.describe()].concat(),
                warning: None,
            });
        }
        self.backends.diagnose(&self.host)
    }

    /// Fails if commands are to be confined, and no backend can do that.
    pub fn check_backend(&self) -> Result<(), Error> {
        if self.confines(Mode::Writer) {
            self.backends.check_any_works(&self.host)?;
        }
        Ok(())
    }

    /// Whether the backend gives each session a loopback of its own, which [`Space::listen`] and
    /// [`Space::connect`] reach.
    pub fn has_session_network(&self) -> Result<bool, Error> {
        Ok(self.backend_for(Mode::Writer)?.has_session_network())
    }

    /// Whether a command that names the absolute `path` gets one in its session's own temporary
    /// folder, or none at all.
    pub fn is_private(&self, path: &Path) -> bool {
        // Where nothing is mounted, a command knows that folder by its real name.
        if path.starts_with(self.spaces.base()) {
            return true;
        }
        let Some(top) = policy::top_in_tmp(path) else {
            return false;
        };
        let granted = &self.profile_for(Mode::Writer).granted;
        self.backend_for(Mode::Writer)
            .is_ok_and(|it| it.has_private_tmp())
            && granted.leaves_tmp_free()
            && !granted.tops_in_tmp().any(|shown| shown == top)
    }

    /// Whether `line` names what a writer has left in the temporary folder, which only a writer can
    /// change.
    pub fn names_writers_file(&self, line: &str) -> bool {
        self.spaces.hold_entry_named_by(&[line.into()])
    }

    fn confines(&self, mode: Mode) -> bool {
        mode != Mode::Outside && self.host.settings.backend != Choice::None
    }

    fn profile_for(&self, mode: Mode) -> Arc<Profile> {
        if self.confines(mode) {
            self.profiles.current(&self.host, mode)
        } else {
            Arc::default()
        }
    }

    fn judge_process(&self, effect: &Effect) -> Result<Option<Reason>, Error> {
        let mode = mode_of(effect)?;
        if self.confines(mode) {
            self.backends.judge(&self.host, mode)
        } else {
            Ok(None)
        }
    }

    /// Runs a reader of the sandbox's own, and returns its output if it succeeds.
    fn query(&self, process: &Process, cancel: &Cancel) -> Option<String> {
        let job = Job::internal(process, Mode::Reader, cancel);
        let output = self.run("", &job).ok()?;
        output.error.is_none().then_some(output.value)
    }

    /// Runs a job to its end.
    fn run(&self, session: &str, job: &Job<'_>) -> Result<Output, Error> {
        let mut spawn = Spawn::new(session, job.mode, job.argv());
        spawn.reach = job.permit.map(|permit| Reach {
            is_attended: true,
            ..self.reach(Owner::of(permit))
        });
        let effects = job.permit.map(Permit::effects).unwrap_or_default();
        let recorder = Recorder::attach(&mut spawn, effects);
        let started = self.start(spawn, job.secrecy.as_ref())?;
        let has_proxy = started.egress.is_some();
        let mut completed = job.run_with(started.child, started.egress, &self.host.settings)?;
        if !has_proxy && completed.exit_code != 0 {
            let unenforced = self.unenforced_hosts(job.mode, started.backend);
            completed.connection_errors.extend(unenforced);
        }
        let mut output = self.explained(job, &started.limits, completed, started.backend);
        if let Some(steps) = recorder.and_then(Recorder::finish) {
            output.facts.insert("steps".into(), steps);
        }
        Ok(output)
    }
}

/// The one process of a permit.
fn process_effect<'a>(permit: &Permit<'a>) -> Result<&'a Effect, Error> {
    let mut effects = permit
        .effects()
        .iter()
        .filter(|effect| effect.kind == Kind::PROCESS);
    match (effects.next(), effects.next()) {
        (Some(effect), None) => Ok(effect),
        _ => Err(Error::new(
            "a permit must hold exactly one process to be launched",
        )),
    }
}

fn mode_of(effect: &Effect) -> Result<Mode, Error> {
    if process_of(effect)?.confined {
        Ok(Mode::of(effect))
    } else {
        Ok(Mode::Outside)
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
        [Kind::PROCESS, tollgate_jobs::JOB].contains(kind)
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
        let effect = process_effect(&permit)?;
        let process = process_of(effect)?;
        let mode = mode_of(effect)?;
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
            permit: Some(&permit),
        };
        let (session, _) = permit.turn();
        let run = || self.run(session, &job);
        if mode == Mode::Writer && self.confines(mode) {
            git::run_watched(&self.host, &self.git, permit.effects(), run)
        } else {
            run()
        }
    }
}
