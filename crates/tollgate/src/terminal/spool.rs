//! Keeps every call of a turn for `run --json`, in bounded memory.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};

use serde_json::Value;
use tollgate_kernel::Record;

use crate::places;

const MAX_MEMORY_BYTES: usize = 256 << 10;

/// The items of a JSON array: the older ones in a file that has no name, and the rest in memory.
#[derive(Default)]
pub(super) struct Spool {
    file: Option<File>,
    /// How much of the file is good.
    stored: u64,
    /// After a failed write, all that follows stays in memory, so that no call is lost.
    has_failed: bool,
    recent: String,
}

impl Spool {
    pub(super) fn add(&mut self, record: &Record) {
        if self.stored > 0 || !self.recent.is_empty() {
            self.recent.push(',');
        }
        self.recent
            .push_str(&tollgate_report::reply(record).to_string());
        if self.recent.len() > MAX_MEMORY_BYTES && !self.has_failed {
            self.has_failed = self.store().is_err();
        }
    }

    /// Writes `report` as one line, with these calls in place of its own.
    pub(super) fn write(self, mut report: Value, output: &mut dyn Write) -> io::Result<()> {
        if let Value::Object(fields) = &mut report {
            fields.remove("calls");
        }
        let fields = report.to_string();
        let fields = fields.strip_suffix('}').unwrap_or(&fields);
        write!(output, "{fields},\"calls\":[")?;
        if let Some(mut file) = self.file {
            file.rewind()?;
            io::copy(&mut file.take(self.stored), output)?;
        }
        writeln!(output, "{}]}}", self.recent)
    }

    fn store(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(unnamed_file()?),
        };
        file.write_all(self.recent.as_bytes())?;
        self.stored += self.recent.len() as u64;
        self.recent.clear();
        Ok(())
    }
}

/// It is made in the state folder, since no tool can reach that, and `/tmp` is often memory.
fn unnamed_file() -> io::Result<File> {
    let folder = places::state().map_err(io::Error::other)?;
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder)?;
    let random = tollgate_system::random_id().map_err(io::Error::other)?;
    let path = folder.join(format!("calls-{random}"));
    let mut options = OpenOptions::new();
    options.read(true).write(true).create_new(true).mode(0o600);
    let file = options.open(&path)?;
    std::fs::remove_file(path)?;
    Ok(file)
}
