//! Picks a backend by trial, and says where it falls short.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tollgate_kernel::{Cancel, Error, Process, Reason};

use super::Backend;
use crate::host::{Host, Mode};
use crate::job::Job;
use crate::policy::Policy;
use crate::policy::git_config::GitConfig;
use crate::policy::profile::Profile;
use crate::settings::Choice;
use crate::space::Spaces;
use crate::{os, rules, spawn};

const TRIAL_TIMEOUT: Duration = Duration::from_secs(20);

/// A backend that this system may have.
pub(crate) struct Candidate {
    /// The value of `sandbox.backend` that names it.
    pub(crate) choice: Choice,
    pub(crate) title: &'static str,
    /// Looks for what it needs, and starts nothing.
    pub(crate) find: fn(&Host) -> Result<Box<dyn Backend>, Error>,
}

#[derive(Default)]
pub(crate) struct Backends {
    chosen: OnceLock<Chosen>,
}

struct Chosen {
    backend: Box<dyn Backend>,
    /// Why each better one was passed over.
    failures: Vec<String>,
}

impl Backends {
    pub(crate) fn diagnose(&self, host: &Host) -> Result<Vec<String>, Error> {
        check_workspace(host)?;
        let Chosen { backend, failures } = self.choose(host)?;
        let network = if host.settings.network {
            "a command that may write has the whole network, this machine's ports too"
        } else {
            "no command has the network"
        };
        let mut lines = backend.describe();
        lines.push(format!("{network} (sandbox.network)"));
        if let Some(Reason { message, .. }) = question(host, &**backend) {
            lines.push(format!(
                "a command that may write is asked about: {message}"
            ));
        }
        lines.extend_from_slice(failures);
        Ok(lines)
    }

    pub(crate) fn judge(&self, host: &Host, mode: Mode) -> Result<Option<Reason>, Error> {
        check_workspace(host)?;
        if mode == Mode::Writer && host.exposed_paths().next().is_some() {
            return Ok(question(host, self.chosen(host)?));
        }
        if self.chosen.get().is_none() && !os::is_sure_to_confine(host) {
            self.choose(host)?;
        }
        Ok(None)
    }

    pub(crate) fn chosen(&self, host: &Host) -> Result<&dyn Backend, Error> {
        Ok(&*self.choose(host)?.backend)
    }

    /// The first backend that really runs a program. Finding none is not remembered, so a fix needs
    /// no restart.
    fn choose(&self, host: &Host) -> Result<&Chosen, Error> {
        if let Some(chosen) = self.chosen.get() {
            return Ok(chosen);
        }
        check_workspace(host)?;
        if os::CANDIDATES.is_empty() {
            return Err(rules::unsupported_system().into());
        }
        let mut failures = Vec::new();
        for candidate in os::CANDIDATES {
            if ![candidate.choice, Choice::Auto].contains(&host.settings.backend) {
                continue;
            }
            match try_out(host, candidate) {
                Ok(backend) => return Ok(self.chosen.get_or_init(|| Chosen { backend, failures })),
                Err(error) => failures.push(format!("{} cannot be used: {error}", candidate.title)),
            }
        }
        Err(rules::no_backend(&failures).into())
    }
}

/// The backend, if it can run `true`.
fn try_out(host: &Host, candidate: &Candidate) -> Result<Box<dyn Backend>, Error> {
    let backend = (candidate.find)(host)?;
    let process = Process::new(vec!["true".into()], TRIAL_TIMEOUT, "the trial");
    let cancel = Cancel::default();
    let job = Job::internal(&process, Mode::Reader, &cancel);
    let profile = Profile::new(host, job.mode, GitConfig::default());
    let policy = Policy::new(host, job.mode, Arc::new(profile));
    let space = Spaces::new(host).get("");
    let command = spawn::command(host, job.mode, job.argv())?;
    let child = backend.spawn(host, &policy, &space, command)?;
    let completed = job.run(child, &host.settings)?;
    match completed.failure() {
        None => Ok(backend),
        Some(failure) => Err(Error::new(
            completed.stderr.lines().next().unwrap_or(&failure),
        )),
    }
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
