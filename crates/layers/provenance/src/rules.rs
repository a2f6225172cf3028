//! The rules by which a sink is questioned.

use tollgate_kernel::Reason;
use tollgate_sink::Class;

use crate::case::{Doubt, Origin};

const MAX_QUOTED_CHARS: usize = 120;
const MAX_NAMED_SOURCES: usize = 3;

/// The question that a doubt about a call of `tool` raises.
pub(crate) fn question(doubt: &Doubt, tool: &str, class: Class) -> Reason {
    let mut reason = match doubt {
        Doubt::Destination(origin) => destination(origin),
        Doubt::Payload(origin) => payload(origin),
        Doubt::Unchosen => unchosen(tool, "nothing in it shows that you chose it"),
        Doubt::Unrequested(deed) => {
            unchosen(tool, &format!("it {deed}, which you did not ask for"))
        }
        Doubt::Repeated => unchosen(tool, "the same call has already run in this turn"),
        Doubt::Secret => unchecked(tool, "it carries a secret"),
        Doubt::TooLarge => unchecked(tool, "its arguments are too large to trace"),
        Doubt::TooMuchOwnText => unchecked(tool, "it carries much text that is not yours"),
    };
    if class == Class::Memory {
        let setting = "memory.after_outside_text";
        reason.message += &format!(" ({setting} = \"ask\")");
        return reason.with_setting(setting);
    }
    let setting = "provenance.always_allow";
    // A device is often meant to be driven with nobody there, as a Pi's node is.
    if class == Class::Device {
        reason.message += &format!(" (list the device in {setting})");
    }
    reason.with_setting(setting)
}

/// Nothing vouches for a value that says where the effect lands, or may say so.
fn destination(origin: &Origin) -> Reason {
    Reason::ask("provenance.destination", &origin.value, explain(origin))
}

/// Nothing vouches for something that the effect carries.
fn payload(origin: &Origin) -> Reason {
    Reason::ask("provenance.payload", &origin.value, explain(origin))
}

/// Each value passes, but together they do not show that the user wanted this call.
fn unchosen(tool: &str, cause: &str) -> Reason {
    Reason::ask("provenance.unchosen", tool, after_outside_text(tool, cause))
}

/// The call holds what the guard cannot trace.
fn unchecked(tool: &str, cause: &str) -> Reason {
    Reason::ask("provenance.untraced", tool, after_outside_text(tool, cause))
}

fn after_outside_text(tool: &str, cause: &str) -> String {
    format!("outside text may have asked for `{tool}`, and {cause}")
}

/// Such as `to is "eve@example.com": this address appears only in the result of …`.
fn explain(origin: &Origin) -> String {
    let Origin { noun, sources, .. } = origin;
    let named = sources.iter().take(MAX_NAMED_SOURCES);
    let mut places = Vec::from_iter(named.map(String::as_str)).join(" and ");
    if sources.len() > MAX_NAMED_SOURCES {
        places += ", among other outside text";
    }
    let not_yours = if origin.is_in_users_words {
        "does not stand by itself in your words"
    } else {
        "is not in your words"
    };
    let cause = if sources.is_empty() {
        format!("{not_yours}, and outside text may have asked for it")
    } else if origin.is_verbatim && !origin.is_in_users_words {
        format!("appears only in {places}")
    } else {
        format!("{not_yours}, and matches text in {places}")
    };
    let (name, value) = (quote(&origin.argument), quote(&origin.value));
    format!("{name} holds {value}: this {noun} {cause}")
}

/// The model chose the text, so it must not be able to hide, or to pass for the question's own.
fn quote(text: &str) -> String {
    let mut quoted = String::from("\"");
    for letter in text.chars().take(MAX_QUOTED_CHARS) {
        match letter {
            '\'' => quoted.push(letter),
            // A letter that only looks like an ASCII one shows as its number.
            _ => quoted.extend(letter.escape_default()),
        }
    }
    if text.chars().count() > MAX_QUOTED_CHARS {
        quoted.push('…');
    }
    quoted + "\""
}
