//! `run --image`.

use std::path::Path;

use tollgate_kernel::{Block, Error};

/// The person names the file, so it may lie outside the workspace. Somebody else may have made it.
#[cfg(any(feature = "openai", feature = "anthropic"))]
pub(super) fn read(path: &Path) -> Result<Block, Error> {
    use tollgate_kernel::{Content, Source};

    let image = std::fs::File::open(path)
        .and_then(tollgate_image::ImageFile::read)
        .map_err(|error| Error::new(format!("cannot use {path:?} for --image: {error}")))?;
    Ok(Block {
        content: Content::Image(image.encode()),
        source: Source::Outside,
    })
}

#[cfg(not(any(feature = "openai", feature = "anthropic")))]
pub(super) fn read(_: &Path) -> Result<Block, Error> {
    Err(crate::features::lacks("--image", "openai"))
}
