//! Writes an archive.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use tar::{Builder, Header};

use crate::format::{self, MAX_FILES, OPENING, Opening, STATE, TOTALS, Totals, VERSION};

/// A file up to this size is read whole first, so it may be rewritten meanwhile.
const MAX_HELD_BYTES: u64 = 4 << 20;

pub(crate) struct Packer<'a> {
    tar: Builder<GzEncoder<&'a mut dyn Write>>,
    paths: BTreeSet<PathBuf>,
    totals: Totals,
}

impl<'a> Packer<'a> {
    pub(crate) fn new(out: &'a mut dyn Write) -> io::Result<Self> {
        let mut packer = Self {
            tar: Builder::new(GzEncoder::new(out, Compression::fast())),
            paths: BTreeSet::new(),
            totals: Totals::default(),
        };
        packer.add_json(OPENING, &Opening { version: VERSION })?;
        Ok(packer)
    }

    /// Adds the first `length` bytes of `file`, unless there is a file at `path` already.
    pub(crate) fn add(&mut self, path: &Path, file: &File, length: u64) -> io::Result<()> {
        if !self.paths.insert(path.into()) {
            return Ok(());
        }
        if self.totals.files == MAX_FILES {
            return Err(io::Error::other(format!(
                "a backup holds at most {MAX_FILES} files"
            )));
        }
        let path = Path::new(STATE).join(path);
        let metadata = file.metadata()?;
        let header = |size| header(size, metadata.mode(), metadata.mtime().unsigned_abs());
        let mut content = file.take(length);
        if length <= MAX_HELD_BYTES {
            let mut bytes = Vec::new();
            let size = content.read_to_end(&mut bytes)? as u64;
            self.totals.add(size);
            return self.append(header(size), &path, &mut bytes.as_slice());
        }
        self.totals.add(length);
        self.append(header(length), &path, &mut content)?;
        if content.limit() > 0 {
            return Err(io::Error::other("it shrank while it was read; try again"));
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> io::Result<Totals> {
        let totals = self.totals;
        self.add_json(TOTALS, &totals)?;
        self.tar.into_inner()?.finish()?.flush()?;
        Ok(totals)
    }

    fn add_json(&mut self, name: &str, value: &impl Serialize) -> io::Result<()> {
        let bytes = serde_json::to_vec(value)?;
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        self.append(
            header(bytes.len() as u64, 0, now),
            name.as_ref(),
            &mut bytes.as_slice(),
        )
    }

    fn append(
        &mut self,
        mut header: Header,
        path: &Path,
        content: &mut dyn Read,
    ) -> io::Result<()> {
        self.tar.append_data(&mut header, path, content)
    }
}

fn header(size: u64, mode: u32, time: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(size);
    header.set_mode(format::private(mode));
    header.set_mtime(time);
    header.set_uid(0);
    header.set_gid(0);
    header
}
