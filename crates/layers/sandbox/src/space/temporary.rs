//! A session's temporary folder, which is really two.
//!
//! A reader runs unasked, so what it leaves must not steer a writer, as a `node_modules` or a
//! `json.py` beside a script would. Readers therefore have a folder of their own, in which the
//! writers' entries show read-only. An entry moves to the writers' folder when a writer's line names
//! it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, FileType};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tollgate_kernel::Error;

use super::base::Base;
use super::mentions::Mentions;
use super::scratch::{self, Scratch};
use crate::host::Mode;
use crate::policy::view::View;

/// Each costs a mount. A reader sees any further entry only if its line names it.
const MAX_SHOWN: usize = 256;
/// Where `XDG_CACHE_HOME` leads. Each side has its own.
const CACHE: &str = ".cache";

/// What stands in a temporary folder for something that lies elsewhere.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Stub {
    /// To mount a folder on.
    Folder,
    /// To mount a file on.
    File,
    Link(PathBuf),
}

pub(crate) type Stubs = BTreeMap<OsString, Stub>;

/// How a backend shows the writers' entries to a reader.
#[derive(Clone, Copy)]
pub(crate) enum Showing<'a> {
    /// It mounts each read-only. It also needs these stubs, for mounts of its own.
    Mounts(&'a Stubs),
    /// It lets the reader read the writers' folder, to which links lead.
    Links,
    /// The same, and it needs these stubs for mounts of its own.
    LinksAndStubs(&'a Stubs),
}

impl<'a> Showing<'a> {
    fn own_stubs(self) -> Option<&'a Stubs> {
        match self {
            Self::Mounts(stubs) | Self::LinksAndStubs(stubs) => Some(stubs),
            Self::Links => None,
        }
    }
}

/// The temporary folder of one command. Keep it for as long as the command runs.
pub(crate) struct Temporary {
    folder: Arc<Scratch>,
    /// The writers' folder, if this is a reader's and there is one.
    writers: Option<Arc<Scratch>>,
    mounted: Vec<OsString>,
}

#[derive(Default)]
pub(super) struct Folders {
    writers: Option<Arc<Scratch>>,
    readers: Option<Arc<Scratch>>,
    /// What in the readers' folder is not their own.
    stubs: Stubs,
}

impl Temporary {
    /// The folder that the command writes, as this machine knows it.
    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The writers' folder, which a reader's links lead to.
    pub(crate) fn linked(&self) -> Option<&Path> {
        self.writers.as_deref().map(Scratch::path)
    }

    /// The names to mount on read-only, each with its source.
    pub(crate) fn mounts(&self) -> impl Iterator<Item = (&OsStr, PathBuf)> {
        let names = self.mounted.iter();
        names.filter_map(|name| Some((name.as_os_str(), self.linked()?.join(name))))
    }
}

impl Folders {
    pub(super) fn writers(&mut self, base: &Base) -> Result<Arc<Scratch>, Error> {
        get_or_make(&mut self.writers, base)
    }

    pub(super) fn prepare(
        &mut self,
        base: &Base,
        mode: Mode,
        argv: &[OsString],
        showing: Showing<'_>,
    ) -> Result<Temporary, Error> {
        let mentions = self.mentions(argv);
        match mode {
            Mode::Reader => self.for_reader(base, &mentions, showing),
            _ => self.for_writer(base, &mentions, showing),
        }
    }

    /// Whether `argv` names one of the writers' entries.
    pub(super) fn is_named_by(&self, argv: &[OsString]) -> bool {
        let mentions = self.mentions(argv);
        let mut entries = self.writers.iter().flat_map(|it| entries(it.path()));
        !mentions.is_empty() && entries.any(|(name, _)| mentions.names(&name))
    }

    fn mentions(&self, argv: &[OsString]) -> Mentions {
        let folders = self.readers.iter().chain(&self.writers);
        Mentions::new(argv, folders.map(|folder| folder.path()))
    }

    fn for_writer(
        &mut self,
        base: &Base,
        mentions: &Mentions,
        showing: Showing<'_>,
    ) -> Result<Temporary, Error> {
        let folder = self.writers(base)?;
        if let Some(stubs) = showing.own_stubs() {
            place_all(folder.path(), stubs)?;
        }
        if let Some(readers) = self.readers.as_ref().filter(|_| !mentions.is_empty()) {
            for (name, _) in entries(readers.path()) {
                let (old, new) = (readers.path().join(&name), folder.path().join(&name));
                let is_wanted = !self.stubs.contains_key(&name) && mentions.names(&name);
                // If it cannot be moved, the writer reports it missing.
                let is_moved =
                    is_wanted && new.symlink_metadata().is_err() && fs::rename(&old, &new).is_ok();
                // The line may name it by the readers' path.
                if is_moved && matches!(showing, Showing::Links) {
                    let link = Stub::Link(new);
                    _ = place(&old, &link);
                    self.stubs.insert(name, link);
                }
            }
        }
        Ok(Temporary {
            folder,
            writers: None,
            mounted: Vec::new(),
        })
    }

