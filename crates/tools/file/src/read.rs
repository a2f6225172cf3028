//! `file_read`.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use cap_std::fs::{File, FileExt};
use tollgate_image::{ImageFile, START_BYTES, is_image};
use tollgate_kernel::{Cancel, Output};
use tollgate_text::Clip;

use crate::masked::{CONTEXT_BYTES, Masked};
use crate::masking::{Mask, Masking};
use crate::place::Place;
use crate::request;
use crate::text::Text;

const ADVICE: &str =
    "over files.max_output_bytes; read fewer lines with offset and limit, or use file_search";

pub(crate) fn read(
    path: &Path,
    args: &request::Read,
    max_bytes: usize,
    masking: &Masking<'_>,
    cancel: &Cancel,
) -> io::Result<Output> {
    let file = Place::find(path)?.open_file()?;
    let mask = masking.of(path, Some(&file.metadata()?));
    let mut start = [0; START_BYTES];
    let count = file.read_at(&mut start, 0)?;
    if is_image(start.get(..count).unwrap_or_default()) {
        return read_image(&file, &mask);
    }
    read_text(&file, args, max_bytes, &mask, cancel).map(Output::new)
}

fn read_image(file: &File, mask: &Mask<'_>) -> io::Result<Output> {
    let image = ImageFile::read(file)?;
    // No redaction looks into an image, so its first bytes must not carry a secret past them all.
    if mask.is_secret_file() || !mask.secrets.find(image.bytes()).is_empty() {
        return Err(io::Error::other(
            "it is an image whose name or bytes mark it as secret, and an image cannot be masked",
        ));
    }
    let mut output = Output::new(format!("[{}]", image.describe()));
    output.images.push(image.encode());
    Ok(output)
}

fn read_text(
    file: &File,
    args: &request::Read,
    max_bytes: usize,
    mask: &Mask<'_>,
    cancel: &Cancel,
) -> io::Result<String> {
    let is_numbered = args.line_numbers == Some(true);
    let mut masked = Masked::new(Text::new(file, 0, cancel)?, mask);
    let mut clip = Clip::new(max_bytes);
    let skipped = args.offset.unwrap_or(0).saturating_sub(1);
    if skipped == 0 && args.limit.is_none() && !is_numbered {
        let end_bytes = (max_bytes / 2 + CONTEXT_BYTES) as u64;
        // In UTF-16, the tail and its context take up to twice the bytes.
        let tail = file
            .metadata()?
            .len()
            .saturating_sub(end_bytes.saturating_mul(2));
        if mask.is_secret_file() || tail <= end_bytes.saturating_mul(2) {
            io::copy(&mut masked, &mut clip)?;
        } else {
            let head = io::copy(&mut masked.take(end_bytes), &mut clip)?;
            clip.skip(tail + CONTEXT_BYTES as u64 - head);
            io::copy(
                &mut Masked::from_middle(file, tail, mask, cancel)?,
                &mut clip,
            )?;
        }
        return Ok(clip.finish(ADVICE, mask.secrets));
    }
    let seen = masked.skip_lines(skipped)?;
    let mut masked = BufReader::new(masked);
    if skipped > 0 && masked.fill_buf()?.is_empty() {
        return Err(io::Error::other(format!(
            "it has {seen} lines, so the offset is past its end"
        )));
    }
    let given = copy_lines(
        &mut masked,
        args.limit.map_or(u64::MAX, u64::from),
        is_numbered.then_some(skipped + 1),
        &mut clip,
    )?;
    let mut text = clip.finish(ADVICE, mask.secrets);
    if !masked.fill_buf()?.is_empty() {
        text.push_str(&format!(
            "[more lines follow, from offset {}]",
            skipped + given + 1
        ));
    }
    Ok(text)
}

/// Copies up to `wanted` lines in pieces, so that a line of any length costs no memory. Counts
/// their ends. With a `first_number`, each line starts with its number and a tab.
fn copy_lines(
    text: &mut impl BufRead,
    wanted: u64,
    first_number: Option<u64>,
    clip: &mut Clip,
) -> io::Result<u64> {
    let mut count = 0;
    let mut at_line_start = true;
    while count < wanted {
        let Some(piece) = text
            .fill_buf()?
            .split_inclusive(|&byte| byte == b'\n')
            .next()
        else {
            break;
        };
        if let Some(first) = first_number.filter(|_| at_line_start) {
            clip.push(format!("{}\t", first + count).as_bytes());
        }
        clip.push(piece);
        at_line_start = piece.ends_with(b"\n");
        count += u64::from(at_line_start);
        let used = piece.len();
        text.consume(used);
    }
    Ok(count)
}
