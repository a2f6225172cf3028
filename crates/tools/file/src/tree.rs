//! A folder with all that is in it, as `file_delete` surveys and removes it.
//!
//! Both go through directory handles and follow no link, so a link inside is only itself removed.

use std::ffi::OsStr;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::io;
use std::path::Path;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata, MetadataExt};
use tollgate_kernel::Cancel;
use tollgate_paths::Rules;
use tollgate_text::{counted, visible_line};

use crate::place::Place;
use crate::snapshot;

/// Each level holds a folder open.
const MAX_DEPTH: usize = 100;
const MAX_LISTED: usize = 20;

pub(crate) struct Tree<'a> {
    pub(crate) place: &'a Place<'a>,
    pub(crate) path: &'a Path,
    pub(crate) rules: &'a Rules,
    pub(crate) cancel: &'a Cancel,
}

/// What a folder held at one time.
#[derive(Default)]
pub(crate) struct Survey {
    /// Changes whenever anything in it does.
    pub(crate) version: u64,
    total: Count,
    /// Its first entries, one a line.
    listing: String,
    /// How many entries it has, not counting those further down.
    entries: usize,
}

#[derive(Default)]
struct Count {
    files: u64,
    folders: u64,
    bytes: u64,
}

struct Entry<'a> {
    parent: &'a Dir,
    name: &'a OsStr,
    path: &'a Path,
    metadata: &'a Metadata,
}

type Visit<'a> = dyn FnMut(&Entry<'_>) -> io::Result<()> + 'a;

impl Tree<'_> {
    /// Looks at every entry, and fails at the first that may not be deleted.
    pub(crate) fn survey(&self, version_key: &RandomState) -> io::Result<Survey> {
        let mut survey = Survey::default();
        let mut hasher = version_key.build_hasher();
        let mut files_before = 0;
        self.walk(&mut |entry| {
            (entry.path, snapshot::stamp(entry.metadata)).hash(&mut hasher);
            if entry.path == self.path {
                return Ok(());
            }
            survey.total.add(entry.metadata);
            if entry.path.parent() == Some(self.path) {
                survey.list(entry, survey.total.files - files_before);
                files_before = survey.total.files;
            }
            Ok(())
        })?;
        survey.version = hasher.finish();
        Ok(survey)
    }

    pub(crate) fn remove(&self) -> io::Result<()> {
        let mut removed = 0;
        let walked = self.walk(&mut |entry| {
            if entry.metadata.is_dir() {
                entry.parent.remove_dir(entry.name)?;
            } else {
                entry.parent.remove_file(entry.name)?;
            }
            removed += 1;
            Ok(())
        });
        walked.map_err(|error| match removed {
            0 => error,
            _ => io::Error::other(format!(
                "{error}; {removed} entries were deleted before that"
            )),
        })
    }

    /// Visits each entry in order, and a folder after what it holds.
    fn walk(&self, visit: &mut Visit<'_>) -> io::Result<()> {
        let top = Entry {
            parent: &self.place.folder,
            name: self.place.name,
            path: self.path,
            metadata: &self.place.metadata()?,
        };
        self.walk_entry(&top, 0, visit)
    }

    fn walk_entry(&self, entry: &Entry<'_>, depth: usize, visit: &mut Visit<'_>) -> io::Result<()> {
        self.cancel.check().map_err(io::Error::other)?;
        let name = entry.path.strip_prefix(self.rules.root());
        let name = name.unwrap_or(entry.path);
        let named = |error: io::Error| io::Error::other(format!("{name:?}: {error}"));
        if self.rules.forbids(entry.path) || self.rules.anchors().any(|link| link == entry.path) {
            return Err(io::Error::other(
                "it holds a forbidden path or one of tollgate's own, so it must stay",
            ));
        }
        if entry.metadata.is_dir() {
            let (folder, names) = open(entry, depth).map_err(named)?;
            for name in names {
                let inner = Entry {
                    parent: &folder,
                    name: &name,
                    path: &entry.path.join(&name),
                    metadata: &folder.symlink_metadata(&name).map_err(named)?,
                };
                self.walk_entry(&inner, depth + 1, visit)?;
            }
        }
        visit(entry).map_err(named)
    }
}

/// Opens a folder that can be emptied, and lists it in order.
fn open(entry: &Entry<'_>, depth: usize) -> io::Result<(Dir, Vec<std::ffi::OsString>)> {
    if depth >= MAX_DEPTH {
        return Err(io::Error::other(format!(
            "it is {MAX_DEPTH} folders deep; delete it first"
        )));
    }
    let folder = entry.parent.open_dir_nofollow(entry.name)?;
    if folder.dir_metadata()?.dev() != entry.parent.dir_metadata()?.dev() {
        return Err(io::Error::other(
            "another file system is mounted there; unmount it first",
        ));
    }
    let names = folder.entries()?.map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    if !names.is_empty() && entry.metadata.permissions().readonly() {
        return Err(io::Error::other(
            "it is marked read-only; `chmod u+w` would allow changes",
        ));
    }
    names.sort_unstable();
    Ok((folder, names))
}

impl Survey {
    pub(crate) fn is_empty(&self) -> bool {
        self.entries == 0
    }

    /// Such as `3 files and 1 folder, 120 bytes`.
    pub(crate) fn summary(&self) -> String {
        format!(
            "{} and {}, {}",
            counted(self.total.files, "file"),
            counted(self.total.folders, "folder"),
            counted(self.total.bytes, "byte")
        )
    }

    /// What would go, for an approver.
    pub(crate) fn preview(&self) -> String {
        if self.is_empty() {
            return "[the folder is empty]".into();
        }
        let more = match self.entries.saturating_sub(MAX_LISTED) {
            0 => String::new(),
            more => format!("\n[and {more} more]"),
        };
        format!(
            "[the folder goes with all that is in it: {}]{}{more}",
            self.summary(),
            self.listing
        )
    }

    fn list(&mut self, entry: &Entry<'_>, files: u64) {
        self.entries += 1;
        if self.entries > MAX_LISTED {
            return;
        }
        let note = if entry.metadata.is_dir() {
            format!("/ ({})", counted(files, "file"))
        } else if entry.metadata.is_symlink() {
            " (only the link)".into()
        } else {
            String::new()
        };
        let name = visible_line(&entry.name.to_string_lossy());
        self.listing.push_str(&format!("\n-{name}{note}"));
    }
}

impl Count {
    fn add(&mut self, metadata: &Metadata) {
        if metadata.is_dir() {
            self.folders += 1;
        } else {
            self.files += 1;
            self.bytes = self.bytes.saturating_add(metadata.len());
        }
    }
}
