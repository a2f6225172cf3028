//! Writes to standard output and standard error.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use tollgate_kernel::Error;
use tollgate_text::visible;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const WARN: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const PLAIN: Style = Style::new();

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
        write(&mut anstream::stdout(), &self.0)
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
    styled(PLAIN, &text.replace("\r\n", "\n"))
        .add(PLAIN, if text.ends_with('\n') { "" } else { "\n" })
        .print()
}

/// Prints a result as one line of JSON.
pub(crate) fn print_json(value: &serde_json::Value) -> Result<(), Error> {
    write(&mut std::io::stdout(), &format!("{value}\n"))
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

fn write(stream: &mut dyn Write, text: &str) -> Result<(), Error> {
    let written = stream
        .write_all(text.as_bytes())
        .and_then(|()| stream.flush());
    written.map_err(|error| match error.kind() {
        std::io::ErrorKind::BrokenPipe => output_closed(),
        _ => Error::new(format!("cannot write the output: {error}")),
    })
}

/// The reader has gone, as `head` does when it has had enough. That needs no message.
pub(crate) fn output_closed() -> Error {
    Error::new("the output was closed")
}
