//! The rules for a node's commands, with their ids and wording.

use tollgate_kernel::{Error, Reason};
use tollgate_text::visible_line;

/// The most of a node's questions that is put to a person. They are shown whole or not at all.
const MAX_QUESTION_BYTES: usize = 4096;

/// The command is in `deny_commands`.
pub(crate) fn denied(node: &str, command: &str) -> Reason {
    let setting = format!("nodes.{node}.deny_commands");
    let message = format!("{command:?} is in {setting}");
    Reason::block("node.denied", subject(node, command), message).with_setting(setting)
}

/// The command is neither in `allow_commands` nor a default of the node's platform.
pub(crate) fn not_allowed(node: &str, command: &str, has_platform: bool) -> Reason {
    let setting = format!("nodes.{node}.allow_commands");
    let message = if has_platform {
        format!("{command:?} is not in {setting}, nor a default of nodes.{node}.platform")
    } else {
        format!("{command:?} is not in {setting}, and with no platform there are no defaults")
    };
    Reason::block("node.not_allowed", subject(node, command), message).with_setting(setting)
}

/// The command is not in the node's tool list.
pub(crate) fn not_declared(node: &str, command: &str) -> Reason {
    let message = format!("the node {node} has not declared {command:?} in its tool list");
    Reason::block("node.not_declared", subject(node, command), message)
}

/// The node does not start, or does not answer.
pub(crate) fn unavailable(node: &str, key: &str, cause: &Error) -> Reason {
    let setting = format!("nodes.{node}.{key}");
    let message = format!("the node {node} ({setting}) is unavailable: {cause}");
    Reason::block("node.unavailable", node, message).with_setting(setting)
}

/// The node is a Tollgate whose own layers ask about the call.
pub(crate) fn question(node: &str, questions: &[String]) -> Reason {
    let asked = visible_line(&questions.join("; "));
    if asked.len() > MAX_QUESTION_BYTES {
        return question_too_long(node);
    }
    let message = format!("the node {node} asks, under its own config: {asked}");
    Reason::ask("node.question", format!("{node}: {questions:?}"), message)
}

/// The node's questions are too long to show.
fn question_too_long(node: &str) -> Reason {
    let message = format!("the node {node} asks a question of over {MAX_QUESTION_BYTES} bytes");
    Reason::block("node.question_too_long", node, message)
}

/// The tool is not as it was pinned. The model reads this, so it holds nothing of the new text.
pub(crate) fn tool_changed(node: &str, command: &str, is_new: bool, digest: &str) -> Reason {
    let subject = format!("{} {digest}", subject(node, command));
    let message = format!("{}; {}", change(node, command, is_new), remedy(node));
    Reason::ask("node.tool_changed", subject, message)
}

/// The tool is not as it was pinned, and the change is too long for a question.
pub(crate) fn change_too_long(node: &str, command: &str, is_new: bool) -> Reason {
    let change = change(node, command, is_new);
    let message = format!("{change}, and is too long to show; {}", remedy(node));
    Reason::block("node.change_too_long", subject(node, command), message)
}

pub(crate) fn change(node: &str, command: &str, is_new: bool) -> String {
    let verb = if is_new { "is new" } else { "has changed" };
    format!("the tool {command:?} of the node {node} {verb} since its tool list was pinned")
}

fn remedy(node: &str) -> String {
    format!("`tollgate nodes` shows the change, and `tollgate nodes accept {node}` accepts it")
}

fn subject(node: &str, command: &str) -> String {
    format!("{node}: {command}")
}
