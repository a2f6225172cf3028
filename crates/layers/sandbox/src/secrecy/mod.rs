//! Keeps the workspace's secrets from readers, and out of what any command prints.

mod history;
mod index;
mod plain_diff;
mod work_trees;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tollgate_kernel::{Effect, Process, Reason, Request};
use tollgate_secrets::Scan;
use tollgate_shell_syntax::COMMAND;
use tollgate_text::Secrets;

use self::work_trees::by_work_tree;
use crate::host::{Host, Mode};
use crate::rules;

/// What a reader finds in place of a file.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Substitute {
    pub(crate) path: PathBuf,
    pub(crate) content: Arc<[u8]>,
    /// Whether the real file must stay closed, even where the substitute cannot be given.
    pub(crate) is_secret: bool,
}

/// What one command may not see or print.
pub(crate) struct Secrecy<'a> {
    host: &'a Host,
    secrets: &'a Secrets,
    mode: Mode,
    /// The secret files as the command starts.
    scan: Scan,
    is_plain_diff: bool,
}

impl<'a> Secrecy<'a> {
    /// Scans first, since a writer may move a secret file before it prints it.
    pub(crate) fn new(
        host: &'a Host,
        secrets: &'a Secrets,
        mode: Mode,
        effects: &[Effect],
    ) -> Self {
        Self {
            host,
            secrets,
            mode,
            scan: host.scanner.scan(),
            is_plain_diff: effects.iter().any(plain_diff::is_plain_diff),
        }
    }

    /// A writer gets none, so that a substitute is never staged, or copied over the real file.
    pub(crate) fn substitutes(&self, argv: &[OsString]) -> Vec<Substitute> {
        if self.mode != Mode::Reader {
            return Vec::new();
        }
        let mut substitutes = Vec::new();
        let compared = self.compared_by_git();
        for file in &self.scan.files {
            if compared.contains(&file.path.as_path())
                && plain_diff::is_redacted_by_line(file, self.secrets)
            {
                continue;
            }
            substitutes.push(Substitute {
                path: file.path.clone(),
                content: Arc::clone(&file.masked),
                is_secret: true,
            });
        }
        if argv
            .iter()
            .any(|word| word.to_string_lossy().contains("git"))
        {
            let forbidden = crate::git::forbidden_files(self.host);
            let unreadable = self
                .scan
                .files
                .iter()
                .map(|file| &file.path)
                .chain(&forbidden);
            let work_trees = by_work_tree(unreadable.map(PathBuf::as_path));
            substitutes.extend(
                work_trees
                    .iter()
                    .filter_map(|(work_tree, files)| index_substitute(work_tree, files)),
            );
        }
        substitutes
    }

    /// The changed secret files that a plain `git diff` has to read.
    fn compared_by_git(&self) -> Vec<&Path> {
        if !self.is_plain_diff {
            return Vec::new();
        }
        by_work_tree(self.scan.files.iter().map(|file| file.path.as_path()))
            .iter()
            .flat_map(|(work_tree, files)| index::changed(work_tree, files))
            .collect()
    }

    /// The folders that a reader must not enter, since they could not be searched for secret files.
    pub(crate) fn unsearched(&self) -> &[PathBuf] {
        if self.mode == Mode::Reader {
            &self.scan.unlisted
        } else {
            &[]
        }
    }

    /// What to redact, which includes the secrets that a writer has just made.
    pub(crate) fn current_secrets(&self) -> Secrets {
        let mut secrets = self.secrets.clone();
        if self.mode != Mode::Reader {
            self.host.scanner.scan();
            secrets.watch(self.host.scanner.parts());
        }
        secrets
    }

    /// Where `text` ends in what more output could make a secret.
    pub(crate) fn unfinished_secret(&self, text: &[u8]) -> Option<usize> {
        self.host.scanner.unfinished(text)
    }
}

fn index_substitute(work_tree: &Path, files: &[&Path]) -> Option<Substitute> {
    let path = index::locate(work_tree)?;
    let content = index::mark_unchanged(&path, work_tree, files)?.into();
    Some(Substitute {
        path,
        content,
        is_secret: false,
    })
}

/// Asks about a reader that could get a secret out of git in a form that redaction would miss.
pub(crate) fn judge_history(
    host: &Host,
    request: &Request<'_>,
    run: impl Fn(Process) -> Option<String>,
) -> Option<Reason> {
    let mut readers = request.effects_of(COMMAND).filter(|line| !line.changes());
    let file = readers.find_map(|line| history::exposed_file(host, line, &run))?;
    let name = file.strip_prefix(host.rules.root()).unwrap_or(&file);
    Some(rules::secret_in_history(name))
}

pub(crate) fn judge(host: &Host, request: &Request<'_>, effect: &Effect) -> Option<Reason> {
    match Mode::of(effect) {
        Mode::Reader if host.scanner.is_truncated() => {
            Some(rules::workspace_unsearched(host.rules.root()))
        }
        Mode::Writer if holds_mark(effect) && has_redacted(host, request) => {
            Some(rules::redaction_mark(&effect.target))
        }
        _ => None,
    }
}

fn holds_mark(effect: &Effect) -> bool {
    effect
        .detail::<Process>()
        .is_some_and(|process| process.argv.iter().any(|word| word.contains(Secrets::MARK)))
}

/// Whether the model can have been shown the mark in place of a secret.
fn has_redacted(host: &Host, request: &Request<'_>) -> bool {
    let was_shown = request
        .session
        .records()
        .any(|record| record.value.contains(Secrets::MARK));
    was_shown || !host.scanner.scan().files.is_empty()
}
