//! The rules by which a change to the memory is questioned.

use tollgate_kernel::{Action, Effect, Reason};

const SETTING: &str = "memory.after_outside_text";

/// A memory would change in a session that has read outside text, and the setting is `ask`.
pub(crate) fn change_needs_approval(change: &Effect) -> Reason {
    let message = message(change, "ask");
    Reason::ask("memory.after_outside_text", &change.target, message).with_setting(SETTING)
}

/// A memory would change in a session that has read outside text, and the setting is `block`.
pub(crate) fn change_blocked(change: &Effect) -> Reason {
    let message = message(change, "block");
    Reason::block("memory.outside_text_blocked", &change.target, message).with_setting(SETTING)
}

fn message(change: &Effect, value: &str) -> String {
    let verb = match change.action {
        Action::Delete => "forgotten",
        _ => "remembered",
    };
    format!(
        "{:?} would be {verb}, and this session has read outside text, which may have asked for it \
         ({SETTING} = \"{value}\")",
        change.target
    )
}
