//! The changes that a person was asked about and agreed to.

use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::config::Setting;

/// The changes to protected files that may stay. Paths are resolved.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Approvals {
    files: Vec<OsString>,
    folders: Vec<OsString>,
    removals: Vec<OsString>,
    settings: Vec<(String, Option<String>)>,
}

impl Approvals {
    /// Allows any change to one file.
    pub fn allow_file(&mut self, path: &Path) {
        self.files.push(path.into());
    }

    /// Allows any change beneath a folder.
    pub fn allow_folder(&mut self, path: &Path) {
        self.folders.push(path.into());
    }

    /// Allows a path, and all beneath it, to be removed.
    pub fn allow_removal(&mut self, path: &Path) {
        self.removals.push(path.into());
    }

    /// Allows a setting. Its value is `None` if it is computed when the command runs.
    pub fn allow_setting(&mut self, key: &str, value: Option<&str>) {
        self.settings.push((key.into(), value.map(Into::into)));
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.files.extend(other.files);
        self.folders.extend(other.folders);
        self.removals.extend(other.removals);
        self.settings.extend(other.settings);
    }

    pub(crate) fn cover_change(&self, path: &Path) -> bool {
        self.files.iter().any(|file| path == file)
            || self.folders.iter().any(|folder| path.starts_with(folder))
    }

    pub(crate) fn cover_removal(&self, path: &Path) -> bool {
        self.cover_change(path)
            || self
                .removals
                .iter()
                .any(|removed| path.starts_with(removed))
    }

    pub(crate) fn cover_setting(&self, setting: &Setting) -> bool {
        let key = setting.key();
        let mut values = self
            .settings
            .iter()
            .filter(|(allowed, _)| allowed.eq_ignore_ascii_case(&key));
        values.any(|(_, value)| value.as_ref().is_none_or(|value| *value == setting.text()))
    }
}
