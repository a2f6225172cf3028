//! What to tell the model when a command's trouble looks like the sandbox's doing.
//!
//! A hint is a guess from what other programs print. It decides nothing.

use std::path::Path;

use crate::host::{Host, Mode};

/// What programs say when they may not use a file.
pub(crate) const REFUSALS: [&str; 2] = ["Permission denied", "Read-only file system"];
/// What git and cp say of the device that stands in for a hidden file.
const SPECIAL_FILE: [&str; 3] = [
    "only add regular files",
    "unsupported file type",
    "special file",
];
const NO_NETWORK: [&str; 4] = [
    "Network is unreachable",
    "name resolution",
    "not resolve",
    "EAI_AGAIN",
];
const SHARED_MEMORY: [&str; 2] = ["SemLock", "shm_open"];

/// A likely cause. Its `Display` names the setting that would remove it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Hint<'a> {
    #[error("the sandbox gives this command no network (sandbox.network)")]
    NoNetwork,
    #[error(
        "it came upon a path that is closed to it, so leave that out (workspace.forbidden_paths)"
    )]
    ForbiddenPath,
    #[error("Landlock keeps /dev/shm closed unless it is in sandbox.write_paths")]
    SharedMemory,
    #[error(
        "the sandbox lets this command read the workspace and sandbox.read_paths, and write only \
         $TMPDIR"
    )]
    ReaderRefused,
    #[error(
        "the sandbox opens only the workspace, $TMPDIR, sandbox.read_paths and sandbox.write_paths"
    )]
    WriterRefused,
    #[error(
        "a forbidden path or one of tollgate's own lies where this command writes \
         (workspace.forbidden_paths), and to keep it closed, Landlock lets no file be added to or \
         removed from the folders above it; use the file tools there, or install bubblewrap"
    )]
    FrozenFolder,
    #[error(
        "git cannot read {0:?} (workspace.forbidden_paths), so a command that may write sees it as \
         changed even if it is not; run git status on its own for the true answer"
    )]
    FalseChange(&'a Path),
    #[error(
        "the workspace is one folder of the repository at {top:?}, and git would show more than \
         the workspace, so it is closed; to open it, the user can add {top:?} to \
         sandbox.read_paths, and for commits also {common:?} to sandbox.write_paths"
    )]
    RepositoryHidden { top: &'a Path, common: &'a Path },
    #[error(
        "the repository lies outside the workspace; to let git change it, the user can add {0:?} \
         to sandbox.write_paths"
    )]
    RepositoryReadOnly(&'a Path),
    #[error(
        "the workspace's .git leads to {0:?}, which does not point back to it, so it is closed; \
         after a move, `git worktree repair` fixes that, or the user can add that repository to \
         sandbox.write_paths"
    )]
    RepositoryUnconfirmed(&'a Path),
}

impl Hint<'_> {
    /// The hints that hold for any program and either backend.
    pub(crate) fn from_stderr(host: &Host, mode: Mode, stderr: &str) -> Option<Self> {
        let mentions = |signs: &[&str]| signs.iter().any(|sign| stderr.contains(sign));
        let no_socket = stderr.contains("socket") && stderr.contains("Operation not permitted");
        if !host.has_network(mode) && (no_socket || mentions(&NO_NETWORK)) {
            return Some(Self::NoNetwork);
        }
        let is_refused = mentions(&REFUSALS);
        let mut forbidden = host.forbidden_in_workspace().filter_map(Path::to_str);
        if (is_refused || mentions(&SPECIAL_FILE)) && forbidden.any(|name| stderr.contains(name)) {
            return Some(Self::ForbiddenPath);
        }
        if !is_refused {
            None
        } else if mentions(&SHARED_MEMORY) {
            Some(Self::SharedMemory)
        } else if mode == Mode::Reader {
            Some(Self::ReaderRefused)
        } else {
            Some(Self::WriterRefused)
        }
    }
}
