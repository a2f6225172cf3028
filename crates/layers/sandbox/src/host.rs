//! What every launch starts from: the settings, the path rules and the places of programs.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustix::fs::Access;
use tollgate_git::ExternalRepository;
use tollgate_kernel::{Effect, Error};
use tollgate_paths::Rules;
use tollgate_secrets::Scanner;

use crate::limits::Limiter;
use crate::policy::python::Virtualenvs;
use crate::settings::Settings;
use crate::trust::{Grant, Writable};

/// How far a process is trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Judged read-only, so it may have run unasked.
    Reader,
    /// May change the workspace.
    Writer,
    /// Declared by the operator to run outside the sandbox.
    Outside,
}

impl Mode {
    pub(crate) fn of(effect: &Effect) -> Self {
        if effect.changes() {
            Self::Writer
        } else {
            Self::Reader
        }
    }
}

pub(crate) struct Host {
    pub(crate) settings: Settings,
    pub(crate) rules: Arc<Rules>,
    pub(crate) grants: Vec<Grant>,
    pub(crate) writable: Writable,
    pub(crate) scanner: Arc<Scanner>,
    pub(crate) limits: Limiter,
    pub(crate) virtualenvs: Virtualenvs,
    /// The repository as it was at start-up, if it lies outside the workspace.
    pub(crate) repository: Option<ExternalRepository>,
    /// `PATH` without the folders that a command can write.
    trusted_path: OnceLock<Vec<PathBuf>>,
    writer_path: OnceLock<Vec<PathBuf>>,
}

impl Host {
    pub(crate) fn new(settings: &Settings, rules: Arc<Rules>) -> Result<Self, Error> {
        settings.validate()?;
        let mut grants = settings.grants(&rules)?;
        let repository = ExternalRepository::find(&rules).filter(|_| !settings.is_for_node());
        let git_folder = repository
            .as_ref()
            .and_then(ExternalRepository::granted_folder);
        grants.extend(git_folder.map(|folder| Grant {
            named: folder.into(),
            resolved: folder.into(),
            writable: true,
        }));
        let writable = Writable::new(&rules, &grants);
        let scanner = Arc::new(Scanner::new(Arc::clone(&rules)));
        Ok(Self {
            settings: settings.clone(),
            limits: Limiter::new(settings, written_folders(&rules, &grants)),
            virtualenvs: Virtualenvs::new(&rules),
            rules,
            grants,
            writable,
            scanner,
            repository,
            trusted_path: OnceLock::new(),
            writer_path: OnceLock::new(),
        })
    }

    pub(crate) fn has_network(&self, mode: Mode) -> bool {
        mode == Mode::Outside || (mode == Mode::Writer && self.settings.network)
    }

    /// The folders of `PATH`. Only a writer finds programs that an earlier command could have made.
    pub(crate) fn path(&self, mode: Mode) -> &[PathBuf] {
        match mode {
            Mode::Writer => self
                .writer_path
                .get_or_init(|| self.build_path(Path::is_absolute)),
            Mode::Reader | Mode::Outside => self
                .trusted_path
                .get_or_init(|| self.build_path(|folder| self.writable.trusted(folder).is_some())),
        }
    }

    /// The forbidden paths, and the links to them, that lie where a writer writes.
    pub(crate) fn exposed_paths(&self) -> impl Iterator<Item = &Path> {
        let closed = self.rules.forbidden().chain(self.rules.anchors());
        closed.filter(|path| self.writable.holds(path))
    }

    /// The forbidden paths in the workspace, relative to it.
    pub(crate) fn forbidden_in_workspace(&self) -> impl Iterator<Item = &Path> {
        let forbidden = self.rules.forbidden();
        forbidden.filter_map(|path| path.strip_prefix(self.rules.root()).ok())
    }

    /// Where a path leads that is opened for one command.
    pub(crate) fn resolve_extra(&self, named: &Path) -> Result<PathBuf, Error> {
        let resolved = self.rules.resolve(named)?;
        if !self.writable.holds(&resolved) && self.writable.holds_link_on(named) {
            return Err(Error::new(format!(
                "{named:?} leads to {resolved:?} through a link that a command can change; name \
                 the real path instead"
            )));
        }
        Ok(resolved)
    }

    /// The file that a program's name stands for.
    pub(crate) fn find(&self, name: &str, mode: Mode) -> Result<PathBuf, Error> {
        if name.contains('/') {
            return Ok(self.rules.root().join(name));
        }
        let path = self.path(mode);
        let runnable =
            |file: &Path| file.is_file() && rustix::fs::access(file, Access::EXEC_OK).is_ok();
        let allowed = |file: &Path| mode == Mode::Writer || self.writable.trusted(file).is_some();
        let found = path
            .iter()
            .map(|folder| folder.join(name))
            .find(|file| runnable(file) && allowed(file));
        found.ok_or_else(|| Error::new(format!("there is no program named {name:?} in {path:?}")))
    }

    /// The user's folders that are `usable`, and then the system's.
    fn build_path(&self, usable: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let users = std::env::var_os("PATH").unwrap_or_default();
        let mut folders: Vec<PathBuf> = std::env::split_paths(&users).collect();
        folders.retain(|folder| usable(folder));
        for folder in self.writable.system_path() {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        folders
    }
}

/// Where commands write, the workspace first. A session's own folder lies in the temporary one.
fn written_folders(rules: &Rules, grants: &[Grant]) -> Vec<PathBuf> {
    let granted = grants.iter().filter(|grant| grant.writable);
    let granted = granted.map(|grant| grant.resolved.clone());
    let always = [rules.root().to_owned(), std::env::temp_dir()];
    always.into_iter().chain(granted).collect()
}
