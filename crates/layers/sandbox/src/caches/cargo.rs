//! A workspace's own `CARGO_HOME`.
//!
//! Cargo keeps its cache, its settings and its tokens in one folder. A command gets another, with
//! the user's settings and with copies of the locked crates that the user has downloaded already.
//! So a build that worked offline still does.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;
use tollgate_sync::lock;

use crate::host::Host;
use crate::policy::readable::{is_harmless, variable};

pub(super) const HOME: &str = "CARGO_HOME";
const LOCKFILE: &str = "Cargo.lock";
const MAX_LOCKFILE_BYTES: u64 = 8 << 20;
/// A larger git dependency is left to be fetched.
const MAX_REPOSITORY_BYTES: u64 = 512 << 20;
/// How many folders at the top of the workspace are searched for a lockfile.
const MAX_FOLDERS: usize = 256;

pub(super) struct Cargo {
    /// The user's own.
    home: Option<PathBuf>,
    /// Whether the user has chosen that commands use it.
    is_granted: bool,
    /// What the last copying from each lockfile rested on.
    seeded: Mutex<BTreeMap<PathBuf, Vec<Option<SystemTime>>>>,
}

/// Copies from the user's folder to the workspace's.
struct Seeder<'a> {
    host: &'a Host,
    from: &'a Path,
    /// A command may have put links in it, and through this handle none leads outside.
    to: &'a Dir,
}

impl Cargo {
    pub(super) fn new(host: &Host) -> Self {
        let home = variable(HOME).or_else(|| Some(host.rules.home()?.join(".cargo")));
        let home = home.and_then(|home| host.rules.resolve(&home).ok());
        let is_writable = |home: &PathBuf| host.writable.holds(&home.join("registry"));
        let is_passed = host.settings.pass_env.iter().any(|name| name == HOME);
        Self {
            is_granted: is_passed || home.as_ref().is_some_and(is_writable),
            home,
            seeded: Mutex::default(),
        }
    }

    pub(super) fn is_replaced(&self) -> bool {
        !self.is_granted
    }

    /// Whatever cannot be copied is left for cargo to download.
    pub(super) fn prepare(&self, host: &Host, cache: &Path, argv: &[OsString]) {
        let Some(home) = self.home.as_deref().filter(|home| home.exists()) else {
            return;
        };
        let opened = Dir::open_ambient_dir(cache, ambient_authority()).and_then(|cache| {
            cache.create_dir_all("cargo")?;
            cache.open_dir("cargo")
        });
        let Ok(to) = opened else {
            return;
        };
        let seeder = Seeder {
            host,
            from: home,
            to: &to,
        };
        _ = seeder.link_settings();
        let mut seeded = lock(&self.seeded);
        for lockfile in lockfiles(host.rules.root(), argv) {
            if seeded.get(&lockfile) != Some(&seeder.stamp(&lockfile)) {
                _ = seeder.copy_locked(&lockfile);
                seeded.insert(lockfile.clone(), seeder.stamp(&lockfile));
            }
        }
    }
}

