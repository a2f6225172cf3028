//! What a review reverted: the copies that it keeps, and its summary in words.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::disk::Node;

const MAX_NAMED_CHANGES: usize = 10;
/// How many reviews' copies are kept, and how much one review may keep.
const MAX_KEPT_REVIEWS: usize = 50;
const MAX_KEPT_BYTES: usize = 16 << 20;
/// What even an empty file takes on disk.
const BLOCK_BYTES: usize = 4096;

pub(crate) struct Report {
    root: PathBuf,
    /// Made when the first copy is kept.
    copies: PathBuf,
    kept_bytes: usize,
    changes: BTreeSet<String>,
    failures: BTreeSet<String>,
}

impl Report {
    /// Paths are shown from `root`, and copies go in a new folder under `backups`.
    pub(crate) fn new(root: &Path, backups: &Path) -> Self {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        Self {
            root: root.to_owned(),
            copies: backups.join(format!("{}.{:09}", now.as_secs(), now.subsec_nanos())),
            kept_bytes: 0,
            changes: BTreeSet::new(),
            failures: BTreeSet::new(),
        }
    }

    /// Keeps a copy, since the change may have been the user's own. A link is kept as a file that
    /// holds its target.
    pub(crate) fn back_up(&mut self, path: &Path, node: &Node) -> io::Result<()> {
        let bytes = match node {
            Node::File { bytes, .. } => bytes,
            Node::Link(target) => target.as_bytes(),
            Node::Opaque { .. } => return Err(ErrorKind::FileTooLarge.into()),
        };
        if self.kept_bytes + bytes.len() > MAX_KEPT_BYTES {
            return Err(ErrorKind::QuotaExceeded.into());
        }
        if self.kept_bytes == 0 {
            self.remove_oldest_copies();
        }
        let shown = self.shown(path);
        let copy = self.copies.join(shown.strip_prefix("/").unwrap_or(shown));
        fs::create_dir_all(copy.parent().unwrap_or(&self.copies))?;
        File::create_new(copy)?.write_all(bytes)?;
        self.kept_bytes += bytes.len().max(BLOCK_BYTES);
        Ok(())
    }

    fn remove_oldest_copies(&self) {
        let Some(Ok(entries)) = self.copies.parent().map(Path::read_dir) else {
            return;
        };
        let folders: BTreeSet<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        for folder in folders.iter().rev().skip(MAX_KEPT_REVIEWS - 1) {
            // One that stays only takes up space.
            _ = fs::remove_dir_all(folder);
        }
    }

    /// Enters a change, and how reverting it went.
    pub(crate) fn add(&mut self, what: String, path: &Path, outcome: io::Result<()>) {
        let change = format!("{what} {:?}", self.shown(path));
        match outcome {
            Ok(()) => self.changes.insert(change),
            Err(error) => self.failures.insert(format!("{change} ({error})")),
        };
    }

    fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// `None` if nothing had to be reverted.
    pub(crate) fn summary(&self) -> Option<String> {
        let mut parts = Vec::new();
        if !self.changes.is_empty() {
            let reason = "what git runs outside the sandbox may change only with approval";
            parts.push(format!(
                "{reason}, so this was reverted: {}",
                listed(&self.changes)
            ));
            parts.push("the command's other changes stay".into());
            let fix = "write the file with file_write, or run `git config KEY VALUE`";
            parts.push(format!("to ask for approval, {fix}"));
        }
        if self.kept_bytes > 0 {
            parts.push(format!(
                "if the user made that change meanwhile, there is a copy in {:?}",
                self.copies
            ));
        }
        if !self.failures.is_empty() {
            let advice =
                "the user must check this before running git, since it could not be fully reverted";
            parts.push(format!("{advice}: {}", listed(&self.failures)));
        }
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}

fn listed(items: &BTreeSet<String>) -> String {
    let named: Vec<&str> = items
        .iter()
        .take(MAX_NAMED_CHANGES)
        .map(String::as_str)
        .collect();
    match items.len() - named.len() {
        0 => named.join(", "),
        more => format!("{}, and {more} more", named.join(", ")),
    }
}
