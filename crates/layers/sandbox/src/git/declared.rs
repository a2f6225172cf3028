//! The changes to git's hooks and settings that a command line states openly.
//!
//! Each is both a question and, once the line is permitted, an approval. So nothing stays that was
//! not asked about.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tollgate_git::{Approvals, Guard, ProtectedFiles, is_harmless};
use tollgate_kernel::{Action, Effect, Reason};
use tollgate_paths::{Rules, judge_change};
use tollgate_shell_syntax::{Analysis, Certainty, Command, Named};

use crate::rules;

/// Programs that fill a folder which they are given. `mkdir .git/hooks` announces no hook.
const FILL_FOLDERS: [&str; 7] = ["chmod", "cp", "install", "ln", "mv", "rsync", "tar"];
/// The options of `git config` that are followed by a value.
const TAKE_A_VALUE: [&str; 4] = ["--type", "--default", "--comment", "--value"];

#[derive(Default)]
pub(crate) struct Declared {
    /// The settings that the line changes.
    keys: BTreeSet<String>,
    /// The paths that it changes, as the question names them.
    paths: BTreeSet<PathBuf>,
    pub(crate) approvals: Approvals,
}

impl Declared {
    pub(crate) fn by(effects: &[Effect], rules: &Rules, guard: &Guard) -> Self {
        let mut declared = Self::default();
        for line in effects
            .iter()
            .filter(|effect| effect.changes())
            .filter_map(Effect::detail::<Analysis>)
        {
            declared.add_settings(line);
            if line.paths.iter().any(|named| named.action != Action::Read) {
                declared.add_paths(line, rules, &guard.protected_files());
            }
        }
        declared
    }

    pub(crate) fn question(&self) -> Option<Reason> {
        if self.keys.is_empty() && self.paths.is_empty() {
            return None;
        }
        let keys: Vec<&str> = self.keys.iter().map(String::as_str).collect();
        let paths: Vec<&Path> = self.paths.iter().map(PathBuf::as_path).collect();
        Some(rules::git_change(&keys, &paths))
    }

    fn add_settings(&mut self, line: &Analysis) {
        for (key, value) in line
            .commands
            .iter()
            .filter_map(config_args)
            .filter_map(stored_setting)
        {
            // A computed value could be anything, so the key must be harmless even with one that
            // names a program.
            if !is_harmless(key, value.unwrap_or("ext::program")) {
                self.approvals.allow_setting(key, value);
                self.keys.insert(key.into());
            }
        }
    }

    fn add_paths(&mut self, line: &Analysis, rules: &Rules, protected: &ProtectedFiles) {
        let runs_git_config = line
            .commands
            .iter()
            .any(|command| config_args(command).is_some());
        for named in line
            .paths
            .iter()
            .filter(|named| named.action != Action::Read)
        {
            // `git config` counts as a write to the file, but a yes to it covers only its own
            // setting.
            if runs_git_config && named.path == ".git/config" {
                continue;
            }
            for path in locate(named, rules) {
                if protected.judge(&named.path, &path).is_none() {
                    continue;
                }
                let name = path.strip_prefix(rules.root()).unwrap_or(&path);
                self.paths.insert(name.into());
                self.approvals.allow_removal(&path);
                if is_filled(named, line) && !path.ends_with(".git") {
                    self.approvals.allow_folder(&path);
                } else {
                    self.approvals.allow_file(&path);
                }
            }
        }
    }
}

/// Where a path lies, and where it leads. The two differ for a link.
fn locate(named: &Named, rules: &Rules) -> Vec<PathBuf> {
    let (Ok(folder), Ok(path)) = (rules.expand(&named.folder), rules.expand(&named.path)) else {
        return Vec::new();
    };
    let written = rules.root().join(folder).join(path);
    // Another command could plant a link between the question and the launch, so a link must not
    // hide what is meant.
    let is_openly_gits = judge_change(&named.path, &written).is_some();
    if !is_openly_gits && written.ancestors().skip(1).any(Path::is_symlink) {
        return Vec::new();
    }
    let itself = written.parent().zip(written.file_name());
    let itself = itself.and_then(|(folder, name)| Some(rules.resolve(folder).ok()?.join(name)));
    let target = rules.resolve(&written).ok().filter(|_| is_openly_gits);
    itself.into_iter().chain(target).collect()
}

/// Whether the line says that it puts files in this folder, without naming each.
fn is_filled(named: &Named, line: &Analysis) -> bool {
    let fillers = line
        .commands
        .iter()
        .filter(|command| FILL_FOLDERS.contains(&command.program.as_str()));
    let mut args = fillers.flat_map(|command| command.args.iter().flatten());
    named.certainty == Certainty::Start || args.any(|arg| *arg == named.path)
}

/// The arguments of `git config`, unless it is told which file to write. That file is then among
/// the line's paths.
fn config_args(command: &Command) -> Option<&[Option<String>]> {
    let (subcommand, args) = command.args.split_first()?;
    let names_file = args
        .iter()
        .flatten()
        .any(|arg| arg.starts_with("-f") || arg.starts_with("--file"));
    let is_git = Path::new(&command.program).ends_with("git");
    (is_git && subcommand.as_deref() == Some("config") && !names_file).then_some(args)
}

/// The key and the value that `git config` would store. The value is `None` if it is computed.
fn stored_setting(args: &[Option<String>]) -> Option<(&str, Option<&str>)> {
    let mut args = args.iter().map(Option::as_deref);
    while let Some(word) = args.next() {
        match word? {
            "get" | "unset" | "rename-section" | "remove-section" | "--rename-section" => {
                return None;
            }
            option if option.starts_with("--get") || option.starts_with("--unset") => return None,
            option if TAKE_A_VALUE.contains(&option) => _ = args.next(),
            other if other == "set" || other.starts_with('-') => {}
            key => return Some((key, args.next()?)),
        }
    }
    None
}
