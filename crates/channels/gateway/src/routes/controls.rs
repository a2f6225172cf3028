//! Approvals, and the stop switch.

use std::sync::Arc;

use axum::extract::{FromRequest, Path, Request, State};
use axum::{Extension, Json};
use serde_json::{Value, json};
use tollgate_inbox::CONSOLE;
use tollgate_kernel::Sender;

use crate::app::App;
use crate::auth::Proof;
use crate::error::ApiError;
use crate::routes::body::Text;
use crate::routes::questions::{AnswerBody, questions};

type Answered = Result<Json<Value>, ApiError>;

pub(crate) async fn approvals(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
    Extension(proof): Extension<Proof>,
) -> Answered {
    app.with_inbox(move |inbox| {
        Ok(Json(
            json!({ "approvals": questions(inbox, &person, proof)? }),
        ))
    })
    .await
}

pub(crate) async fn answer(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
    Extension(proof): Extension<Proof>,
    Path(id): Path<String>,
    request: Request,
) -> Answered {
    proof.require_credential()?;
    // Only a caller with a credential gets as far as sending a body.
    let body = Text::from_request(request, &app).await?;
    let answer = body.json::<AnswerBody>(r#"{"answer":"once"}"#)?.choice()?;
    app.with_inbox(move |inbox| Ok(inbox.answer_on(CONSOLE, &id, &person, answer)?))
        .await?;
    Ok(Json(json!({ "answered": true })))
}

pub(crate) async fn stop(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
) -> Answered {
    app.with_switch(move |inbox| inbox.stop(&person)).await??;
    Ok(Json(json!({ "stopped": true })))
}

pub(crate) async fn resume(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
    Extension(proof): Extension<Proof>,
) -> Answered {
    proof.require_credential()?;
    let resumed = app.with_switch(move |inbox| inbox.resume(&person)).await?;
    resumed.map_err(ApiError::forbidden)?;
    Ok(Json(json!({ "stopped": false })))
}
