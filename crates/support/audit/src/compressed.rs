//! Reads a log's file whether or not gzip has compressed it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;

use flate2::bufread::MultiGzDecoder;

const GZIP: &[u8] = b"\x1f\x8b";
/// These are named, so that an intact file is not called edited.
const OTHERS: [(&[u8], &str); 3] = [
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"\xfd7zXZ", "xz"),
    (b"BZh", "bzip2"),
];

pub(crate) fn is_gzip(file: &File) -> bool {
    let mut start = [0; GZIP.len()];
    file.read_exact_at(&mut start, 0).is_ok() && start == GZIP
}

/// The text of a file or a pipe, from where it stands.
pub(crate) fn text_of(file: &File) -> io::Result<Box<dyn Read + '_>> {
    let mut source = BufReader::new(file);
    let start = source.fill_buf()?;
    if let Some((_, program)) = OTHERS.iter().find(|(mark, _)| start.starts_with(mark)) {
        return Err(io::Error::other(format!(
            "only gzip is read, and it is compressed with {program}; unpack it with `{program} -d`"
        )));
    }
    if start.starts_with(GZIP) {
        return Ok(Box::new(Unpacked(MultiGzDecoder::new(source))));
    }
    Ok(Box::new(source))
}

struct Unpacked<R>(MultiGzDecoder<R>);

impl<R: BufRead> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(buffer)
            .map_err(|error| match error.raw_os_error() {
                Some(_) => error,
                None => {
                    io::Error::other(format!("its gzip data is damaged or cut short ({error})"))
                }
            })
    }
}
