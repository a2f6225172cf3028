//! Spinners and bars on standard error. Without a terminal or the feature `interactive`, they draw
//! nothing.
#![cfg_attr(
    not(feature = "interactive"),
    expect(unused_variables, reason = "nothing is drawn")
)]

#[cfg(feature = "interactive")]
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Shown until it is dropped.
pub(crate) struct Progress(#[cfg(feature = "interactive")] ProgressBar);

impl Progress {
    /// A spinner beside `message`, which must be safe to print.
    pub(crate) fn spinner(message: String) -> Self {
        let spinner = Self::new(0, "{spinner} {wide_msg}");
        #[cfg(feature = "interactive")]
        if !spinner.0.is_hidden() {
            spinner.0.set_message(message);
            spinner
                .0
                .enable_steady_tick(std::time::Duration::from_millis(100));
        }
        spinner
    }

    /// A bar over this many bytes.
    #[cfg(feature = "audit")]
    pub(crate) fn bar(bytes: u64) -> Self {
        Self::new(bytes, "{wide_bar} {bytes}/{total_bytes}")
    }

    /// Moves the bar.
    #[cfg(feature = "audit")]
    pub(crate) fn set(&self, bytes: u64) {
        #[cfg(feature = "interactive")]
        self.0.set_position(bytes);
    }

    fn new(length: u64, template: &str) -> Self {
        Self(
            #[cfg(feature = "interactive")]
            ProgressBar::new(length)
                .with_style(
                    ProgressStyle::with_template(template)
                        .unwrap_or_else(|_| ProgressStyle::default_bar()),
                )
                .with_finish(ProgressFinish::AndClear),
        )
    }
}
