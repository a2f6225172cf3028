//! A question as an elicitation form, and the form's answer.

use rmcp::model::{ElicitRequest, ElicitResult, ElicitationAction};
use serde_json::json;
use tollgate_kernel::{Answer, Question};
use tollgate_text::{visible, visible_line};

/// Nobody reads more than this in a dialog, and a part of a call must not stand for the whole.
const MAX_PREVIEW_BYTES: usize = 64 << 10;
/// The words of a denial go into the audit log, so more than this is cut off.
pub(crate) const MAX_DENIAL_CHARS: usize = 4096;
/// An offer is chosen by this and its number, from 1.
const OFFER: &str = "offer ";

/// The form, or why the question cannot be shown.
pub(crate) fn request(question: &Question) -> Result<ElicitRequest, String> {
    if question.preview.len() > MAX_PREVIEW_BYTES {
        return Err(format!(
            "The call is too long to show for approval; the limit is {} KiB.",
            MAX_PREVIEW_BYTES >> 10
        ));
    }
    let mut choices = vec!["once".to_owned(), "session".to_owned()];
    choices.extend((0..question.offers.len()).map(offer_name));
    choices.push("no".into());
    let choice = json!({
        "type": "string",
        "title": "Allow?",
        "description": format!(
            "once: this time. session: {}, until this server restarts. no: do not allow it.",
            tollgate_report::session_scope(question)
        ),
        "enum": choices,
    });
    let words = json!({
        "type": "string",
        "title": "If not, what should be done instead?",
        "maxLength": MAX_DENIAL_CHARS,
    });
    let properties = json!({ "allow": choice, "instead": words });
    let schema = json!({ "type": "object", "properties": properties, "required": ["allow"] });
    let params = json!({ "mode": "form", "message": message(question), "requestedSchema": schema });
    serde_json::from_value(params)
        .map(ElicitRequest::new)
        .map_err(|error| error.to_string())
}

/// The indent keeps outside text literal in a host that renders Markdown. The bar keeps it apart
/// from our own.
fn message(question: &Question) -> String {
    let mut message = format!("{} needs approval\n\n", visible_line(&question.tool));
    for line in visible(question.preview.trim_end_matches('\n')).split('\n') {
        message += &format!("    │ {line}\n");
    }
    for reason in &question.reasons {
        let text = visible_line(&reason.message);
        message += &format!("    layer {}: {text}\n", reason.layer);
    }
    for (index, offer) in question.offers.iter().enumerate() {
        message += &format!("    {}: {}\n", offer_name(index), visible_line(offer));
    }
    message
}

fn offer_name(index: usize) -> String {
    format!("{OFFER}{}", index + 1)
}

/// Only a choice that someone made is a yes: some hosts accept an empty form by themselves.
///
/// The index of an offer is the host's word, and is checked against the question by the caller.
pub(crate) fn answer(result: &ElicitResult) -> Answer {
    if result.action != ElicitationAction::Accept {
        return Answer::Denied;
    }
    let field = |name| result.content.as_ref()?.get(name)?.as_str();
    let choice = field("allow").unwrap_or_default();
    let words = field("instead").unwrap_or_default().trim();
    match (choice, offer_index(choice)) {
        ("once", _) => Answer::Once("operator".into()),
        ("session", _) => Answer::ForSession("operator".into()),
        (_, Some(index)) => Answer::Offer("operator".into(), index),
        _ if words.is_empty() => Answer::Denied,
        _ => Answer::DeniedWith(words.into()),
    }
}

fn offer_index(choice: &str) -> Option<usize> {
    let number: usize = choice.strip_prefix(OFFER)?.parse().ok()?;
    number.checked_sub(1)
}
