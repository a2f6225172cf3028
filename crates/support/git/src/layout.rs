//! How git lays a repository out on disk.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The names that make a folder a git folder.
pub(crate) const REQUIRED_ENTRIES: [&str; 4] = ["HEAD", "commondir", "objects", "refs"];

const HOOKS: &str = "
    applypatch-msg commit-msg fsmonitor-watchman p4-changelist p4-post-changelist p4-pre-submit
    p4-prepare-changelist post-applypatch post-checkout post-commit post-index-change post-merge
    post-receive post-rewrite post-update pre-applypatch pre-auto-gc pre-commit pre-merge-commit
    pre-push pre-rebase pre-receive prepare-commit-msg proc-receive push-to-checkout
    reference-transaction sendemail-validate update";

/// The names by which git looks for a hook.
pub(crate) fn hook_names() -> impl Iterator<Item = &'static str> {
    HOOKS.split_whitespace()
}

/// Git never runs these, and `git init` makes them.
pub(crate) fn is_sample(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "sample")
}

/// Whether git may take a folder for a repository, given which of the [`REQUIRED_ENTRIES`] it
/// `has`.
pub(crate) fn has_required_entries(has: impl Fn(&str) -> bool) -> bool {
    has("HEAD") && (has("commondir") || has("objects") && has("refs"))
}

pub(crate) fn is_git_folder(folder: &Path) -> bool {
    has_required_entries(|name| exists(&folder.join(name)))
}

pub(crate) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The path that a `.git` file names.
pub(crate) fn gitfile_target(bytes: &[u8]) -> Option<&Path> {
    bytes.strip_prefix(b"gitdir: ").map(path_in)
}

/// The path in a file such as `commondir`. Git drops the line end, and all that follows a NUL.
pub(crate) fn path_in(mut bytes: &[u8]) -> &Path {
    while let [rest @ .., b'\n' | b'\r'] = bytes {
        bytes = rest;
    }
    OsStr::from_bytes(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).as_ref()
}

/// Whether a line of a rebase's list of steps runs a command.
pub(crate) fn is_exec_step(line: &[u8]) -> bool {
    let first_word = line
        .split(|byte| byte.is_ascii_whitespace() || *byte == 0)
        .find(|word| !word.is_empty());
    matches!(first_word, Some(b"exec" | b"x"))
}
