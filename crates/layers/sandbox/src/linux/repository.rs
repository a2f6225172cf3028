//! Keeps git from giving a wrong answer where a command sees only part of a repository.

use std::path::Path;

use tollgate_git::{ExternalRepository, linked_gitfiles};

use super::git::GitConfig;
use super::view::{Access, View};
use crate::host::Host;
use crate::run::Finished;

/// Stops git in a work tree that is hidden. It would take the files that it cannot see for deleted,
/// and commit that.
pub(super) fn close_hidden_work_tree(host: &Host, view: &mut View, git: &mut GitConfig) {
    match &host.repository {
        Some(ExternalRepository::Enclosing { top, common })
            if view.access(top) == Access::Hidden =>
        {
            view.hide(&top.join(".git"));
            view.hide(common);
        }
        Some(ExternalRepository::Linked { common })
            if common
                .parent()
                .is_some_and(|main| view.access(main) == Access::Hidden) =>
        {
            // The git folder must stay open. Git reads this number only with the index, and stops
            // with its text.
            let reason =
                "the main work tree is closed, unless the user adds it to sandbox.read_paths";
            git.add_for_git_folder(common, &format!("[index]\nthreads = {reason}\n"));
        }
        _ => {}
    }
}

/// Lets the `.git` of each hidden work tree exist, though closed. `git worktree prune` would drop
/// one that is missing.
pub(super) fn keep_linked_work_trees(host: &Host, view: &mut View) {
    for gitfile in linked_gitfiles(host.rules.root()) {
        if view.access(&gitfile) == Access::Hidden && !host.rules.forbids(&gitfile) {
            view.set(&gitfile, Access::Hidden);
        }
    }
}

/// Says that git may be wrong about a forbidden path which a writer's output lists as changed.
pub(super) fn forbidden_change_hint(host: &Host, stdout: &str) -> Option<String> {
    const STATES: [&str; 4] = ["M ", "D ", "modified:", "deleted:"];
    let listed = |line| {
        STATES
            .iter()
            .find_map(|state| str::trim_start(line).strip_prefix(state))
    };
    let changed: Vec<&str> = stdout.lines().filter_map(listed).map(str::trim).collect();
    let mut forbidden = host
        .rules
        .forbidden()
        .filter_map(|path| path.strip_prefix(host.rules.root()).ok());
    let path =
        forbidden.find(|path| changed.iter().any(|name| Path::new(name).starts_with(path)))?;
    Some(format!(
        "git cannot read {path:?} (workspace.forbidden_paths), so a command that may write sees it as changed even \
         if it is not; run git status on its own for the true answer"
    ))
}

/// Says why git could not do something with the repository, and names the setting that would let
/// it.
pub(super) fn hint(host: &Host, view: &View, finished: &Finished) -> Option<String> {
    const REFUSALS: [&str; 2] = ["Permission denied", "Read-only file system"];
    let mentions = |sign: &str| finished.stderr.contains(sign) || finished.stdout.contains(sign);
    let is_unseen = mentions("ot a git repository") || mentions("ot in a git directory");
    let is_refused_in = |folder: &Path| {
        let is_refusal = |line: &&str| REFUSALS.iter().any(|refusal| line.contains(refusal));
        finished
            .stderr
            .lines()
            .filter(is_refusal)
            .any(|line| line.contains(&*folder.to_string_lossy()))
    };
    let is_closed = |folder: &Path| !host.writable.holds(folder) && is_refused_in(folder);
    match host.repository.as_ref()? {
        ExternalRepository::Enclosing { top, common } if view.access(top) == Access::Hidden => {
            let is_about_it = is_unseen && !host.rules.root().join(".git").exists()
                || is_refused_in(&top.join(".git"));
            is_about_it.then(|| {
                format!(
                    "the workspace is one folder of the repository at {top:?}, and git would show more than the \
                     workspace, so it is closed; to open it, the user can add {top:?} to sandbox.read_paths, and \
                     for commits also {common:?} to sandbox.write_paths"
                )
            })
        }
        ExternalRepository::Enclosing { common, .. } if is_closed(common) => Some(format!(
            "the repository lies outside the workspace; to let git change it, the user can add {common:?} to \
             sandbox.write_paths"
        )),
        ExternalRepository::Unconfirmed { named }
            if is_unseen && view.access(named) == Access::Hidden =>
        {
            Some(format!(
                "the workspace's .git leads to {named:?}, which does not point back to it, so it is closed; after a \
                 move, `git worktree repair` fixes that, or the user can add that repository to sandbox.write_paths"
            ))
        }
        _ => None,
    }
}
