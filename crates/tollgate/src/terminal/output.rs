//! Writes to standard output and standard error.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use tollgate_kernel::Error;
use tollgate_text::visible;

use super::live;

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

    pub(crate) fn join(mut self, other: Self) -> Self {
        self.0.push_str(&other.0);
        self
    }

    /// The text as it would be written to standard error, which may take no colour.
    pub(super) fn for_stderr(&self) -> String {
        match anstream::AutoStream::choice(&io::stderr()) {
            anstream::ColorChoice::Never => anstream::adapter::strip_str(&self.0).to_string(),
            _ => self.0.clone(),
        }
    }

    /// Writes it to standard output as it is.
    pub(crate) fn print(&self) -> Result<(), Error> {
        as_result(live::above(|| write(&mut anstream::stdout(), &self.0)))
    }

    /// Writes it to standard error. If that is closed, there is nowhere left to say so.
    pub(crate) fn say(&self) {
        // In one write, so that another process's output cannot land inside a line.
        _ = live::above(|| write(&mut io::stderr(), &self.for_stderr()));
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
    print_with(|output| write(output, &format!("{value}\n")))
}

/// Prints a result that is JSON, and may be too large to hold.
pub(super) fn print_with(
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    as_result(live::above(|| {
        let mut stdout = io::stdout().lock();
        write(&mut stdout)?;
        stdout.flush()
    }))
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

fn as_result(written: io::Result<()>) -> Result<(), Error> {
    written.map_err(|error| {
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
