//! Reads text that the operator supplies: a config, a recording or a prompt.

use std::io::{self, Read};
use std::path::Path;

use tollgate_kernel::Error;

const MAX_BYTES: u64 = 16 << 20;

/// The text of a file that the operator named.
pub(crate) fn read_text(path: &Path, what: &str) -> Result<String, Error> {
    let text = std::fs::File::open(path).and_then(read_bounded);
    text.map_err(|error| Error::new(format!("cannot read {what} {path:?}: {error}")))
}

/// All of `source` as text, without a byte-order mark.
pub(crate) fn read_bounded(source: impl Read) -> io::Result<String> {
    read_up_to(source, MAX_BYTES)
}

/// The same, with another limit.
pub(crate) fn read_up_to(source: impl Read, max_bytes: u64) -> io::Result<String> {
    let mut source = source.take(max_bytes + 1);
    let text = io::read_to_string(&mut source);
    if source.limit() == 0 {
        let message = format!("it is over the limit of {} MiB", max_bytes >> 20);
        return Err(io::Error::other(message));
    }
    match text {
        Ok(text) => Ok(tollgate_text::without_bom(&text).into()),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            Err(io::Error::other("it is not UTF-8 text; save it as UTF-8"))
        }
        Err(error) => Err(error),
    }
}
