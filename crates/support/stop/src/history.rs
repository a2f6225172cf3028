//! The latest stops and resumes.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tollgate_kernel::{Sender, digest};
use tollgate_system::millis;

const NAME: &str = "stops.json";
const MAX_CHANGES: usize = 32;

/// One stop or resume.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// Tells it from every other.
    pub id: String,
    /// True for a stop, false for a resume.
    pub stopped: bool,
    /// True for a stop that was made while another was in force.
    pub repeated: bool,
    /// Who made it: `operator`, or `channel:user`.
    pub by: String,
    /// The channel that it came on.
    pub channel: String,
    /// When, in milliseconds since 1970.
    pub time: u64,
}

impl Change {
    pub(crate) fn now(stopped: bool, by: &Sender) -> Self {
        let now = SystemTime::now();
        let id = digest(format!("{now:?} {} {stopped}", std::process::id()));
        Self {
            id,
            stopped,
            repeated: false,
            by: by.identity(),
            channel: by.channel.clone(),
            time: millis(now),
        }
    }

    /// A stop of which only a name and the file's time are known.
    pub(crate) fn found(by: &str, made: SystemTime) -> Self {
        let by = if by.is_empty() { "unknown" } else { by };
        Self {
            id: digest(format!("{made:?}")),
            stopped: true,
            repeated: false,
            by: by.into(),
            channel: "file".into(),
            time: millis(made),
        }
    }

    /// `stop` or `resume`.
    pub fn verb(&self) -> &'static str {
        if self.stopped { "stop" } else { "resume" }
    }
}

pub(crate) fn path(folder: &Path) -> PathBuf {
    folder.join(NAME)
}

pub(crate) fn read(folder: &Path) -> Vec<Change> {
    let text = fs::read_to_string(path(folder)).unwrap_or_default();
    serde_json::from_str(&text).unwrap_or_default()
}

/// It takes no lock, since a stop must wait for nothing. Of two changes in one instant, only one
/// may be kept.
pub(crate) fn append(folder: &Path, change: &Change) -> io::Result<()> {
    let mut changes = read(folder);
    changes.push(change.clone());
    changes.drain(..changes.len().saturating_sub(MAX_CHANGES));
    let draft = folder.join(format!("{NAME}.{}", change.id));
    let written = fs::write(&draft, serde_json::to_vec(&changes)?)
        .and_then(|()| fs::rename(&draft, path(folder)));
    written.inspect_err(|_| _ = fs::remove_file(&draft))
}
