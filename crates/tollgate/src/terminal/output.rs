//! Writes to standard output and standard error.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use tollgate_kernel::Error;
use tollgate_text::visible;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const WARN: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const PLAIN: Style = Style::new();

static OUTPUT_CLOSED: AtomicBool = AtomicBool::new(false);

/// Text that is safe to print: only this module's styles can act on the terminal.
#[derive(Default)]
pub(crate) struct Styled(String);

impl Styled {
    pub(crate) fn add(mut self, style: Style, text: &str) -> Self {
        self.0
            .push_str(&format!("{style}{}{style:#}", visible(text)));
        self
    }

    /// Writes it to standard output as it is.
    pub(crate) fn print(&self) -> Result<(), Error> {
        write_result(&mut anstream::stdout(), &self.0)
    }

    /// Writes it to standard error. If that is closed, there is nowhere left to say so.
    pub(crate) fn say(&self) {
        _ = write(&mut anstream::stderr(), &self.0);
    }
}

/// Starts a piece of styled text.
pub(crate) fn styled(style: Style, text: &str) -> Styled {
    Styled::default().add(style, text)
}

/// Prints a result, and ends its last line.
pub(crate) fn print(text: &str) -> Result<(), Error> {
    let mut text = text.replace("\r\n", "\n");
    if !text.ends_with('\n') {
        text.push('\n');
    }
    styled(PLAIN, &text).print()
}

/// Prints a result as one line of JSON.
pub(crate) fn print_json(value: &serde_json::Value) -> Result<(), Error> {
    write_result(&mut std::io::stdout(), &format!("{value}\n"))
}

/// Tells the person something that is not a result.
pub(crate) fn note(text: &str) {
    styled(DIM, text).add(PLAIN, "\n").say();
}

/// Tells the person why a command failed.
pub(crate) fn complain(text: &str) {
    styled(BAD.bold(), "error: ")
        .add(PLAIN, text)
        .add(PLAIN, "\n")
        .say();
}

/// Whether the reader has gone, as `head` does when it has had enough. That needs no message.
pub(crate) fn output_has_closed() -> bool {
    OUTPUT_CLOSED.load(Ordering::Relaxed)
}

fn write_result(stdout: &mut dyn Write, text: &str) -> Result<(), Error> {
    write(stdout, text).map_err(|error| {
        if error.kind() == std::io::ErrorKind::BrokenPipe {
            OUTPUT_CLOSED.store(true, Ordering::Relaxed);
        }
        Error::new(format!("cannot write the output: {error}"))
    })
}

fn write(stream: &mut dyn Write, text: &str) -> std::io::Result<()> {
    stream.write_all(text.as_bytes())?;
    stream.flush()
}
