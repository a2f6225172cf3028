//! The files by which a repository makes git run programs.

use std::path::Path;

use tollgate_kernel::Verdict;

const PROTECTED: [&str; 5] = [
    "hooks",
    "config",
    "config.worktree",
    "commondir",
    "git-rebase-todo",
];

/// Asks about a change to a repository's hooks or config, or to what points git to another one.
pub fn judge_change(named: &str, resolved: &Path) -> Verdict {
    let mut inside_git = resolved.iter().skip_while(|name| *name != ".git");
    if resolved.ends_with(".git")
        || inside_git.any(|name| PROTECTED.iter().any(|protected| name == *protected))
    {
        let reason =
            "decides what git runs outside the sandbox, so a change to it always needs approval";
        return Verdict::Ask(format!("{named:?} {reason}"));
    }
    Verdict::Pass
}
