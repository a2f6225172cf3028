//! Who is looking, and what they may see.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use tollgate_inbox::{CONSOLE, Scope};
use tollgate_kernel::Sender;

use crate::app::App;
use crate::auth::Proof;
use crate::error::ApiError;

/// Anyone who was admitted.
pub(super) struct Viewer {
    pub(super) sender: Sender,
    pub(super) proof: Proof,
    /// Whether this is an [`Overseer`].
    pub(super) oversees: bool,
}

/// The operator, or an approver with no role, with a credential.
pub(super) struct Overseer(pub(super) Sender);

impl Viewer {
    pub(super) fn is_signed_in(&self) -> bool {
        self.proof == Proof::Credential
    }

    /// What other people have said is for the operator alone.
    pub(super) fn reads_all(&self) -> bool {
        self.oversees && self.sender.user.is_none()
    }

    /// The turns that this viewer may read and stop. With no auth, any local program passes for
    /// the operator, so without a credential they are only those of the console.
    pub(super) fn scope(&self) -> Scope {
        Scope {
            sender: (!self.reads_all()).then(|| self.sender.identity()),
            channel: (!self.is_signed_in()).then_some(CONSOLE),
            automations: self.oversees,
        }
    }
}

impl FromRequestParts<Arc<App>> for Viewer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, ApiError> {
        let sender = parts.extensions.get::<Sender>().cloned();
        let proof = parts.extensions.get::<Proof>().copied();
        let (sender, proof) = sender.zip(proof).ok_or_else(ApiError::wrong_credential)?;
        Ok(Self {
            oversees: proof == Proof::Credential && app.inbox.sees_all(&sender),
            sender,
            proof,
        })
    }
}

impl FromRequestParts<Arc<App>> for Overseer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, ApiError> {
        let viewer = Viewer::from_request_parts(parts, app).await?;
        if !viewer.oversees {
            return Err(ApiError::forbidden(
                "this needs the token or password of the operator, or of someone in \
                serve.approvers who has no role",
            ));
        }
        Ok(Self(viewer.sender))
    }
}
