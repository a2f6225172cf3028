//! Decides which bytes of a file are hidden, under whatever name it is reached.

use std::ops::Range;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use cap_std::fs::{Metadata, MetadataExt as _};
use tollgate_secrets::{is_secret_name, secret_spans};
use tollgate_text::Secrets;

/// What is known about the workspace's secrets during one call.
pub(crate) struct Masking<'a> {
    pub(crate) secrets: &'a Secrets,
    root: &'a Path,
    aliases: Vec<Alias>,
}

/// A name such as `.env` for a file that also has another.
struct Alias {
    name: PathBuf,
    target: PathBuf,
    /// Its device and inode, if it has several hard links.
    inode: Option<(u64, u64)>,
}

/// Finds the secrets of one file.
pub(crate) struct Mask<'a> {
    pub(crate) secrets: &'a Secrets,
    /// Every name of the file, from the workspace.
    names: Vec<&'a Path>,
}

/// Why a byte is hidden, from the weakest reason to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hidden {
    No,
    /// It is part of a value that this process knows to be secret.
    ByValue,
    /// The file itself marks it as secret, so every later process will hide it too.
    ByFile,
}

impl<'a> Masking<'a> {
    pub(crate) fn new(root: &'a Path, secrets: &'a Secrets, secret_names: Vec<PathBuf>) -> Self {
        let mut masking = Self {
            secrets,
            root,
            aliases: Vec::new(),
        };
        for name in secret_names {
            let Ok(target) = name.canonicalize() else {
                continue;
            };
            let linked = target
                .metadata()
                .ok()
                .filter(|metadata| metadata.nlink() > 1);
            let inode = linked.map(|metadata| (metadata.dev(), metadata.ino()));
            if inode.is_some() || target != name {
                masking.aliases.push(Alias {
                    name,
                    target,
                    inode,
                });
            }
        }
        masking
    }

    /// Notes that `name` leads to `target`. No scan finds a name outside the workspace, or behind a
    /// linked folder.
    pub(crate) fn add_name(&mut self, name: PathBuf, target: &Path) {
        if name != target {
            self.aliases.push(Alias {
                name,
                target: target.to_owned(),
                inode: None,
            });
        }
    }

    /// The mask for the file at `path`, which has `metadata` if it exists.
    pub(crate) fn of<'b>(&'b self, path: &'b Path, metadata: Option<&Metadata>) -> Mask<'b> {
        let inode = metadata.map(|metadata| (metadata.dev(), metadata.ino()));
        let aliases = self
            .aliases
            .iter()
            .filter(|alias| alias.target == path || inode.is_some() && alias.inode == inode);
        let names = aliases.map(|alias| alias.name.as_path()).chain([path]);
        Mask {
            secrets: self.secrets,
            names: names
                .map(|name| name.strip_prefix(self.root).unwrap_or(name))
                .collect(),
        }
    }
}

impl Mask<'_> {
    /// Whether one of its names marks it as a file of secrets, which can only be masked whole.
    pub(crate) fn is_secret_file(&self) -> bool {
        self.names.iter().any(|name| is_secret_name(name))
    }

    /// The reason to hide each byte of `text`. Line ends are never hidden, so lines keep their
    /// numbers.
    pub(crate) fn hidden(&self, text: &[u8]) -> Vec<Hidden> {
        reasons(text, self.find(text))
    }

    /// The [`spans`] of `text`. Most text has none, and then no byte is looked at again.
    pub(crate) fn spans(&self, text: &[u8]) -> Vec<Range<usize>> {
        match self.find(text) {
            found if found.is_empty() => Vec::new(),
            found => spans(&reasons(text, found)),
        }
    }

    /// The secrets in `text`, the weakest reason first. They may overlap.
    fn find(&self, text: &[u8]) -> Vec<(Range<usize>, Hidden)> {
        let by_value = self
            .secrets
            .find(text)
            .into_iter()
            .map(|span| (span, Hidden::ByValue));
        let by_file = self
            .names
            .iter()
            .flat_map(|name| secret_spans(name, text))
            .map(|span| (span, Hidden::ByFile));
        by_value.chain(by_file).collect()
    }
}

fn reasons(text: &[u8], found: Vec<(Range<usize>, Hidden)>) -> Vec<Hidden> {
    let mut hidden = vec![Hidden::No; text.len()];
    for (span, reason) in found {
        for at in span.filter(|&at| !matches!(text.get(at), Some(b'\r' | b'\n'))) {
            if let Some(byte) = hidden.get_mut(at) {
                *byte = reason;
            }
        }
    }
    hidden
}

/// The stretches of hidden bytes, each of which is shown as one mark.
pub(crate) fn spans(hidden: &[Hidden]) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (at, _) in hidden
        .iter()
        .enumerate()
        .filter(|(_, reason)| **reason != Hidden::No)
    {
        match spans.last_mut() {
            Some(last) if last.end == at => last.end += 1,
            _ => spans.push(at..at + 1),
        }
    }
    spans
}
