//! Finds a program, and what it must read in order to start.
//!
//! Nothing is followed through a place that a command can write, since a link or a first line
//! planted there could name any of the user's files.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use rustix::io::Errno;

use crate::host::Host;

/// As in Linux.
const MAX_INTERPRETERS: usize = 5;
const MAX_LINKS: usize = 40;
const FIRST_LINE_BYTES: u64 = 256;

const BESIDE_BIN: [&str; 5] = ["bin", "lib", "lib64", "libexec", "share"];

/// What the start of a program's file says.
pub(super) enum Format {
    /// The words after `#!`.
    Script(Vec<PathBuf>),
    /// Text with no such line, which a shell would run with `sh`.
    BareScript,
    Binary,
}

impl Format {
    pub(super) fn of(file: &Path) -> Self {
        let mut start = Vec::new();
        let read =
            File::open(file).and_then(|it| it.take(FIRST_LINE_BYTES).read_to_end(&mut start));
        let Some(line) = start.strip_prefix(b"#!") else {
            let is_text = read.is_ok() && !start.contains(&0);
            return if is_text {
                Self::BareScript
            } else {
                Self::Binary
            };
        };
        let line = line.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let words = line.split(|byte| b" \t".contains(byte));
        let words = words.filter(|word| !word.is_empty());
        Self::Script(words.map(|word| OsStr::from_bytes(word).into()).collect())
    }
}

/// The file that `name` stands for. A name with a slash starts at `base`.
pub(super) fn find(name: &Path, base: &Path, path: &[PathBuf]) -> io::Result<PathBuf> {
    if name.as_os_str().as_bytes().contains(&b'/') {
        let file = without_dots(&base.join(name));
        return check_runnable(&file).map(|()| file);
    }
    let mut error = io::Error::new(io::ErrorKind::NotFound, "it is not in PATH");
    for folder in path {
        let file = base.join(folder).join(name);
        match check_runnable(&file) {
            Ok(()) => return Ok(file),
            Err(refused) if file.is_file() => error = refused,
            Err(_) => {}
        }
    }
    Err(error)
}

/// `program`, and the interpreters that it names.
pub(super) fn with_interpreters(program: &Path, path: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let mut runs = vec![program.to_owned()];
    let mut file = program.to_owned();
    for _ in 0..MAX_INTERPRETERS {
        let Format::Script(words) = Format::of(&file) else {
            break;
        };
        let Some(name) = interpreter(&words) else {
            break;
        };
        let next = find(name, Path::new("/"), path).map_err(|error| {
            io::Error::new(error.kind(), format!("its interpreter {name:?}: {error}"))
        })?;
        runs.push(next.clone());
        file = next;
    }
    Ok(runs)
}

/// The paths that `file` needs: itself, each link on the way to it, and the installations that
/// those lie in.
pub(super) fn parts(host: &Host, file: &Path) -> Vec<PathBuf> {
    let mut parts = Vec::new();
    if host.writable.trusted(file).is_none() {
        return parts;
    }
    let mut step = file.to_owned();
    for _ in 0..MAX_LINKS {
        parts.extend(installation(host, &step));
        let Ok(target) = step.read_link() else {
            break;
        };
        let next = without_dots(&step.with_file_name(target));
        parts.push(std::mem::replace(&mut step, next));
    }
    parts.push(step);
    parts.retain(|part| host.writable.trusted(part).is_some());
    parts
}

/// `env` only names the real one, after its options and variables.
fn interpreter(words: &[PathBuf]) -> Option<&Path> {
    let (first, rest) = words.split_first()?;
    if !first.ends_with("env") {
        return Some(first);
    }
    let is_name = |word: &&PathBuf| {
        let word = word.as_os_str().as_bytes();
        !word.starts_with(b"-") && !word.contains(&b'=')
    };
    // Any other option may take a value, which could pass for the name.
    let mut rest = rest.iter().skip_while(|word| word.as_os_str() == "-S");
    Some(rest.next().filter(is_name).unwrap_or(first))
}

/// The folders that were installed together with `file`.
fn installation(host: &Host, file: &Path) -> Vec<PathBuf> {
    // A package's dependencies may lie in any of the `node_modules` above it.
    if let Some(top) = file
        .ancestors()
        .filter(|it| it.ends_with("node_modules"))
        .last()
    {
        return vec![top.into()];
    }
    let Some(prefix) = prefix_of(host, file.parent().unwrap_or(file)) else {
        return Vec::new();
    };
    let mut prefixes = vec![prefix];
    let mut folders = Vec::new();
    let marker = prefix.join("pyvenv.cfg");
    let base = host.writable.trusted(&marker).and_then(base_python);
    if let Some(bin) = &base {
        folders.push(prefix.to_owned());
        prefixes.extend(prefix_of(host, bin));
    }
    for prefix in prefixes {
        folders.extend(BESIDE_BIN.map(|name| prefix.join(name)));
    }
    folders
}

/// The folder above a `bin`, unless that is the system's or holds the user's own files.
fn prefix_of<'a>(host: &Host, folder: &'a Path) -> Option<&'a Path> {
    let prefix = folder.parent().filter(|_| folder.ends_with("bin"))?;
    let holds_users = |home: &Path| home.join(".local").starts_with(prefix);
    let is_systems = prefix == "/" || prefix.starts_with("/usr");
    (!is_systems && !host.rules.home().is_some_and(holds_users)).then_some(prefix)
}

/// The folder of the Python that a virtualenv was made from.
fn base_python(marker: PathBuf) -> Option<PathBuf> {
    let text = std::fs::read_to_string(marker).ok()?;
    let mut settings = text.lines().filter_map(|line| line.split_once('='));
    let (_, folder) = settings.find(|(key, _)| key.trim() == "home")?;
    Some(folder.trim().into())
}

fn check_runnable(file: &Path) -> io::Result<()> {
    match file.metadata()? {
        found if found.is_dir() => Err(Errno::ISDIR.into()),
        found if !found.is_file() => Err(Errno::ACCESS.into()),
        _ => Ok(rustix::fs::access(file, Access::EXEC_OK)?),
    }
}

/// The same place with no `..`, since the folder that it steps out of may be closed. The last name
/// is kept, as a virtualenv's `python` must be called by its link.
pub(super) fn without_dots(path: &Path) -> PathBuf {
    let last_dots = path.ancestors().find(|above| above.ends_with(".."));
    let resolved = last_dots.and_then(|above| {
        Some(
            above
                .canonicalize()
                .ok()?
                .join(path.strip_prefix(above).ok()?),
        )
    });
    resolved.as_deref().unwrap_or(path).components().collect()
}
