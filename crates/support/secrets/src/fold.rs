//! Drops case, white space, quotes and escapes from text, so that a value is found however it is
//! wrapped or quoted.

use std::cell::OnceCell;
use std::sync::LazyLock;

/// Stands for a byte that does not count. Dropping NUL also makes UTF-16 read as ASCII.
const DROPPED: u8 = 0;

/// What each byte folds to. All output passes through here, and a table needs no branch.
static TABLE: LazyLock<[u8; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as u8 {
        b' ' | b'\t' | b'\r' | b'\n' | b'\\' | b'"' | b'\'' | b'=' | b':' => DROPPED,
        // The two letters in which base64 for URLs differs.
        b'-' => b'+',
        b'_' => b'/',
        byte => byte.to_ascii_lowercase(),
    })
});

/// A text, and the bytes of it that count.
pub(crate) struct Folded<'a> {
    pub(crate) bytes: Vec<u8>,
    text: &'a [u8],
    /// Most texts hold no secret, and never need these.
    places: OnceCell<Vec<usize>>,
}

impl<'a> Folded<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        let table = &*TABLE;
        let mut bytes = vec![DROPPED; text.len()];
        let mut count = 0;
        for &byte in text {
            let folded = look_up(table, byte);
            if let Some(slot) = bytes.get_mut(count) {
                *slot = folded;
            }
            count += usize::from(folded != DROPPED);
        }
        bytes.truncate(count);
        Self {
            bytes,
            text,
            places: OnceCell::new(),
        }
    }

    /// Where each of the bytes is in the text.
    pub(crate) fn places(&self) -> &[usize] {
        self.places.get_or_init(|| {
            let counts = |&(_, &byte): &(usize, &u8)| look_up(&TABLE, byte) != DROPPED;
            let counted = self.text.iter().enumerate().filter(counts);
            counted.map(|(place, _)| place).collect()
        })
    }
}

fn look_up(table: &[u8; 256], byte: u8) -> u8 {
    table.get(usize::from(byte)).copied().unwrap_or(DROPPED)
}
