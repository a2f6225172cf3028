//! Text encodings. UTF-16 with a byte-order mark is decoded, and any other bytes are taken as they
//! are.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use cap_std::fs::{File, FileExt};
use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use tollgate_kernel::Cancel;

/// Asking whether the call is cancelled costs a system call, so it is done once in this much text.
const BYTES_BETWEEN_CHECKS: usize = 256 << 10;

/// The text of a file. A read fails at binary data, and when the call is cancelled.
pub(crate) struct Text<'a> {
    decoder: DecodeReaderBytes<&'a File, Vec<u8>>,
    cancel: &'a Cancel,
    bytes_since_check: usize,
}

impl<'a> Text<'a> {
    /// Starts at byte `start` of the file.
    pub(crate) fn new(mut file: &'a File, start: u64, cancel: &'a Cancel) -> io::Result<Self> {
        let mut mark = [0; 2];
        file.read_at(&mut mark, 0)?;
        let encoding = utf16(&mark);
        file.seek(SeekFrom::Start(if encoding.is_some() {
            start - start % 2
        } else {
            start
        }))?;
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .bom_sniffing(false)
            .build(file);
        Ok(Self {
            decoder,
            cancel,
            bytes_since_check: 0,
        })
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes_since_check >= BYTES_BETWEEN_CHECKS {
            self.cancel.check().map_err(io::Error::other)?;
            self.bytes_since_check = 0;
        }
        let count = self.decoder.read(buffer)?;
        self.bytes_since_check += count;
        reject_binary(buffer.get(..count).unwrap_or_default())?;
        Ok(count)
    }
}

/// The kind of UTF-16 that a file with this start is in, if any.
pub(crate) fn utf16(start: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(start)
        .map(|(encoding, _)| encoding)
        .filter(|&encoding| encoding != UTF_8)
}

/// The text of a whole file. Unlike [`Text`], it fails where it could not be encoded again without
/// loss.
pub(crate) fn decode(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let text = match utf16(bytes).map(|encoding| encoding.decode_with_bom_removal(bytes)) {
        None => bytes.to_owned(),
        Some((text, false)) => text.into_owned().into_bytes(),
        Some((_, true)) => {
            return Err(io::Error::other(
                "its encoding is UTF-16, but it has malformed characters",
            ));
        }
    };
    reject_binary(&text).map(|()| text)
}

/// `text` in the encoding of the file that held `old`.
pub(crate) fn encode(text: Vec<u8>, old: &[u8]) -> Vec<u8> {
    let Some(encoding) = utf16(old) else {
        return text;
    };
    // encoding_rs follows the web's standard, which has no encoder for UTF-16.
    let to_bytes = if encoding == UTF_16BE {
        u16::to_be_bytes
    } else {
        u16::to_le_bytes
    };
    let text = String::from_utf8_lossy(&text);
    "\u{feff}"
        .encode_utf16()
        .chain(tollgate_text::without_bom(&text).encode_utf16())
        .flat_map(to_bytes)
        .collect()
}

pub(crate) fn is_binary(error: &io::Error) -> bool {
    error.kind() == ErrorKind::InvalidData
}

fn reject_binary(text: &[u8]) -> io::Result<()> {
    const MESSAGE: &str =
        "it is a binary file; if it is UTF-16 text, save it with a byte-order mark, or as UTF-8";
    match memchr::memchr(0, text) {
        Some(_) => Err(io::Error::new(ErrorKind::InvalidData, MESSAGE)),
        None => Ok(()),
    }
}
