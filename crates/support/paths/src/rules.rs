//! The rules about paths: their ids and their wording.
//!
//! The `path` in each is the one that the caller wrote. Its `target` is where it leads, if a link
//! takes it elsewhere.

use std::path::Path;

use tollgate_kernel::Reason;

/// The path is under an entry of the forbidden paths, or passes through a link that is.
pub(crate) fn forbidden(path: &Path, target: Option<&Path>, entry: &str) -> Reason {
    let shown = shown(path, target);
    let message =
        format!("{shown} is under the forbidden path {entry:?} (workspace.forbidden_paths)");
    Reason::block("path.forbidden", path.to_string_lossy(), message)
        .with_setting("workspace.forbidden_paths")
}

/// The path belongs to Tollgate's own config, keys or state.
pub(crate) fn control(path: &Path, target: Option<&Path>) -> Reason {
    let message = format!(
        "{} belongs to tollgate's own config, keys or state, which no setting opens to a tool",
        shown(path, target)
    );
    Reason::block("path.control", path.to_string_lossy(), message)
}

/// The path is in a process's folder under `/proc`.
pub(crate) fn process_memory(path: &Path, target: Option<&Path>) -> Reason {
    let message = format!(
        "{} shows a process's memory and environment, which no setting opens to a tool",
        shown(path, target)
    );
    Reason::block("path.process_memory", path.to_string_lossy(), message)
}

/// The path is outside the workspace, and nothing grants it.
pub(crate) fn outside_workspace(path: &Path, target: Option<&Path>, root: &Path) -> Reason {
    let shown = shown(path, target);
    let message = format!("{shown} is outside the workspace {root:?} (workspace.workspace_only)");
    Reason::block("path.outside_workspace", path.to_string_lossy(), message)
        .with_setting("workspace.workspace_only")
}

/// The call would delete a folder or a link on the way to a forbidden path.
pub(crate) fn leads_to_forbidden(path: &Path, target: Option<&Path>) -> Reason {
    let message = format!(
        "{} is on the way to a forbidden path, so it must stay (workspace.forbidden_paths)",
        shown(path, target)
    );
    Reason::block("path.leads_to_forbidden", path.to_string_lossy(), message)
        .with_setting("workspace.forbidden_paths")
}

/// The call would change a hook, a git config, or a file that leads git to one.
pub fn git_protected(path: &str) -> Reason {
    let message = format!(
        "{path:?} decides what git runs outside the sandbox, so a change to it always needs \
         approval"
    );
    Reason::ask("path.git_protected", path, message)
}

/// The path starts with `~`, and there is no home folder.
pub(crate) fn no_home(path: &str) -> Reason {
    let message = format!("{path:?} starts with ~, but HOME is not set");
    Reason::block("path.no_home", path, message)
}

/// The path is longer than Linux allows.
pub(crate) fn too_long(bytes: usize, max_bytes: usize) -> Reason {
    let message = format!("a path may have {max_bytes} bytes, and this one has {bytes}");
    Reason::block("path.too_long", "", message)
}

/// The path holds a NUL character.
pub(crate) fn holds_nul(path: &Path) -> Reason {
    let message = format!("the path {path:?} holds a NUL character");
    Reason::block("path.nul", path.to_string_lossy(), message)
}

/// The path passes through more links than Linux follows.
pub(crate) fn link_loop(path: &Path) -> Reason {
    let message = format!("{path:?} leads through a loop of links");
    Reason::block("path.link_loop", path.to_string_lossy(), message)
}

fn shown(path: &Path, target: Option<&Path>) -> String {
    match target {
        Some(target) => format!("{path:?}, which leads to {target:?},"),
        None => format!("{path:?}"),
    }
}
