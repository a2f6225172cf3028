//! Keeps a writer in a mount namespace from making, moving or replacing what it must not touch.
//!
//! A mount can cover only what exists, and moves with the folder above it. So a missing path gets a
//! placeholder while the command runs, and each folder on the way becomes a mount, which cannot
//! move.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use tollgate_kernel::Error;

use crate::policy::view::{Access, View};

/// An empty folder of this odd mode is a placeholder, which the last command to use it removes.
const PLACEHOLDER: u32 = 0o1700;

#[derive(Default)]
pub(crate) struct Pins {
    /// Outermost first. A shared lock on each says that it is in use.
    placeholders: Vec<(PathBuf, File)>,
}

impl Pins {
    pub(crate) fn place(view: &mut View) -> Result<Self, Error> {
        let mut pins = Self::default();
        let exposed: Vec<PathBuf> = view
            .entries()
            .filter(|&(_, access)| access == Access::Hidden)
            .filter(|(path, _)| view.access_above(path) == Access::Write)
            .map(|(path, _)| path.to_owned())
            .collect();
        for path in exposed {
            pins.pin(view, &path)?;
        }
        Ok(pins)
    }

    fn pin(&mut self, view: &mut View, path: &Path) -> Result<(), Error> {
        let inside = |step: &&Path| view.access_above(step) == Access::Write;
        let way: Vec<&Path> = path.ancestors().take_while(inside).collect();
        for step in way.into_iter().rev() {
            if step.is_symlink() {
                // Nothing can be mounted on a link. Layer 5 has asked about those that were there
                // at the start.
                return match step == path {
                    true => Ok(()),
                    false => Err(Error::new(format!(
                        "{step:?} has become a link, so {path:?} cannot be kept hidden"
                    ))),
                };
            }
            let above = step.parent().unwrap_or(step);
            match self.hold(step) {
                Ok(()) if step == path => view.set(step, Access::Hidden),
                Ok(()) => view.set(step, Access::Write),
                // What we cannot make, a command could make only after changing what is above it.
                Err(_) if above.exists() && !step.exists() => {
                    view.set(above, Access::Read);
                    break;
                }
                Err(error) => return Err(Error::new(format!("cannot protect {path:?}: {error}"))),
            }
        }
        Ok(())
    }

    /// Sees that `path` exists until these pins are dropped.
    fn hold(&mut self, path: &Path) -> io::Result<()> {
        loop {
            match DirBuilder::new().mode(PLACEHOLDER).create(path) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ if path
                    .symlink_metadata()
                    .is_ok_and(|found| !is_placeholder(&found)) =>
                {
                    return Ok(());
                }
                _ => {}
            }
            // Another command may be removing it just now.
            match super::open(path, OFlags::DIRECTORY).map(File::from) {
                Ok(folder) => {
                    folder.lock_shared()?;
                    if folder.metadata()?.nlink() > 0 {
                        self.placeholders.push((path.to_owned(), folder));
                        return Ok(());
                    }
                }
                Err(rustix::io::Errno::NOENT) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}

fn is_placeholder(found: &std::fs::Metadata) -> bool {
    found.is_dir() && found.mode() & 0o1777 == PLACEHOLDER
}

impl Drop for Pins {
    fn drop(&mut self) {
        while let Some((path, folder)) = self.placeholders.pop() {
            if folder.try_lock().is_ok() {
                // This fails, rightly, if something has been put in it.
                _ = std::fs::remove_dir(path);
            }
        }
    }
}
