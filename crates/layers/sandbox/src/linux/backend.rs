//! One of the two ways to confine a command.

use std::time::Duration;

use tollgate_kernel::{Cancel, Error, Process, Reason};

use super::bubblewrap::Bubblewrap;
use super::git_config::GitConfig;
use super::hint::Hint;
use super::landlock::{self, Landlock};
use super::profile::Profile;
use super::seccomp;
use crate::host::{Host, Mode};
use crate::job::{Completed, Job};
use crate::rules;
use crate::settings::Choice;

const TRIAL_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) enum Backend {
    Bubblewrap(Bubblewrap),
    Landlock(Landlock),
}

impl Backend {
    /// The backend, if it can run `true`.
    pub(super) fn try_out(host: &Host, choice: Choice) -> Result<Self, Error> {
        if seccomp::ARCHITECTURE.is_none() {
            return Err(Error::new(
                "the seccomp filter knows only x86-64 and 64-bit Arm",
            ));
        }
        let backend = match choice {
            Choice::Bubblewrap => Self::Bubblewrap(Bubblewrap::find(host)?),
            _ => Self::Landlock(Landlock::find()?),
        };
        let process = Process::new(vec!["true".into()], TRIAL_TIMEOUT, "the trial");
        let cancel = Cancel::default();
        let job = Job::internal(&process, Mode::Reader, &cancel);
        let profile = Profile::new(host, Mode::Reader, GitConfig::default());
        let completed = backend.run(host, &job, &profile)?;
        match completed.failure() {
            None => Ok(backend),
            Some(failure) => Err(Error::new(
                completed.stderr.lines().next().unwrap_or(&failure),
            )),
        }
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Landlock(_) => "landlock",
        }
    }

    pub(super) fn describe(&self) -> Vec<String> {
        match self {
            Self::Bubblewrap(bubblewrap) => bubblewrap.describe(),
            Self::Landlock(landlock) => landlock.describe(),
        }
    }

    pub(super) fn run(
        &self,
        host: &Host,
        job: &Job<'_>,
        profile: &Profile,
    ) -> Result<Completed, Error> {
        match self {
            Self::Bubblewrap(bubblewrap) => bubblewrap.run(host, job, profile),
            Self::Landlock(landlock) => landlock.run(host, job, profile),
        }
    }

    /// The likely cause of a failure, if that looks like the sandbox's doing.
    pub(super) fn hint(&self, host: &Host, mode: Mode, stderr: &str) -> Option<Hint<'static>> {
        if matches!(self, Self::Landlock(_)) && landlock::froze_folder(host, mode, stderr) {
            return Some(Hint::FrozenFolder);
        }
        Hint::from_stderr(host, mode, stderr)
    }

    /// What a person must know before a writer runs, if this backend cannot keep it from a
    /// forbidden path.
    pub(super) fn question(&self, host: &Host) -> Option<Reason> {
        if let Some(link) = host.exposed_paths().find(|path| path.is_symlink()) {
            return Some(rules::replaceable_link(link));
        }
        let Self::Landlock(_) = self else { return None };
        let mut exposed = host.exposed_paths();
        let missing = exposed.find(|path| landlock::can_be_created(host, path))?;
        Some(rules::creatable_path(missing))
    }
}
