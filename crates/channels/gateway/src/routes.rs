//! Every route, and the checks that stand before them.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use tollgate_kernel::Sender;

use crate::auth::{Caller, Proof};
use crate::connections::Connection;
use crate::{App, Fault, chat, console, controls, events, health};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

pub(crate) fn router(app: Arc<App>) -> Router {
    // These are brief, and are what a person needs when the rest is overloaded, so the limit does
    // not hold them.
    let controls = Router::new()
        .route("/v1/approvals", get(controls::approvals))
        .route("/v1/approvals/{id}", post(controls::answer))
        .route("/v1/stop", post(controls::stop))
        .route("/v1/resume", post(controls::resume));
    let chats = Router::new()
        .route("/v1/models", get(chat::models))
        .route("/v1/models/{id}", get(chat::model))
        .route("/v1/chat/completions", post(chat::complete))
        .route("/console/state", get(console::state))
        .route("/console/say", post(console::say))
        .route("/console/new", post(console::new_chat))
        .route_layer(from_fn(limit_connections));
    let webhooks = Router::new()
        .route("/v1/events", post(events::submit))
        .route("/v1/events/{conversation}/{id}", get(events::show))
        .route_layer(from_fn(limit_connections));
    let guarded = controls
        .merge(chats)
        .route_layer(from_fn_with_state(app.clone(), keep_out_webhooks))
        .merge(webhooks)
        .route_layer(from_fn_with_state(app.clone(), admit));
    guarded
        .route("/health", get(health::report))
        .route("/", get(async || console::PAGE))
        .route("/console.css", get(async || console::STYLE))
        .route("/console.js", get(async || console::SCRIPT))
        .fallback(async || {
            Fault::not_found("there is no such route; a chat client's base URL ends in /v1")
        })
        .method_not_allowed_fallback(async |method: Method| {
            Fault::new(
                StatusCode::METHOD_NOT_ALLOWED,
                format!("this route does not take {method}"),
            )
        })
        .layer(map_response(explain))
        .layer(from_fn_with_state(app.clone(), keep_out_web_pages))
        .with_state(app)
}

/// axum refuses a bad path or query in plain text, which a client would not show.
async fn explain(response: Response) -> Response {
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
    Fault::new(status, String::from_utf8_lossy(&text)).into_response()
}

async fn keep_out_web_pages(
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
        Err(fault) => fault.into_response(),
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
async fn admit(
    app: State<Arc<App>>,
    peer: Extension<IpAddr>,
    mut request: Request,
    next: Next,
) -> Result<Response, Fault> {
    let caller = Caller {
        settings: &app.settings,
        peer: peer.0,
        headers: request.headers(),
    };
    let (sender, proof) = app.auth.identify(&caller).await?;
    app.inbox.admit(&sender).map_err(Fault::forbidden)?;
    request.extensions_mut().insert(sender);
    request.extensions_mut().insert(proof);
    Ok(next.run(request).await)
}

async fn limit_connections(
    connection: Extension<Arc<Connection>>,
    Extension(proof): Extension<Proof>,
    request: Request,
    next: Next,
) -> Result<Response, Fault> {
    connection.admit(proof == Proof::Credential)?;
    Ok(next.run(request).await)
}

/// Anywhere but in an event, a token's bearer would speak without its prompt, and not count as
/// outside text.
async fn keep_out_webhooks(
    app: State<Arc<App>>,
    sender: Extension<Sender>,
    request: Request,
    next: Next,
) -> Result<Response, Fault> {
    if app.settings.prompt_of(&sender).is_some() {
        return Err(Fault::forbidden(
            "this token has a prompt (gateway.tokens), so it may only use /v1/events",
        ));
    }
    Ok(next.run(request).await)
}
