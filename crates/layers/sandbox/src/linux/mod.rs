//! Linux: picks a backend by trial, and says where it falls short.

mod bpf;
mod bubblewrap;
mod git;
mod keeper;
mod landlock;
mod listeners;
mod open_redirect;
mod pins;
mod places;
mod repository;
mod restraints;
mod ruleset;
mod seccomp;
mod survey;
mod view;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use tollgate_kernel::{Cancel, Error, Output, Process, Reason};

use self::bubblewrap::Bubblewrap;
use self::git::GitConfig;
pub(crate) use self::keeper::{Setup, keep};
use self::landlock::Landlock;
use self::survey::{Survey, Surveys};
use self::view::{Access, View};
use crate::environment::Environment;
use crate::host::{Host, Mode};
use crate::rules;
use crate::run::{Finished, Job};
use crate::secrecy::StandIn;
use crate::settings::Choice;

#[derive(Default)]
pub(crate) struct Backends {
    chosen: OnceLock<Chosen>,
    surveys: Surveys,
}

struct Chosen {
    backend: Backend,
    /// Why each better one was passed over.
    failures: Vec<String>,
}

enum Backend {
    Bubblewrap(Bubblewrap),
    Landlock(Landlock),
}

impl Backends {
    pub(crate) fn diagnose(&self, host: &Host) -> Result<Vec<String>, Error> {
        check_workspace(host)?;
        let Chosen { backend, failures } = self.choose(host)?;
        let mut lines = match backend {
            Backend::Bubblewrap(bubblewrap) => bubblewrap.describe(),
            Backend::Landlock(landlock) => landlock.describe(),
        };
        lines.push("memory, disk space and the number of processes are not limited".into());
        lines.push(match host.settings.network {
            true => "a command that may write has the whole network, this machine's ports too (sandbox.network)".into(),
            false => "no command has the network (sandbox.network)".into(),
        });
        lines.extend(backend.question(host).map(|question| {
            format!(
                "a command that may write is asked about: {}",
                question.message
            )
        }));
        lines.extend(failures.iter().cloned());
        Ok(lines)
    }

    pub(crate) fn judge(&self, host: &Host, mode: Mode) -> Result<Option<Reason>, Error> {
        check_workspace(host)?;
        let exposed = mode == Mode::Writer && exposed(host).next().is_some();
        // The trial can wait if some backend is all but sure to work, and it does not matter which.
        let sure = || host.settings.backend != Choice::Bubblewrap && Landlock::find().is_ok();
        if !exposed && seccomp::ARCHITECTURE.is_some() && (self.chosen.get().is_some() || sure()) {
            return Ok(None);
        }
        let question = self
            .choose(host)?
            .backend
            .question(host)
            .filter(|_| exposed);
        Ok(question)
    }

    pub(crate) fn run(&self, host: &Host, job: &Job<'_>) -> Result<Output, Error> {
        let backend = &self.choose(host)?.backend;
        let survey = self.surveys.current(host, job.mode);
        let mut finished = backend.run(host, job, &survey)?;
        let git_hint = repository::hint(host, &survey.granted, &finished).or_else(|| {
            repository::forbidden_change_hint(host, &finished.stdout)
                .filter(|_| job.mode == Mode::Writer)
        });
        if let Some(hint) = git_hint.as_ref().filter(|_| finished.failure().is_none()) {
            // Git may fail inside a line that succeeds, or go on after an error.
            finished.stderr += &format!("tollgate: {hint}\n");
        }
        let hint = git_hint
            .as_deref()
            .or_else(|| backend.hint(host, job.mode, &finished.stderr));
        let hint = hint.filter(|_| finished.stopped.is_none());
        let mut output = finished.into_output(backend.name());
        output
            .error
            .iter_mut()
            .zip(hint)
            .for_each(|(error, hint)| *error += &format!("; {hint}"));
        Ok(output)
    }

    /// The first backend that really runs a program. Finding none is not remembered, so a fix needs
    /// no restart.
    fn choose(&self, host: &Host) -> Result<&Chosen, Error> {
        if let Some(chosen) = self.chosen.get() {
            return Ok(chosen);
        }
        let mut failures = Vec::new();
        for (choice, name) in [
            (Choice::Bubblewrap, "bubblewrap"),
            (Choice::Landlock, "Landlock"),
        ] {
            if [choice, Choice::Auto].contains(&host.settings.backend) {
                match Backend::try_out(host, choice) {
                    Ok(backend) => {
                        return Ok(self.chosen.get_or_init(|| Chosen { backend, failures }));
                    }
                    Err(error) => failures.push(format!("{name} cannot be used: {error}")),
                }
            }
        }
        Err(rules::no_backend(&failures).into())
    }
}

