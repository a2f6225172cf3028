//! Which key and which file the audit log uses.

use std::path::{Path, PathBuf};

use tollgate_audit::{Control, Key, Log, Reader};
use tollgate_kernel::Error;
use tollgate_stop::Change;

use crate::Config;
use crate::config::{Purpose, places};

impl Config {
    /// The durable key, if one is configured or has been made.
    pub(crate) fn key(&self) -> Result<Option<Key>, Error> {
        let file = self.key_file()?;
        if self.sections.receipts.key_file.is_none() && file.symlink_metadata().is_err() {
            return Ok(None);
        }
        Key::load(&file).map(Some)
    }

    pub(crate) fn key_file(&self) -> Result<PathBuf, Error> {
        match &self.sections.receipts.key_file {
            Some(file) => Ok(self.locate(file)),
            None => default_key_file(),
        }
    }

    /// The key that calls are recorded with. The default one is made on first use; one that the
    /// config names must exist, since its absence means that it was lost.
    pub(super) fn recording_key(&self) -> Result<Option<Key>, Error> {
        let settings = &self.sections.receipts;
        match self.purpose {
            _ if settings.key_file.is_some() => self.key(),
            Purpose::Inspect => self.key(),
            Purpose::Embed if settings.audit_log.is_none() => Ok(None),
            Purpose::Run | Purpose::Embed => Key::load_or_create(&default_key_file()?).map(Some),
        }
    }

    /// The log that there is to read.
    pub(crate) fn audit_log(&self) -> Result<PathBuf, Error> {
        if let Some(file) = &self.sections.receipts.audit_log {
            return Ok(self.locate(file));
        }
        let own = self
            .key()
            .ok()
            .flatten()
            .map(|key| log_of(&key))
            .transpose()?;
        own.filter(|own| own.exists()).map_or_else(first_log, Ok)
    }

    /// The log that `key` writes. Two configs may share a state folder and not a key, and a log has
    /// only one key, so whichever comes second gets a file of its own.
    pub(crate) fn log(&self, key: &Key) -> Result<Log, Error> {
        let settings = &self.sections.receipts;
        let mut path = self.audit_log()?;
        if settings.audit_log.is_none() && path == first_log()? && self.is_taken(&path, key) {
            path = log_of(key)?;
        }
        Ok(Log::new(path, key).with_max_bytes(settings.audit_max_bytes.map(u64::from)))
    }

    /// Records stops and resumes.
    pub(crate) fn stop_recorder(
        &self,
    ) -> Result<impl Fn(&Change) -> Result<(), Error> + use<>, Error> {
        let log = self
            .recording_key()?
            .map(|key| self.log(&key))
            .transpose()?;
        Ok(move |change: &Change| {
            let Change {
                id,
                by,
                channel,
                time,
                ..
            } = change;
            let control = Control {
                id,
                verb: change.verb(),
                sender: by,
                channel,
                time: *time,
            };
            log.as_ref().map_or(Ok(()), |log| log.control(&control))
        })
    }

    /// Whether the log is another config's. Between two keys that were both chosen, that is a fault
    /// to report.
    fn is_taken(&self, log: &Path, key: &Key) -> bool {
        let Ok(reader) = Reader::open(log) else {
            return false;
        };
        if !reader.is_foreign_to(key) {
            return false;
        }
        let default_key = default_key_file().and_then(|file| Key::load(&file));
        self.sections.receipts.key_file.is_none()
            || default_key.is_ok_and(|key| !reader.is_foreign_to(&key))
    }
}

pub(crate) fn default_key_file() -> Result<PathBuf, Error> {
    Ok(places::state()?.join("receipts.key"))
}

fn first_log() -> Result<PathBuf, Error> {
    Ok(places::state()?.join("audit.jsonl"))
}

fn log_of(key: &Key) -> Result<PathBuf, Error> {
    Ok(places::state()?.join(format!("audit-{:.8}.jsonl", key.public())))
}