impl Seeder<'_> {
    fn link_settings(&self) -> io::Result<()> {
        const NAME: &str = "config.toml";
        // Cargo also reads the `.cargo` of each folder above the workspace, and would add it twice.
        let is_above = |above: &Path| self.host.rules.root().starts_with(above);
        let is_found = self.from.ends_with(".cargo") && self.from.parent().is_some_and(is_above);
        let mut files = ["config", NAME]
            .into_iter()
            .map(|name| self.from.join(name));
        let wanted = files.find(|file| !is_found && is_harmless(file));
        if self.to.read_link_contents(NAME).ok() == wanted {
            return Ok(());
        }
        _ = self.to.remove_file(NAME);
        wanted.map_or(Ok(()), |file| self.to.symlink_contents(file, NAME))
    }

    /// It changes with the lockfile, with each download of the user's, and when the cache is pruned.
    fn stamp(&self, lockfile: &Path) -> Vec<Option<SystemTime>> {
        let mut paths = vec![lockfile.to_owned(), self.from.join("git/db")];
        paths.extend(
            self.entries("registry/cache")
                .iter()
                .map(|it| self.from.join(it)),
        );
        let mut times = Vec::from_iter(paths.iter().map(|it| it.metadata().ok()?.modified().ok()));
        times.extend(self.to.exists("registry").then_some(None));
        times
    }

    fn copy_locked(&self, lockfile: &Path) -> io::Result<()> {
        let mut text = String::new();
        open_regular(lockfile)?
            .take(MAX_LOCKFILE_BYTES)
            .read_to_string(&mut text)?;
        let registries = self.entries("registry/cache");
        let repositories = self.entries("git/db");
        for package in text.split("[[package]]") {
            let field = |name: &str| {
                let mut values = package.lines().filter_map(|line| line.strip_prefix(name));
                values.find_map(|value| value.strip_prefix(" = \"")?.strip_suffix('"'))
            };
            let (Some(name), Some(version), Some(source)) =
                (field("name"), field("version"), field("source"))
            else {
                continue;
            };
            if let Some(url) = source.strip_prefix("git+") {
                for folder in repositories.iter().filter(|it| is_repository_of(it, url)) {
                    _ = self.copy_repository(folder);
                }
            } else if is_plain(name) && is_plain(version) {
                for registry in &registries {
                    _ = self.copy_crate(registry, name, version);
                }
            }
        }
        Ok(())
    }

    fn copy_crate(&self, registry: &Path, name: &str, version: &str) -> io::Result<()> {
        let file = registry.join(format!("{name}-{version}.crate"));
        if self.to.exists(&file) || !self.from.join(&file).exists() {
            return Ok(());
        }
        let index = Path::new("registry/index").join(registry.file_name().unwrap_or_default());
        self.copy(&index.join("config.json"))?;
        self.copy(
            &index
                .join(".cache")
                .join(index_path(&name.to_ascii_lowercase())),
        )?;
        self.copy(&file)
    }

    /// It is put in place only when it is whole.
    fn copy_repository(&self, repository: &Path) -> io::Result<()> {
        if self.to.exists(repository) {
            return Ok(());
        }
        let (mut files, mut folders, mut bytes) = (Vec::new(), Vec::new(), 0);
        let mut pending = vec![repository.to_owned()];
        while let Some(path) = pending.pop() {
            let found = self.from.join(&path).symlink_metadata()?;
            bytes += found.len();
            if found.is_dir() {
                pending.extend(self.entries(&path));
                folders.push(path);
            } else {
                files.push(path);
            }
        }
        if bytes > MAX_REPOSITORY_BYTES {
            return Ok(());
        }
        let copied = (folders
            .iter()
            .try_for_each(|folder| self.to.create_dir_all(folder)))
        .and_then(|()| files.iter().try_for_each(|file| self.copy(file)));
        copied.or_else(|_| self.to.remove_dir_all(repository))
    }

    /// No cargo that is running sees half of the file.
    fn copy(&self, file: &Path) -> io::Result<()> {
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
    fn entries(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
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

/// The workspace's own, and for a line that names cargo also those of the folders at its top.
fn lockfiles(root: &Path, argv: &[OsString]) -> Vec<PathBuf> {
    let mut files = vec![root.join(LOCKFILE)];
    if argv
        .iter()
        .any(|word| word.to_string_lossy().contains("cargo"))
    {
        let entries = root.read_dir().into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
        files.extend(
            folders
                .take(MAX_FOLDERS)
                .map(|folder| folder.path().join(LOCKFILE)),
        );
    }
    files.retain(|file| file.exists());
    files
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
fn is_plain(word: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.+".contains(letter);
    word.starts_with(|letter: char| letter != '.') && word.chars().all(is_allowed)
}

/// Where a registry's index keeps a crate.
fn index_path(name: &str) -> String {
    let part = |range| name.get(range).unwrap_or_default();
    match name.len() {
        length @ ..3 => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", part(0..1)),
        _ => format!("{}/{}/{name}", part(0..2), part(2..4)),
    }
}

/// Cargo names the folder after the last part of the URL, and adds a hash.
fn is_repository_of(folder: &Path, url: &str) -> bool {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    let last = path
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('-')
        .is_some_and(|(stem, _)| stem.eq_ignore_ascii_case(last.trim_end_matches(".git")))
}
