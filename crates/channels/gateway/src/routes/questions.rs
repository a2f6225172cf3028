//! The open questions, as the routes show them.

use serde_json::{Value, json};
use tollgate_inbox::{CONSOLE, Inbox, Pending};
use tollgate_kernel::{Error, Sender};
use tollgate_text::{visible, visible_line};

use crate::auth::Proof;

/// The questions that this person may answer, with nothing in them hidden or reordered by the
/// characters that it holds.
pub(crate) fn questions(inbox: &Inbox, person: &Sender, proof: Proof) -> Result<Vec<Value>, Error> {
    if proof != Proof::Credential {
        return Ok(Vec::new());
    }
    let show = |question: &Pending| {
        let reasons = question
            .reasons
            .iter()
            .map(|(layer, why)| json!({ "layer": layer, "reason": visible_line(why) }));
        json!({
            "id": question.id,
            "sender": visible_line(&question.sender.identity()),
            "tool": visible_line(&question.tool),
            "preview": visible(&question.preview),
            "reasons": Vec::from_iter(reasons),
            "expires": question.expires,
        })
    };
    Ok(inbox.pending(CONSOLE, person)?.iter().map(show).collect())
}
