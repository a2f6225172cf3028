//! Holds the paths in a command's complaints against what the sandbox gave it.

use std::cell::LazyCell;
use std::path::{Component, Path, PathBuf};

use super::{Trouble, mentions};
use crate::backend::Backend;
use crate::hint::Hint;
use crate::host::{Host, Mode};
use crate::policy::view::{Access, View};

const READ_ONLY: [&str; 2] = ["read-only file system", "erofs"];
const DENIED: [&str; 3] = ["permission denied", "eacces", "operation not permitted"];
const MISSING: [&str; 4] = [
    "no such file or directory",
    "enoent",
    "directory nonexistent",
    "cannot find module",
];
/// Each backend has its own of these.
const SPECIAL: [&str; 2] = ["/proc", "/dev"];
const MAX_PATHS: usize = 32;

pub(super) enum Found {
    /// A complaint names a path that the sandbox has closed.
    Closed(Hint<'static>),
    /// The refusals name only paths that the command may write, so their cause lies elsewhere.
    Open,
    Nothing,
}

/// `private` holds the temporary folders, which no view lists.
pub(super) fn hint(
    host: &Host,
    backend: &dyn Backend,
    trouble: &Trouble<'_>,
    private: &Path,
    view: impl FnOnce() -> View,
) -> Found {
    let view = LazyCell::new(view);
    // Landlock hides nothing, so what is missing there is really missing.
    let can_hide = backend.name() != "landlock";
    let lines = trouble.complaints().filter_map(|line| {
        let is_refusal = mentions(line, &READ_ONLY) || mentions(line, &DENIED);
        (is_refusal || (can_hide && mentions(line, &MISSING))).then_some((line, is_refusal))
    });
    let named = lines.flat_map(|(line, is_refusal)| {
        paths_in(line, host.rules.root()).map(move |path| (path, is_refusal))
    });
    let mut found = Found::Nothing;
    for (path, is_refusal) in named.take(MAX_PATHS) {
        if SPECIAL.iter().any(|folder| path.starts_with(folder)) || path.starts_with(private) {
            continue;
        }
        // Links are followed only where the command could see them itself.
        let path = match view.access(&path) {
            Access::Hidden if !path.starts_with("/bin") && !path.starts_with("/lib") => path,
            _ => host.rules.resolve(&path).unwrap_or(path),
        };
        let is_outside = !host.writable.holds(&path);
        match view.access(&path) {
            Access::Hidden if is_outside && host.rules.forbids(&path) => {
                return Found::Closed(Hint::Forbidden(path));
            }
            Access::Hidden if is_outside && could_exist(&path, is_refusal) => {
                return Found::Closed(Hint::Hidden(path));
            }
            Access::Read if is_outside && is_refusal && trouble.mode == Mode::Writer => {
                return Found::Closed(Hint::ReadOnly(path));
            }
            Access::Write if is_refusal => found = Found::Open,
            _ => {}
        }
    }
    found
}

/// The paths in a line that start at the top or lead upwards, last first. The first is often the
/// program that complains.
fn paths_in<'a>(line: &'a str, root: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
    let program = line
        .split_once(": ")
        .filter(|(first, rest)| !first.contains(' ') && rest.contains(": "));
    let line = program.map_or(line, |(_, rest)| rest);
    let is_gap = |letter: char| letter.is_whitespace() || "'\"`‘’:,()".contains(letter);
    let words = line.rsplit(is_gap).filter(|word| {
        word.len() > 1
            && !word.starts_with("//")
            && (word.starts_with('/') || word.starts_with("../"))
    });
    words.map(move |word| {
        let mut path = PathBuf::new();
        for component in root.join(word).components() {
            match component {
                Component::ParentDir => _ = path.pop(),
                other => path.push(other),
            }
        }
        path
    })
}

/// Only the top of the path is looked at, so that a hint tells nobody which private files exist.
fn could_exist(path: &Path, is_refusal: bool) -> bool {
    // A command's own temporary files are under /tmp too.
    let depth = if path.starts_with("/tmp") { 3 } else { 2 };
    let top: PathBuf = path.components().take(depth).collect();
    top.exists() || (is_refusal && !path.starts_with("/tmp"))
}
