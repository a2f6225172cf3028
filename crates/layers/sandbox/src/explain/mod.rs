//! Says when the sandbox caused a command's trouble, and which setting lifts it.

mod network;
mod paths;

use std::path::PathBuf;

use tollgate_kernel::Output;

use crate::Sandbox;
use crate::hint::Hint;
use crate::host::Mode;
use crate::job::{Completed, Job};
use crate::limits::Watch;
use crate::policy::view::View;
use crate::policy::{Policy, readable, repository};

/// Of each stream, only this much of the end is searched.
const MAX_SEARCHED_BYTES: usize = 16 << 10;
/// What a shell gives for a file that is not executable.
const NOT_EXECUTABLE: i32 = 126;

/// What is known of one command.
pub(crate) struct Trouble<'a> {
    pub(crate) session: &'a str,
    pub(crate) mode: Mode,
    pub(crate) argv: &'a [String],
    pub(crate) limits: &'a Watch,
    pub(crate) completed: &'a Completed,
}

impl Sandbox {
    /// The output, with the limit that the command has passed, or the likely cause of its trouble.
    pub(crate) fn explained(
        &self,
        job: &Job<'_>,
        limits: &Watch,
        mut completed: Completed,
        backend: &str,
    ) -> Output {
        if let Some(breach) = limits.breach(completed.exit_code, &completed.stderr) {
            completed.stopped = Some(breach.to_string());
            return completed.into_output(backend);
        }
        let hint = self.hint(&Trouble {
            session: job.permit.map_or("", |permit| permit.turn().0),
            mode: job.mode,
            argv: &job.process.argv,
            limits,
            completed: &completed,
        });
        let mut output = completed.into_output(backend);
        match (hint, &mut output.error, &mut output.exit) {
            (Some(hint), Some(error), _) => *error += &format!("; {hint}"),
            // A program may fail inside a line that succeeds, or go on after an error.
            (Some(hint), None, Some(exit)) => {
                exit.stderr += &format!("tollgate: {hint}\n");
                output.facts.insert("hints".into(), vec![hint].into());
            }
            _ => {}
        }
        output
    }

    pub(crate) fn hint(&self, trouble: &Trouble<'_>) -> Option<String> {
        let (host, mode, completed) = (&self.host, trouble.mode, trouble.completed);
        if !self.confines(mode) {
            return None;
        }
        let backend = self.backend_for(mode).ok()?;
        let by_git = || {
            let may_matter = host.repository.is_some() || mode == Mode::Writer;
            let profile = may_matter.then(|| self.profile_for(mode))?;
            repository::hint(host, mode, &profile.granted, completed)
        };
        let by_words = || {
            let is_plain_failure =
                completed.stopped.is_none() && ![0, NOT_EXECUTABLE].contains(&completed.exit_code);
            is_plain_failure.then(|| backend.hint(host, mode, &completed.stderr))?
        };
        let by_path = || match paths::hint(host, backend, trouble, self.spaces.folder(), || {
            self.view(mode)
        }) {
            paths::Found::Closed(hint) => Some(hint),
            paths::Found::Open => by_words().filter(|hint| !matches!(hint, Hint::WriterRefused)),
            paths::Found::Nothing => by_words(),
        };
        // The proxy words its own refusals.
        if !completed.connection_errors.is_empty() {
            return by_git().map(|hint| hint.to_string());
        }
        let by_network = || {
            let has_proxy = || backend.loopback(&self.space(trouble.session)).is_some();
            network::hint(host, trouble, backend.has_session_network(), has_proxy)
        };
        let hint = by_git()
            .or_else(|| self.python_hint(trouble))
            .or_else(by_network)
            .or_else(by_path)?;
        Some(hint.to_string())
    }

    /// A shell passes over a `python3` that it cannot start, and says nothing.
    fn python_hint(&self, trouble: &Trouble<'_>) -> Option<Hint<'static>> {
        let host = &self.host;
        let active = active_virtualenv().filter(|folder| host.writable.holds(folder));
        let runs_python = || trouble.words().any(is_python_program);
        if trouble.mode == Mode::Reader {
            let program = active.filter(|_| runs_python())?.join("bin/python");
            return Some(Hint::VirtualenvSkipped(program));
        }
        let names_one = trouble.argv.iter().any(|word| word.contains("bin/"));
        if !(names_one || (active.is_some() && runs_python())) {
            return None;
        }
        let (folder, target) = host.virtualenvs.broken(host, &self.view(trouble.mode))?;
        let name = folder.file_name()?.to_string_lossy();
        let is_meant = active.as_ref() == Some(&folder)
            || trouble
                .argv
                .iter()
                .any(|word| word.contains(&format!("{name}/bin/")));
        let virtualenv = folder.strip_prefix(host.rules.root()).ok()?.to_owned();
        is_meant.then_some(Hint::BrokenVirtualenv { virtualenv, target })
    }

    /// What a command of this mode can reach.
    fn view(&self, mode: Mode) -> View {
        let mut policy = Policy::new(&self.host, mode, self.profile_for(mode));
        if mode == Mode::Writer {
            let virtualenvs = &self.host.virtualenvs;
            virtualenvs.show_bases(&self.host, &mut policy.granted);
        }
        policy.view()
    }
}

impl Trouble<'_> {
    fn has_failed(&self) -> bool {
        self.completed.failure().is_some()
    }

    /// The latest lines in which it may have complained. What a reader prints is a file's text.
    fn complaints(&self) -> impl Iterator<Item = &str> {
        let stdout = match self.mode {
            Mode::Reader => "",
            _ => &self.completed.stdout,
        };
        let streams = [self.completed.stderr.as_str(), stdout].into_iter();
        streams.flat_map(|text| {
            let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_SEARCHED_BYTES));
            text.get(start..).unwrap_or_default().lines().rev()
        })
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        let is_gap = |letter: char| letter.is_whitespace() || ";&|()".contains(letter);
        self.argv.iter().flat_map(move |word| word.split(is_gap))
    }
}

fn active_virtualenv() -> Option<PathBuf> {
    readable::variable("VIRTUAL_ENV")?.canonicalize().ok()
}

fn is_python_program(word: &str) -> bool {
    let name = word.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    ["python", "pip", "pytest"].contains(&name)
}

/// Whether a line holds one of the `signs`, which are in lower case. A sign does not count in the
/// middle of a word, as `enotfound` would in `FileNotFoundError`.
fn mentions(line: &str, signs: &[&str]) -> bool {
    let line = line.to_ascii_lowercase();
    let starts_word = |(at, sign): (usize, &str)| {
        let before = line.get(..at).unwrap_or_default();
        !sign.starts_with(char::is_alphabetic) || !before.ends_with(char::is_alphabetic)
    };
    let mut found = signs.iter().flat_map(|sign| line.match_indices(sign));
    found.any(starts_word)
}
