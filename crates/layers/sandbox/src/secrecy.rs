//! Keeps the workspace's secrets from readers, and out of what any command prints.

use tollgate_kernel::{Effect, Process, Request, Secrets, Verdict};
use tollgate_paths::MAX_FOLDERS;
use tollgate_secrets::{Scan, Scanner};

use crate::host::{Host, Mode};

/// What one command may not see or print.
pub(crate) struct Secrecy<'a> {
    scanner: &'a Scanner,
    secrets: &'a Secrets,
    mode: Mode,
    /// The secret files as the command starts.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only a backend hides them"))]
    pub(crate) scan: Scan,
}

impl<'a> Secrecy<'a> {
    /// Scans first, since a writer may move a secret file before it prints it.
    pub(crate) fn new(host: &'a Host, secrets: &'a Secrets, mode: Mode) -> Self {
        Self { scanner: &host.scanner, secrets, mode, scan: host.scanner.scan() }
    }

    /// What to redact, which includes the secrets that a writer has just made.
    pub(crate) fn after_run(&self) -> Secrets {
        if self.mode != Mode::Reader {
            self.scanner.scan();
        }
        self.secrets.clone()
    }
}

pub(crate) fn judge(host: &Host, request: &Request<'_>, effect: &Effect) -> Verdict {
    match Mode::of(effect) {
        Mode::Reader if host.scanner.is_truncated() => Verdict::Ask(format!(
            "the workspace has over {MAX_FOLDERS} folders, too many to search for secret files, so this command may \
             read one; choose a smaller folder (workspace.root)"
        )),
        Mode::Writer if holds_mark(effect) && has_redacted(host, request) => Verdict::Block(format!(
            "the command holds {}, which stands for a secret, and could write it over the real value; change the \
             other lines with file_edit, which keeps that value",
            Secrets::MARK
        )),
        _ => Verdict::Pass,
    }
}

fn holds_mark(effect: &Effect) -> bool {
    effect.detail::<Process>().is_some_and(|process| process.argv.iter().any(|word| word.contains(Secrets::MARK)))
}

/// Whether the model can have been shown the mark in place of a secret.
fn has_redacted(host: &Host, request: &Request<'_>) -> bool {
    let was_shown = request.session.ledger.iter().any(|record| record.value.contains(Secrets::MARK));
    was_shown || !host.scanner.scan().files.is_empty()
}
