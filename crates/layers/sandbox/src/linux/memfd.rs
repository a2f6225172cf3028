//! Files that live in memory.

use std::fs::File;
use std::io::{self, Seek, Write};

use rustix::fs::{MemfdFlags, memfd_create};

/// A file with no name, ready to be read from its start.
pub(super) fn memory_file(content: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("tollgate", MemfdFlags::CLOEXEC)?);
    file.write_all(content)?;
    file.rewind()?;
    Ok(file)
}
