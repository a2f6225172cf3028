//! Recognises an image by its content, and encodes it for a model.
//!
//! A provider refuses a whole request for one image that it cannot take, and the image stays in the
//! history. So what is too large or cut short is refused here. No pixel is decoded.
#![forbid(unsafe_code)]

use std::io::{self, Read};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};
use tollgate_kernel::Image;

/// The largest file. Its base64 takes 5 MB, which is Anthropic's limit for one image.
pub const MAX_BYTES: usize = 3_750_000;
/// The longest side. See <https://platform.claude.com/docs/en/build-with-claude/vision>.
pub const MAX_PIXELS: usize = 8000;
/// How much of a file [`is_image`] needs.
pub const START_BYTES: usize = 1024;

/// A PNG, JPEG, GIF or WebP file that is within the limits.
pub struct ImageFile {
    format: Format,
    size: imagesize::ImageSize,
    bytes: Vec<u8>,
}

/// Whether a file with this start is a PNG, JPEG, GIF or WebP image.
pub fn is_image(start: &[u8]) -> bool {
    Format::of(start).is_some()
}

impl ImageFile {
    /// Reads an image, and never much more than [`MAX_BYTES`]. An error's message starts with "it".
    pub fn read(file: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        let format = Format::of(&bytes)
            .ok_or_else(|| io::Error::other("it is not a PNG, JPEG, GIF or WebP image"))?;
        let refusal =
            |cause: &str| io::Error::other(format!("it is a {} image {cause}", format.name()));
        if bytes.len() > MAX_BYTES {
            return Err(refusal(&format!(
                "of over {MAX_BYTES} bytes, which a model does not take; make a smaller copy"
            )));
        }
        let size = imagesize::blob_size(&bytes)
            .ok()
            .filter(|size| size.width > 0 && size.height > 0 && format.has_its_end(&bytes))
            .ok_or_else(|| refusal("that is damaged or cut short; make it again"))?;
        if size.width.max(size.height) > MAX_PIXELS {
            return Err(refusal(&format!(
                "of {}x{} pixels, and a model takes at most {MAX_PIXELS} a side; make a smaller \
                 copy",
                size.width, size.height
            )));
        }
        Ok(Self {
            format,
            size,
            bytes,
        })
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// One line that identifies it, so that a receipt for the line also covers the image.
    pub fn describe(&self) -> String {
        format!(
            "{} image, {}x{} pixels, {} bytes, SHA-256 {}",
            self.format.name(),
            self.size.width,
            self.size.height,
            self.bytes.len(),
            hex::encode(Sha256::digest(&self.bytes))
        )
    }

    /// The image as a model is sent it.
    pub fn encode(&self) -> Image {
        Image {
            media_type: format!("image/{}", self.format.name().to_ascii_lowercase()),
            data: STANDARD.encode(&self.bytes),
        }
    }
}

#[derive(Clone, Copy)]
enum Format {
    Png,
    Jpeg,
    Gif,
    WebP,
}

impl Format {
    fn of(bytes: &[u8]) -> Option<Self> {
        let start = bytes.get(..START_BYTES).unwrap_or(bytes);
        let has = |at: usize, mark: &[u8]| start.get(at..at + mark.len()) == Some(mark);
        // Two of the signatures are plain letters, with which a text may start too.
        let is_binary = start.contains(&0);
        if has(0, b"\x89PNG\r\n\x1a\n") {
            Some(Self::Png)
        } else if has(0, b"\xff\xd8\xff") {
            Some(Self::Jpeg)
        } else if is_binary && (has(0, b"GIF87a") || has(0, b"GIF89a")) {
            Some(Self::Gif)
        } else if is_binary && has(0, b"RIFF") && has(8, b"WEBP") {
            Some(Self::WebP)
        } else {
            None
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Png => "PNG",
            Self::Jpeg => "JPEG",
            Self::Gif => "GIF",
            Self::WebP => "WebP",
        }
    }

    /// Other data may follow the end, as it does in many a phone's photos.
    fn has_its_end(self, bytes: &[u8]) -> bool {
        let last = |mark: &[u8]| bytes.windows(mark.len()).rposition(|found| found == mark);
        match self {
            Self::Png => last(b"IEND\xae\x42\x60\x82").is_some(),
            Self::Jpeg => last(b"\xff\xd9").is_some(),
            Self::Gif => last(b"\0;").is_some(),
            Self::WebP => bytes
                .get(4..)
                .and_then(<[u8]>::split_first_chunk)
                .is_some_and(|(length, rest)| u32::from_le_bytes(*length) as usize <= rest.len()),
        }
    }
}
