//! Secrets that git has stored. No sandbox can mask those, so a reader that could disguise one is
//! asked about.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tollgate_kernel::{Effect, Process};
use tollgate_secrets::is_secret_name;
use tollgate_shell_syntax::{Analysis, Command};

use super::work_trees::by_work_tree;
use crate::host::Host;

/// A longer search counts as a find.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(5);

/// Git's subcommands that never print or search the content of a file.
#[rustfmt::skip]
const WITHOUT_CONTENT: &[&str] = &[
    "branch", "check-attr", "check-ignore", "cherry", "clean", "config", "count-objects",
    "describe", "for-each-ref", "fsck", "ls-files", "ls-tree", "merge-base", "name-rev", "remote",
    "rev-parse", "show-branch", "show-ref", "submodule", "symbolic-ref", "tag", "var", "version",
    "worktree",
];
/// Those that do so only with an option, and the options that are known not to.
const LISTINGS: &[&str] = &["log", "reflog", "rev-list", "shortlog", "status"];
#[rustfmt::skip]
const LISTING_OPTIONS: &[&str] = &[
    "--abbrev", "--after", "--all", "--author", "--before", "--branch", "--count", "--date",
    "--decorate", "--first-parent", "--follow", "--format", "--graph", "--grep", "--ignored",
    "--max-count", "--merges", "--name-", "--no-", "--numstat", "--oneline", "--porcelain",
    "--pretty", "--reverse", "--short", "--since", "--stat", "--until", "--untracked",
];
/// Those that print content as it is, where redaction finds it, and the options that change that.
const VERBATIM: &[&str] = &[
    "annotate", "blame", "diff", "log", "show", "stash", "status",
];
const RESHAPING_OPTIONS: &[&str] = &[
    "--word-diff",
    "--color-words",
    "--binary",
    "--pickaxe",
    "--ignore-matching",
];
/// Programs that pass their input on in whole lines, or do not read it.
const LINE_PRESERVING: &[&str] = &[
    "cat", "cd", "echo", "head", "ls", "pwd", "tail", "true", "wc",
];

/// A secret file that git has stored and that the command line could disguise. `run` runs a reader,
/// for its output.
pub(super) fn exposed_file(
    host: &Host,
    line: &Effect,
    run: impl Fn(Process) -> Option<String>,
) -> Option<PathBuf> {
    let commands = &line.detail::<Analysis>()?.commands;
    let printing: Vec<&Command> = commands
        .iter()
        .filter(|command| prints_content(command))
        .collect();
    let named: Vec<PathBuf> = printing
        .iter()
        .flat_map(|command| named_secret_files(command))
        .collect();
    let is_verbatim =
        commands.iter().all(keeps_content_verbatim) && !line.target.contains(['$', '`']);
    if printing.is_empty() || is_verbatim && named.is_empty() {
        return None;
    }
    let mut files: Vec<PathBuf> = host
        .scanner
        .scan()
        .files
        .into_iter()
        .map(|file| file.path)
        .collect();
    files.extend(named.iter().map(|name| host.rules.root().join(name)));
    let mut work_trees = by_work_tree(files.iter().map(PathBuf::as_path)).into_iter();
    work_trees.find_map(|(work_tree, files)| first_stored(work_tree, &files, &run))
}

fn prints_content(command: &Command) -> bool {
    let Some((subcommand, args)) = command.args.split_first().filter(|_| is_git(command)) else {
        return false;
    };
    match subcommand.as_deref() {
        Some(name) if LISTINGS.contains(&name) => !args
            .iter()
            .all(|arg| arg.as_deref().is_some_and(only_lists)),
        Some(name) => !WITHOUT_CONTENT.contains(&name),
        None => true,
    }
}

fn only_lists(arg: &str) -> bool {
    match arg.strip_prefix('-') {
        None | Some("-") => true,
        Some(letters) if !letters.starts_with('-') => letters
            .chars()
            .all(|c| c.is_ascii_digit() || "bns".contains(c)),
        Some(_) => LISTING_OPTIONS.iter().any(|option| arg.starts_with(option)),
    }
}

fn keeps_content_verbatim(command: &Command) -> bool {
    let args: Option<Vec<&str>> = command.args.iter().map(Option::as_deref).collect();
    let Some(args) = args else { return false };
    if !is_git(command) {
        let cuts_bytes =
            has_short_option(&args, &['c']) || args.iter().any(|arg| arg.starts_with("--b"));
        return LINE_PRESERVING.contains(&command.program.as_str()) && !cuts_bytes;
    }
    let reshapes = |arg: &&str| {
        RESHAPING_OPTIONS
            .iter()
            .any(|option| arg.starts_with(option))
    };
    // These take a pattern, and tell whether the content matches it.
    let searches = has_short_option(&args, &['G', 'I', 'L', 'S']);
    let is_verbatim = args
        .first()
        .is_some_and(|subcommand| VERBATIM.contains(subcommand));
    !prints_content(command) || is_verbatim && !searches && !args.iter().any(reshapes)
}

fn has_short_option(args: &[&str], letters: &[char]) -> bool {
    args.iter()
        .any(|arg| arg.starts_with('-') && !arg.starts_with("--") && arg.contains(letters))
}

fn is_git(command: &Command) -> bool {
    command.program == "git"
}

/// As in `git show HEAD~9:.env`. Such a file may hold values that the workspace no longer has.
fn named_secret_files(command: &Command) -> impl Iterator<Item = PathBuf> {
    let names = command
        .args
        .iter()
        .flatten()
        .filter_map(|arg| arg.rsplit_once(':'));
    names
        .map(|(_, name)| PathBuf::from(name))
        .filter(|name| is_secret_name(name))
}

/// One of `files` that is in the index or in any commit. If git cannot tell, the first of them.
fn first_stored(
    work_tree: &Path,
    files: &[&Path],
    run: impl Fn(Process) -> Option<String>,
) -> Option<PathBuf> {
    const STAGED: &[&str] = &["ls-files", "-z"];
    const COMMITTED: &[&str] = &[
        "log",
        "--all",
        "--reflog",
        "--full-history",
        "-1",
        "--format=",
        "--name-only",
        "-z",
    ];
    let text = |path: &Path| path.to_string_lossy().into_owned();
    for query in [STAGED, COMMITTED] {
        let mut argv = vec![
            "git".into(),
            "--literal-pathspecs".into(),
            "-C".into(),
            text(work_tree),
        ];
        argv.extend(query.iter().chain(&["--"]).map(|word| String::from(*word)));
        argv.extend(files.iter().map(|file| text(file)));
        let Some(names) = run(Process::new(
            argv,
            SEARCH_TIMEOUT,
            "the search for secrets in git",
        )) else {
            return files.first().map(PathBuf::from);
        };
        if let Some(name) = names.split('\0').find(|name| !name.is_empty()) {
            return Some(work_tree.join(name));
        }
    }
    None
}