impl Backend {
    fn try_out(host: &Host, choice: Choice) -> Result<Self, Error> {
        seccomp::ARCHITECTURE
            .ok_or_else(|| Error::new("the seccomp filter knows only x86-64 and 64-bit Arm"))?;
        let backend = match choice {
            Choice::Bubblewrap => Self::Bubblewrap(Bubblewrap::find(host)?),
            _ => Self::Landlock(Landlock::find()?),
        };
        let process = Process::new(vec!["true".into()], Duration::from_secs(20), "the trial");
        let job = Job {
            process: &process,
            mode: Mode::Reader,
            cancel: &Cancel::default(),
            secrecy: None,
        };
        let finished = backend.run(
            host,
            &job,
            &Survey::new(host, Mode::Reader, GitConfig::default()),
        )?;
        match finished.failure() {
            None => Ok(backend),
            Some(failure) => Err(Error::new(
                finished.stderr.lines().next().unwrap_or(&failure),
            )),
        }
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Landlock(_) => "landlock",
        }
    }

    fn run(&self, host: &Host, job: &Job<'_>, survey: &Survey) -> Result<Finished, Error> {
        match self {
            Self::Bubblewrap(bubblewrap) => bubblewrap.run(host, job, survey),
            Self::Landlock(landlock) => landlock.run(host, job, survey),
        }
    }

    fn hint(&self, host: &Host, mode: Mode, stderr: &str) -> Option<&'static str> {
        let own = matches!(self, Self::Landlock(_)).then(|| landlock::hint(host, mode, stderr));
        own.flatten().or_else(|| hint(host, mode, stderr))
    }

    /// What a person must know before a writer runs, if this backend cannot keep it from a
    /// forbidden path.
    fn question(&self, host: &Host) -> Option<Reason> {
        if let Some(link) = exposed(host).find(|path| path.is_symlink()) {
            return Some(rules::replaceable_link(link));
        }
        let Self::Landlock(_) = self else { return None };
        let missing = exposed(host).find(|path| landlock::can_be_created(host, path))?;
        Some(rules::creatable_path(missing))
    }
}

/// Takes the folders that could not be searched out of a reader's view, and returns the stand-ins
/// that lie in it.
fn conceal_secrets(job: &Job<'_>, view: &mut View) -> Vec<StandIn> {
    let Some(secrecy) = &job.secrecy else {
        return Vec::new();
    };
    secrecy
        .unsearched()
        .iter()
        .for_each(|folder| view.hide(folder));
    let mut stand_ins = secrecy.stand_ins(job.process);
    stand_ins.retain(|file| view.access(&file.path) != Access::Hidden);
    stand_ins
}

/// A file with no name, ready to be read from its start.
fn memory_file(content: &[u8]) -> io::Result<File> {
    let mut file = File::from(rustix::fs::memfd_create(
        "tollgate",
        rustix::fs::MemfdFlags::CLOEXEC,
    )?);
    file.write_all(content)?;
    file.rewind()?;
    Ok(file)
}

/// The forbidden paths, and the links to them, that lie where a writer writes.
fn exposed(host: &Host) -> impl Iterator<Item = &Path> {
    host.rules
        .forbidden()
        .chain(host.rules.anchors())
        .filter(|path| host.writable.holds(path))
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

/// Points git at the folder with the copy of its config, and keeps programs from trying what no
/// backend allows.
fn adapt(environment: &mut Environment, git: &Path) {
    GitConfig::announce(environment, git);
    if rustix::process::geteuid().is_root() {
        environment
            .entry("TAR_OPTIONS".into())
            .or_insert("--no-same-owner".into());
    }
}

/// The settings to name when a failure looks like the sandbox's doing.
fn hint(host: &Host, mode: Mode, stderr: &str) -> Option<&'static str> {
    const FILES: [&str; 2] = ["Permission denied", "Read-only file system"];
    /// What git and cp say of the device that stands in for a hidden file.
    const SPECIAL: [&str; 3] = [
        "only add regular files",
        "unsupported file type",
        "special file",
    ];
    const NETWORK: [&str; 4] = [
        "Network is unreachable",
        "name resolution",
        "not resolve",
        "EAI_AGAIN",
    ];
    let mentions = |signs: &[&str]| signs.iter().any(|sign| stderr.contains(sign));
    let socket = stderr.contains("socket") && stderr.contains("Operation not permitted");
    if !host.has_network(mode) && (socket || mentions(&NETWORK)) {
        return Some("the sandbox gives this command no network (sandbox.network)");
    }
    let mut hidden = host
        .rules
        .forbidden()
        .filter_map(|path| path.strip_prefix(host.rules.root()).ok()?.to_str());
    if (mentions(&FILES) || mentions(&SPECIAL)) && hidden.any(|name| stderr.contains(name)) {
        return Some(
            "it came upon a path that is closed to it, so leave that out (workspace.forbidden_paths)",
        );
    }
    if mentions(&FILES) && mentions(&["SemLock", "shm_open"]) {
        return Some("Landlock keeps /dev/shm closed unless it is in sandbox.write_paths");
    }
    mentions(&FILES).then_some(match mode {
        Mode::Reader => {
            "the sandbox lets this command read the workspace and sandbox.read_paths, and write only $TMPDIR"
        }
        _ => "the sandbox opens only the workspace, $TMPDIR, sandbox.read_paths and sandbox.write_paths",
    })
}
