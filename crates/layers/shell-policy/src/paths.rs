//! Holds the paths of a command line to the path rules.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tollgate_kernel::{Action, Error, Reason};
use tollgate_paths::{Rules, judge_change};
use tollgate_shell_syntax::{Analysis, Certainty, Named};

/// Build tools are given these, as in `-I/usr/include`, and the sandbox lets every command read
/// them.
const SYSTEM: [&str; 5] = ["/usr", "/bin", "/sbin", "/lib", "/lib64"];
const LONGEST_PATH: usize = 2048;

/// Fails at the first path that the rules refuse.
pub(crate) fn judge(line: &Analysis, rules: &Rules) -> Result<Option<Reason>, Error> {
    let (mut seen, mut verdict) = (HashSet::new(), None);
    for named in &line.paths {
        if seen.insert((
            &named.folder,
            &named.path,
            named.action == Action::Read,
            named.certainty,
        )) {
            let path = folder(named, line, rules)?.join(rules.expand(&named.path)?);
            match rules.check(&path, named.action) {
                Err(refusal) if !is_excused(&path, named, rules) => {
                    return Err(advised(refusal, named));
                }
                Ok(resolved) if named.action != Action::Read && verdict == None => {
                    verdict = judge_change(&named.path, &resolved);
                }
                _ => {}
            }
        }
    }
    Ok(verdict)
}

/// Scratch files are put in /tmp by habit, so the refusal says where they can go.
fn advised(refusal: Error, named: &Named) -> Error {
    match ["/tmp", "/var/tmp", "/dev/shm"]
        .iter()
        .any(|folder| Path::new(&named.path).starts_with(folder))
    {
        true => Error::new(format!(
            "{refusal}; a command's own temporary folder is $TMPDIR"
        )),
        false => refusal,
    }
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
fn is_excused(path: &Path, named: &Named, rules: &Rules) -> bool {
    let resolved = rules.resolve(path);
    if resolved
        .as_ref()
        .is_ok_and(|resolved| rules.forbids(resolved))
    {
        return false;
    }
    let is_system = resolved
        .as_ref()
        .is_ok_and(|resolved| SYSTEM.iter().any(|folder| resolved.starts_with(folder)));
    match named.certainty {
        // `../$name` may lead back in.
        Certainty::Start => resolved.is_ok_and(|resolved| rules.root().starts_with(resolved)),
        Certainty::Guessed => {
            // `/api/users` and a lone `/` are text, and so is what is too long for a path.
            let top: PathBuf = path.components().take(2).collect();
            let text = path.as_os_str().len() > LONGEST_PATH
                || (path.has_root() && (top == *"/" || !top.exists()));
            text || is_system
        }
        // A link in the workspace to a system program, as a virtual environment's `python` is.
        _ => {
            let lies_inside = || {
                path.parent()
                    .is_some_and(|folder| rules.check(folder, Action::Read).is_ok())
            };
            is_system && named.action == Action::Read && lies_inside()
        }
    }
}
