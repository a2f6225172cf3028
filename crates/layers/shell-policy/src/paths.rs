//! Holds the paths of a command line to the path rules.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use tollgate_kernel::{Action, Error, Reason};
use tollgate_paths::{Rules, judge_change};
use tollgate_shell_syntax::{Analysis, Certainty, Named};

use crate::rules::with_tmpdir_hint;

/// Build tools are given these, as in `-I/usr/include`, and the sandbox lets every command read
/// them.
const SYSTEM: [&str; 5] = ["/usr", "/bin", "/sbin", "/lib", "/lib64"];
const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
const MAX_PATH_BYTES: usize = 2048;

/// Whether the sandbox gives a command a path of its own in place of this one.
pub(crate) type IsPrivate = dyn Fn(&Path) -> bool + Send + Sync;

/// Fails at the first path that the rules refuse. Asks about the first change to what git runs.
pub(crate) fn judge(
    line: &Analysis,
    rules: &Rules,
    is_private: &IsPrivate,
) -> Result<Option<Reason>, Error> {
    let mut seen = HashSet::new();
    let mut question = None;
    for named in &line.paths {
        let changes = named.action != Action::Read;
        if !seen.insert((&named.folder, &named.path, changes, named.certainty)) {
            continue;
        }
        if spelled(named).is_some_and(|path| !rules.forbids(&path) && is_private(&path)) {
            continue;
        }
        let path = folder(named, line, rules)?.join(rules.expand(&named.path)?);
        match rules.check(&path, named.action) {
            Ok(resolved) if changes && question.is_none() => {
                question = judge_change(&named.path, &resolved);
            }
            Ok(_) => {}
            Err(_) if is_left_to_sandbox(&path, named, rules) => {}
            Err(Error::Forbidden(reason)) if is_temporary(named) => {
                return Err(with_tmpdir_hint(*reason).into());
            }
            Err(refusal) => return Err(refusal),
        }
    }
    Ok(question)
}

/// The path, if the line spells it from `/`, with each `..` carried out.
fn spelled(named: &Named) -> Option<PathBuf> {
    let mut path = PathBuf::new();
    for step in Path::new(&named.folder).join(&named.path).components() {
        match step {
            Component::ParentDir => _ = path.pop(),
            _ => path.push(step),
        }
    }
    (path.has_root() && !named.path.starts_with('~')).then_some(path)
}

fn is_temporary(named: &Named) -> bool {
    let path = Path::new(&named.path);
    TEMPORARY.iter().any(|folder| path.starts_with(folder))
}

/// A line that only reads cannot make a folder, so its `cd` to a missing one fails and leaves it
/// further up.
fn folder(named: &Named, line: &Analysis, rules: &Rules) -> Result<PathBuf, Error> {
    let mut folder = rules.expand(&named.folder)?;
    while line.only_reads() && folder.file_name().is_some() && !rules.root().join(&folder).is_dir()
    {
        folder.pop();
    }
    Ok(folder)
}

/// Whether a word that the rules refuse is better left to the sandbox.
fn is_left_to_sandbox(path: &Path, named: &Named, rules: &Rules) -> bool {
    let Ok(resolved) = rules.resolve(path) else {
        return named.certainty == Certainty::Guessed && is_text(path);
    };
    if rules.forbids(&resolved) {
        return false;
    }
    let is_system = SYSTEM.iter().any(|folder| resolved.starts_with(folder));
    match named.certainty {
        // `../$name` may lead back in.
        Certainty::Start => rules.root().starts_with(resolved),
        Certainty::Guessed => is_text(path) || is_system,
        // A link in the workspace to a system program, as a virtual environment's `python` is.
        _ => is_system && named.action == Action::Read && is_in_readable_folder(path, rules),
    }
}

/// `/api/users` and a lone `/` are text, and so is what is too long for a path.
fn is_text(path: &Path) -> bool {
    let top: PathBuf = path.components().take(2).collect();
    path.as_os_str().len() > MAX_PATH_BYTES || (path.has_root() && (top == *"/" || !top.exists()))
}

fn is_in_readable_folder(path: &Path, rules: &Rules) -> bool {
    path.parent()
        .is_some_and(|folder| rules.check(folder, Action::Read).is_ok())
}
