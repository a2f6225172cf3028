//! Edits the line that is typed during a turn.

use crate::terminal::typed::Typed;

const ESCAPE: u8 = 0x1b;
const CTRL_H: u8 = 0x08;
const CTRL_U: u8 = 0x15;
const CTRL_W: u8 = 0x17;
const DELETE: u8 = 0x7f;
const MAX_SEQUENCE_BYTES: usize = 32;

/// Turns a terminal's bytes into edits. A key may come in several reads.
#[derive(Default)]
pub(super) struct Keys {
    /// The start of an escape sequence, or of a character.
    partial: Vec<u8>,
    pasting: bool,
    after_return: bool,
}

impl Keys {
    pub(super) fn press(&mut self, byte: u8, typed: &mut Typed) {
        let ends_crlf = byte == b'\n' && self.after_return;
        self.after_return = byte == b'\r';
        if self.partial.first() == Some(&ESCAPE) {
            return self.continue_sequence(byte, typed);
        }
        match byte {
            _ if ends_crlf => {}
            ESCAPE => self.partial = vec![ESCAPE],
            b'\r' | b'\n' if self.pasting => typed.draft.push('\n'),
            b'\r' | b'\n' if typed.draft.ends_with('\\') => {
                typed.draft.pop();
                typed.draft.push('\n');
            }
            b'\r' | b'\n' => typed.enter(),
            b'\t' => typed.draft.push('\t'),
            DELETE | CTRL_H => _ = typed.draft.pop(),
            CTRL_U => typed.draft.clear(),
            CTRL_W => {
                let words = typed.draft.trim_end();
                let kept = words.trim_end_matches(|letter: char| !letter.is_whitespace());
                typed.draft.truncate(kept.len());
            }
            _ if byte.is_ascii_control() => {}
            _ => self.continue_character(byte, typed),
        }
    }

    /// Whether Esc was pressed by itself. Ask once the terminal has been silent for a moment.
    pub(super) fn take_escape(&mut self) -> bool {
        let pressed = !self.pasting && self.partial == [ESCAPE];
        if pressed {
            self.partial.clear();
        }
        pressed
    }

    fn continue_sequence(&mut self, byte: u8, typed: &mut Typed) {
        if self.partial == [ESCAPE] && byte == ESCAPE {
            return;
        }
        self.partial.push(byte);
        match self.partial.get(1..).unwrap_or_default() {
            b"[200~" => self.pasting = true,
            b"[201~" => self.pasting = false,
            b"[A" | b"OA" if !self.pasting => typed.take_back(),
            b"\r" => typed.draft.push('\n'),
            b"[" | b"O" => return,
            open @ [b'[', .., 0x20..=0x3f] if open.len() < MAX_SEQUENCE_BYTES => return,
            _ => {}
        }
        self.partial.clear();
    }

    fn continue_character(&mut self, byte: u8, typed: &mut Typed) {
        self.partial.push(byte);
        if str::from_utf8(&self.partial).is_err_and(|error| error.error_len().is_none()) {
            return;
        }
        typed
            .draft
            .push_str(&String::from_utf8_lossy(&self.partial));
        self.partial.clear();
    }
}
