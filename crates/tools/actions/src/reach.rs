//! Keeps what the agent can write from running outside the sandbox.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tollgate_kernel::{Action, Error};
use tollgate_paths::Rules;

use crate::rules::{Cause, UnsafeFile};

/// Programs that run what their arguments name: interpreters, and wrappers of another command.
const RUNNERS: &str = "sh bash dash ash zsh ksh mksh csh tcsh fish pwsh busybox python pypy uv \
    uvx perl ruby php lua luajit node nodejs deno bun npm npx tclsh expect Rscript julia java \
    dotnet go cargo awk gawk mawk nawk sed make gmake just ansible-playbook docker-compose \
    run-parts env sudo doas su runuser pkexec setpriv nice ionice chrt taskset nohup setsid \
    stdbuf timeout time flock xargs watch chroot nsenter unshare systemd-run";

/// Where the agent can write.
pub struct Reach {
    rules: Rules,
    writable: Rules,
    search_path: Vec<PathBuf>,
}

impl Reach {
    /// `rules` are the path rules in force. `writable` forbids nothing, and admits a write only to
    /// the workspace and the sandbox's `write_paths`. `search_path` is the value of `PATH`.
    pub fn new(rules: Rules, writable: Rules, search_path: Option<OsString>) -> Self {
        let search_path = search_path.unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
        Self {
            rules,
            writable,
            search_path: std::env::split_paths(&search_path).collect(),
        }
    }

    /// The file that `program` names. In `PATH`, one that the agent could have planted is taken
    /// only as a last resort, so that it is refused by name.
    pub(crate) fn find(&self, program: &str) -> Option<PathBuf> {
        if program.contains('/') {
            return Some(self.rules.root().join(self.rules.expand(program).ok()?));
        }
        let runs = |file: &PathBuf| {
            file.metadata()
                .is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        };
        let candidates = self
            .search_path
            .iter()
            .map(|folder| self.rules.root().join(folder).join(program));
        let found: Vec<PathBuf> = candidates.filter(runs).collect();
        found
            .iter()
            .find(|file| self.check_path(file).is_ok())
            .or(found.first())
            .cloned()
    }

    /// Fails, with the reason, if the agent can change the program or anything that the program is
    /// told to run.
    pub(crate) fn check_command(&self, argv: &[String]) -> Result<(), UnsafeFile> {
        let Some((program, arguments)) = argv.split_first() else {
            return Ok(());
        };
        let program = Path::new(program);
        if program.is_absolute() {
            self.check_script(program)?;
        }
        let resolved = self.rules.resolve(program).unwrap_or_default();
        // On Alpine every program leads to busybox, which acts by the name that it is called by.
        if !is_runner(program) && (!is_runner(&resolved) || resolved.ends_with("busybox")) {
            return Ok(());
        }
        // Which argument is the script depends on each runner's options, so every path among them
        // is held to the rule.
        let mut follows_runner = true;
        for word in arguments {
            paths_in(word).try_for_each(|path| self.check_script(&self.absolute(path)))?;
            // Whoever wrote `sh job.sh` meant the workspace's, and should hear why that cannot be.
            let nearby = self.rules.root().join(word);
            if follows_runner
                && Path::new(word).is_relative()
                && word.contains(['.', '/'])
                && nearby.is_file()
            {
                self.check_path(&nearby)?;
            }
            follows_runner =
                is_runner(Path::new(word)) || (follows_runner && word.starts_with('-'));
        }
        Ok(())
    }

    /// Outside the sandbox, a program starts in `/`.
    fn absolute(&self, path: &str) -> PathBuf {
        Path::new("/").join(self.rules.expand(path).unwrap_or_default())
    }

    /// Judges a file, and the interpreter on its `#!` line.
    fn check_script(&self, file: &Path) -> Result<(), UnsafeFile> {
        self.check_path(file)?;
        let mut head = Vec::new();
        if file.is_file() {
            // What cannot be read here cannot be read by an interpreter either.
            _ = File::open(file).and_then(|file| file.take(256).read_to_end(&mut head));
        }
        let head = String::from_utf8_lossy(&head);
        let line = head
            .strip_prefix("#!")
            .and_then(|rest| rest.lines().next())
            .unwrap_or_default();
        paths_in(line).try_for_each(|interpreter| self.check_path(&self.absolute(interpreter)))
    }

    /// Judges where a path leads, and each link on the way there.
    fn check_path(&self, path: &Path) -> Result<(), UnsafeFile> {
        let refuse = |cause| {
            Err(UnsafeFile {
                path: path.to_owned(),
                cause,
            })
        };
        let places = match self.places_on_the_way(path) {
            Ok(places) => places,
            Err(error) => return refuse(Cause::Unresolved(error)),
        };
        for place in places {
            if place.starts_with("/proc") && place.ends_with("cwd") {
                return refuse(Cause::ProcessFolder(place));
            }
            // To judge a deletion is to judge a link where it lies, not where it leads.
            if self.writable.check(&place, Action::Delete).is_ok() {
                return refuse(Cause::Writable(place));
            }
            if !self.rules.workspace_only() && !self.rules.forbids(&place) {
                return refuse(Cause::NotForbidden(place));
            }
        }
        Ok(())
    }

    /// Where a path leads, and then where each link on the way lies.
    fn places_on_the_way(&self, path: &Path) -> Result<Vec<PathBuf>, Error> {
        // This fails on a loop of links, so the walk below ends.
        let mut places = vec![self.rules.resolve(path)?];
        let mut pending = vec![path.to_owned()];
        while let Some(way) = pending.pop() {
            for step in way.ancestors().map(|step| step.components().as_path()) {
                let (Ok(target), Some(folder), Some(name)) =
                    (step.read_link(), step.parent(), step.file_name())
                else {
                    continue;
                };
                let folder = self.rules.resolve(folder)?;
                if !places.contains(&folder.join(name)) {
                    places.push(folder.join(name));
                    pending.push(folder.join(target));
                }
            }
        }
        Ok(places)
    }
}

/// `python3.11` counts as `python`.
fn is_runner(program: &Path) -> bool {
    let name = program
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    RUNNERS.split_whitespace().any(|runner| runner == name)
}

/// The paths in a word such as `/a b/c`, `--file=/a`, `-f/a` or `cd /a && ./b`.
fn paths_in(word: &str) -> impl Iterator<Item = &str> {
    let pieces = word.split(|c: char| c.is_whitespace() || "=:,;&|<>()'\"`".contains(c));
    let pieces = pieces.map(|piece| match piece.strip_prefix('-') {
        Some(option) => option.trim_start_matches(|c: char| c.is_ascii_alphabetic()),
        None => piece,
    });
    std::iter::once(word)
        .chain(pieces)
        .filter(|piece| piece.contains('/'))
}
