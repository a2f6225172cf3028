//! The workspace at one moment, how it is stored, and how two moments differ.

use std::fmt::Write;
use std::sync::Arc;

pub(crate) type Hash = [u8; 32];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File = 0,
    Link = 1,
    Folder = 2,
    /// A folder that a tool can make again.
    LeftOut = 3,
    /// A folder that could not be read, or lay beyond a limit.
    Closed = 4,
    /// A file that could not be read, or lay beyond a limit.
    Unsaved = 5,
    /// A socket, a FIFO or a device.
    Special = 6,
    /// What a killed call left here is not known, since it has been changed again.
    Unknown = 7,
}

/// What lies at a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) kind: Kind,
    pub(crate) mode: u32,
    pub(crate) size: u64,
    pub(crate) hash: Hash,
}

/// While this stays the same, a file need not be read again. The default matches no file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) inode: u64,
    pub(crate) modified: i64,
    pub(crate) changed: i64,
}

#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) name: Vec<u8>,
    pub(crate) entry: Entry,
    pub(crate) stamp: Stamp,
    pub(crate) folder: Option<Arc<Folder>>,
}

/// A folder's nodes, sorted by name. An unchanged folder is shared between trees.
#[derive(Debug, Default)]
pub(crate) struct Folder {
    pub(crate) nodes: Vec<Node>,
    pub(crate) hash: Hash,
}

/// One path's difference between two moments.
#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub(crate) path: Vec<u8>,
    pub(crate) old: Option<Entry>,
    pub(crate) new: Option<Entry>,
    /// Whether someone else changed it between two calls of the turn.
    pub(crate) edited: bool,
    /// Lines added and removed.
    pub(crate) lines: Option<(u32, u32)>,
}

impl Entry {
    pub(crate) fn empty(kind: Kind, mode: u32) -> Self {
        Self {
            kind,
            mode,
            size: 0,
            hash: Hash::default(),
        }
    }

    pub(crate) fn is_folder(self) -> bool {
        matches!(self.kind, Kind::Folder | Kind::LeftOut | Kind::Closed)
    }

    /// Whether the store holds its bytes.
    pub(crate) fn has_content(self) -> bool {
        matches!(self.kind, Kind::File | Kind::Link)
    }

    pub(crate) fn encode(self, out: &mut Vec<u8>) {
        out.push(self.kind as u8);
        out.extend(self.mode.to_le_bytes());
        out.extend(self.size.to_le_bytes());
        out.extend(self.hash);
    }

    pub(crate) fn decode(input: &mut &[u8]) -> Option<Self> {
        use Kind::{Closed, File, Folder, LeftOut, Link, Special, Unknown, Unsaved};
        let kinds = [
            File, Link, Folder, LeftOut, Closed, Unsaved, Special, Unknown,
        ];
        Some(Self {
            kind: *kinds.get(usize::from(u8::from_le_bytes(take(input)?)))?,
            mode: u32::from_le_bytes(take(input)?),
            size: u64::from_le_bytes(take(input)?),
            hash: take(input)?,
        })
    }
}

/// Whether two entries are the same, apart from what folders hold.
pub(crate) fn same(one: Option<Entry>, other: Option<Entry>) -> bool {
    match one.zip(other) {
        Some((one, other)) if one.is_folder() && other.is_folder() => one.mode == other.mode,
        _ => one == other,
    }
}

impl Node {
    pub(crate) fn is_identical(&self, other: &Self) -> bool {
        let contents = |node: &Self| node.folder.as_ref().map(|folder| folder.hash);
        self.stamp == other.stamp
            && self.entry == other.entry
            && self.name == other.name
            && contents(self) == contents(other)
    }
}

impl Folder {
    pub(crate) fn get(&self, name: &[u8]) -> Option<&Node> {
        let at = self
            .nodes
            .binary_search_by(|node| node.name.as_slice().cmp(name));
        self.nodes.get(at.ok()?)
    }

    /// The same for a name that is probably at `position`, as in a folder that has not changed.
    pub(crate) fn get_near(&self, position: usize, name: &[u8]) -> Option<&Node> {
        let likely = self.nodes.get(position).filter(|node| node.name == name);
        likely.or_else(|| self.get(name))
    }

