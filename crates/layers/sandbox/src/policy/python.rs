//! Follows a virtualenv to the Python that it was made from, wherever that is installed.
//!
//! A command can write a virtualenv's links and its `pyvenv.cfg`, so those only say where to look.
//! What is opened is decided by what lies there, where no command can write: an executable that is
//! named as a Python is, its standard library and the shared libraries beside that.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::OFlags;
use tollgate_paths::{Index, Rules};

use super::readable::entries;
use super::view::{Access, View};
use crate::host::Host;

const CONFIG: &str = "pyvenv.cfg";
const NAMES: [&str; 2] = ["python3", "python"];
/// Deep enough for `services/api/.tox/py312`.
const MAX_DEPTH: usize = 4;
const MAX_VIRTUALENVS: usize = 64;
const MAX_CONFIG_BYTES: u64 = 8 << 10;
const MAX_LIBRARIES: usize = 128;
const MAX_LINKS: usize = 8;
const NEVER_HOLD_ONE: [&str; 4] = [".git", "node_modules", "site-packages", "__pycache__"];

/// The workspace's virtualenvs.
pub(crate) struct Virtualenvs(Index);

impl Virtualenvs {
    pub(crate) fn new(rules: &Arc<Rules>) -> Self {
        let index = Index::new(rules.root(), |path| path.ends_with(CONFIG));
        let deepest = rules.root().components().count() + MAX_DEPTH;
        let rules = Arc::clone(rules);
        Self(index.skipping(move |folder| {
            folder.components().count() > deepest
                || NEVER_HOLD_ONE.iter().any(|name| folder.ends_with(name))
                || rules.forbids(folder)
        }))
    }

    /// Lets a command read the Python of each.
    pub(crate) fn show_bases(&self, host: &Host, view: &mut View) {
        for named in self.all().iter().flat_map(|folder| base_of(host, folder)) {
            if let Some(resolved) = usable(host, &named) {
                view.show(&named, &resolved, Access::Read);
            }
        }
    }

    /// One whose Python a command with this view cannot start, and where its link leads.
    pub(crate) fn broken(&self, host: &Host, view: &View) -> Option<(PathBuf, PathBuf)> {
        self.all().into_iter().find_map(|folder| {
            let target = leave_workspace(host, &folder.join("bin/python"))?;
            let resolved = target.canonicalize().ok();
            let starts = resolved.is_some_and(|file| view.access(&file) != Access::Hidden);
            (!starts).then_some((folder, target))
        })
    }

    fn all(&self) -> Vec<PathBuf> {
        let configs = self.0.files().paths;
        let folders = configs.iter().filter_map(|config| config.parent());
        folders.take(MAX_VIRTUALENVS).map(Path::to_owned).collect()
    }
}

/// The files of the Python that a virtualenv was made from.
pub(super) fn base_of(host: &Host, virtualenv: &Path) -> Vec<PathBuf> {
    let mut paths = behind(host, &virtualenv.join("bin"));
    // With `--copies` there is no link. Python itself finds its library through this line.
    if let Some(home) = configured_home(virtualenv) {
        paths.extend(behind(host, &home));
    }
    paths
}

/// The files of the Python that `python3` or `python` in this folder leads to.
pub(super) fn behind(host: &Host, folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    let programs = NAMES.map(|name| folder.join(name)).into_iter();
    let programs = programs.filter(|file| file.exists());
    for named in programs.filter_map(|file| leave_workspace(host, &file)) {
        let Some(program) = usable(host, &named).filter(|file| is_python(file)) else {
            continue;
        };
        if !paths.contains(&program) && !program.starts_with("/usr") {
            paths.extend(program.ancestors().nth(2).into_iter().flat_map(libraries));
            paths.push(program);
        }
        paths.push(named);
    }
    paths
}

/// Follows links until the path lies where no command can write.
fn leave_workspace(host: &Host, path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(folder) = path.parent()?.canonicalize() else {
            return Some(path).filter(|path| !host.writable.holds(path));
        };
        if !host.writable.holds(&folder) {
            // A link on the way that a command could have planted is passed over.
            let is_planted = host.writable.holds_link_on(&path);
            return Some(if is_planted {
                folder.join(path.file_name()?)
            } else {
                path
            });
        }
        path = folder.join(path.read_link().ok()?);
    }
    None
}

/// Where a path leads, if no command has had a say in that and it may be opened.
fn usable(host: &Host, path: &Path) -> Option<PathBuf> {
    let resolved = host.writable.trusted(path)?;
    let home = host.rules.home();
    let holds_home = home.is_some_and(|home| home.starts_with(&resolved));
    (!holds_home && !host.rules.forbids(&resolved)).then_some(resolved)
}

/// Such as `python3.13t` or `pypy3`, but not `python-notes.sh`.
fn is_python(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let version = name.strip_prefix("python").or(name.strip_prefix("pypy"));
    let is_version = |version: &str| {
        let mut letters = version.trim_end_matches(['d', 'm', 't']).chars();
        letters.all(|letter| letter.is_ascii_digit() || letter == '.')
    };
    let is_executable =
        |found: fs::Metadata| found.is_file() && found.permissions().mode() & 0o111 != 0;
    version.is_some_and(is_version) && file.metadata().is_ok_and(is_executable)
}

/// What a Python that is installed under `prefix` loads. The prefix may be the home folder, so only
/// conda's `lib`, which is all its own, is opened whole.
fn libraries(prefix: &Path) -> Vec<PathBuf> {
    let starts = |path: &Path, stems: &[&str]| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        stems.iter().any(|stem| name.starts_with(stem))
    };
    let folders = ["lib", "lib64"].map(|name| prefix.join(name));
    let all: Vec<PathBuf> = folders.iter().flat_map(|it| entries(it)).collect();
    let is_standard =
        |path: &&PathBuf| starts(path, &["python", "pypy"]) && path.join("os.py").is_file();
    let mut paths: Vec<PathBuf> = all.iter().filter(is_standard).cloned().collect();
    if paths.is_empty() {
        return paths;
    }
    let headers = entries(&prefix.join("include"));
    paths.extend(headers.filter(|path| starts(path, &["python3", "pypy3"])));
    if prefix.join("conda-meta").is_dir() {
        paths.extend([prefix.join("lib"), prefix.join("ssl/cacert.pem")]);
        return paths;
    }
    let is_shared = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_library = name.ends_with(".so") || name.contains(".so.") || name.ends_with(".dylib");
        (name.starts_with("lib") && is_library) || starts(path, &["tcl8", "tcl9", "tk8", "tk9"])
    };
    paths.extend(all.into_iter().filter(is_shared).take(MAX_LIBRARIES));
    paths
}

fn configured_home(virtualenv: &Path) -> Option<PathBuf> {
    // It could be a link to a private file, or a pipe that never answers.
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = rustix::fs::open(virtualenv.join(CONFIG), flags, rustix::fs::Mode::empty()).ok()?;
    let text = std::io::read_to_string(fs::File::from(file).take(MAX_CONFIG_BYTES)).ok()?;
    let mut settings = text.lines().filter_map(|line| line.split_once('='));
    let (_, home) = settings.find(|(key, _)| key.trim() == "home")?;
    Some(PathBuf::from(home.trim())).filter(|home| home.is_absolute())
}
