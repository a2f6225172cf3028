//! The end of what a program has printed, from which a failure can be explained.

use std::sync::{Arc, Mutex};

use tollgate_sync::lock;

const MAX_BYTES: usize = 8 << 10;

/// Its clones share the text.
#[derive(Clone, Default)]
pub(crate) struct Tail(Arc<Mutex<Vec<u8>>>);

impl Tail {
    pub(crate) fn push(&self, bytes: &[u8]) {
        let mut kept = lock(&self.0);
        let start = bytes.len().saturating_sub(MAX_BYTES);
        kept.extend_from_slice(bytes.get(start..).unwrap_or_default());
        let excess = kept.len().saturating_sub(MAX_BYTES);
        kept.drain(..excess);
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&lock(&self.0)).into()
    }
}
