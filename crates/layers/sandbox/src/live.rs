//! Shows a command's output while it runs: in whole lines, at a bounded rate, and redacted.
//!
//! The showing has a thread of its own. So neither a slow channel nor a slow search for secrets
//! keeps the command from being read, or from being ended on time.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tollgate_sync::lock;
use tollgate_text::Secrets;

use crate::secrecy::Secrecy;

/// The least time between two batches. Output also waits this long before it is shown, since `tee`
/// prints a new secret just before it writes it to the file that makes it known.
const INTERVAL: Duration = Duration::from_millis(100);
/// Searching a large workspace for new secrets takes at most one part in this many of the time.
const SEARCH_SHARE: u32 = 10;
/// Of each stream, a batch has the lines that lie within this much of its end.
const MAX_BATCH_BYTES: usize = 8 << 10;
/// The last line of a private key may lie 16 KiB after the header that it is recognised by.
const CONTEXT_BYTES: usize = (16 << 10) + Secrets::REACH;
const WINDOW_BYTES: usize = CONTEXT_BYTES + MAX_BATCH_BYTES;

/// Takes whole lines, and shows them to a person.
pub(crate) type Print<'a> = &'a (dyn Fn(&str) + Sync);

/// The latest output of one command.
#[derive(Default)]
pub(crate) struct Live {
    state: Mutex<State>,
    changed: Condvar,
}

/// Standard output or standard error.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Stdout,
    Stderr,
}

#[derive(Default)]
struct State {
    windows: [Window; 2],
    has_news: bool,
    has_ended: bool,
}

/// The end of one stream.
#[derive(Default, Clone)]
struct Window {
    bytes: Vec<u8>,
    /// How many bytes came before these.
    offset: u64,
}

/// How far each stream has been shown.
#[derive(Default)]
pub(crate) struct Shown([u64; 2]);

impl Live {
    pub(crate) fn push(&self, origin: Origin, bytes: &[u8]) {
        let mut state = lock(&self.state);
        let [stdout, stderr] = &mut state.windows;
        match origin {
            Origin::Stdout => stdout.push(bytes),
            Origin::Stderr => stderr.push(bytes),
        }
        if !std::mem::replace(&mut state.has_news, true) {
            self.changed.notify_one();
        }
    }

    /// Makes [`show`](Self::show) return.
    pub(crate) fn end(&self) {
        lock(&self.state).has_ended = true;
        self.changed.notify_one();
    }

    /// Prints batch after batch until the command has ended.
    pub(crate) fn show(&self, secrecy: &Secrecy<'_>, print: Print<'_>) -> Shown {
        let mut shown = Shown::default();
        let mut delay = INTERVAL;
        while let Some(windows) = self.next_batch(delay) {
            let started = Instant::now();
            let secrets = secrecy.current_secrets();
            for (window, shown) in windows.iter().zip(&mut shown.0) {
                let lines = up_to_line_end(&window.bytes, window.bytes.len());
                let unfinished = secrecy.unfinished_secret(lines).unwrap_or(lines.len());
                let end = up_to_line_end(lines, unfinished).len();
                window.print(shown, end, &secrets, print);
            }
            delay = INTERVAL.max(started.elapsed() * SEARCH_SHARE);
        }
        shown
    }

    /// Prints what is left once the command has ended.
    pub(crate) fn show_rest(&self, mut shown: Shown, secrets: &Secrets, print: Print<'_>) {
        let windows = std::mem::take(&mut lock(&self.state).windows);
        for (window, shown) in windows.iter().zip(&mut shown.0) {
            window.print(shown, window.bytes.len(), secrets, print);
        }
    }

    /// Waits for new output, and returns it after `delay`, unless the command has ended by then.
    fn next_batch(&self, delay: Duration) -> Option<[Window; 2]> {
        let is_idle = |state: &mut State| !state.has_news && !state.has_ended;
        let woken = self.changed.wait_while(lock(&self.state), is_idle);
        let mut state = woken.unwrap_or_else(PoisonError::into_inner);
        state.has_news = false;
        let windows = state.windows.clone();
        let runs = |state: &mut State| !state.has_ended;
        let woken = self.changed.wait_timeout_while(state, delay, runs);
        let (state, _) = woken.unwrap_or_else(PoisonError::into_inner);
        (!state.has_ended).then_some(windows)
    }
}

impl Window {
    fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        let excess = self.bytes.len().saturating_sub(WINDOW_BYTES);
        self.bytes.drain(..excess);
        self.offset += excess as u64;
    }

    /// Prints the lines from `shown`, a place in the stream, up to `end`, a place in the window.
    fn print(&self, shown: &mut u64, end: usize, secrets: &Secrets, print: Print<'_>) {
        if end == 0 || self.offset + end as u64 <= *shown {
            return;
        }
        let earliest = self.bytes.len().saturating_sub(MAX_BATCH_BYTES);
        let start = match shown.checked_sub(self.offset + earliest as u64) {
            Some(further) => earliest + further as usize,
            None => (earliest..end)
                .find(|&at| at > 0 && self.bytes.get(at - 1) == Some(&b'\n'))
                .unwrap_or(end),
        };
        let mut lines = match self.offset + start as u64 - *shown {
            0 => String::new(),
            skipped => format!("[{skipped} bytes not shown]\n"),
        };
        if start < end {
            let redacted = secrets.redact_part(&self.bytes, start..end);
            lines.push_str(&String::from_utf8_lossy(&redacted));
        }
        if !lines.ends_with('\n') {
            lines.push('\n');
        }
        *shown = self.offset + end as u64;
        print(&lines);
    }
}

/// The whole lines in the first `limit` bytes.
fn up_to_line_end(text: &[u8], limit: usize) -> &[u8] {
    let last = text.iter().take(limit).rposition(|&byte| byte == b'\n');
    last.and_then(|last| text.get(..=last)).unwrap_or_default()
}
