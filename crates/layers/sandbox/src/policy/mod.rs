//! What one command may reach, as a plain value that each backend translates.

pub(crate) mod git_config;
pub(crate) mod profile;
pub(crate) mod python;
pub(crate) mod readable;
pub(crate) mod repository;
pub(crate) mod view;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tollgate_kernel::Error;
use tollgate_process::Environment;

use self::profile::{CLOSED, Profile};
use self::view::{Access, View};
use crate::environment;
use crate::host::{Host, Mode};
use crate::secrecy::{Secrecy, Substitute};

/// The folder that each session has its own of, where the backend can mount.
pub(crate) const TMP: &str = "/tmp";

/// The entry of `/tmp` that `path` is or lies in, or `/tmp` itself.
pub(crate) fn top_in_tmp(path: &Path) -> Option<&Path> {
    let is_top = |above: &&Path| above.parent() == Some(Path::new(TMP)) || *above == Path::new(TMP);
    path.starts_with(TMP)
        .then(|| path.ancestors().find(is_top))?
}

/// The network that a command is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Network {
    /// It can open no connection at all.
    None,
    /// A loopback that the commands of its session share, if the backend has one.
    Session,
    /// This machine's whole network.
    Host,
}

/// What one command gets beyond the settings.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Extras {
    /// Absolute paths to read. What is forbidden stays closed.
    pub read: Vec<PathBuf>,
    /// The same to write, if the command is a writer.
    pub write: Vec<PathBuf>,
    /// Resolved paths to close.
    pub hide: Vec<PathBuf>,
    /// Variables, which replace those of the same name.
    pub environment: Environment,
    /// In place of `sandbox.network`. A reader never has any.
    pub network: Option<Network>,
    /// Resolved paths among tollgate's own, which are opened even inside a hidden folder.
    pub(crate) own: Vec<(PathBuf, Access)>,
    /// Whether a person is there to page, edit and type a password.
    pub(crate) is_attended: bool,
}

pub(crate) struct Policy {
    pub(crate) mode: Mode,
    /// What it may read and write, before `hidden` is taken out. See [`view`](Self::view).
    pub(crate) granted: View,
    /// Closed wherever they lie. They need not exist.
    pub(crate) hidden: Vec<PathBuf>,
    /// Tollgate's own folders that are opened for this command, even inside a hidden one.
    pub(crate) own: Vec<(PathBuf, Access)>,
    /// What a reader finds in place of a file.
    pub(crate) substitutes: Vec<Substitute>,
    pub(crate) network: Network,
    /// Whether the proxy listens for it on the session's network.
    pub(crate) has_proxy: bool,
    /// All but the variables that [`environment_in`](Self::environment_in) adds.
    pub(crate) environment: Environment,
    /// What all commands of this mode share, such as the copy of git's config.
    pub(crate) profile: Arc<Profile>,
}

impl Policy {
    /// What the settings give to a command of this mode.
    pub(crate) fn new(host: &Host, mode: Mode, profile: Arc<Profile>) -> Self {
        // Forbidding /etc or /sys leaves the harmless files in them.
        let is_closed_anyway = |path: &&Path| CLOSED.map(Path::new).contains(path);
        let forbidden = host.rules.forbidden();
        let forbidden = forbidden.filter(|path| !is_closed_anyway(path));
        let network = match mode {
            Mode::Reader => Network::None,
            _ if host.has_network(mode) => Network::Host,
            _ => Network::Session,
        };
        Self {
            mode,
            granted: profile.granted.clone(),
            hidden: forbidden.map(Path::to_owned).collect(),
            own: Vec::new(),
            substitutes: Vec::new(),
            network,
            has_proxy: false,
            environment: environment::build(host, mode),
            profile,
        }
    }

    pub(crate) fn extend(&mut self, host: &Host, extras: Extras) -> Result<(), Error> {
        let widest = match self.mode {
            Mode::Reader => Access::Read,
            _ => Access::Write,
        };
        for (paths, access) in [(&extras.read, Access::Read), (&extras.write, widest)] {
            for named in paths {
                let resolved = host.resolve_extra(named)?;
                self.granted.show(named, &resolved, access);
            }
        }
        self.hidden.extend(extras.hide);
        self.own.extend(extras.own);
        if extras.is_attended {
            environment::remove_unattended(&mut self.environment);
        }
        self.environment.extend(extras.environment);
        if let Some(network) = extras.network.filter(|_| self.mode != Mode::Reader) {
            self.network = network;
        }
        Ok(())
    }

    /// Hides the folders that could not be searched for secrets, and covers the secret files.
    pub(crate) fn conceal(&mut self, secrecy: &Secrecy<'_>, argv: &[OsString]) {
        self.hidden.extend_from_slice(secrecy.unsearched());
        self.substitutes = secrecy.substitutes(argv);
        if !self.substitutes.is_empty() {
            let view = self.view();
            self.substitutes
                .retain(|file| view.access(&file.path) != Access::Hidden);
        }
    }

    /// The paths to read, write and hide.
    pub(crate) fn view(&self) -> View {
        self.view_without(self.hidden.iter().map(PathBuf::as_path))
    }

    /// The same, for a backend that has its own list of what to hide.
    pub(crate) fn view_without<'a>(&self, hidden: impl Iterator<Item = &'a Path>) -> View {
        let mut view = self.granted.clone();
        for path in hidden {
            view.hide(path);
        }
        for (path, access) in &self.own {
            view.set(path, *access);
        }
        view
    }

    /// All variables, given where the command finds its temporary folder and git's config.
    pub(crate) fn environment_in(&self, temporary: &Path, git_folder: &Path) -> Environment {
        let mut environment = self.environment.clone();
        environment::add_temporary(&mut environment, temporary);
        profile::adapt_environment(&mut environment, git_folder);
        environment
    }
}
