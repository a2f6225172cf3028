//! Puts the user's terminal in raw mode, and back.

use std::io;
use std::sync::{Mutex, Once};

use rustix::process::getpgrp;
use rustix::stdio::stdin;
use rustix::termios::{LocalModes, OptionalActions, Termios};
use rustix::termios::{tcdrain, tcgetattr, tcgetpgrp, tcsetattr};
use tollgate_sync::lock;

/// The mode to go back to. It is global, since a panic on any thread ends the process.
static ORIGINAL: Mutex<Option<Termios>> = Mutex::new(None);

/// Enters raw mode, and returns the mode that was in force. With `keeps_output`, the terminal goes
/// on translating line ends.
pub(crate) fn enter_raw(keeps_output: bool) -> io::Result<Termios> {
    restore_on_panic();
    // In the background this stops us until `fg`, so the mode read next is not the shell's own.
    rustix::io::retry_on_intr(|| tcdrain(stdin()))?;
    let original = tcgetattr(stdin())?;
    let mut raw = original.clone();
    raw.make_raw();
    if keeps_output {
        raw.output_modes = original.output_modes;
    }
    tcsetattr(stdin(), OptionalActions::Now, &raw)?;
    Ok(lock(&ORIGINAL).get_or_insert(original).clone())
}

/// Leaves raw mode, and says whether it was in force.
pub(crate) fn restore() -> bool {
    let Some(original) = lock(&ORIGINAL).take() else {
        return false;
    };
    // A terminal that has gone has no mode to keep.
    _ = tcsetattr(stdin(), OptionalActions::Now, &original);
    true
}

pub(crate) fn is_raw() -> bool {
    lock(&ORIGINAL).is_some()
}

/// Whether we may use the terminal. One that is not our controlling terminal has no background.
pub(crate) fn is_foreground() -> bool {
    tcgetpgrp(stdin()).map_or(true, |group| group == getpgrp())
}

/// Whether the terminal hands over whole lines, which means that no pager or editor is using it.
pub(crate) fn reads_lines() -> bool {
    tcgetattr(stdin()).is_ok_and(|mode| mode.local_modes.contains(LocalModes::ICANON))
}

fn restore_on_panic() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
        }));
    });
}
