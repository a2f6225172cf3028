//! A reply as the page draws it: the answer as a tree, and each line of the footer with its kind.

use serde::Serialize;
use serde_json::{Value, json};
use tollgate_inbox::Reply;

use super::markdown;

/// A reply is stored with its footer as words. These are how the report crate begins each kind of
/// line, and they choose only its icon and colour.
const KINDS: &[(&str, &str)] = &[
    ("CONTRADICTED: ", "contradicted"),
    ("UNVERIFIED: ", "unverified"),
    ("ran: ", "ran"),
    ("blocked at layer ", "blocked"),
    ("failed: ", "failed"),
    (UNENDED, "unknown"),
    ("added: ", "changed"),
    ("modified: ", "changed"),
    ("deleted: ", "changed"),
    ("changed: ", "changed"),
];
const UNENDED: &str = "outcome unknown: ";

#[derive(Serialize)]
pub(super) struct Line {
    kind: &'static str,
    text: String,
    /// What follows the text more quietly.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

impl Line {
    fn new(kind: &'static str, text: &str) -> Self {
        Self {
            kind,
            text: text.into(),
            detail: None,
        }
    }
}

pub(super) fn reply(reply: &Reply) -> Value {
    // Without a footer, or after a failure, the words are the runtime's, and are not Markdown.
    let answer = if reply.footer.is_empty() || reply.failed {
        markdown::plain(&reply.answer)
    } else {
        markdown::parse(&reply.answer)
    };
    let line = |text: &String| match reply.verdicts.contains(text) {
        true => Line::new("verdict", text),
        false => line(text),
    };
    json!({
        "answer": answer,
        "account": Vec::from_iter(reply.footer.iter().map(line)),
        "failed": reply.failed,
        "paused": reply.paused,
        "diff": reply.diff.as_ref().map(|diff| diff.replace("\r\n", "\n")),
        "tokens": reply.tokens,
    })
}

/// The footer of a turn that is still running, in which a call with no outcome is under way.
pub(super) fn so_far(footer: &[String]) -> Vec<Line> {
    let line = |text: &String| match text.strip_prefix(UNENDED) {
        Some(title) => Line::new("running", title),
        None => line(text),
    };
    footer.iter().map(line).collect()
}

fn line(text: &str) -> Line {
    let known = KINDS.iter().find(|(start, _)| text.starts_with(start));
    let kind = known.map_or("note", |(_, kind)| kind);
    let receipt = text
        .rfind(" [tg-")
        .filter(|_| kind == "ran")
        .and_then(|place| text.split_at_checked(place));
    Line {
        kind,
        text: receipt.map_or(text, |(before, _)| before).into(),
        detail: receipt.map(|(_, receipt)| receipt.trim().into()),
    }
}
