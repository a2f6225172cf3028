//! The least time between two firings, which neither a restart nor a new date resets.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_device::{Stamp, replace_file};
use tollgate_kernel::Error;

const VERSION: u64 = 1;

pub(crate) struct RateLimit {
    file: PathBuf,
    interval: Duration,
    fired: Option<Stamp>,
}

impl RateLimit {
    /// A record that cannot be read counts as a firing just now.
    pub(crate) fn open(folder: &Path, name: &str, interval: Duration) -> Result<Self, Error> {
        let file = folder.join(format!("{name}.json"));
        let fired = match std::fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            bytes => {
                let record: Value =
                    serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default();
                if record.get("version").and_then(Value::as_u64) > Some(VERSION) {
                    return Err(Error::new(format!(
                        "{file:?} is from a newer tollgate; use that, or remove the file"
                    )));
                }
                let stamp = record.get("fired").map(Stamp::deserialize);
                Some(stamp.and_then(Result::ok).unwrap_or_else(Stamp::now))
            }
        };
        Ok(Self {
            file,
            interval,
            fired,
        })
    }

    pub(crate) fn allows(&self) -> bool {
        let has_passed = |fired| Stamp::now().since(fired) >= self.interval;
        self.fired.as_ref().is_none_or(has_passed)
    }

    /// Counts a firing. If that cannot be stored, it still counts in this process.
    pub(crate) fn count(&mut self) -> Result<(), Error> {
        let record = json!({ "version": VERSION, "fired": self.fired.insert(Stamp::now()) });
        replace_file(&self.file, record.to_string().as_bytes(), true)
            .map_err(|error| Error::new(format!("cannot write {:?}: {error}", self.file)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const YEARS: Duration = Duration::from_secs(1 << 30);

    fn open_with(record: &str, interval: Duration) -> Result<RateLimit, Error> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("dry.json"), record).unwrap();
        RateLimit::open(folder.path(), "dry", interval)
    }

    #[test]
    fn a_firing_still_counts_in_the_next_process() {
        let folder = tempfile::tempdir().unwrap();
        let open = || RateLimit::open(folder.path(), "dry", YEARS).unwrap();
        assert!(open().allows());
        open().count().unwrap();
        assert!(!open().allows());
    }

    #[test]
    fn version_1_opens_a_damaged_record_counts_and_a_newer_one_is_refused() {
        // It is from an earlier boot, so all of this machine's uptime has passed.
        let fixture = include_str!("../tests/fixtures/fired-1.json");
        assert!(open_with(fixture, Duration::from_secs(1)).unwrap().allows());
        assert!(!open_with("{", YEARS).unwrap().allows());
        assert!(open_with(r#"{"version":2}"#, YEARS).is_err());
    }
}
