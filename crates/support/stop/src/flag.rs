//! The file whose presence means that everything is stopped.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Change, make_folder};

/// What the file holds. It stops everything whatever it holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct StopFile {
    pub(crate) change: Change,
    /// Every folder that has such a file.
    pub(crate) folders: Vec<PathBuf>,
}

impl StopFile {
    /// Any other text in the file is taken as the name of whoever made it.
    pub(crate) fn read(folder: &Path) -> io::Result<Self> {
        let text = fs::read_to_string(path(folder))?;
        if let Ok(flag) = serde_json::from_str(&text) {
            return Ok(flag);
        }
        let made = path(folder).metadata()?.modified()?;
        Ok(Self {
            change: Change::found(text.trim(), made),
            folders: Vec::new(),
        })
    }

    pub(crate) fn write(&self, folder: &Path) -> io::Result<()> {
        make_folder(folder)?;
        let draft = folder.join(format!("stopped.{}", self.change.id));
        if self.write_through(&draft, folder).is_err() {
            // On a full disk the text may not fit, but an empty file still stops everything.
            _ = fs::remove_file(draft);
            File::options()
                .append(true)
                .create(true)
                .open(path(folder))?;
        }
        Ok(())
    }

    /// The file appears whole, so that nobody reads a stop without its author.
    fn write_through(&self, draft: &Path, folder: &Path) -> io::Result<()> {
        fs::write(draft, serde_json::to_vec(self)?)?;
        fs::rename(draft, path(folder))
    }
}

pub(crate) fn path(folder: &Path) -> PathBuf {
    folder.join("stopped")
}

pub(crate) fn exists(folder: &Path) -> bool {
    path(folder).symlink_metadata().is_ok()
}

/// False only if the file is known to be absent.
pub(crate) fn may_exist(folder: &Path) -> bool {
    let is_absence =
        |error: io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    !path(folder).symlink_metadata().is_err_and(is_absence)
}
