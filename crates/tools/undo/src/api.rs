//! What callers ask for and get back, with the words for a person.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;
use tollgate_kernel::Sender;
use tollgate_text::visible_line;

/// The most paths that a message names.
const MAX_NAMED: usize = 20;

/// Picks one of the workspace's checkpoints.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Which<'a> {
    /// The newest, whoever made it. If that is an undo which did only a part, undo goes on with it.
    Newest,
    /// The last turn of the session with this id that changed something. Undo passes over the turns
    /// that are undone already.
    Session(&'a str),
    /// The one with this id, whichever session it belongs to.
    Id(&'a str),
}

/// What one turn, one lone call or one undo changed.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Checkpoint {
    /// Names it to `changes` and `undo`.
    pub id: String,
    /// When it was taken, in milliseconds since 1970.
    pub time: u64,
    /// The session whose work it holds, or takes back.
    pub session: String,
    /// The turn of that session; 0 for a lone call or an undo.
    pub turn: u64,
    /// Its first call that changed something.
    pub title: String,
    /// The checkpoint that it takes back, if it is an undo.
    pub undoes: Option<String>,
    /// Whether all of it has been taken back.
    pub undone: bool,
    /// What changed, by path.
    pub files: Vec<FileChange>,
}

/// One changed path.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct FileChange {
    /// From the workspace. A byte that is not UTF-8 is written as `\xNN`.
    pub path: String,
    /// `added`, `modified` or `deleted`.
    pub change: &'static str,
    /// Lines added, if it is text and they were counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<u32>,
    /// Lines removed, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<u32>,
}

/// A request to take a checkpoint's changes back.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Undo<'a> {
    /// The checkpoint.
    pub which: Which<'a>,
    /// Who asks, for the audit log.
    pub by: &'a Sender,
    /// Only this file or folder. A relative path starts at the workspace.
    pub path: Option<PathBuf>,
    /// Also restores what has been edited since.
    pub force: bool,
}

impl<'a> Undo<'a> {
    /// All of a checkpoint, but for what has been edited since.
    pub fn new(which: Which<'a>, by: &'a Sender) -> Self {
        Self {
            which,
            by,
            path: None,
            force: false,
        }
    }
}

/// What an undo did. Its `Display` is the message for a person, in lines of plain text.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// The checkpoint that was taken back.
    pub undid: String,
    /// The undo's own checkpoint, if it changed anything. Undoing that brings the changes back.
    pub id: Option<String>,
    /// The paths that are as they were again.
    pub restored: Vec<String>,
    /// Those of them that are gone, since the checkpoint had added them.
    pub removed: BTreeSet<String>,
    /// The paths that are not as they were.
    pub left_alone: Vec<LeftAlone>,
    /// What else the person should know, such as the folders that the checkpoint left out.
    pub notes: Vec<String>,
}

/// A path that an undo did not restore.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LeftAlone {
    /// From the workspace.
    pub path: String,
    /// Why not.
    pub reason: String,
}

/// Why a checkpoint could not take a call back.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Uncovered {
    /// No checkpoints are taken.
    #[error("checkpoints are switched off (undo.enabled)")]
    Off,
    /// This effect is not a change to the workspace by a file tool or a confined process.
    #[error("{0} reaches beyond the workspace")]
    Beyond(String),
    /// There is too much to save. It holds the limit, with its setting.
    #[error("there is too much to checkpoint: over {0}")]
    TooLarge(String),
    /// This path is too large or cannot be read. It holds the cause too.
    #[error("a checkpoint cannot hold {0}")]
    Unsaved(String),
    /// The store or the workspace cannot be used.
    #[error("{0}")]
    Failed(String),
}

impl fmt::Display for Undone {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = vec![match self.restored.len() {
            0 if self.left_alone.is_empty() => format!("{} is undone already.", self.undid),
            0 => format!("Nothing of {} was restored.", self.undid),
            1 => format!("Undid {}: 1 path is as it was.", self.undid),
            count => format!("Undid {}: {count} paths are as they were.", self.undid),
        }];
        let (in_git, files): (Vec<_>, Vec<_>) =
            self.restored.iter().partition(|path| is_in_git(path));
        lines.extend(first(files.iter().map(|path| {
            if self.removed.contains(*path) {
                format!("restored: {path} (removed, as it was new)")
            } else {
                format!("restored: {path}")
            }
        })));
        if !in_git.is_empty() {
            lines.push(format!("restored: git's own files ({})", in_git.len()));
        }
        let left_alone = self.left_alone.iter();
        lines.extend(first(
            left_alone.map(|left| format!("left alone: {} ({})", left.path, left.reason)),
        ));
        lines.extend(self.notes.iter().cloned());
        if let Some(id) = &self.id {
            lines.push(format!("To take this undo back: tollgate undo {id}"));
        }
        let lines: Vec<_> = lines.iter().map(|line| visible_line(line)).collect();
        out.write_str(&lines.join("\n"))
    }
}

impl fmt::Display for FileChange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.change, visible_line(&self.path))?;
        match self.added.zip(self.removed) {
            Some((added, removed)) => write!(out, " (+{added} -{removed})"),
            None => Ok(()),
        }
    }
}

impl FileChange {
    /// Whether it lies in a `.git` folder.
    pub fn is_gits_own(&self) -> bool {
        is_in_git(&self.path)
    }
}

impl Checkpoint {
    /// A line for each of the first changed files, and one for all of git's own.
    pub fn lines(&self) -> Vec<String> {
        let (in_git, files): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|file| is_in_git(&file.path));
        let mut lines = first(files.iter().map(ToString::to_string));
        if !in_git.is_empty() {
            lines.push(format!("changed: git's own files ({})", in_git.len()));
        }
        lines
    }
}

pub(crate) fn is_in_git(path: &str) -> bool {
    path.split('/').any(|name| name == ".git")
}

/// The first of these lines, and a count of the rest.
pub(crate) fn first(lines: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let more = lines.len().saturating_sub(MAX_NAMED);
    let rest = (more > 0).then(|| format!("and {more} more"));
    lines.take(MAX_NAMED).chain(rest).collect()
}
