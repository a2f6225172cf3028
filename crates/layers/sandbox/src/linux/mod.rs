//! Linux: picks a backend by trial, and says where it falls short.

mod backend;
mod bpf;
mod bubblewrap;
mod git_config;
mod hint;
mod landlock;
mod listeners;
mod memfd;
mod open_redirect;
mod pins;
mod profile;
mod readable;
mod repository;
mod restrictions;
mod ruleset;
mod seccomp;
mod view;

use std::path::Path;
use std::sync::OnceLock;

use tollgate_kernel::{Error, Output, Reason};

use self::backend::Backend;
use self::landlock::Landlock;
use self::profile::Profiles;
use crate::host::{Host, Mode};
use crate::job::Job;
use crate::rules;
use crate::settings::Choice;

/// The better one comes first.
const CANDIDATES: [(Choice, &str); 2] = [
    (Choice::Bubblewrap, "bubblewrap"),
    (Choice::Landlock, "Landlock"),
];

#[derive(Default)]
pub(crate) struct Backends {
    chosen: OnceLock<Chosen>,
    profiles: Profiles,
}

struct Chosen {
    backend: Backend,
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
        lines.push("memory, disk space and the number of processes are not limited".into());
        lines.push(format!("{network} (sandbox.network)"));
        if let Some(Reason { message, .. }) = backend.question(host) {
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
            return Ok(self.choose(host)?.backend.question(host));
        }
        if !self.trial_can_wait(host) {
            self.choose(host)?;
        }
        Ok(None)
    }

    pub(crate) fn run(&self, host: &Host, job: &Job<'_>) -> Result<Output, Error> {
        let backend = &self.choose(host)?.backend;
        let profile = self.profiles.current(host, job.mode);
        let mut completed = backend.run(host, job, &profile)?;

        let git_hint = repository::hint(host, job.mode, &profile.granted, &completed);
        if completed.failure().is_none() {
            // Git may fail inside a line that succeeds, or go on after an error.
            if let Some(hint) = git_hint {
                completed.stderr += &format!("tollgate: {hint}\n");
            }
            return Ok(completed.into_output(backend.name()));
        }
        let hint = match completed.stopped {
            Some(_) => None,
            None => git_hint.or_else(|| backend.hint(host, job.mode, &completed.stderr)),
        };
        let mut output = completed.into_output(backend.name());
        if let (Some(error), Some(hint)) = (&mut output.error, hint) {
            *error += &format!("; {hint}");
        }
        Ok(output)
    }

    /// Whether some backend is all but sure to work.
    fn trial_can_wait(&self, host: &Host) -> bool {
        if self.chosen.get().is_some() {
            return true;
        }
        seccomp::ARCHITECTURE.is_some()
            && host.settings.backend != Choice::Bubblewrap
            && Landlock::find().is_ok()
    }

    /// The first backend that really runs a program. Finding none is not remembered, so a fix needs
    /// no restart.
    fn choose(&self, host: &Host) -> Result<&Chosen, Error> {
        if let Some(chosen) = self.chosen.get() {
            return Ok(chosen);
        }
        let mut failures = Vec::new();
        for (choice, name) in CANDIDATES {
            if ![choice, Choice::Auto].contains(&host.settings.backend) {
                continue;
            }
            match Backend::try_out(host, choice) {
                Ok(backend) => return Ok(self.chosen.get_or_init(|| Chosen { backend, failures })),
                Err(error) => failures.push(format!("{name} cannot be used: {error}")),
            }
        }
        Err(rules::no_backend(&failures).into())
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
