//! `file_read`.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use tollgate_kernel::Cancel;
use tollgate_text::Clip;

use crate::masked::{CONTEXT_BYTES, Masked};
use crate::masking::Masking;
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
) -> io::Result<String> {
    let file = Place::find(path)?.open_file()?;
    let metadata = file.metadata()?;
    let mask = masking.of(path, Some(&metadata));
    let mut masked = Masked::new(Text::new(&file, 0, cancel)?, &mask);
    let mut clip = Clip::new(max_bytes);
    let skipped = args.offset.unwrap_or(0).saturating_sub(1);
    if skipped == 0 && args.limit.is_none() {
        let end_bytes = (max_bytes / 2 + CONTEXT_BYTES) as u64;
        // In UTF-16, the tail and its context take up to twice the bytes.
        let tail = metadata.len().saturating_sub(end_bytes.saturating_mul(2));
        if mask.is_secret_file() || tail <= end_bytes.saturating_mul(2) {
            io::copy(&mut masked, &mut clip)?;
        } else {
            let head = io::copy(&mut masked.take(end_bytes), &mut clip)?;
            clip.skip(tail + CONTEXT_BYTES as u64 - head);
            io::copy(
                &mut Masked::from_middle(&file, tail, &mask, cancel)?,
                &mut clip,
            )?;
        }
        return Ok(clip.finish(ADVICE, masking.secrets));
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
        &mut clip,
    )?;
    let mut text = clip.finish(ADVICE, masking.secrets);
    if !masked.fill_buf()?.is_empty() {
        text.push_str(&format!(
            "[more lines follow, from offset {}]",
            skipped + given + 1
        ));
    }
    Ok(text)
}

/// Copies up to `wanted` lines in pieces, so that a line of any length costs no memory. Counts
/// their ends.
fn copy_lines(text: &mut impl BufRead, wanted: u64, clip: &mut Clip) -> io::Result<u64> {
    let mut count = 0;
    while count < wanted {
        let Some(piece) = text
            .fill_buf()?
            .split_inclusive(|&byte| byte == b'\n')
            .next()
        else {
            break;
        };
        clip.push(piece);
        count += u64::from(piece.ends_with(b"\n"));
        let used = piece.len();
        text.consume(used);
    }
    Ok(count)
}