    pub(crate) fn find(&self, path: &[u8]) -> Option<&Node> {
        match split(path) {
            ([], name) => self.get(name),
            (parent, name) => self.find(parent)?.folder.as_ref()?.get(name),
        }
    }

    /// In a listing, a folder's entry holds the hash of that folder's own listing.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.nodes.len() * 96);
        for node in &self.nodes {
            out.extend(&node.name);
            out.push(0);
            let hash = node
                .folder
                .as_ref()
                .map_or(node.entry.hash, |folder| folder.hash);
            Entry { hash, ..node.entry }.encode(&mut out);
            out.extend(node.stamp.inode.to_le_bytes());
            out.extend(node.stamp.modified.to_le_bytes());
            out.extend(node.stamp.changed.to_le_bytes());
        }
        out
    }

    /// Reads a tree, whose listings `read` gives. `None` if one is missing or damaged.
    pub(crate) fn decode(
        hash: Hash,
        read: &mut dyn FnMut(Hash) -> Option<Vec<u8>>,
    ) -> Option<Arc<Self>> {
        let bytes = read(hash)?;
        let mut input = bytes.as_slice();
        let mut nodes = Vec::new();
        while !input.is_empty() {
            let (name, rest) = input.split_at_checked(input.iter().position(|&byte| byte == 0)?)?;
            input = rest.get(1..)?;
            let mut entry = Entry::decode(&mut input)?;
            let stamp = Stamp {
                inode: u64::from_le_bytes(take(&mut input)?),
                modified: i64::from_le_bytes(take(&mut input)?),
                changed: i64::from_le_bytes(take(&mut input)?),
            };
            let folder = match entry.kind {
                Kind::Folder => Some(Self::decode(std::mem::take(&mut entry.hash), read)?),
                _ => None,
            };
            nodes.push(Node {
                name: name.to_vec(),
                entry,
                stamp,
                folder,
            });
        }
        Some(Arc::new(Self { nodes, hash }))
    }
}

/// The changes from one tree to another, sorted by path.
pub(crate) fn compare(old: &Folder, new: &Folder) -> Vec<Change> {
    let mut changes = Vec::new();
    compare_folders(b"", old, new, &mut changes);
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    changes
}

fn compare_folders(path: &[u8], old: &Folder, new: &Folder, changes: &mut Vec<Change>) {
    if old.hash == new.hash {
        return;
    }
    let empty = Folder::default();
    let added = new
        .nodes
        .iter()
        .filter(|node| old.get(&node.name).is_none());
    for node in old.nodes.iter().chain(added) {
        let path = join(path, &node.name);
        let nodes = [old.get(&node.name), new.get(&node.name)];
        let [old, new] = nodes.map(|node| node.map(|node| node.entry));
        // What an unread folder holds now may have been there before, so it is not called new.
        if !old.is_some_and(|old| matches!(old.kind, Kind::LeftOut | Kind::Closed)) {
            let [old, new] = nodes.map(|node| node.and_then(|node| node.folder.as_deref()));
            compare_folders(&path, old.unwrap_or(&empty), new.unwrap_or(&empty), changes);
        }
        if !same(old, new) {
            changes.push(Change {
                path,
                old,
                new,
                edited: false,
                lines: None,
            });
        }
    }
}

pub(crate) fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    if folder.is_empty() {
        name.to_vec()
    } else {
        [folder, b"/", name].concat()
    }
}

/// A path's folder, which is empty for the workspace, and its name.
pub(crate) fn split(path: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = path.rsplitn(2, |&byte| byte == b'/');
    let name = parts.next().unwrap_or_default();
    (parts.next().unwrap_or_default(), name)
}

/// Whether `path` is `folder` or lies in it.
pub(crate) fn is_within(path: &[u8], folder: &[u8]) -> bool {
    folder.is_empty() || matches!(path.strip_prefix(folder), Some([] | [b'/', ..]))
}

/// A path as text, with `\xNN` for each byte that is not UTF-8.
pub(crate) fn shown(path: &[u8]) -> String {
    let mut text = String::new();
    for chunk in path.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

fn take<const N: usize>(input: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = input.split_first_chunk()?;
    *input = rest;
    Some(*taken)
}
