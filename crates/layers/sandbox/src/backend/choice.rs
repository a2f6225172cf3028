//! Picks the first backend that passes its self-test, and says where it falls short.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use tollgate_kernel::{Error, Reason};
use tollgate_sync::lock;

use super::Backend;
use super::container::Container;
use super::passes::Pass;
use super::seatbelt::Seatbelt;
use super::self_test::{self, Check};
use crate::host::{Host, Mode};
use crate::settings::Choice;
use crate::{os, rules};

pub(crate) const SEATBELT: Candidate = Candidate {
    choice: Choice::Seatbelt,
    title: "Seatbelt",
    find: |_| Ok(Box::new(Seatbelt::find()?)),
};

/// `auto` never means this one, which is slow to start and may need an image.
const CONTAINER: Candidate = Candidate {
    choice: Choice::Container,
    title: "a container",
    find: |host| Ok(Box::new(Container::find(host)?)),
};

/// A backend that this system may have.
pub(crate) struct Candidate {
    /// The value of `sandbox.backend` that names it.
    pub(crate) choice: Choice,
    pub(crate) title: &'static str,
    /// Looks for what it needs, and runs no command.
    pub(crate) find: fn(&Host) -> Result<Box<dyn Backend>, Error>,
}

/// What `doctor` says of the sandbox.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Whether a backend has passed its self-test, or the operator has chosen to have none.
    pub is_usable: bool,
    /// The backend, what it does not stop, each result of the self-test, and any remedy.
    pub lines: Vec<String>,
    /// A known flaw in the backend's program.
    pub warning: Option<String>,
}

#[derive(Default)]
pub(crate) struct Backends {
    chosen: OnceLock<Box<dyn Backend>>,
    /// Held during a self-test, so that calls which start together share one.
    choosing: Mutex<()>,
    /// Where passes are remembered.
    state: Option<PathBuf>,
}

impl Backends {
    pub(crate) fn keep_passes_in(&mut self, state: &Path) {
        self.state = Some(state.into());
    }

    /// Tests afresh, and forgets the pass of a backend that now fails.
    pub(crate) fn diagnose(&self, host: &Host) -> Result<Diagnosis, Error> {
        check_workspace(host)?;
        let mut refusals = Vec::new();
        for candidate in candidates(host)? {
            let mut results = Vec::new();
            let tested = (candidate.find)(host).and_then(|backend| {
                let checks = self_test::run(host, &*backend);
                results.extend(checks.iter().flatten().map(result));
                let verdict = checks.and_then(|checks| verdict(&checks));
                if verdict.is_err() {
                    self.pass(host, &*backend).inspect(|pass| pass.forget());
                }
                verdict.map(|()| backend)
            });
            match tested {
                Ok(backend) => {
                    return Ok(Diagnosis {
                        is_usable: true,
                        lines: [describe(host, &*backend), results, refusals].concat(),
                        warning: os::known_escape(&*backend),
                    });
                }
                Err(error) => refusals.push(candidate.refusal(&error)),
            }
            refusals.extend(results.iter().map(|line| format!("  {line}")));
            let remedies = os::remedies(candidate.choice);
            if !remedies.iter().all(|line| refusals.contains(line)) {
                refusals.extend(remedies);
            }
        }
        refusals.insert(0, rules::NO_BACKEND.into());
        refusals.push(rules::NO_BACKEND_ADVICE.into());
        Ok(Diagnosis {
            lines: refusals,
            ..Diagnosis::default()
        })
    }

    pub(crate) fn judge(&self, host: &Host, mode: Mode) -> Result<Option<Reason>, Error> {
        check_workspace(host)?;
        if mode == Mode::Writer && host.exposed_paths().next().is_some() {
            return Ok(question(host, self.chosen(host)?));
        }
        self.check_any_works(host).map(|()| None)
    }

