//! The self-tests that have passed, so that a new process need not repeat one.
//!
//! The file holds a version, and then a digest of the circumstances of each pass. One that cannot
//! be read or written only costs another test.

use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::Backend;
use crate::host::Host;
use crate::os;

const FILE: &str = "sandbox-passes";
const HEADER: &str = "tollgate sandbox passes 1";
const MAX_PASSES: usize = 16;
const MAX_BYTES: u64 = 4096;

/// The record of one backend in the present circumstances.
pub(super) struct Pass {
    file: PathBuf,
    key: String,
}

impl Pass {
    /// `None` where the system does not say enough to tell when a pass is out of date.
    pub(super) fn of(host: &Host, backend: &dyn Backend, state: &Path) -> Option<Self> {
        let program = match backend.program() {
            Some(program) => identity(program)?,
            None => String::new(),
        };
        let parts = [
            os::circumstances(backend.program().is_some())?,
            identity(Path::new("/proc/self/exe"))?,
            rustix::process::geteuid().as_raw().to_string(),
            backend.configuration(host),
            program,
        ];
        let digest = Sha256::digest(parts.join("\0"));
        Some(Self {
            file: state.join(FILE),
            key: digest.iter().map(|byte| format!("{byte:02x}")).collect(),
        })
    }

    pub(super) fn is_recorded(&self) -> bool {
        self.keys().contains(&self.key)
    }

    pub(super) fn record(&self) {
        let mut keys = self.keys();
        keys.insert(0, self.key.clone());
        keys.truncate(MAX_PASSES);
        _ = self.write(&keys);
    }

    pub(super) fn forget(&self) {
        if self.is_recorded() {
            _ = std::fs::remove_file(&self.file);
        }
    }

    fn keys(&self) -> Vec<String> {
        let mut text = String::new();
        if let Ok(file) = std::fs::File::open(&self.file) {
            _ = file.take(MAX_BYTES).read_to_string(&mut text);
        }
        let mut lines = text.lines();
        match lines.next() {
            Some(HEADER) => lines.map(Into::into).collect(),
            _ => Vec::new(),
        }
    }

    fn write(&self, keys: &[String]) -> std::io::Result<()> {
        let mut new = tempfile::NamedTempFile::new_in(self.file.with_file_name(""))?;
        new.write_all(format!("{HEADER}\n{}\n", keys.join("\n")).as_bytes())?;
        new.persist(&self.file)?;
        Ok(())
    }
}

/// It differs after any change to the file. Nobody can set the time of the last change back.
fn identity(program: &Path) -> Option<String> {
    let found = program.metadata().ok()?;
    let place = (found.dev(), found.ino(), found.size());
    Some(format!(
        "{place:?} {} {}",
        found.ctime(),
        found.ctime_nsec()
    ))
}
