//! Follows the modes that a program's output switches on, so that they can be switched off for a
//! question or after a crash, and on again.

use std::collections::BTreeSet;

/// Ends any sequence or string that was left open, and starts a line of plain text: no colour, the
/// ASCII character set, and the whole screen to scroll in.
pub(crate) const PLAIN_TEXT: &[u8] = b"\x18\x1b\\\x1b[0m\x1b(B\x0f\x1b7\x1b[r\x1b8\r\n\x1b[J";

const ESCAPE: u8 = 0x1b;
const CANCEL: u8 = 0x18;
const MAX_SEQUENCE_BYTES: usize = 64;
const MAX_KEYBOARD_DEPTH: usize = 16;

const ALTERNATE_SCREEN: [u16; 3] = [47, 1047, 1049];
/// Line wrapping and the cursor.
const ON_BY_DEFAULT: [u16; 2] = [7, 25];
/// Cursor keys, the mouse, focus, pasting, held output, and reports of the theme and the size.
const OFF_BY_DEFAULT: [u16; 14] = [
    1, 9, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2004, 2026, 2031, 2048,
];

/// How the terminal differs from its usual state.
#[derive(Default)]
pub(crate) struct Screen {
    /// The sequence that the output has ended in the middle of.
    unfinished: Vec<u8>,
    /// The private modes that are not as by default.
    changed: BTreeSet<u16>,
    /// The mode that switched to the alternate screen.
    alternate: Option<u16>,
    /// Each screen has its own stack of flags in kitty's keyboard protocol.
    main_keyboard: Vec<u16>,
    alternate_keyboard: Vec<u16>,
    /// The level of xterm's modifyOtherKeys.
    other_keys: u16,
}

impl Screen {
    pub(crate) fn follow(&mut self, output: &[u8]) {
        for &byte in output {
            match (self.unfinished.len(), byte) {
                (_, ESCAPE) => self.unfinished = vec![ESCAPE],
                (0, _) => {}
                (1, b'c') => *self = Self::default(),
                (1, b'[') | (2..MAX_SEQUENCE_BYTES, 0x20..0x40) => self.unfinished.push(byte),
                (2.., 0x40..0x7f) => {
                    let sequence = std::mem::take(&mut self.unfinished);
                    self.apply(sequence.get(2..).unwrap_or_default(), byte);
                }
                _ => self.unfinished.clear(),
            }
        }
    }

    /// What brings the terminal to its usual state.
    pub(crate) fn leave(&self) -> Vec<u8> {
        let mut output = String::new();
        if !self.unfinished.is_empty() {
            output.push(CANCEL.into());
        }
        if let Some(mode) = self.alternate {
            output += &pop_keyboard(&self.alternate_keyboard);
            output += &set_mode(mode, false);
        }
        output += &pop_keyboard(&self.main_keyboard);
        for mode in &self.changed {
            output += &set_mode(*mode, ON_BY_DEFAULT.contains(mode));
        }
        if self.other_keys != 0 {
            output += "\x1b[>4;0m";
        }
        output.into()
    }

    /// What brings it back from there.
    pub(crate) fn enter(&self) -> Vec<u8> {
        let mut output = push_keyboard(&self.main_keyboard);
        if let Some(mode) = self.alternate {
            output += &set_mode(mode, true);
            output += &push_keyboard(&self.alternate_keyboard);
        }
        for mode in &self.changed {
            output += &set_mode(*mode, !ON_BY_DEFAULT.contains(mode));
        }
        if self.other_keys != 0 {
            output += &format!("\x1b[>4;{}m", self.other_keys);
        }
        [output.as_bytes(), &self.unfinished].concat()
    }

    fn apply(&mut self, parameters: &[u8], command: u8) {
        let Some((marker @ b'<'..=b'?', numbers)) = parameters.split_first() else {
            return;
        };
        let numbers = String::from_utf8_lossy(numbers);
        let mut numbers = numbers.split(';').map(|text| text.parse().unwrap_or(0));
        let keyboard = match self.alternate {
            Some(_) => &mut self.alternate_keyboard,
            None => &mut self.main_keyboard,
        };
        match (marker, command) {
            (b'?', b'h' | b'l') => numbers.for_each(|mode| self.switch(mode, command == b'h')),
            (b'>', b'u') if keyboard.len() < MAX_KEYBOARD_DEPTH => keyboard.extend(numbers.next()),
            (b'<', b'u') => {
                let count = numbers.next().unwrap_or(0).max(1);
                keyboard.truncate(keyboard.len().saturating_sub(count.into()));
            }
            // Popping the last entry resets the flags, even if they were set and never pushed.
            (b'=', b'u') => {
                keyboard.pop();
                keyboard.extend(numbers.next());
            }
            (b'>', b'm') if numbers.next() == Some(4) => {
                self.other_keys = numbers.next().unwrap_or(0);
            }
            _ => {}
        }
    }

    fn switch(&mut self, mode: u16, is_on: bool) {
        if ALTERNATE_SCREEN.contains(&mode) {
            self.alternate = is_on.then_some(mode);
        } else if is_on == ON_BY_DEFAULT.contains(&mode) {
            self.changed.remove(&mode);
        } else if ON_BY_DEFAULT.contains(&mode) || OFF_BY_DEFAULT.contains(&mode) {
            self.changed.insert(mode);
        }
    }
}

fn set_mode(mode: u16, is_on: bool) -> String {
    format!("\x1b[?{mode}{}", if is_on { 'h' } else { 'l' })
}

fn push_keyboard(stack: &[u16]) -> String {
    stack
        .iter()
        .map(|flags| format!("\x1b[>{flags}u"))
        .collect()
}

fn pop_keyboard(stack: &[u16]) -> String {
    match stack.len() {
        0 => String::new(),
        count => format!("\x1b[<{count}u"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EDITOR: &[u8] = b"\x1b[>1u\x1b[?1049h\x1b[>5u\x1b[?25l\x1b[?1002;1006h\x1b[>4;2m\x1b[1mA";

    fn after(output: &[u8]) -> Screen {
        let mut screen = Screen::default();
        screen.follow(output);
        screen
    }

    #[test]
    fn a_program_that_cleans_up_leaves_nothing_to_undo() {
        let output = b"text\x1b[31m\x1b[?1049h\x1b[?25l\x1b[>1u\x1b[<u\x1b[?25h\x1b[?1049l";
        assert_eq!(after(output).leave(), b"");
        assert_eq!(after(&[EDITOR, b"\x1bc"].concat()).leave(), b"");
    }

    #[test]
    fn modes_are_undone_wherever_the_output_is_cut() {
        let expected = b"\x1b[<1u\x1b[?1049l\x1b[<1u\x1b[?25h\x1b[?1002l\x1b[?1006l\x1b[>4;0m";
        for cut in 0..EDITOR.len() {
            let (first, rest) = EDITOR.split_at(cut);
            // The terminal is lent out at the cut, and so sees both of our sequences there.
            let screen = after(first);
            let mut terminal = after(&[first, &screen.leave()].concat());
            assert_eq!(terminal.leave(), b"", "{cut}");
            terminal.follow(&[&screen.enter(), rest].concat());
            assert_eq!(terminal.leave(), expected, "{cut}");
        }
    }

    #[test]
    fn endless_sequences_take_bounded_room() {
        let screen =
            after(&[b"\x1b[>1u".repeat(1000), b"\x1b[?".into(), vec![b'1'; 9999]].concat());
        assert!(screen.enter().len() < 200);
    }
}
