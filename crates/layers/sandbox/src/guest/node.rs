//! Starts a node, in a sandbox that was made from [`Settings::for_node`](crate::Settings).

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tollgate_kernel::{Error, Output, Sender};
use tollgate_process::{Child, Command, Stdio};
use tollgate_proxy::{Egress, Owner};

use super::install;
use crate::host::{Host, Mode};
use crate::limits::Watch;
use crate::policy::Extras;
use crate::policy::view::Access;
use crate::{Sandbox, git};

/// What programs say when a file or the network is closed to them.
#[rustfmt::skip]
const REFUSALS: &[&str] = &[
    "permission denied", "eacces", "not permitted", "eperm", "read-only file system", "erofs",
    "network is unreachable", "enetunreach", "name resolution", "not resolve", "eai_again",
    "enotfound", "connection refused", "econnrefused",
];

/// Keeps what a running node needs, and knows what the sandbox did to it.
pub struct NodeGuard {
    section: String,
    /// What it can read, of the paths that it may name in an error.
    open: Vec<PathBuf>,
    egress: Option<Egress>,
    limits: Arc<Watch>,
}

impl NodeGuard {
    /// Words to add to a failure, if the sandbox may have caused it. `said` is the node's own
    /// account. One that `has_ended` is not trusted to have given a reason.
    pub fn explain(&self, said: &str, has_ended: bool) -> Option<String> {
        if has_ended && let Some(breach) = self.limits.breach(1, said) {
            return Some(format!("the node {breach}"));
        }
        let mut causes = Vec::from_iter(self.egress.iter().flat_map(Egress::take_notes));
        if has_ended || !causes.is_empty() || self.sounds_confined(said) {
            causes.push(advice(&self.section));
        }
        (!causes.is_empty()).then(|| causes.join("; "))
    }

    fn sounds_confined(&self, said: &str) -> bool {
        let lower = said.to_lowercase();
        let is_separator = |letter: char| letter.is_whitespace() || "'\"`:,()".contains(letter);
        let mut paths = said.split(is_separator).map(Path::new);
        // In a mount namespace, what is closed seems to be missing.
        let is_closed = |path: &Path| {
            path.is_absolute()
                && !self.open.iter().any(|open| path.starts_with(open))
                && path.ancestors().take(2).any(|it| it != "/" && it.exists())
        };
        let is_missing = lower.contains("no such file") || lower.contains("enoent");
        REFUSALS.iter().any(|sign| lower.contains(sign)) || (is_missing && paths.any(is_closed))
    }
}

impl Sandbox {
    /// Starts a node's `command`, whose words start at its folder. Its variables are added to the
    /// profile's.
    pub fn start_node(&self, command: Command) -> Result<(Child, NodeGuard), Error> {
        let section = self.section();
        self.check_node().map_err(|error| {
            Error::new(format!(
                "{error}; or set {section}.sandbox = false to give the node your rights"
            ))
        })?;
        let base = &command.folder;
        let argv = Vec::from_iter(
            command
                .argv
                .iter()
                .map(|word| expand_home(&self.host, word)),
        );
        let mut guest = self
            .guest(argv.clone(), base, base.clone())
            .map_err(Error::new)?;
        guest.environment.extend(command.environment.clone());
        let mut spawn = self.spawn_of(section, Mode::Writer, &guest)?;
        spawn.stdio = Stdio::Piped;
        spawn.grace = command.grace;
        spawn.reach = Some(self.reach(Owner::new(section, Sender::operator("node"), section)));

        let named = named_paths(&argv, base);
        let extras = &mut spawn.extras;
        for (_, path) in &named {
            extras.read.extend(self.parts_of_named(path));
        }
        let mut open = extras.read.clone();
        open.extend(self.host.grants.iter().map(|grant| grant.named.clone()));
        open.retain(|path| !self.host.rules.forbids(path));
        open.extend(extras.own.iter().map(|(path, _)| path.clone()));
        self.open_beside_config(extras, base);
        self.hide_secrets(extras);
        // npx and uv fail in a folder that they cannot read, so it is only entered if it is used.
        let is_used = named.iter().any(|(is_relative, _)| *is_relative)
            || open.iter().any(|path| base.starts_with(path));
        if !is_used {
            spawn.folder = self.make_home()?.or(Some("/".into()));
        }

        let started = self
            .spawn(spawn)
            .map_err(|error| Error::new(format!("{error}; {}", advice(section))))?;
        let guard = NodeGuard {
            section: section.into(),
            open,
            egress: started.egress,
            limits: started.limits,
        };
        Ok((started.child, guard))
    }

    /// Whether the node may change any of the workspace.
    pub fn node_writes_workspace(&self) -> bool {
        let root = self.host.rules.root();
        self.written_by_node()
            .any(|path| path.starts_with(root) || root.starts_with(path))
    }

