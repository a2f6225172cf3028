//! Approvals, and the stop switch.

use std::sync::Arc;

use axum::extract::{FromRequest, Path, Request, State};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_inbox::{CONSOLE, Choice, Inbox, Pending};
use tollgate_kernel::{Error, Sender};
use tollgate_text::{visible, visible_line};

use crate::auth::Proof;
use crate::body::Text;
use crate::{App, Fault};

type Answered = Result<Json<Value>, Fault>;

pub(crate) async fn approvals(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
    Extension(proof): Extension<Proof>,
) -> Answered {
    app.with(move |inbox| {
        Ok(Json(
            json!({ "approvals": questions(inbox, &person, proof)? }),
        ))
    })
    .await
}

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

pub(crate) async fn answer(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
    Extension(proof): Extension<Proof>,
    Path(id): Path<String>,
    request: Request,
) -> Answered {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Body {
        answer: Choice,
    }
    proof.require_credential()?;
    // Only a caller with a credential gets as far as sending a body.
    let body = Text::from_request(request, &app).await?;
    let Body { answer } = body.json(r#"{"answer":"once"}"#)?;
    app.with(move |inbox| Ok(inbox.answer_on(CONSOLE, &id, &person, answer)?))
        .await?;
    Ok(Json(json!({ "answered": true })))
}

/// This does not wait for the threads that use the inbox, which may all be busy.
pub(crate) async fn stop(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
) -> Answered {
    app.inbox.stop(&person)?;
    Ok(Json(json!({ "stopped": true })))
}

pub(crate) async fn resume(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
    Extension(proof): Extension<Proof>,
) -> Answered {
    proof.require_credential()?;
    app.inbox.resume(&person).map_err(Fault::forbidden)?;
    Ok(Json(json!({ "stopped": false })))
}
