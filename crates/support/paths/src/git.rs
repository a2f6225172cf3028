//! The files by which a repository makes git run programs.

use std::path::Path;

use tollgate_kernel::Reason;

use crate::rules;

const PROTECTED: [&str; 5] = [
    "hooks",
    "config",
    "config.worktree",
    "commondir",
    "git-rebase-todo",
];

/// Asks about a change to a repository's hooks or config, or to what points git to another one.
pub fn judge_change(named: &str, resolved: &Path) -> Option<Reason> {
    let mut inside_git = resolved.iter().skip_while(|name| *name != ".git");
    let is_protected = inside_git.any(|name| PROTECTED.iter().any(|protected| name == *protected));
    (is_protected || resolved.ends_with(".git")).then(|| rules::git_protected(named))
}
