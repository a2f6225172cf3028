//! Spinners and bars on standard error. Without a terminal, they draw nothing.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Shown until it is dropped.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    /// A spinner beside `message`, which must be safe to print.
    pub(crate) fn spinner(message: String) -> Self {
        let spinner = Self::new(0, "{spinner} {wide_msg}");
        if !spinner.0.is_hidden() {
            spinner.0.set_message(message);
            spinner.0.enable_steady_tick(Duration::from_millis(100));
        }
        spinner
    }

    /// A bar over this many bytes.
    pub(crate) fn bar(bytes: u64) -> Self {
        Self::new(bytes, "{wide_bar} {bytes}/{total_bytes}")
    }

    /// Moves the bar.
    pub(crate) fn set(&self, bytes: u64) {
        self.0.set_position(bytes);
    }

    fn new(length: u64, template: &str) -> Self {
        let style = ProgressStyle::with_template(template);
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(length).with_style(style);
        Self(bar.with_finish(ProgressFinish::AndClear))
    }
}
