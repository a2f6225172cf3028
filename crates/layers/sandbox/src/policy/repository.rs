//! Keeps git from giving a wrong answer where a command sees only part of a repository.

use std::path::Path;

use tollgate_git::{ExternalRepository, linked_gitfiles};

use super::git_config::GitConfig;
use super::view::{Access, View};
use crate::hint::{Hint, REFUSALS};
use crate::host::{Host, Mode};
use crate::job::Completed;

/// Stops git in a work tree that is hidden. It would take the files that it cannot see for deleted,
/// and commit that.
pub(crate) fn close_hidden_work_tree(host: &Host, view: &mut View, git: &mut GitConfig) {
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
pub(crate) fn keep_linked_work_trees(host: &Host, view: &mut View) {
    for gitfile in linked_gitfiles(host.rules.root()) {
        if view.access(&gitfile) == Access::Hidden && !host.rules.forbids(&gitfile) {
            view.set(&gitfile, Access::Hidden);
        }
    }
}

/// Why git could not do something, or may have given a wrong answer.
pub(crate) fn hint<'a>(
    host: &'a Host,
    mode: Mode,
    view: &View,
    completed: &Completed,
) -> Option<Hint<'a>> {
    match closed_repository(host, view, completed) {
        None if mode == Mode::Writer => false_change(host, &completed.stdout),
        hint => hint,
    }
}

fn closed_repository<'a>(host: &'a Host, view: &View, completed: &Completed) -> Option<Hint<'a>> {
    let mentions = |sign: &str| completed.stderr.contains(sign) || completed.stdout.contains(sign);
    // Git starts these with a capital in some versions.
    let is_unseen = mentions("ot a git repository") || mentions("ot in a git directory");
    match host.repository.as_ref()? {
        ExternalRepository::Enclosing { top, common } if view.access(top) == Access::Hidden => {
            let is_missed = is_unseen && !host.rules.root().join(".git").exists();
            let is_about_it = is_missed || is_refused_in(&top.join(".git"), &completed.stderr);
            is_about_it.then_some(Hint::RepositoryHidden { top, common })
        }
        ExternalRepository::Enclosing { common, .. }
            if !host.writable.holds(common) && is_refused_in(common, &completed.stderr) =>
        {
            Some(Hint::RepositoryReadOnly(common))
        }
        ExternalRepository::Unconfirmed { named }
            if is_unseen && view.access(named) == Access::Hidden =>
        {
            Some(Hint::RepositoryUnconfirmed(named))
        }
        _ => None,
    }
}

fn is_refused_in(folder: &Path, stderr: &str) -> bool {
    let folder = folder.to_string_lossy();
    let mut lines = stderr.lines().filter(|line| line.contains(&*folder));
    lines.any(|line| REFUSALS.iter().any(|refusal| line.contains(refusal)))
}

/// A forbidden path that a writer's output lists as changed.
fn false_change<'a>(host: &'a Host, stdout: &str) -> Option<Hint<'a>> {
    let changed: Vec<&Path> = stdout.lines().filter_map(changed_path).collect();
    host.forbidden_in_workspace()
        .find(|path| changed.iter().any(|name| name.starts_with(path)))
        .map(Hint::FalseChange)
}

/// The path in a line of `git status`.
fn changed_path(line: &str) -> Option<&Path> {
    const STATES: [&str; 4] = ["M ", "D ", "modified:", "deleted:"];
    let line = line.trim_start();
    let name = STATES.iter().find_map(|state| line.strip_prefix(state))?;
    Some(Path::new(name.trim()))
}
