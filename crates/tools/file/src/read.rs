//! `file_read`.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use tollgate_kernel::{Cancel, Secrets};
use tollgate_text::Clip;

use crate::place::{self, Place, Watched};
use crate::request;

const ADVICE: &str = "over files.max_output_bytes; read fewer lines with offset and limit, or use file_search";

pub(crate) fn read(
    path: &Path,
    args: &request::Read,
    most: usize,
    secrets: &Secrets,
    cancel: &Cancel,
) -> io::Result<String> {
    let mut file = Watched(Place::find(path)?.open_file()?, cancel);
    let (mut clip, skipped) = (Clip::new(most), args.offset.unwrap_or(0).saturating_sub(1));
    if skipped == 0 && args.limit.is_none() {
        both_ends(&mut file, &mut clip, most as u64)?;
        return Ok(clip.finish(ADVICE, secrets));
    }
    let mut file = BufReader::with_capacity(64 << 10, file);
    let seen = lines(&mut file, skipped, &mut |_| {})?;
    if skipped > 0 && file.fill_buf()?.is_empty() {
        return Err(io::Error::other(format!("it has {seen} lines, so the offset is past its end")));
    }
    let given = lines(&mut file, args.limit.map_or(u64::MAX, u64::from), &mut |bytes| clip.push(bytes))?;
    let mut text = clip.finish(ADVICE, secrets);
    if !file.fill_buf()?.is_empty() {
        text.push_str(&format!("[more lines follow, from offset {}]", skipped + given + 1));
    }
    Ok(text)
}

/// Reads the head and the tail, and seeks past what could not be kept.
fn both_ends(file: &mut Watched<'_>, clip: &mut Clip, most: u64) -> io::Result<()> {
    let mut pour = |file: &mut Watched<'_>, skipped: u64| {
        let mut bytes = Vec::new();
        file.take(most.saturating_mul(2)).read_to_end(&mut bytes)?;
        if skipped > 0 {
            clip.skip(skipped);
        }
        clip.push(&bytes);
        place::text(&bytes).map(|()| bytes.len() as u64)
    };
    let head = pour(file, 0)?;
    let tail = file.0.metadata()?.len().saturating_sub(most).max(head);
    file.0.seek(SeekFrom::Start(tail))?;
    pour(file, tail - head).map(drop)
}

/// Hands up to `wanted` lines to `sink`, in pieces, so that a line of any length costs no memory. Counts them.
fn lines(file: &mut impl BufRead, wanted: u64, sink: &mut dyn FnMut(&[u8])) -> io::Result<u64> {
    let (mut count, mut open) = (0, false);
    while count < wanted {
        let buffer = file.fill_buf()?;
        let Some((piece, _)) =
            buffer.split_at_checked(memchr::memchr(b'\n', buffer).map_or(buffer.len(), |end| end + 1))
        else {
            break;
        };
        let Some(&last) = piece.last() else { break };
        place::text(piece)?;
        sink(piece);
        open = last != b'\n';
        count += u64::from(!open);
        let used = piece.len();
        file.consume(used);
    }
    Ok(count + u64::from(open))
}
