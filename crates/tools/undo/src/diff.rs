//! Counts and shows changed lines. What is shown is masked first, as by the file tools.

use std::fmt::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use tollgate_kernel::{Error, Redactor};
use tollgate_secrets::{is_secret_name, mask, secret_spans};
use tollgate_text::{Secrets, visible_line};

use crate::api::is_in_git;
use crate::tree::{Change, Entry, Kind, shown};
use crate::{Checkpoints, Which, disk, history};

const MAX_TEXT_BYTES: u64 = 4 << 20;
/// Lines are counted for this many of a call's files, and this many bytes.
const MAX_COUNTED: usize = 1000;
const MAX_COUNTED_BYTES: u64 = 32 << 20;

impl Checkpoints {
    /// A checkpoint's unified diff, without secrets, and cut to about `max_bytes`.
    pub fn diff(&self, which: Which<'_>, max_bytes: usize) -> Result<String, Error> {
        let checkpoint = self.find(which)?;
        let changes = self.query(|connection| history::changes(connection, &checkpoint.id))?;
        let (in_git, changes): (Vec<_>, Vec<_>) = changes
            .into_iter()
            .partition(|change| is_in_git(&shown(&change.path)));
        let secrets = self.secrets_in(&changes);
        let mut text = String::new();
        let listed: std::collections::HashSet<_> = checkpoint
            .files
            .iter()
            .map(|file| file.path.as_str())
            .collect();
        for change in changes
            .iter()
            .filter(|change| listed.contains(&*shown(&change.path)))
        {
            text += &secrets.redact(&self.diff_of(change, &secrets));
            if text.len() > max_bytes {
                text.truncate(text.floor_char_boundary(max_bytes));
                let id = &checkpoint.id;
                _ = writeln!(
                    text,
                    "\n[cut at {max_bytes} bytes; see `tollgate changes {id}`]"
                );
                return Ok(text);
            }
        }
        if !in_git.is_empty() {
            _ = writeln!(text, "Git's own files changed too ({}).", in_git.len());
        }
        Ok(text)
    }

    pub(crate) fn count_lines(&self, changes: &mut [Change]) {
        let mut bytes = 0;
        let files = changes
            .iter_mut()
            .filter(|change| !is_in_git(&shown(&change.path)));
        for change in files.take(MAX_COUNTED) {
            let sizes = [change.old, change.new]
                .into_iter()
                .flatten()
                .map(|entry| entry.size);
            bytes += sizes.filter(|&size| size <= MAX_TEXT_BYTES).sum::<u64>();
            if bytes > MAX_COUNTED_BYTES {
                return;
            }
            if let Some((old, new)) = self.text(change.old).zip(self.text(change.new)) {
                change.lines = Some(tollgate_diff::count_lines(&old, &new));
            }
        }
    }

    fn diff_of(&self, change: &Change, secrets: &Secrets) -> String {
        let name = visible_line(&shown(&change.path));
        let label = |side: &str, entry: Option<Entry>| match entry {
            Some(_) => format!("{side}/{name}"),
            None => "/dev/null".into(),
        };
        let mut text = format!(
            "--- {}\n+++ {}\n",
            label("a", change.old),
            label("b", change.new)
        );
        if self
            .rules
            .forbids(&disk::under(self.rules.root(), &change.path))
        {
            return text + "[a forbidden path]\n";
        }
        let [was, is] = [change.old, change.new].map(describe);
        let Some((old, new)) = self.text(change.old).zip(self.text(change.new)) else {
            return text + &format!("[was {was}; is {is}]\n");
        };
        let form = |entry: Entry| (entry.kind, entry.mode);
        let is_reformed = change
            .old
            .zip(change.new)
            .is_some_and(|(a, b)| form(a) != form(b));
        let is_link = [change.old, change.new]
            .iter()
            .flatten()
            .any(|it| it.kind == Kind::Link);
        if is_reformed || is_link || old == new {
            _ = writeln!(text, "[was {was}; is {is}]");
        }
        let differs = old != new;
        let names = self.names_of(&change.path);
        let [old, new] = [old, new].map(|text| masked(&names, &text, secrets));
        if differs && old == new {
            return text + "[only a secret changed]\n";
        }
        text + &tollgate_diff::unified(&old, &new)
    }

    /// The runtime's secrets, and those of the secret files among these changes. A command may have
    /// moved such a value to a file whose name does not mark it.
    fn secrets_in(&self, changes: &[Change]) -> Secrets {
        let mut secrets = self.secrets.clone();
        secrets.update();
        for change in changes {
            let name = disk::under(Path::new(""), &change.path);
            if !is_secret_name(&name) {
                continue;
            }
            for text in [change.old, change.new]
                .into_iter()
                .filter_map(|it| self.text(it))
            {
                let values = secret_spans(&name, &text)
                    .into_iter()
                    .filter_map(|at| text.get(at));
                secrets.add(values.map(|value| String::from_utf8_lossy(value).into_owned()));
            }
        }
        secrets
    }

    /// A file's own name, and each name such as `.env` that is a link to it.
    fn names_of(&self, path: &[u8]) -> Vec<PathBuf> {
        use std::os::unix::fs::MetadataExt;
        let inode = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
        let own = inode(&disk::under(self.rules.root(), path));
        let mut names = self.scanner.secret_names();
        names.retain(|name| own.is_some() && inode(name) == own);
        names.push(disk::under(Path::new(""), path));
        names
    }

    /// `None` unless it is text of a moderate size, or nothing at all.
    fn text(&self, entry: Option<Entry>) -> Option<Vec<u8>> {
        let Some(entry) = entry else {
            return Some(Vec::new());
        };
        if !entry.has_content() || entry.size > MAX_TEXT_BYTES {
            return None;
        }
        self.store
            .read(entry.hash)
            .ok()
            .filter(|bytes| !bytes.contains(&0))
    }
}

fn masked(names: &[PathBuf], text: &[u8], secrets: &Secrets) -> String {
    let mut found = secrets.find(text);
    found.extend(names.iter().flat_map(|name| secret_spans(name, text)));
    found.sort_by_key(|span| span.start);
    let mut spans: Vec<Range<usize>> = Vec::new();
    for span in found {
        match spans.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => spans.push(span),
        }
    }
    String::from_utf8_lossy(&mask(text, &spans)).into_owned()
}

fn describe(entry: Option<Entry>) -> String {
    let Some(Entry {
        kind, mode, size, ..
    }) = entry
    else {
        return "absent".into();
    };
    match kind {
        Kind::File | Kind::Unsaved => format!("a file of {size} bytes, mode {mode:o}"),
        Kind::Link => "a link".into(),
        Kind::Folder | Kind::Closed => format!("a folder, mode {mode:o}"),
        Kind::LeftOut => "a folder that checkpoints leave out".into(),
        Kind::Special => "a socket, FIFO or device".into(),
        Kind::Unknown => "unknown".into(),
    }
}
