//! Has the terminal hand over each key, unechoed, while a turn runs. Ctrl-C stays a signal.

use std::io::{Write, stderr};
use std::sync::Mutex;

use rustix::stdio::stdin;
use rustix::termios::{
    InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr,
};
use tollgate_sync::lock;

const PASTE_MODE_ON: &[u8] = b"\x1b[?2004h";
const PASTE_MODE_OFF: &[u8] = b"\x1b[?2004l";

/// The mode to go back to. It is global, since a signal may end the process from another thread.
static ORIGINAL: Mutex<Option<Termios>> = Mutex::new(None);

pub(super) fn enter() {
    let mut original = lock(&ORIGINAL);
    let Ok(mut mode) = tcgetattr(stdin()) else {
        return;
    };
    original.get_or_insert_with(|| mode.clone());
    mode.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
    mode.input_modes -= InputModes::ICRNL;
    mode.special_codes[SpecialCodeIndex::VMIN] = 1;
    mode.special_codes[SpecialCodeIndex::VTIME] = 0;
    apply(&mode, PASTE_MODE_ON);
}

/// Puts the terminal back as it was, and says whether it had been changed.
pub(super) fn leave() -> bool {
    let original = lock(&ORIGINAL).take();
    original
        .inspect(|mode| apply(mode, PASTE_MODE_OFF))
        .is_some()
}

fn apply(mode: &Termios, paste_mode: &[u8]) {
    // A terminal that has gone has no mode to keep.
    _ = tcsetattr(stdin(), OptionalActions::Now, mode);
    _ = stderr().write_all(paste_mode);
}