    fn for_reader(
        &mut self,
        base: &Base,
        mentions: &Mentions,
        showing: Showing<'_>,
    ) -> Result<Temporary, Error> {
        let writers = self.writers.clone().filter(|it| it.is_usable());
        let mut stubs = match &writers {
            Some(writers) => stubs_for(writers.path(), mentions, showing),
            None => Stubs::new(),
        };
        let mut mounted = Vec::new();
        if let Some(own) = showing.own_stubs() {
            let is_mounted = |(name, stub): &(&OsString, &Stub)| {
                !own.contains_key(*name) && !matches!(stub, Stub::Link(_))
            };
            mounted.extend(
                stubs
                    .iter()
                    .filter(is_mounted)
                    .map(|(name, _)| name.clone()),
            );
            stubs.extend(own.clone());
        }

        let is_in_use = self
            .readers
            .as_ref()
            .is_some_and(|it| Arc::strong_count(it) > 1);
        let is_mounting = showing.own_stubs().is_some();
        let folder = if is_in_use && is_mounting && stubs != self.stubs {
            // The reader that still runs could swap a link for a new stub before it is mounted on.
            Arc::new(base.scratch()?)
        } else {
            let folder = get_or_make(&mut self.readers, base)?;
            let earlier = std::mem::replace(&mut self.stubs, stubs.clone());
            for name in earlier.keys().filter(|name| !stubs.contains_key(*name)) {
                _ = scratch::remove(&folder.path().join(name));
            }
            folder
        };
        place_all(folder.path(), &stubs)?;
        Ok(Temporary {
            folder,
            writers,
            mounted,
        })
    }
}

/// What the private /tmp needs so that the view's paths under /tmp can be mounted in it.
pub(crate) fn stubs_in_tmp(view: &View) -> Stubs {
    let stub = |top: &Path| {
        let stub = match view.links.get(top) {
            Some(target) => Stub::Link(target.clone()),
            None if top.metadata().ok()?.is_dir() => Stub::Folder,
            None => Stub::File,
        };
        Some((top.file_name()?.to_owned(), stub))
    };
    view.tops_in_tmp().filter_map(stub).collect()
}

fn get_or_make(slot: &mut Option<Arc<Scratch>>, base: &Base) -> Result<Arc<Scratch>, Error> {
    let folder = match slot.take().filter(|folder| folder.is_usable()) {
        Some(folder) => folder,
        None => Arc::new(base.scratch()?),
    };
    Ok(Arc::clone(slot.insert(folder)))
}

/// Sockets and FIFOs get none, since they lead to a writer that still runs.
fn stubs_for(writers: &Path, mentions: &Mentions, showing: Showing<'_>) -> Stubs {
    let mut found: Vec<_> = entries(writers).collect();
    if found.len() > MAX_SHOWN {
        found.sort_by_cached_key(|(name, _)| (!mentions.names(name), name.clone()));
        found.truncate(MAX_SHOWN);
    }
    let stub = |(name, kind): (OsString, FileType)| {
        let path = writers.join(&name);
        let stub = match showing {
            _ if kind.is_symlink() => Stub::Link(path.read_link().ok()?),
            _ if !kind.is_dir() && !kind.is_file() => return None,
            Showing::Links | Showing::LinksAndStubs(_) => Stub::Link(path),
            Showing::Mounts(_) if kind.is_dir() => Stub::Folder,
            Showing::Mounts(_) => Stub::File,
        };
        Some((name, stub))
    };
    found.into_iter().filter_map(stub).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = (OsString, FileType)> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?)))
        .filter(|(name, _)| name != CACHE)
}

fn place_all(folder: &Path, stubs: &Stubs) -> Result<(), Error> {
    stubs.iter().try_for_each(|(name, stub)| {
        let path = folder.join(name);
        place(&path, stub).map_err(|error| Error::new(format!("cannot make {path:?}: {error}")))
    })
}

/// Replaces whatever else is there.
fn place(path: &Path, stub: &Stub) -> io::Result<()> {
    if let Ok(found) = path.symlink_metadata() {
        match stub {
            Stub::Folder if found.is_dir() => return Ok(()),
            Stub::File if found.is_file() => return Ok(()),
            Stub::Link(target) if path.read_link().is_ok_and(|it| it == *target) => return Ok(()),
            _ => scratch::remove(path)?,
        }
    }
    match stub {
        Stub::Folder => fs::create_dir(path),
        Stub::File => File::create_new(path).map(drop),
        Stub::Link(target) => std::os::unix::fs::symlink(target, path),
    }
}
