//! The rows at the foot of the screen that are drawn again and again. All other output goes above
//! them.

use std::io::{Write, stderr};
use std::sync::Mutex;

use rustix::termios::tcgetwinsize;
use tollgate_sync::lock;

use crate::terminal::Styled;

static AREA: Mutex<Area> = Mutex::new(Area {
    rows: Vec::new(),
    drawn: 0,
    hidden_by: 0,
});

/// Runs `write`, which must end its last line, with the area out of its way.
pub(crate) fn above<T>(write: impl FnOnce() -> T) -> T {
    let mut area = lock(&AREA);
    area.erase();
    let result = write();
    area.draw();
    result
}

/// Keeps the area off the screen, while a question or a progress bar needs the cursor.
pub(crate) struct Hidden(());

impl Hidden {
    pub(crate) fn new() -> Self {
        let mut area = lock(&AREA);
        area.erase();
        area.hidden_by += 1;
        Self(())
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        lock(&AREA).hidden_by -= 1;
    }
}

/// Replaces the rows. Each must be narrower than the screen, or it could not be erased.
pub(super) fn set(rows: &[Styled]) {
    let rows: Vec<String> = rows.iter().map(Styled::for_stderr).collect();
    let mut area = lock(&AREA);
    if area.rows == rows && area.drawn == rows.len() {
        return;
    }
    area.rows = rows;
    // One write, so that the screen does not flicker.
    let frame = area.erasure() + &area.drawing();
    send(&frame);
}

/// The columns that a row may fill, and the rows that the area may have.
pub(super) fn size() -> (usize, usize) {
    let (columns, rows) = match tcgetwinsize(stderr()) {
        Ok(size) if size.ws_col > 0 && size.ws_row > 0 => (size.ws_col, size.ws_row),
        _ => (80, 24),
    };
    (
        usize::from(columns.max(2) - 1),
        usize::from(rows.max(2) - 1),
    )
}

struct Area {
    rows: Vec<String>,
    /// How many rows are on the screen. The cursor is at the end of the last.
    drawn: usize,
    hidden_by: usize,
}

impl Area {
    fn erase(&mut self) {
        send(&self.erasure());
    }

    fn draw(&mut self) {
        send(&self.drawing());
    }

    fn erasure(&mut self) -> String {
        match std::mem::take(&mut self.drawn) {
            0 => String::new(),
            // Row by row, since some terminals keep a screen that is cleared from its top.
            rows => format!("\r\x1b[K{}", "\x1b[A\x1b[K".repeat(rows - 1)),
        }
    }

    fn drawing(&mut self) -> String {
        if self.hidden_by > 0 {
            return String::new();
        }
        self.drawn = self.rows.len();
        self.rows.join("\n")
    }
}

fn send(text: &str) {
    // A terminal that has gone needs no drawing.
    _ = stderr().write_all(text.as_bytes());
}
