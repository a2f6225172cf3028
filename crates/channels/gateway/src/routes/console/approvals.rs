//! Lists the approvals that last, and ends them.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::viewer::Overseer;
use super::{Answered, Shown, present};
use crate::app::App;
use crate::error::ApiError;
use crate::routes::body::Text;

pub(super) async fn list(State(app): State<Arc<App>>, _: Overseer) -> Answered {
    app.with_sources(|sources, inbox| {
        let standing = sources.approvals.as_ref().map(|it| it.list()).transpose()?;
        Ok(Shown(json!({
            "standing": standing.unwrap_or_default(),
            "leases": inbox.leases(),
        })))
    })
    .await
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Revoked {
    /// A standing approval, by its number.
    Standing(i64),
    /// All approvals for one session, by its id.
    Lease(String),
}

pub(super) async fn revoke(
    State(app): State<Arc<App>>,
    Overseer(person): Overseer,
    body: Text,
) -> Answered {
    let revoked: Revoked = body.json(r#"{"standing":1}"#)?;
    app.change_sources(move |sources, inbox| {
        let (was_in_force, what) = match revoked {
            Revoked::Standing(id) => (
                present(&sources.approvals, "standing approvals")?.revoke(id)?,
                format!("the standing approval {id}"),
            ),
            Revoked::Lease(session) => (
                inbox.end_lease(&session)?,
                format!("the approvals of the session {session:?}"),
            ),
        };
        if !was_in_force {
            return Err(ApiError::new(StatusCode::GONE, "it has ended already"));
        }
        inbox.log(&format!("{} revoked {what}", person.identity()));
        Ok(Shown(json!({})))
    })
    .await
}
