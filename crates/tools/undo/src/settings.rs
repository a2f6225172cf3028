//! The `[undo]` section.

use std::num::NonZeroU64;

use serde::Deserialize;

/// The `[undo]` section.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// Whether checkpoints are taken. They are, unless it says no.
    pub enabled: Option<bool>,
    max_bytes: Option<NonZeroU64>,
    max_file_bytes: Option<NonZeroU64>,
    max_files: Option<NonZeroU64>,
}

impl Settings {
    /// What the store may hold, over all workspaces.
    pub(crate) fn max_bytes(&self) -> u64 {
        self.max_bytes.map_or(4 << 30, NonZeroU64::get)
    }

    /// A command may rewrite every file, and the store must then hold both versions.
    pub(crate) fn max_tree_bytes(&self) -> u64 {
        self.max_bytes() / 2
    }

    pub(crate) fn max_file_bytes(&self) -> u64 {
        self.max_file_bytes.map_or(1 << 30, NonZeroU64::get)
    }

    pub(crate) fn max_files(&self) -> u64 {
        self.max_files.map_or(1_000_000, NonZeroU64::get)
    }
}
