//! The open questions, as the routes show them, and the answers that they take.

use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_inbox::{CONSOLE, Choice, Inbox, Pending};
use tollgate_kernel::{Error, Sender};
use tollgate_text::{visible, visible_line};

use crate::auth::Proof;
use crate::error::ApiError;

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
            "offers": Vec::from_iter(question.offers.iter().map(|offer| visible_line(offer))),
            "asker": visible_line(&question.asker()),
            "request": question.request.as_deref().map(visible_line),
            "covers": question.covers,
            "host": question.host.as_deref().map(visible_line),
            "expires": question.expires,
        })
    };
    Ok(inbox.pending(CONSOLE, person)?.iter().map(show).collect())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AnswerBody {
    answer: Kind,
    /// An index into the question's `offers`.
    offer: Option<usize>,
    /// The words of a denial.
    text: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Once,
    Session,
    Offer,
    Deny,
}

impl AnswerBody {
    /// Words that came with a yes would reach nobody, so they are refused.
    pub(crate) fn choice(self) -> Result<Choice, ApiError> {
        match (self.answer, self.offer, self.text) {
            (Kind::Once, None, None) => Ok(Choice::Once),
            (Kind::Session, None, None) => Ok(Choice::Session),
            (Kind::Offer, Some(index), None) => Ok(Choice::Offer(index)),
            (Kind::Deny, None, None) => Ok(Choice::Deny),
            (Kind::Deny, None, Some(words)) => Ok(Choice::DenyWith(words)),
            _ => Err(ApiError::bad_request(
                "the answer \"offer\" needs the field offer, and no other takes it; \
                only \"deny\" takes the field text",
            )),
        }
    }
}
