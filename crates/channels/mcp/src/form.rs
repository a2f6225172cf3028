//! A question as an elicitation form, and the form's answer.

use rmcp::model::{ElicitRequest, ElicitResult, ElicitationAction};
use serde_json::json;
use tollgate_kernel::{Answer, Question};
use tollgate_text::{visible, visible_line};

/// Nobody reads more than this in a dialog, and a part of a call must not stand for the whole.
const MAX_PREVIEW_BYTES: usize = 64 << 10;

/// The form, or why the question cannot be shown.
pub(crate) fn request(question: &Question) -> Result<ElicitRequest, String> {
    if question.preview.len() > MAX_PREVIEW_BYTES {
        return Err(format!(
            "The call is too long to show for approval; the limit is {} KiB.",
            MAX_PREVIEW_BYTES >> 10
        ));
    }
    let choice = json!({
        "type": "string",
        "title": "Allow?",
        "description": "once: this time. session: this exact call, until the host restarts. \
            no: do not run it.",
        "enum": ["once", "session", "no"],
    });
    let schema =
        json!({ "type": "object", "properties": { "allow": choice }, "required": ["allow"] });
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
    message
}

/// Only a choice that someone made is a yes: some hosts accept an empty form by themselves.
pub(crate) fn answer(result: &ElicitResult) -> Answer {
    let choice = result
        .content
        .as_ref()
        .and_then(|content| content.get("allow")?.as_str());
    match (&result.action, choice) {
        (ElicitationAction::Accept, Some("once")) => Answer::Once("operator".into()),
        (ElicitationAction::Accept, Some("session")) => Answer::ForSession("operator".into()),
        _ => Answer::Denied,
    }
}
