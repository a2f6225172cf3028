//! A workspace's own copy of the folder in which a package manager keeps its downloads.
//!
//! It starts with the locked packages that the user has downloaded already. So a build that worked
//! offline still does.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;
use tollgate_process::Environment;
use tollgate_sync::lock;

use crate::host::Host;
use crate::policy::readable::variable;

const MAX_LOCKFILE_BYTES: u64 = 8 << 20;
/// How many folders at the top of the workspace are searched for a lockfile.
const MAX_FOLDERS: usize = 256;

/// How a package manager lays out its folder.
pub(super) struct Manager {
    /// Its program, and the name of its folder in the cache.
    pub(super) name: &'static str,
    /// The variable that names its folder.
    pub(super) variable: &'static str,
    /// That folder if the variable is not set, under the user's home.
    pub(super) default: &'static str,
    /// Where its downloads lie in that folder.
    pub(super) downloads: &'static str,
    pub(super) lockfile: &'static str,
    /// Brings along the user's settings.
    pub(super) link_settings: fn(&Seeder<'_>) -> io::Result<()>,
    /// The user's folders that a download changes.
    pub(super) sources: fn(&Seeder<'_>) -> Vec<PathBuf>,
    /// Copies what the text of a lockfile names. A command may have written that text.
    pub(super) copy_locked: fn(&Seeder<'_>, &str),
}

pub(super) struct Home {
    manager: &'static Manager,
    /// The user's own.
    original: Option<PathBuf>,
    /// Whether the user has chosen that commands use it.
    is_granted: bool,
    /// What the last copying from each lockfile rested on.
    seeded: Mutex<BTreeMap<PathBuf, Vec<Option<SystemTime>>>>,
}

/// Copies from the user's folder to the workspace's.
pub(super) struct Seeder<'a> {
    pub(super) host: &'a Host,
    pub(super) from: &'a Path,
    /// A command may have put links in it, and through this handle none leads outside.
    pub(super) to: &'a Dir,
}

impl Home {
    pub(super) fn new(host: &Host, manager: &'static Manager) -> Self {
        let original = variable(manager.variable)
            .or_else(|| Some(host.rules.home()?.join(manager.default)))
            .and_then(|home| host.rules.resolve(&home).ok());
        let is_writable = |home: &PathBuf| host.writable.holds(&home.join(manager.downloads));
        let mut passed = host.settings.pass_env.iter();
        Self {
            manager,
            is_granted: passed.any(|name| name == manager.variable)
                || original.as_ref().is_some_and(is_writable),
            original,
            seeded: Mutex::default(),
        }
    }

    pub(super) fn has_downloads(&self, cache: &Path) -> bool {
        let folder = cache.join(self.manager.name);
        folder.join(self.manager.downloads).exists()
    }

    /// Points a command at the copy in `cache`, unless the user or a profile has chosen otherwise.
    pub(super) fn replace(
        &self,
        host: &Host,
        cache: &Path,
        argv: &[OsString],
        environment: &mut Environment,
    ) {
        let Manager { name, variable, .. } = *self.manager;
        let is_default =
            environment.get(OsStr::new(variable)) == std::env::var_os(variable).as_ref();
        if is_default && !self.is_granted {
            // Whatever cannot be copied is left for the command to download.
            _ = self.seed(host, cache, argv);
            environment.insert(variable.into(), cache.join(name).into());
        }
    }

    fn seed(&self, host: &Host, cache: &Path, argv: &[OsString]) -> io::Result<()> {
        let Some(from) = self.original.as_deref().filter(|home| home.exists()) else {
            return Ok(());
        };
        let cache = Dir::open_ambient_dir(cache, ambient_authority())?;
        cache.create_dir_all(self.manager.name)?;
        let to = &cache.open_dir(self.manager.name)?;
        let seeder = Seeder { host, from, to };
        _ = (self.manager.link_settings)(&seeder);
        let mut seeded = lock(&self.seeded);
        for lockfile in self.lockfiles(host.rules.root(), argv) {
            if seeded.get(&lockfile) == Some(&self.stamp(&seeder, &lockfile)) {
                continue;
            }
            let text = open_regular(&lockfile)
                .and_then(|file| io::read_to_string(file.take(MAX_LOCKFILE_BYTES)));
            (self.manager.copy_locked)(&seeder, &text.unwrap_or_default());
            seeded.insert(lockfile.clone(), self.stamp(&seeder, &lockfile));
        }
        Ok(())
    }

    /// The workspace's own, and for a line that names the program also those of the folders at its
    /// top.
    fn lockfiles(&self, root: &Path, argv: &[OsString]) -> Vec<PathBuf> {
        let Manager { name, lockfile, .. } = *self.manager;
        let names_program = |line: &OsString| {
            let line = line.to_string_lossy();
            let mut words = line.split(|letter: char| !letter.is_alphanumeric());
            words.any(|word| word == name)
        };
        let mut files = vec![root.join(lockfile)];
        if argv.iter().any(names_program) {
            let entries = root.read_dir().into_iter().flatten().flatten();
            let folders = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
            files.extend(folders.take(MAX_FOLDERS).map(|it| it.path().join(lockfile)));
        }
        files.retain(|file| file.exists());
        files
    }

    /// It changes with the lockfile, with the user's downloads, and when the cache is pruned.
    fn stamp(&self, seeder: &Seeder<'_>, lockfile: &Path) -> Vec<Option<SystemTime>> {
        let sources = (self.manager.sources)(seeder);
        let mut paths = vec![lockfile.to_owned()];
        paths.extend(sources.iter().map(|it| seeder.from.join(it)));
        let mut times = Vec::from_iter(paths.iter().map(|it| it.metadata().ok()?.modified().ok()));
        times.extend(seeder.to.exists(self.manager.downloads).then_some(None));
        times
    }
}

impl Seeder<'_> {
    /// Whether the user has this file, and the workspace has not.
    pub(super) fn lacks(&self, file: &Path) -> bool {
        !self.to.exists(file) && self.from.join(file).exists()
    }

    /// No program that is running sees half of the file.
    pub(super) fn copy(&self, file: &Path) -> io::Result<()> {
        let source = self.from.join(file);
        if self.host.rules.forbids(&source.canonicalize()?) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let partial = format!("partial-{}", std::process::id());
        _ = self.to.remove_file(&partial);
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(0o644);
        let mut target = self.to.open_with(&partial, &options)?.into_std();
        io::copy(&mut open_regular(&source)?, &mut target)?;
        self.to.create_dir_all(file.parent().unwrap_or(file))?;
        self.to.rename(partial, self.to, file)
    }

    /// What one of the user's folders holds, relative to the top.
    pub(super) fn entries(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let found = self
            .from
            .join(&folder)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        found
            .map(|entry| folder.as_ref().join(entry.file_name()))
            .collect()
    }
}

/// A command may have put a link or a FIFO there.
fn open_regular(path: &Path) -> io::Result<File> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, rustix::fs::Mode::empty())?);
    match file.metadata()?.is_file() {
        true => Ok(file),
        false => Err(io::ErrorKind::InvalidInput.into()),
    }
}

/// A command wrote the lockfile, so a name must not lead to another folder.
pub(super) fn is_plain(word: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.+~".contains(letter);
    word.starts_with(|letter: char| letter != '.') && word.chars().all(is_allowed)
}
