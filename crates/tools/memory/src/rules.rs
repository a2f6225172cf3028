//! The rule by which a change to the memory is blocked.

use tollgate_kernel::{Action, Effect, Reason};

const SETTING: &str = "memory.after_outside_text";

/// A memory would change in a session that has read outside text, and the setting is `block`.
pub(crate) fn change_blocked(change: &Effect) -> Reason {
    let verb = match change.action {
        Action::Delete => "forgotten",
        _ => "remembered",
    };
    let message = format!(
        "{:?} would be {verb}, and this session has read outside text, which may have asked for it \
         ({SETTING} = \"block\")",
        change.target
    );
    Reason::block("memory.outside_text_blocked", &change.target, message).with_setting(SETTING)
}