    /// Makes one call of the node, under the git guard if the node has anywhere to write.
    pub fn watch_node(
        &self,
        call: impl FnOnce() -> Result<Output, Error>,
    ) -> Result<Output, Error> {
        if self.written_by_node().next().is_none() {
            return call();
        }
        git::run_watched(&self.host, &self.git, &[], call)
    }

    fn section(&self) -> &str {
        let applied = self.host.settings.profile.as_ref();
        applied.map_or("sandbox", |applied| &applied.section)
    }

    fn written_by_node(&self) -> impl Iterator<Item = &Path> {
        let grants = self.host.grants.iter().filter(|grant| grant.writable);
        grants.map(|grant| grant.resolved.as_path())
    }

    /// Fails with no backend, or where a command would be asked about: a node starts unasked.
    fn check_node(&self) -> Result<(), Error> {
        self.backend_for(Mode::Writer)?;
        let is_exposed = |path: &Path| self.written_by_node().any(|it| path.starts_with(it));
        if self.host.exposed_paths().any(is_exposed)
            && let Some(reason) = self.backends.judge(&self.host, Mode::Writer)?
        {
            let section = self.section();
            let message = reason.message;
            return Err(Error::new(format!(
                "{message}; narrow {section}.write_paths"
            )));
        }
        Ok(())
    }

    /// A script needs the packages around it. A link that the agent could have planted opens
    /// nothing beyond what the agent has itself.
    fn parts_of_named(&self, path: &Path) -> Vec<PathBuf> {
        let writable = &self.host.writable;
        match self.host.resolve_extra(path) {
            Ok(resolved) if writable.holds(&resolved) || resolved.is_dir() => vec![path.into()],
            Ok(_) => install::parts(&self.host, path),
            Err(_) => Vec::new(),
        }
    }

    /// The config's folder is forbidden as a whole, yet a node's script may lie in it. The config,
    /// and whatever else is forbidden by its own name, stays closed.
    fn open_beside_config(&self, extras: &mut Extras, folder: &Path) {
        let rules = &self.host.rules;
        let Ok(folder) = folder.canonicalize() else {
            return;
        };
        for resolved in extras.read.iter().filter_map(|it| it.canonicalize().ok()) {
            let overlaps = |it: &&Path| resolved.starts_with(it) || it.starts_with(&resolved);
            let mut causes = rules.forbidden().filter(overlaps);
            if resolved != folder
                && resolved.starts_with(&folder)
                && rules.forbids(&folder)
                && causes.all(|cause| folder.starts_with(cause))
            {
                extras.own.push((resolved, Access::Read));
            }
        }
    }

    /// A node that only reads the workspace is kept from its secret files, as a reader is.
    fn hide_secrets(&self, extras: &mut Extras) {
        let root = self.host.rules.root();
        let named = extras.read.iter().filter_map(|it| it.canonicalize().ok());
        let granted = self.host.grants.iter().map(|grant| grant.resolved.clone());
        let read = Vec::from_iter(named.chain(granted));
        if !read
            .iter()
            .any(|it| it.starts_with(root) || root.starts_with(it))
        {
            return;
        }
        let scan = self.host.scanner.scan();
        let closed = scan
            .files
            .iter()
            .map(|file| &file.path)
            .chain(&scan.unlisted);
        let is_written = |path: &Path| self.written_by_node().any(|it| path.starts_with(it));
        let closed = closed.filter(|path| !is_written(path) && !read.contains(path));
        extras.hide.extend(closed.cloned());
    }
}

/// A node that expanded a leading `~` itself would look in its private home.
fn expand_home(host: &Host, word: &OsString) -> OsString {
    let path = word.to_str().and_then(|word| host.rules.expand(word).ok());
    let path = path.filter(|path| path.is_absolute() && path.exists());
    path.map_or_else(|| word.clone(), Into::into)
}

/// The files and folders that the arguments name, also as `--option=PATH`, each with whether it is
/// named from `base`.
fn named_paths(argv: &[OsString], base: &Path) -> Vec<(bool, PathBuf)> {
    let mut named = Vec::new();
    for word in argv.iter().skip(1).filter_map(|word| word.to_str()) {
        let word = match word.split_once('=') {
            Some((option, value)) if option.starts_with('-') => value,
            _ => word,
        };
        let path = Path::new(word);
        let whole = install::without_dots(&base.join(path));
        if !word.is_empty() && (whole.is_file() || whole.is_dir()) && !is_systems_own(&whole) {
            named.push((path.is_relative(), whole));
        }
    }
    named
}

/// No argument opens these.
fn is_systems_own(path: &Path) -> bool {
    let path = path.canonicalize().unwrap_or_default();
    path == Path::new("/")
        || ["/dev", "/etc", "/proc", "/sys"]
            .iter()
            .any(|it| path.starts_with(it))
}

fn advice(section: &str) -> String {
    format!(
        "the node runs in the sandbox, which opens only what its command names, \
         {section}.read_paths, {section}.write_paths and {section}.allowed_hosts; \
         {section}.sandbox = false gives it your rights"
    )
}
