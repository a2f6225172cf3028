//! Takes tool output out of a history. The ledger keeps it.

use serde_json::Value;
use tollgate_kernel::{Block, Content, Message, Source};

use crate::size;

/// A block this small stays, such as a receipt or a short error.
const SMALL_BYTES: usize = 160;
/// A result is never cut to less than this.
const MIN_RESULT_BYTES: usize = 256;
const CLEARED: &str = "[old output was cleared to save room]";
const CUT: &str = "[the rest was left out to fit the context; ask for less at a time]";

/// Puts a short notice in place of each long result. Returns whether there was one.
pub(crate) fn clear<'a>(messages: impl Iterator<Item = &'a mut Message>) -> bool {
    let mut has_cleared = false;
    for result in results(messages) {
        let blocks = result.len();
        result.retain(is_small);
        if result.len() < blocks {
            result.insert(0, Block::text(CLEARED, Source::Runtime));
            has_cleared = true;
        }
    }
    has_cleared
}

/// Takes about `excess` bytes from the longest results, and then from the model's own long texts
/// and arguments. Returns whether anything went.
pub(crate) fn shorten(messages: &mut [Message], excess: usize) -> bool {
    if excess == 0 {
        return false;
    }
    let before = size::of_messages(messages);
    let goal = before.saturating_sub(excess);
    let sizes = results(messages.iter_mut()).map(|result| size::of_blocks(result));
    let share = share(sizes.collect(), excess).max(MIN_RESULT_BYTES);
    for result in results(messages.iter_mut()) {
        cut_result(result, share);
    }
    if size::of_messages(messages) > goal {
        for message in messages.iter_mut() {
            cut_reply(message, MIN_RESULT_BYTES.max(goal / 8));
        }
    }
    size::of_messages(messages) < before
}

pub(crate) fn results<'a>(
    messages: impl Iterator<Item = &'a mut Message>,
) -> impl Iterator<Item = &'a mut Vec<Block>> {
    let exchanges = messages.flat_map(|message| match message {
        Message::Assistant { exchanges, .. } => exchanges.as_mut_slice(),
        _ => &mut [],
    });
    exchanges.map(|exchange| &mut exchange.result)
}

/// Cuts `text` to `bytes`, and says so in it.
pub(crate) fn cut_text(text: &mut String, bytes: usize) {
    const MARK: &str = "[…cut to fit the context]";
    const MAX_VALUE_BYTES: usize = 128;
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes.saturating_sub(MARK.len())));
        // The start of an address or a number would pass for another one.
        let is_part = |letter: char| letter.is_ascii_graphic();
        let whole = text.trim_end_matches(is_part).len();
        if text.len() - whole <= MAX_VALUE_BYTES {
            text.truncate(whole);
        }
        text.push_str(MARK);
    }
}

fn is_small(block: &Block) -> bool {
    size::of_block(block) <= SMALL_BYTES
}

/// The size to cut each result to. What the short ones do not need goes to the long ones.
fn share(mut sizes: Vec<usize>, excess: usize) -> usize {
    sizes.sort_unstable();
    let mut room = sizes.iter().sum::<usize>().saturating_sub(excess);
    for (index, &size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index);
        if size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

fn cut_result(result: &mut Vec<Block>, share: usize) {
    if size::of_blocks(result) <= share {
        return;
    }
    let notice = Block::text(CUT, Source::Runtime);
    result.retain(|block| *block != notice);
    let stays = |block: &Block| block.source == Source::Runtime && is_small(block);
    let staying = result.iter().filter(|block| stays(block));
    let mut room = share.saturating_sub(CUT.len() + staying.map(size::of_block).sum::<usize>());
    result.retain_mut(|block| {
        if stays(block) {
            return true;
        }
        if let Content::Text(text) = &mut block.content {
            text.truncate(text.floor_char_boundary(room));
        }
        let bytes = size::of_block(block);
        let fits = (1..=room).contains(&bytes);
        room -= if fits { bytes } else { 0 };
        fits
    });
    result.push(notice);
}

fn cut_reply(message: &mut Message, bytes: usize) {
    if let Message::Assistant {
        text, exchanges, ..
    } = message
    {
        cut_text(text, bytes);
        for exchange in exchanges {
            cut_strings(&mut exchange.call.args, bytes);
        }
    }
}

fn cut_strings(value: &mut Value, bytes: usize) {
    match value {
        Value::String(text) => cut_text(text, bytes),
        Value::Array(items) => {
            for item in items {
                cut_strings(item, bytes);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                cut_strings(field, bytes);
            }
        }
        _ => {}
    }
}
