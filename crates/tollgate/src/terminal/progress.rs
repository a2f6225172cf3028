//! Bars on standard error. Without a terminal, they draw nothing.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::live::Hidden;

/// Shown until it is dropped.
pub(crate) struct Progress {
    bar: ProgressBar,
    _live_area: Hidden,
}

impl Progress {
    /// A bar over this many bytes.
    pub(crate) fn bar(bytes: u64) -> Self {
        Self::new(bytes, "{wide_bar} {bytes}/{total_bytes}")
    }

    /// Moves the bar.
    pub(crate) fn set(&self, bytes: u64) {
        self.bar.set_position(bytes);
    }

    fn new(length: u64, template: &str) -> Self {
        let style = ProgressStyle::with_template(template);
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(length).with_style(style);
        Self {
            bar: bar.with_finish(ProgressFinish::AndClear),
            _live_area: Hidden::new(),
        }
    }
}
