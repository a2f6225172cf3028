//! What to tell the model when a command's trouble looks like the sandbox's doing.
//!
//! A hint decides nothing. Where it can, it names its setting early, since a footer shortens it.

use std::path::{Path, PathBuf};

use crate::host::{Host, Mode};

/// What programs say when they may not use a file.
pub(crate) const REFUSALS: [&str; 2] = ["Permission denied", "Read-only file system"];
/// What git and cp say of the device that stands in for a hidden file.
const SPECIAL_FILE: [&str; 3] = [
    "only add regular files",
    "unsupported file type",
    "special file",
];
const SHARED_MEMORY: [&str; 2] = ["SemLock", "shm_open"];

/// A likely cause. Its `Display` names the setting that would remove it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Hint<'a> {
    #[error(
        "the sandbox gives this command no network: sandbox.network opens all of it, and \
         sandbox.allowed_hosts single hosts, under a backend that can enforce them"
    )]
    NoNetwork,
    #[error(
        "the sandbox gives a command that only reads no network, whatever sandbox.network and \
         sandbox.allowed_hosts say"
    )]
    ReaderOffline,
    #[error(
        "the sandbox gives this command no network (sandbox.network) but the hosts in \
         sandbox.allowed_hosts, and those only if it uses the proxy in $HTTPS_PROXY"
    )]
    ProxyIgnored,
    #[error(
        "this sandbox.backend has no loopback on which a command could listen; one with \
         namespaces has, and sandbox.network opens the whole network"
    )]
    CannotListen,
    #[error(
        "the sandbox keeps this machine's ports closed; to open this one, the user can add \
         \"127.0.0.1:{0}\" to sandbox.allowed_hosts"
    )]
    OwnLoopback(u16),
    #[error(
        "the sandbox hides a path unless the user adds it to sandbox.read_paths or \
         sandbox.write_paths: {0:?}"
    )]
    Hidden(PathBuf),
    #[error(
        "the sandbox keeps a path read-only unless the user adds it to sandbox.write_paths: {0:?}"
    )]
    ReadOnly(PathBuf),
    #[error("the sandbox closes a forbidden path (workspace.forbidden_paths): {0:?}")]
    Forbidden(PathBuf),
    #[error(
        "a virtualenv's Python is missing, or is closed until the user adds it to \
         sandbox.read_paths, so python3 may have been the system's: {virtualenv:?} leads to \
         {target:?}"
    )]
    BrokenVirtualenv {
        virtualenv: PathBuf,
        target: PathBuf,
    },
    #[error(
        "a command that only reads runs no program from the workspace, so this was not the \
         virtualenv's Python; to run that, name {0:?}"
    )]
    VirtualenvSkipped(PathBuf),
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
         removed from the folders above it; use the file tools there, or a sandbox.backend with \
         namespaces"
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
    /// A guess from the words alone, for a refusal that names no path of its own.
    pub(crate) fn from_stderr(host: &Host, mode: Mode, stderr: &str) -> Option<Self> {
        let mentions = |signs: &[&str]| signs.iter().any(|sign| stderr.contains(sign));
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