    /// The self-test waits for the first command where some backend is all but sure to pass.
    pub(crate) fn check_any_works(&self, host: &Host) -> Result<(), Error> {
        if self.chosen.get().is_none() && !os::is_sure_to_confine(host) {
            self.chosen(host)?;
        }
        Ok(())
    }

    /// Finding none is not remembered, so a fix needs no restart.
    pub(crate) fn chosen(&self, host: &Host) -> Result<&dyn Backend, Error> {
        let _choosing = lock(&self.choosing);
        if let Some(backend) = self.chosen.get() {
            return Ok(&**backend);
        }
        check_workspace(host)?;
        let mut refusals = Vec::new();
        for candidate in candidates(host)? {
            match self.admit(host, candidate) {
                Ok(backend) => return Ok(&**self.chosen.get_or_init(|| backend)),
                Err(error) => refusals.push(candidate.refusal(&error)),
            }
        }
        Err(rules::no_backend(&refusals).into())
    }

    /// The backend, if it passes the self-test or has done so in the same circumstances.
    fn admit(&self, host: &Host, candidate: &Candidate) -> Result<Box<dyn Backend>, Error> {
        let backend = (candidate.find)(host)?;
        let pass = self.pass(host, &*backend);
        if !pass.as_ref().is_some_and(Pass::is_recorded) {
            verdict(&self_test::run(host, &*backend)?)?;
            pass.inspect(|pass| pass.record());
        }
        Ok(backend)
    }

    fn pass(&self, host: &Host, backend: &dyn Backend) -> Option<Pass> {
        Pass::of(host, backend, self.state.as_ref()?)
    }
}

impl Candidate {
    fn refusal(&self, cause: &Error) -> String {
        format!("{} cannot be used: {cause}", self.title)
    }
}

/// Those that the settings allow, the best first.
fn candidates(host: &Host) -> Result<Vec<&'static Candidate>, Error> {
    let found: Vec<&Candidate> = match host.settings.backend {
        Choice::Auto => os::CANDIDATES.iter().collect(),
        Choice::Container => vec![&CONTAINER],
        Choice::Seatbelt => vec![&SEATBELT],
        named => {
            let all = os::CANDIDATES.iter();
            all.filter(|candidate| candidate.choice == named).collect()
        }
    };
    if found.is_empty() {
        return Err(rules::unsupported_system().into());
    }
    Ok(found)
}

fn verdict(checks: &[Check]) -> Result<(), Error> {
    let broken = checks.iter().filter(|check| !check.is_kept);
    let promises: Vec<&str> = broken.map(|check| check.promise).collect();
    if promises.is_empty() {
        return Ok(());
    }
    Err(Error::new(format!(
        "it failed the self-test, which checks that {}",
        promises.join(", and that ")
    )))
}

fn result(check: &Check) -> String {
    let outcome = if check.is_kept { "passed" } else { "FAILED" };
    format!("self-test {outcome}: {}", check.promise)
}

fn describe(host: &Host, backend: &dyn Backend) -> Vec<String> {
    let network = if host.settings.network {
        "a command that may write has the whole network, this machine's ports too"
    } else {
        "no command has the network, beyond the hosts that you allow a writer"
    };
    let mut lines = backend.describe();
    lines.extend(host.limits.describe());
    lines.push(format!("{network} (sandbox.network)"));
    if let Some(Reason { message, .. }) = question(host, backend) {
        lines.push(format!(
            "a command that may write is asked about: {message}"
        ));
    }
    lines
}

fn question(host: &Host, backend: &dyn Backend) -> Option<Reason> {
    match host.exposed_paths().find(|path| path.is_symlink()) {
        Some(link) => Some(rules::replaceable_link(link)),
        None => backend.question(host),
    }
}

fn check_workspace(host: &Host) -> Result<(), Error> {
    let root = host.rules.root();
    if host.rules.forbids(root) {
        return Err(rules::workspace_forbidden(root).into());
    }
    let programs = Path::new("/usr/bin");
    if host.writable.holds(programs) {
        return Err(rules::system_writable(programs).into());
    }
    Ok(())
}
