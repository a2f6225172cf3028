//! The checks that stand before the routes.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Extension;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tollgate_kernel::Sender;

use crate::app::App;
use crate::auth::{Caller, Proof};
use crate::connections::Connection;
use crate::error::ApiError;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

/// axum refuses a bad path or query in plain text, which a client would not show.
pub(super) async fn errors_as_json(response: Response) -> Response {
    let status = response.status();
    let is_json = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind == "application/json");
    if !status.is_client_error() || is_json {
        return response;
    }
    let text = to_bytes(response.into_body(), usize::MAX)
        .await
        .unwrap_or_default();
    ApiError::new(status, String::from_utf8_lossy(&text)).into_response()
}

pub(super) async fn check_host_and_origin(
    app: State<Arc<App>>,
    peer: Extension<IpAddr>,
    request: Request,
    next: Next,
) -> Response {
    let caller = Caller {
        settings: &app.settings,
        peer: peer.0,
        headers: request.headers(),
    };
    let mut added = HeaderMap::new();
    let response = match caller.check_host().and_then(|()| caller.check_origin()) {
        Err(error) => error.into_response(),
        Ok(None) => next.run(request).await,
        Ok(Some(origin)) => {
            added.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            if let Some(wanted) = request
                .headers()
                .get(header::ACCESS_CONTROL_REQUEST_HEADERS)
            {
                added.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
            }
            if request.method() == Method::OPTIONS {
                StatusCode::NO_CONTENT.into_response()
            } else {
                next.run(request).await
            }
        }
    };
    added.insert(
        header::CONTENT_SECURITY_POLICY,
        HeaderValue::from_static(POLICY),
    );
    added.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    added.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    (added, response).into_response()
}

/// Auth, then layer 1, before any of the body is read. Handlers get their sender from here alone.
pub(super) async fn admit(
    app: State<Arc<App>>,
    peer: Extension<IpAddr>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let caller = Caller {
        settings: &app.settings,
        peer: peer.0,
        headers: request.headers(),
    };
    let (sender, proof) = app.auth.identify(&caller).await?;
    // For a sender of the gateway, layer 1 reads only the config, so this does not block.
    app.inbox.admit(&sender).map_err(ApiError::forbidden)?;
    if app.settings.is_monitor(&sender) && request.uri().path() != super::metrics::PATH {
        return Err(ApiError::forbidden(
            "this token has metrics = true (gateway.tokens), so it may only read /metrics",
        ));
    }
    request.extensions_mut().insert(sender);
    request.extensions_mut().insert(proof);
    Ok(next.run(request).await)
}

pub(super) async fn limit_connections(
    connection: Extension<Arc<Connection>>,
    Extension(proof): Extension<Proof>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    connection.admit(proof == Proof::Credential)?;
    Ok(next.run(request).await)
}

/// Anywhere but in an event, a token's bearer would speak without its prompt, and not count as
/// outside text.
pub(super) async fn refuse_webhook_tokens(
    app: State<Arc<App>>,
    sender: Extension<Sender>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if app.settings.prompt_of(&sender).is_some() {
        return Err(ApiError::forbidden(
            "this token has a prompt (gateway.tokens), so it may only use /v1/events",
        ));
    }
    Ok(next.run(request).await)
}
