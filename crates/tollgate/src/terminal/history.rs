//! What was typed at the prompt, kept across runs.
#![cfg(feature = "interactive")]

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use tollgate_kernel::Redactor;

/// The first line. Each later one is an entry, as a JSON string.
const HEADER: &str = "{\"version\":1}\n";
const MAX_FILE_BYTES: usize = 512 << 10;
const MAX_ENTRY_BYTES: usize = 16 << 10;

pub(super) struct History {
    pub(super) path: PathBuf,
    pub(super) redactor: Arc<dyn Redactor>,
}

impl History {
    /// The entries, oldest first. A damaged line is passed over.
    pub(super) fn load(&self) -> io::Result<Vec<String>> {
        if !self.path.exists() {
            return Ok(Vec::new());
        }
        let (_, lines) = self.open()?;
        let entries = lines.lines().map(serde_json::from_str);
        Ok(entries.filter_map(Result::ok).collect())
    }

    /// Adds an entry, unless it is too long. When the file is full, its older half goes.
    pub(super) fn add(&self, entry: &str) -> io::Result<()> {
        self.redactor.update();
        let line = format!("{}\n", json!(self.redactor.redact(entry)));
        if line.len() > MAX_ENTRY_BYTES {
            return Ok(());
        }
        let (mut file, lines) = self.open()?;
        if lines.ends_with('\n') && HEADER.len() + lines.len() + line.len() <= MAX_FILE_BYTES {
            return file.write_all(line.as_bytes());
        }
        let mut kept = HEADER.to_owned();
        let mut left = lines.len();
        for old in lines.split_inclusive('\n') {
            if left <= MAX_FILE_BYTES / 2 && old.ends_with('\n') {
                kept.push_str(old);
            }
            left -= old.len();
        }
        file.set_len(0)?;
        file.write_all((kept + &line).as_bytes())
    }

    /// The file, locked against other chats, and its lines after the header.
    fn open(&self) -> io::Result<(File, String)> {
        if let Some(folder) = self.path.parent() {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(folder)?;
        }
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true).mode(0o600);
        let file = options.open(&self.path)?;
        file.lock()?;
        let mut bytes = Vec::new();
        (&file)
            .take(MAX_FILE_BYTES as u64)
            .read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        match text.strip_prefix(HEADER) {
            Some(lines) => Ok((file, lines.into())),
            None if text.is_empty() => Ok((file, String::new())),
            None => Err(io::Error::other(
                "it is damaged, or from a newer Tollgate; move it away to start a new one",
            )),
        }
    }
}
